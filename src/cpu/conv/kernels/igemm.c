/* Convolution as an indirect GEMM, with a filter per lane. From the outside in, the loops are:
 *
 *     convolve            MC rows at a time, or the whole block
 *     multiply_block      groups, and their panels of NR filters
 *     multiply_panel      k-blocks of at most KC taps and channels, sized for the L2 cache
 *     multiply_k_block    tiles of MR rows
 *     microkernel         taps, then channels, with the tile in registers
 */
#include <assert.h>

#include "cpu/conv/kernels/few_channels.h"
#include "cpu/conv/kernels/register_tile.h"
#include "cpu/dispatch.h"
#include "cpu/simd/partial.h"
#include "math/elementary.h"

enum {
    MIN_ACCUMULATORS = 8, /* fewer could not hide the multiply-add's latency */
    SHORT_MR = (MIN_ACCUMULATORS + NR_VECTORS - 1) / NR_VECTORS,
    MC = 24, /* a multiple of every tile's height */
    PREFETCH_SCALARS = 1024 / REAL_BYTES,
    SMALL_WEIGHT_BYTES = 64 * 1024,
    K_BLOCK_BYTES = 192 * 1024, /* stays in the L2 cache while a block's rows pass by */
    KC = K_BLOCK_BYTES / (NR * REAL_BYTES),
};

_Static_assert((int)KC >= SQW_MIN_KC, "SQW_EPILOGUE_ADD needs a single k-block");

/* A range of k within one panel: some whole taps, or some channels of one tap. */
typedef struct k_block {
    const real *weights;
    const real *bias; /* NULL to continue from the partial sums in the output */
    int64_t first_tap, taps, first_channel, channels, first_filter, filters;
    sqw_epilogue epilogue;
    const char *next_input; /* the part of the next block's input to prefetch */
    int64_t prefetch_bytes; /* for each row */
} k_block;

typedef vec tile[SQW_MAX_MR][NR_VECTORS];

/* The size of a tile, all known at compile time unless the last vector is partial. */
typedef struct tile_shape {
    int mr, vectors;
    int64_t last_lanes;
} tile_shape;

SQW_INLINE int64_t lanes_in(tile_shape shape, int v)
{
    return v < shape.vectors - 1 ? LANES : shape.last_lanes;
}

SQW_INLINE void load_accumulators(tile acc, const k_block *kb, char *const *outputs,
                                  tile_shape shape)
{
    UNROLL
    for (int i = 0; i < shape.mr; i++) {
        const real *output = (const real *)outputs[i] + kb->first_filter;
        __builtin_prefetch(output + kb->filters - 1, 1);
        const real *from = kb->bias ? kb->bias : output;
        UNROLL
        for (int v = 0; v < shape.vectors; v++)
            acc[i][v] = load_up_to(from + v * LANES, lanes_in(shape, v));
    }
}

SQW_INLINE void rank_1_update(tile acc, const real *const *inputs, int64_t channel,
                              const real *weights, tile_shape shape)
{
    vec w[NR_VECTORS];
    UNROLL
    for (int v = 0; v < shape.vectors; v++)
        w[v] = vload(weights + v * LANES);
    UNROLL
    for (int i = 0; i < shape.mr; i++) {
        const vec x = vset(inputs[i][channel]);
        UNROLL
        for (int v = 0; v < shape.vectors; v++)
            acc[i][v] = vfma(x, w[v], acc[i][v]);
    }
}

/* The epilogue. A padded block repeats a row, so all outputs are read before any is written. */
SQW_INLINE void store_accumulators(tile acc, const k_block *kb, char *const *outputs,
                                   tile_shape shape)
{
    const sqw_epilogue epilogue = kb->epilogue;
    real *rows[SQW_MAX_MR];
    UNROLL
    for (int i = 0; i < shape.mr; i++) {
        rows[i] = (real *)outputs[i] + kb->first_filter;
        UNROLL
        for (int v = 0; v < shape.vectors; v++) {
            if (epilogue == SQW_EPILOGUE_RELU)
                acc[i][v] = vat_least(acc[i][v], vset(0));
            else if (epilogue == SQW_EPILOGUE_ADD)
                acc[i][v] += load_up_to(rows[i] + v * LANES, lanes_in(shape, v));
        }
    }
    UNROLL
    for (int i = 0; i < shape.mr; i++) {
        UNROLL
        for (int v = 0; v < shape.vectors; v++)
            store_up_to(rows[i] + v * LANES, acc[i][v], lanes_in(shape, v));
    }
}

SQW_INLINE void microkernel(const k_block *kb, const sqw_conv_block *block, int64_t row,
                            tile_shape shape)
{
    tile acc;
    load_accumulators(acc, kb, block->outputs + row, shape);
    for (int64_t at = 0; at < shape.mr * kb->prefetch_bytes; at += SQW_CACHE_LINE)
        __builtin_prefetch(kb->next_input + (row * kb->prefetch_bytes + at), 0, 2);
    const real *weights = kb->weights;
    const intptr_t *starts = block->starts + row;
    for (int64_t tap = kb->first_tap; tap < kb->first_tap + kb->taps; tap++) {
        const char *const *tap_rows = block->indirection + tap * block->tap_step;
        const real *inputs[SQW_MAX_MR];
        UNROLL
        for (int i = 0; i < shape.mr; i++)
            inputs[i] = (const real *)tap_rows[starts[i]];
        const int64_t end = kb->first_channel + kb->channels;
#pragma GCC unroll 4
        for (int64_t channel = kb->first_channel; channel < end; channel++) {
            /* When a step reads several cache lines, the hardware prefetches better. */
            if (shape.vectors * VECTOR_BYTES <= SQW_CACHE_LINE)
                __builtin_prefetch(weights + PREFETCH_SCALARS);
            rank_1_update(acc, inputs, channel, weights, shape);
            weights += shape.vectors * LANES;
        }
    }
    store_accumulators(acc, kb, block->outputs + row, shape);
}

