/* Splits a convolution's output rows into blocks of Winograd tiles, and finds each tile's rows. */
#ifndef SQW_CPU_CONV_TILES_H
#define SQW_CPU_CONV_TILES_H

#include "cpu/conv/blocks.h"
#include "cpu/conv/winograd_kernels.h"

typedef struct sqw_tile_iterator {
    /* The block. An odd last tile is repeated, for the kernels that take two at a time. */
    sqw_tile *tiles;
    int64_t tile_count;
    sqw_conv_segment *segments;
    int64_t segment_count;

    const sqw_winograd_form *form;
    sqw_block_limits limits; /* its rows are tiles */
    sqw_indirection inputs;
    char **outputs;
    char *staged_outputs, *discarded; /* the second takes results past a sequence's end */
    int64_t input_count, output_count;

    const sqw_conv_io *io;
    sqw_walk walk;
    /* The rest of a sequence: its periods start from result `next` to before `end`, and its results
     * stop at `limit`. Of the first period, `lane` tiles are done. */
    int64_t sequence, next, end, limit, lane;
} sqw_tile_iterator;

sqw_block_limits sqw_limit_tiles(const sqw_winograd_form *form, int64_t tiles,
                                 int64_t input_row_bytes, int64_t output_row_bytes);

sqw_tile_iterator sqw_take_tile_iterator(sqw_arena *arena, const sqw_winograd_form *form,
                                         sqw_block_limits limits);

/* Starts on the periods that begin in batch-wide rows `first` to `end` - 1 of io->output. */
void sqw_start_tiles(sqw_tile_iterator *iterator, const sqw_conv_io *io, int64_t first,
                     int64_t end);

/* Fills the block, passing over the sequences that are too short. False when no tiles are left. */
bool sqw_next_tiles(sqw_tile_iterator *iterator);

/* Marks the first column of the block's tiles that are not finite. False if there are none.
 */
bool sqw_mark_failed_tiles(const sqw_tile_iterator *iterator);

#endif
