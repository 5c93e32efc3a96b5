/* Convolution as an indirect GEMM, with a filter per lane. */
#include "cpu/conv/kernels.h"
#include "cpu/dispatch.h"
#include "cpu/simd/partial.h"
#include "math/elementary.h"

enum {
    TILE_ROWS = SQW_TILE_ROWS,
    /* NEON keeps all the rows' scalars in registers at once, which leaves no room for four. */
    TILE_VECTORS = VECTOR_REGISTERS < 32 ? 2
                   : VECTOR_BYTES > 16   ? 4
                                         : 3,
    FEWEST_SUMS = 8, /* fewer could not hide the multiply-add's latency */
    SHORT_TILE_ROWS = (FEWEST_SUMS + TILE_VECTORS - 1) / TILE_VECTORS,
    PASS_ROWS = 24, /* whole tiles of any height */
    PREFETCH_SCALARS = 1024 / REAL_BYTES,
    PANEL_WIDTH = TILE_VECTORS * LANES,
    FEW_CHANNELS = 4,
    SMALL_WEIGHT_BYTES = 64 * 1024,
    SLAB_BYTES = 192 * 1024, /* stays in the L2 cache while a block's rows pass by */
    SLAB_DEPTH = SLAB_BYTES / (PANEL_WIDTH * REAL_BYTES),
};

_Static_assert((int)SLAB_DEPTH >= SQW_ADD_DEPTH, "sums that are added cannot rest in the targets");

/* Part of a panel: some whole taps, or some channels of one tap. */
typedef struct slab {
    const real *weights;
    const real *bias; /* NULL to go on from what the targets hold */
    int64_t first_tap, taps, first_channel, channels, first_filter, filters;
    sqw_conv_ending ending;
    const char *upcoming; /* the next block's input, of which each row fetches this much: */
    int64_t upcoming_bytes;
} slab;

typedef vec tile[FEWEST_SUMS][TILE_VECTORS];

/* The size of a tile, all known at compile time unless the last vector is partial. */
typedef struct tile_shape {
    int height, vectors;
    int64_t last_lanes;
} tile_shape;

SQW_INLINE int64_t lanes_in(tile_shape shape, int v)
{
    return v < shape.vectors - 1 ? LANES : shape.last_lanes;
}

SQW_INLINE void begin_tile(tile sums, const slab *s, char *const *targets, tile_shape shape)
{
    UNROLL
    for (int i = 0; i < shape.height; i++) {
        const real *target = (const real *)targets[i] + s->first_filter;
        __builtin_prefetch(target + s->filters - 1, 1);
        const real *from = s->bias ? s->bias : target;
        UNROLL
        for (int v = 0; v < shape.vectors; v++)
            sums[i][v] = load_up_to(from + v * LANES, lanes_in(shape, v));
    }
}

SQW_INLINE void add_channel(tile sums, const real *const *inputs, int64_t channel,
                            const real *weights, tile_shape shape)
{
    vec w[TILE_VECTORS];
    UNROLL
    for (int v = 0; v < shape.vectors; v++)
        w[v] = vload(weights + v * LANES);
    UNROLL
    for (int i = 0; i < shape.height; i++) {
        const vec x = vset(inputs[i][channel]);
        UNROLL
        for (int v = 0; v < shape.vectors; v++)
            sums[i][v] = vfma(x, w[v], sums[i][v]);
    }
}

/* A row may be repeated, so all targets are read before any is written. */
SQW_INLINE void end_tile(tile sums, const slab *s, char *const *targets, tile_shape shape)
{
    const sqw_conv_ending ending = s->ending;
    real *rows[FEWEST_SUMS];
    UNROLL
    for (int i = 0; i < shape.height; i++) {
        rows[i] = (real *)targets[i] + s->first_filter;
        UNROLL
        for (int v = 0; v < shape.vectors; v++) {
            if (ending == SQW_CONV_RELU)
                sums[i][v] = vat_least(sums[i][v], vset(0));
            else if (ending == SQW_CONV_ADD)
                sums[i][v] += load_up_to(rows[i] + v * LANES, lanes_in(shape, v));
        }
    }
    UNROLL
    for (int i = 0; i < shape.height; i++) {
        UNROLL
        for (int v = 0; v < shape.vectors; v++)
            store_up_to(rows[i] + v * LANES, sums[i][v], lanes_in(shape, v));
    }
}

SQW_INLINE void multiply_tile(const slab *s, const sqw_conv_block *block, int64_t row,
                              tile_shape shape)
{
    tile sums;
    begin_tile(sums, s, block->targets + row, shape);
    for (int64_t at = 0; at < shape.height * s->upcoming_bytes; at += SQW_CACHE_LINE)
        __builtin_prefetch(s->upcoming + (row * s->upcoming_bytes + at), 0, 2);
    const real *weights = s->weights;
    const intptr_t *starts = block->starts + row;
    for (int64_t tap = s->first_tap; tap < s->first_tap + s->taps; tap++) {
        const char *const *line = block->line + tap * block->tap_step;
        const real *inputs[FEWEST_SUMS];
        UNROLL
        for (int i = 0; i < shape.height; i++)
            inputs[i] = (const real *)line[starts[i]];
        const int64_t end = s->first_channel + s->channels;
#pragma GCC unroll 4
        for (int64_t channel = s->first_channel; channel < end; channel++) {
            /* With several lines to a channel, the hardware does better on its own. */
            if (shape.vectors * VECTOR_BYTES <= SQW_CACHE_LINE)
                __builtin_prefetch(weights + PREFETCH_SCALARS);
            add_channel(sums, inputs, channel, weights, shape);
            weights += shape.vectors * LANES;
        }
    }
    end_tile(sums, s, block->targets + row, shape);
}

