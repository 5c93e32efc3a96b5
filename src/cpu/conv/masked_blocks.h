/* Splits a convolution's output rows into masked blocks. These need no indirection buffer, but
 * suit only zero padding, a stride of 1 and short filters. */
#ifndef SQW_CPU_CONV_MASKED_BLOCKS_H
#define SQW_CPU_CONV_MASKED_BLOCKS_H

#include "cpu/conv/blocks.h"

enum { SQW_MAX_MASKED_OFFSET = 16 }; /* rows from an output row to its farthest tap */

bool sqw_can_mask(const sqw_conv_io *io);

/* Describes `rows` batch-wide rows from `first` on, and fills `masks`. `*sequence` is one at or
 * before that of row `first`, and is moved up to it. */
sqw_masked_block sqw_make_masked_block(const sqw_conv_io *io, int64_t first, int64_t rows,
                                       sqw_matrix_view masks, int64_t *sequence);

#endif
