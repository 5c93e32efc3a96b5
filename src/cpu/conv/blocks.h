/* Splits a convolution's output rows into blocks, and fills each block's indirection buffer. */
#ifndef SQW_CPU_CONV_BLOCKS_H
#define SQW_CPU_CONV_BLOCKS_H

#include "base/memory.h"
#include "cpu/conv/io.h"
#include "cpu/conv/kernels.h"

/* The largest block. It depends on the options alone, not on the tier. */
typedef struct sqw_block_limits {
    int64_t rows, positions, input_row_bytes, output_row_bytes;
} sqw_block_limits;

/* At most `rows` rows, and fewer if their taps would take too much memory. */
sqw_block_limits sqw_limit_blocks(int64_t rows, int64_t taps, int64_t input_row_bytes,
                                  int64_t output_row_bytes);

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
