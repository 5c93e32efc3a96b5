/* Depthwise convolution, with a channel per lane.
 *
 * It works on one narrow strip of channels at a time, and first copies that strip of every input
 * row into scratch. Read in place, rows that are a power of two apart would evict each other
 * from the L1 cache. */
#include <assert.h>

#include "cpu/conv/kernels.h"
#include "cpu/dispatch.h"
#include "cpu/simd/partial.h"
#include "math/elementary.h"

enum {
    MR = SQW_MR, /* output rows, or taps for the weight's gradient */
    STRIP_VECTORS = 2,
    STRIP_WIDTH = STRIP_VECTORS * LANES,
};

typedef struct strip_row {
    vec v[STRIP_VECTORS];
} strip_row;

/* Room for the inputs, and for as many rows of the gradient. */
static int64_t scratch_bytes(const sqw_filter_shape *shape, int64_t positions)
{
    (void)shape;
    return sqw_size_product(positions, 2 * sizeof(strip_row));
}

SQW_INLINE strip_row load_row(const real *from, int64_t width)
{
    strip_row row;
    UNROLL
    for (int v = 0; v < STRIP_VECTORS; v++)
        row.v[v] = width > v * LANES ? load_up_to(from + v * LANES, width - v * LANES) : vset(0);
    return row;
}

SQW_INLINE void store_row(real *to, const vec *row, int64_t width)
{
    UNROLL
    for (int v = 0; v < STRIP_VECTORS; v++)
        if (width > v * LANES)
            store_up_to(to + v * LANES, row[v], width - v * LANES);
}

SQW_INLINE void copy_strip(strip_row *to, const char *const *rows, int64_t count, int64_t channel,
                           int64_t width)
{
    for (int64_t i = 0; i < count; i++) {
        const strip_row row = load_row((const real *)rows[i] + channel, width);
        UNROLL
        for (int v = 0; v < STRIP_VECTORS; v++)
            to[i].v[v] = row.v[v];
    }
}

/* Adds inputs[i][position] times `factor` to acc[i]. */
SQW_INLINE void add_products(strip_row *acc, const strip_row *const *inputs, int64_t position,
                             const strip_row *factor)
{
    UNROLL
    for (int i = 0; i < MR; i++) {
        UNROLL
        for (int v = 0; v < STRIP_VECTORS; v++)
            acc[i].v[v] = vfma(inputs[i][position].v[v], factor->v[v], acc[i].v[v]);
    }
}

SQW_INLINE void convolve_strip(const sqw_conv_params *params, const sqw_conv_block *block,
                               strip_row *strip, int64_t channel, int64_t width)
{
    const int64_t taps = params->shape.taps, tap_step = block->tap_step;
    const strip_row *weights = (const strip_row *)params->weights + channel / STRIP_WIDTH * taps;
    const bool relu = params->epilogue == SQW_EPILOGUE_RELU;
    const char *const *middle_taps = block->indirection + taps / 2 * tap_step;
    const int64_t next_strip = sqw_min(channel + 2 * STRIP_WIDTH, params->shape.groups) - 1;
    copy_strip(strip, block->indirection, block->positions, channel, width);

    for (int64_t row = 0; row < block->rows; row += MR) {
        char *const *outputs = block->outputs + row;
        strip_row acc[MR];
        const strip_row *inputs[MR];
        UNROLL
        for (int i = 0; i < MR; i++) {
            acc[i] = load_row((const real *)params->bias + channel, width);
            inputs[i] = strip + block->starts[row + i];
            __builtin_prefetch((real *)outputs[i] + channel, 1);
            __builtin_prefetch((const real *)middle_taps[block->starts[row + i]] + next_strip, 0,
                               2);
        }
        for (int64_t tap = 0; tap < taps; tap++)
            add_products(acc, inputs, tap * tap_step, &weights[tap]);
        UNROLL
        for (int i = 0; i < MR; i++) {
            UNROLL
            for (int v = 0; v < STRIP_VECTORS; v++)
                acc[i].v[v] = relu ? vat_least(acc[i].v[v], vset(0)) : acc[i].v[v];
            store_row((real *)outputs[i] + channel, acc[i].v, width);
        }
    }
}

static void convolve(const sqw_conv_params *params, const sqw_conv_block *block, char *scratch)
{
    assert(sqw_is_valid_block(block, params->shape.taps));
    assert(params->shape.channels == 1 && params->shape.filters == 1);
    assert(params->epilogue != SQW_EPILOGUE_ADD);
    assert((uintptr_t)scratch % sizeof(vec) == 0 && (uintptr_t)params->weights % sizeof(vec) == 0);

    const int64_t channels = params->shape.groups;
    int64_t channel = 0;
    for (; channel + STRIP_WIDTH <= channels; channel += STRIP_WIDTH)
        convolve_strip(params, block, (strip_row *)scratch, channel, STRIP_WIDTH);
    if (channel < channels)
        convolve_strip(params, block, (strip_row *)scratch, channel, channels - channel);
}

SQW_INLINE void weight_gradient_strip(const sqw_conv_params *params, const sqw_conv_block *block,
                                      real *totals, strip_row *strip, int64_t channel,
                                      int64_t width)
{
    const sqw_filter_shape *shape = &params->shape;
    strip_row *gradient = strip + block->positions;
    copy_strip(strip, block->indirection, block->positions, channel, width);
    copy_strip(gradient, (const char *const *)block->outputs, block->rows, channel, width);

    for (int64_t tap = 0; tap < shape->taps; tap += MR) {
        strip_row acc[MR];
        const strip_row *inputs[MR];
        UNROLL
        for (int i = 0; i < MR; i++) {
            acc[i] = load_row(NULL, 0);
            inputs[i] = strip + sqw_min(tap + i, shape->taps - 1) * block->tap_step;
        }
        for (int64_t row = 0; row < block->rows; row++)
            add_products(acc, inputs, block->starts[row], &gradient[row]);
        UNROLL
        for (int i = 0; i < MR; i++) {
            if (tap + i >= shape->taps)
                continue;
            real *total = totals + ((tap + i) * shape->groups + channel);
            if (params->epilogue == SQW_EPILOGUE_ADD) {
                const strip_row previous = load_row(total, width);
                UNROLL
                for (int v = 0; v < STRIP_VECTORS; v++)
                    acc[i].v[v] += previous.v[v];
            }
            store_row(total, acc[i].v, width);
        }
    }
}

static void weight_gradient(const sqw_conv_params *params, const sqw_conv_block *block, char *sums,
                            int64_t first, int64_t end, char *scratch)
{
    assert(sqw_is_valid_block(block, params->shape.taps));
    assert(block->rows <= block->positions); /* scratch holds as many rows of the gradient */
    assert(params->shape.channels == 1 && params->shape.filters == 1);
    assert(params->epilogue != SQW_EPILOGUE_RELU);
    assert(first >= 0 && end <= params->shape.groups);
    assert((uintptr_t)scratch % sizeof(vec) == 0);

    for (; first + STRIP_WIDTH <= end; first += STRIP_WIDTH)
        weight_gradient_strip(params, block, (real *)sums, (strip_row *)scratch, first,
                              STRIP_WIDTH);
    if (first < end)
        weight_gradient_strip(params, block, (real *)sums, (strip_row *)scratch, first,
                              end - first);
}

const sqw_conv_method KERNEL_TABLE(depthwise) = {
    .name = "depthwise",
    .mr = MR,
    .nr = STRIP_WIDTH,
    .nr_step = STRIP_WIDTH,
    .scratch = scratch_bytes,
    .convolve = convolve,
    .weight_gradient = weight_gradient,
};