static void multiply_k_block(const k_block *kb, const sqw_conv_block *block)
{
    assert(kb->filters >= 1 && kb->filters <= NR);
    assert(kb->taps * kb->channels <= KC);

    int64_t row = 0;
    if (kb->filters == NR) {
        for (; block->rows - row > SHORT_MR; row += MR)
            microkernel(kb, block, row, (tile_shape){MR, NR_VECTORS, LANES});
        if (row < block->rows)
            microkernel(kb, block, row, (tile_shape){SHORT_MR, NR_VECTORS, LANES});
        return;
    }
    /* A partial panel. Unrolling makes `vectors` a constant; the first that is wide enough takes
     * all the rows. */
    UNROLL
    for (int vectors = 1; vectors <= NR_VECTORS; vectors++) {
        const int64_t last_lanes = kb->filters - (vectors - 1) * LANES;
        const int mr = vectors == 1 ? MIN_ACCUMULATORS : MR;
        for (; last_lanes <= LANES && row < block->rows; row += mr)
            microkernel(kb, block, row, (tile_shape){mr, vectors, last_lanes});
    }
}

/* Partial sums are kept in the output between k-blocks. They are stored as they are, so blocking
 * changes no bit. Returns the next panel's weights. */
static const real *multiply_panel(const sqw_conv_params *params, const sqw_conv_block *block,
                                  const real *weights, int64_t group, int64_t filter)
{
    const sqw_filter_shape *shape = &params->shape;
    const int64_t taps_per_k_block = sqw_max(KC / shape->channels, 1);
    k_block kb = {
        .weights = weights,
        .first_filter = group * shape->filters + filter,
        .filters = sqw_min(shape->filters - filter, NR),
    };
    kb.bias = (const real *)params->bias + kb.first_filter;
    if (block->next_input) {
        const int64_t panels = sqw_ceil_div(shape->filters, NR);
        kb.prefetch_bytes = sqw_ceil_div(shape->channels * REAL_BYTES, panels);
        kb.next_input =
            block->next_input + (group * panels + filter / NR) * block->rows * kb.prefetch_bytes;
    }
    for (kb.first_tap = 0; kb.first_tap < shape->taps; kb.first_tap += kb.taps) {
        kb.taps = sqw_min(shape->taps - kb.first_tap, taps_per_k_block);
        for (int64_t channel = 0; channel < shape->channels; channel += kb.channels) {
            kb.first_channel = group * shape->channels + channel;
            kb.channels = sqw_min(shape->channels - channel, KC);
            const bool last =
                kb.first_tap + kb.taps == shape->taps && channel + kb.channels == shape->channels;
            kb.epilogue = last ? params->epilogue : SQW_EPILOGUE_STORE;
            multiply_k_block(&kb, block);
            kb.weights += kb.taps * kb.channels * sqw_round_up(kb.filters, LANES);
            kb.bias = NULL;
            kb.prefetch_bytes = 0;
        }
    }
    return kb.weights;
}

static void multiply_block(const sqw_conv_params *params, const sqw_conv_block *block)
{
    const real *weights = (const real *)params->weights;
    for (int64_t group = 0; group < params->shape.groups; group++)
        for (int64_t filter = 0; filter < params->shape.filters; filter += NR)
            weights = multiply_panel(params, block, weights, group, filter);
}

static int64_t no_scratch(const sqw_filter_shape *shape, int64_t positions)
{
    (void)shape, (void)positions;
    return 0;
}

static void convolve(const sqw_conv_params *params, const sqw_conv_block *given_block,
                     char *scratch) // NOLINT(readability-non-const-parameter): others write there
{
    (void)scratch;
    assert(sqw_is_valid_block(given_block, params->shape.taps));
    assert(params->epilogue != SQW_EPILOGUE_ADD ||
           params->shape.taps * params->shape.channels <= SQW_MIN_KC);

    sqw_conv_block block = *given_block;
    /* With many small panels, all of them run on MC rows before the next rows are touched, so
     * that memory is read and written nearly in order. */
    const sqw_filter_shape *shape = &params->shape;
    const int64_t filters = shape->groups * shape->filters;
    const bool small = filters * shape->taps * shape->channels * REAL_BYTES <= SMALL_WEIGHT_BYTES;
    const int64_t step = small && filters > 4 * NR ? MC : block.rows;
    for (int64_t row = 0; row < given_block->rows; row += step) {
        block.rows = sqw_min(given_block->rows - row, step);
        block.starts = given_block->starts + row;
        block.outputs = given_block->outputs + row;
        multiply_block(params, &block);
        if (block.next_input)
            block.next_input += step * shape->groups * shape->channels * REAL_BYTES;
    }
}

const sqw_conv_method KERNEL_TABLE(igemm) = {
    .name = "indirect GEMM",
    .mr = MR,
    .nr = NR,
    .nr_step = LANES,
    .scratch = no_scratch,
    .convolve = convolve,
    .convolve_run = KERNEL_TABLE(convolve_run),
};
