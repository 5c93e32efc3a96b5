/* The kernels of Winograd's minimal filtering (see ops/winograd.h), with a channel or a filter in
 * each lane. Their points are 0, 1, -1, 2, -2, 1/2, -1/2 and infinity.
 *
 * For each point, the transformed tiles times the transformed weights is an ordinary matrix
 * product. Its k runs over pieces and channels, and is cut into k-blocks. Each k-block is summed
 * from zero and then added, which is more accurate than one long sum. The cuts change the result,
 * so they are the same on every tier. */
#ifndef SQW_CPU_CONV_WINOGRAD_KERNELS_H
#define SQW_CPU_CONV_WINOGRAD_KERNELS_H

#include "cpu/conv/kernels.h"
#include "ops/winograd.h"

enum {
    SQW_WINOGRAD_KC = 192,
    /* Scalars from one transformed tile to the next. An odd number of cache lines in float32 keeps
     * the tiles in different sets of the cache. */
    SQW_TILE_PITCH = SQW_WINOGRAD_KC + 16,
};

/* Output i of a tile is outputs[i*step]. Its tap j reads inputs[(i*phases + j)*step]. Each row is
 * contiguous. */
typedef struct sqw_tile {
    const char *const *inputs;
    char *const *outputs;
    int32_t step;
    bool not_finite; /* set by transform_output */
} sqw_tile;

/* Some whole pieces, or some channels of one piece. */
typedef struct sqw_winograd_k_block {
    int64_t first_piece, pieces, first_channel, channels;
} sqw_winograd_k_block;

/* For each point, [tiles][depth] by [depth][filters], on one panel of filters. */
typedef struct sqw_winograd_product {
    const char *inputs; /* [point][tile][k] */
    int64_t point_stride;
    const char *weights; /* [point][k][filters rounded up to nr_step] */
    char *sums;          /* [tile][point][nr], with the tiles sum_pitch apart */
    int64_t tiles;       /* even */
    int64_t filters, depth;
    int64_t last_depth; /* at infinity, where the later weights are zero */
    bool accumulate;    /* add to the sums, and do not overwrite them */

    /* Cache lines to prefetch meanwhile, besides the weights. */
    const char *const *lines;
    int64_t line_count;
} sqw_winograd_product;

typedef struct sqw_winograd_kernels {
    int64_t nr, nr_step;
    int64_t sum_pitch; /* in scalars */

    /* `taps` are a piece's, `tap_stride` bytes apart, and each is [channels][filters] with
     * contiguous rows. Writes [point][channels][filters rounded up to nr_step], with `point_stride`
     * bytes from point to point. */
    void (*transform_weights)(sqw_matrix_view taps, int64_t tap_stride, int tap_count, int r,
                              int64_t channels, int64_t filters, char *to, int64_t point_stride);

    /* Writes [point][tile][k]. The channels of `k_block` count from the start of an input row. */
    void (*transform_input)(const sqw_winograd_form *form, const sqw_tile *tiles, int64_t count,
                            sqw_winograd_k_block k_block, const char *zeros, char *to,
                            int64_t point_stride);

    void (*multiply)(const sqw_winograd_product *product);

    /* Turns one panel's sums into columns of the outputs, with the bias of those columns. It may
     * overwrite the sums. */
    void (*transform_output)(int m, sqw_tile *tiles, int64_t count, char *sums, const char *bias,
                             int64_t first_filter, int64_t filters, sqw_epilogue epilogue);
} sqw_winograd_kernels;

#endif
