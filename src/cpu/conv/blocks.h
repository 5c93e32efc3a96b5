/* Cutting a convolution's rows into the blocks that kernels take. All that depends on boundaries,
 * padding and memory layout happens here. */
#ifndef SQW_CPU_CONV_BLOCKS_H
#define SQW_CPU_CONV_BLOCKS_H

#include "base/memory.h"
#include "cpu/conv/kernels.h"
#include "math/taps.h"

/* Where a convolution reads and writes. Result t of a sequence is its row
 * target_origin + t*target_step in `target`; t may be negative. */
typedef struct sqw_conv_route {
    sqw_taps taps;
    const sqw_batch *source, *target;
    int64_t target_origin, target_step;
    bool same_lengths;   /* source and target have the same rows, and the strides are 1 */
    const char *zeros;   /* a source row of them */
    const char *padding; /* contiguous padding_data, or NULL */
    const sqw_grid_kernels *grid;
} sqw_conv_route;

/* What bounds a block. It depends on the options alone, not on the tier. */
typedef struct sqw_block_limits {
    int64_t rows, positions, source_row_bytes, target_row_bytes;
} sqw_block_limits;

/* At most `rows` rows, and fewer if their taps would take too much memory. */
sqw_block_limits sqw_limit_blocks(int64_t rows, int64_t taps, int64_t source_row_bytes,
                                  int64_t target_row_bytes);

/* A block's rows from one sequence. */
typedef struct sqw_conv_piece {
    sqw_span results;
    sqw_grid target;  /* where they belong */
    sqw_grid written; /* where kernels put them: the same, unless its columns have gaps */
} sqw_conv_piece;

typedef struct sqw_block_cutter {
    sqw_conv_block block;
    sqw_conv_piece *pieces;
    int64_t piece_count;

    sqw_block_limits limits;
    char *staged_sources, *staged_targets;
    const sqw_conv_route *route;
    sqw_walk walk;
    bool sliding;
} sqw_block_cutter;

sqw_block_cutter sqw_make_cutter(sqw_arena *arena, sqw_block_limits limits);

/* Starts on batch-wide rows `first` to `end` - 1 of the route's target. */
void sqw_start_cutting(sqw_block_cutter *cutter, const sqw_conv_route *route, int64_t first,
                       int64_t end);

/* Fills the block and its pieces. False when no rows are left. */
bool sqw_cut_block(sqw_block_cutter *cutter);

#endif
