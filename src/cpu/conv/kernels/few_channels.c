/* Convolution of a few channels, such as raw samples, with a filter per lane.
 *
 * There are few products for each result, so the time goes into writing. All the panels therefore
 * run on one tile of rows before the next, which writes memory in order. */
#include "cpu/conv/kernels/few_channels.h"

#include <assert.h>
#include <math.h>

#include "cpu/conv/kernels/register_tile.h"
#include "cpu/simd/partial.h"
#include "math/elementary.h"

typedef struct run_shape {
    int64_t taps, channels; /* taps that adjoin count as one, of more channels */
    int64_t row_step, tap_step, output_step;
    bool relu;
} run_shape;

typedef struct panel {
    const real *weights, *bias;
    int vectors;        /* known at compile time */
    int64_t last_lanes; /* likewise, in a whole panel */
} panel;

SQW_INLINE void microkernel(run_shape shape, panel p, int mr, const real *input, real *output)
{
    vec acc[SQW_MAX_MR][NR_VECTORS];
    UNROLL
    for (int v = 0; v < p.vectors; v++) {
        const vec bias = load_up_to(p.bias + v * LANES, v < p.vectors - 1 ? LANES : p.last_lanes);
        UNROLL
        for (int i = 0; i < mr; i++)
            acc[i][v] = bias;
    }
    for (int64_t tap = 0; tap < shape.taps; tap++, input += shape.tap_step) {
        for (int64_t channel = 0; channel < shape.channels;
             channel++, p.weights += p.vectors * LANES) {
            vec w[NR_VECTORS];
            UNROLL
            for (int v = 0; v < p.vectors; v++)
                w[v] = vin_register(vload(p.weights + v * LANES));
            UNROLL
            for (int i = 0; i < mr; i++) {
                const vec x = vset(input[i * shape.row_step + channel]);
                UNROLL
                for (int v = 0; v < p.vectors; v++)
                    acc[i][v] = vfma(x, w[v], acc[i][v]);
            }
        }
    }
    /* No number is below minus infinity, so that bound leaves the sums as they are. */
    const vec bound = vset(shape.relu ? 0 : -(real)INFINITY);
    UNROLL
    for (int i = 0; i < mr; i++, output += shape.output_step) {
        UNROLL
        for (int v = 0; v < p.vectors; v++)
            store_up_to(output + v * LANES, vat_least(acc[i][v], bound),
                        v < p.vectors - 1 ? LANES : p.last_lanes);
    }
}

/* `rows` is at least `mr`. The last tile overlaps the one before it, so that it is whole. */
SQW_INLINE void convolve_tiles(const sqw_conv_params *params, const sqw_conv_run *run,
                               run_shape shape, int mr, int last_vectors)
{
    const int64_t whole = (params->shape.filters - 1) / NR * NR,
                  depth = shape.taps * shape.channels;
    const real *weights = (const real *)params->weights, *bias = (const real *)params->bias;
    const panel last = {weights + whole * depth, bias + whole, last_vectors,
                        params->shape.filters - whole - (last_vectors - 1) * LANES};
    for (int64_t next = 0; next < run->rows; next += mr) {
        const int64_t row = sqw_min(next, run->rows - mr);
        const real *input = (const real *)run->input + row * shape.row_step;
        real *output = (real *)run->output.data + row * shape.output_step;
        /* Each whole panel prefetches its share of the next tile's rows. */
        const char *ahead = (const char *)(output + mr * shape.output_step);
        for (int64_t filter = 0; mr <= MR && filter < whole; filter += NR) {
            UNROLL
            for (int at = 0; at < mr * NR * REAL_BYTES; at += SQW_CACHE_LINE)
                __builtin_prefetch(ahead + (mr * filter * REAL_BYTES + at), 1, 2);
            microkernel(shape, (panel){weights + filter * depth, bias + filter, NR_VECTORS, LANES},
                        mr, input, output + filter);
        }
        microkernel(shape, last, mr, input, output + whole);
    }
}

void KERNEL_TABLE(convolve_run)(const sqw_conv_params *params, const sqw_conv_run *run)
{
    const int64_t taps = params->shape.taps, channels = params->shape.channels,
                  filters = params->shape.filters;
    assert(params->shape.groups == 1 && params->epilogue != SQW_EPILOGUE_ADD && run->rows > 0);
    assert(filters == 1 || run->output.column_stride == REAL_BYTES);

    const bool adjoin = run->tap_step == channels;
    const run_shape shape = {
        .taps = adjoin ? 1 : taps,
        .channels = adjoin ? taps * channels : channels,
        .row_step = run->row_step,
        .tap_step = run->tap_step,
        .output_step = run->output.row_stride / REAL_BYTES,
        .relu = params->epilogue == SQW_EPILOGUE_RELU,
    };
    if (filters <= LANES && run->rows >= SQW_MAX_MR) {
        convolve_tiles(params, run, shape, SQW_MAX_MR, 1);
        return;
    }
    UNROLL
    for (int vectors = 1; vectors <= NR_VECTORS; vectors++) {
        if (vectors != (filters - 1) % NR / LANES + 1)
            continue;
        if (run->rows >= MR)
            convolve_tiles(params, run, shape, MR, vectors);
        else
            convolve_tiles(params, run, shape, 1, vectors);
    }
}