static void multiply_slab(const slab *s, const sqw_conv_block *block)
{
    int64_t row = 0;
    if (s->filters == PANEL_WIDTH) {
        for (; block->rows - row > SHORT_TILE_ROWS; row += TILE_ROWS)
            multiply_tile(s, block, row, (tile_shape){TILE_ROWS, TILE_VECTORS, LANES});
        if (row < block->rows)
            multiply_tile(s, block, row, (tile_shape){SHORT_TILE_ROWS, TILE_VECTORS, LANES});
        return;
    }
    UNROLL
    for (int vectors = 1; vectors <= TILE_VECTORS; vectors++) {
        const int64_t last_lanes = s->filters - (vectors - 1) * LANES;
        const int height = vectors == 1 ? FEWEST_SUMS : TILE_ROWS;
        for (; last_lanes <= LANES && row < block->rows; row += height)
            multiply_tile(s, block, row, (tile_shape){height, vectors, last_lanes});
    }
}

/* Sums rest in the targets between slabs, which rounds nothing. Returns the next panel. */
static const real *multiply_panel(const sqw_filter_bank *bank, const sqw_conv_block *block,
                                  const real *weights, int64_t group, int64_t filter)
{
    const sqw_filter_shape *shape = &bank->shape;
    const int64_t slab_taps = sqw_max(SLAB_DEPTH / shape->channels, 1);
    slab s = {
        .weights = weights,
        .first_filter = group * shape->filters + filter,
        .filters = sqw_min(shape->filters - filter, PANEL_WIDTH),
    };
    s.bias = (const real *)bank->bias + s.first_filter;
    if (block->upcoming) {
        const int64_t panels = sqw_ceil_div(shape->filters, PANEL_WIDTH);
        s.upcoming_bytes = sqw_ceil_div(shape->channels * REAL_BYTES, panels);
        s.upcoming = block->upcoming +
                     (group * panels + filter / PANEL_WIDTH) * block->rows * s.upcoming_bytes;
    }
    for (s.first_tap = 0; s.first_tap < shape->taps; s.first_tap += s.taps) {
        s.taps = sqw_min(shape->taps - s.first_tap, slab_taps);
        for (int64_t channel = 0; channel < shape->channels; channel += s.channels) {
            s.first_channel = group * shape->channels + channel;
            s.channels = sqw_min(shape->channels - channel, SLAB_DEPTH);
            const bool last =
                s.first_tap + s.taps == shape->taps && channel + s.channels == shape->channels;
            s.ending = last ? bank->ending : SQW_CONV_STORE;
            multiply_slab(&s, block);
            s.weights += s.taps * s.channels * sqw_round_up(s.filters, LANES);
            s.bias = NULL;
            s.upcoming_bytes = 0;
        }
    }
    return s.weights;
}

static void multiply_block(const sqw_filter_bank *bank, const sqw_conv_block *block)
{
    const real *weights = (const real *)bank->weights;
    for (int64_t group = 0; group < bank->shape.groups; group++)
        for (int64_t filter = 0; filter < bank->shape.filters; filter += PANEL_WIDTH)
            weights = multiply_panel(bank, block, weights, group, filter);
}

/* With few channels, going from tap to tap costs as much as the products. Once the line's rows lie
 * end to end, all taps are one long tap. */
static bool joins_taps(const sqw_filter_shape *shape)
{
    return shape->groups == 1 && shape->taps > 1 && shape->channels <= FEW_CHANNELS;
}

static int64_t scratch_bytes(const sqw_filter_shape *shape, int64_t positions)
{
    if (!joins_taps(shape))
        return 0;
    return sqw_size_product(positions, (int64_t)sizeof(char *) + shape->channels * REAL_BYTES);
}

static void convolve(const sqw_filter_bank *given_bank, const sqw_conv_block *given_block,
                     char *scratch)
{
    sqw_filter_bank bank = *given_bank;
    sqw_conv_block block = *given_block;
    if (joins_taps(&bank.shape) && block.tap_step == 1) {
        block.line = (const char **)scratch;
        real *joined = (real *)(block.line + block.positions);
        for (int64_t i = 0; i < block.positions; i++) {
            block.line[i] = (const char *)joined;
            UNROLL
            for (int channel = 0; channel < FEW_CHANNELS; channel++)
                if (channel < bank.shape.channels)
                    *joined++ = ((const real *)given_block->line[i])[channel];
        }
        bank.shape.channels *= bank.shape.taps;
        bank.shape.taps = 1;
        block.upcoming = NULL;
    }

    /* Many small panels pass by a few rows at a time, so that those are read and written nearly in
     * order. */
    const sqw_filter_shape *shape = &bank.shape;
    const int64_t filters = shape->groups * shape->filters;
    const bool small = filters * shape->taps * shape->channels * REAL_BYTES <= SMALL_WEIGHT_BYTES;
    const int64_t step = small && filters > 4 * PANEL_WIDTH ? PASS_ROWS : block.rows;
    for (int64_t row = 0; row < given_block->rows; row += step) {
        block.rows = sqw_min(given_block->rows - row, step);
        block.starts = given_block->starts + row;
        block.targets = given_block->targets + row;
        multiply_block(&bank, &block);
        if (block.upcoming)
            block.upcoming += step * shape->groups * shape->channels * REAL_BYTES;
    }
}

const sqw_conv_method KERNEL_TABLE(gemm) = {
    .panel_width = PANEL_WIDTH,
    .granule = LANES,
    .scratch = scratch_bytes,
    .convolve = convolve,
};
