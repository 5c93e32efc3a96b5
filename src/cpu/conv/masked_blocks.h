/* Cutting a convolution's rows into stretches: a cheaper way than blocks, where it applies. */
#ifndef SQW_CPU_CONV_MASKED_BLOCKS_H
#define SQW_CPU_CONV_MASKED_BLOCKS_H

#include "cpu/conv/blocks.h"

enum { SQW_STRETCH_REACH = 16 }; /* from a row to its taps, either way */

bool sqw_has_stretches(const sqw_conv_route *route);

/* Describes `rows` batch-wide rows from `first` on, and fills `masks`. `*sequence` is one at or
 * before that of row `first`, and is moved up to it. */
sqw_conv_stretch sqw_cut_stretch(const sqw_conv_route *route, int64_t first, int64_t rows,
                                 sqw_grid masks, int64_t *sequence);

#endif
