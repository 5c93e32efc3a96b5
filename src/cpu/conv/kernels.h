/* What the convolution's kernels work on.
 *
 * There are three methods, and all compute each result by the same chain of operations: start from
 * the bias, then one fused multiply-add per tap and channel, channels running fastest. Rows outside
 * a sequence are multiplied like any other. So the choice among them never changes a bit. */
#ifndef SQW_CPU_CONV_KERNELS_H
#define SQW_CPU_CONV_KERNELS_H

#include "cpu/conv/matrix.h"

enum { SQW_TILE_ROWS = 6, SQW_REPEATED_ROWS = 8 };

/* Output rows from any number of sequences. Tap j of row r reads line[starts[r] + j*tap_step], so
 * no unfolded matrix exists and kernels know nothing of boundaries. Rows have no gaps between
 * their columns. */
typedef struct sqw_conv_block {
    int64_t rows, positions, tap_step;
    const char **line; /* [positions] */
    intptr_t *starts;  /* [rows + SQW_REPEATED_ROWS], never falling */
    char **targets;    /* likewise */
    /* A guess at where the next block's input lies, without gaps between rows; or NULL. */
    const char *upcoming;
} sqw_conv_block;

/* Ends a block with repeats of its last row, so that kernels need only whole tiles. */
static inline void sqw_finish_block(const sqw_conv_block *block)
{
    for (int64_t i = 0; i < SQW_REPEATED_ROWS; i++) {
        block->starts[block->rows + i] = block->starts[block->rows - 1];
        block->targets[block->rows + i] = block->targets[block->rows - 1];
    }
}

/* Output rows of a batch whose rows are evenly spaced, taken as if it were one sequence. Tap j of
 * row r reads position r + j*tap_step, or zero where masks[j][r] has no bits set: across a
 * boundary. */
typedef struct sqw_conv_stretch {
    int64_t rows, positions, tap_step;
    int64_t enter, leave; /* the positions that `source` has; masks hide the others */
    sqw_grid source, target;
    sqw_grid masks;  /* of scalars, in rows of a multiple of SQW_STRETCH_GRAIN */
    int64_t own_tap; /* which reads the row itself, and so has no mask; or -1 */
} sqw_conv_stretch;

enum { SQW_STRETCH_GRAIN = 64 };

typedef struct sqw_filter_shape {
    int64_t taps, groups;
    int64_t channels, filters; /* of one group */
} sqw_filter_shape;

typedef enum sqw_conv_ending {
    SQW_CONV_STORE,
    SQW_CONV_RELU,
    SQW_CONV_ADD /* to the targets: only for `correlate`, and the GEMM up to SQW_ADD_DEPTH deep */
} sqw_conv_ending;

enum { SQW_ADD_DEPTH = 256 };

/* The weights of each group are cut into panels of `panel_width` filters, each laid out as
 * [tap][channel][filter]. The last panel is filled with zeros up to a multiple of `granule`.
 * Depthwise weights are packed as one group of one channel. */
typedef struct sqw_filter_bank {
    sqw_filter_shape shape;
    const char *weights;
    const char *bias; /* [groups * filters] */
    sqw_conv_ending ending;
} sqw_filter_bank;

typedef struct sqw_conv_method {
    int64_t panel_width, granule;
    /* Bytes, for blocks of at most this many positions. */
    int64_t (*scratch)(const sqw_filter_shape *shape, int64_t positions);
    void (*convolve)(const sqw_filter_bank *bank, const sqw_conv_block *block, char *scratch);
    /* Optional. For channels c from `first` to `end` - 1, sums input times target over the block's
     * rows, in order and from zero like the GEMM, and stores or adds that to sums[tap][c]. Of the
     * bank it reads the shape and the ending. */
    void (*correlate)(const sqw_filter_bank *bank, const sqw_conv_block *block, char *sums,
                      int64_t first, int64_t end, char *scratch);
    /* Optional, for methods so quick that listing rows would take most of the time. */
    void (*convolve_stretch)(const sqw_filter_bank *bank, const sqw_conv_stretch *stretch,
                             char *scratch);
} sqw_conv_method;

#endif
