/* Splits a convolution's output rows into blocks, and fills each block's indirection buffer.
 * Everything that depends on boundaries, padding and memory layout happens here. */
#ifndef SQW_CPU_CONV_BLOCKS_H
#define SQW_CPU_CONV_BLOCKS_H

#include "base/memory.h"
#include "cpu/conv/kernels.h"
#include "math/taps.h"

/* Where a convolution reads and writes. Result t of a sequence is written to row output_origin +
 * t*output_step of `output`; t may be negative. */
typedef struct sqw_conv_io {
    sqw_taps taps;
    const sqw_batch *input, *output;
    int64_t output_origin, output_step;
    bool same_lengths;   /* input and output have the same rows, and the strides are 1 */
    const char *zeros;   /* one input row of zeros */
    const char *padding; /* contiguous padding_data, or NULL */
    const sqw_matrix_kernels *matrix;
} sqw_conv_io;

/* The largest block. It depends on the options alone, not on the tier. */
typedef struct sqw_block_limits {
    int64_t rows, positions, input_row_bytes, output_row_bytes;
} sqw_block_limits;

/* At most `rows` rows, and fewer if their taps would take too much memory. */
sqw_block_limits sqw_limit_blocks(int64_t rows, int64_t taps, int64_t input_row_bytes,
                                  int64_t output_row_bytes);

/* Those rows of a block that belong to one sequence. */
typedef struct sqw_conv_segment {
    sqw_span results;
    sqw_matrix_view output;  /* their place in the output */
    sqw_matrix_view written; /* `output`, or a staging buffer if its columns are strided */
} sqw_conv_segment;

typedef struct sqw_block_iterator {
    sqw_conv_block block;
    sqw_conv_segment *segments;
    int64_t segment_count;

    sqw_block_limits limits;
    char *staged_inputs, *staged_outputs;
    const sqw_conv_io *io;
    sqw_walk walk;
    bool sliding;
} sqw_block_iterator;

sqw_block_iterator sqw_take_block_iterator(sqw_arena *arena, sqw_block_limits limits);

/* Starts on batch-wide rows `first` to `end` - 1 of io->output. */
void sqw_start_blocks(sqw_block_iterator *iterator, const sqw_conv_io *io, int64_t first,
                      int64_t end);

/* Fills the block and its segments. False when no rows are left. */
bool sqw_next_block(sqw_block_iterator *iterator);

#endif
