/* Convolution with a position per lane, for groups with too few filters to fill a vector.
 *
 * The input is transposed into one plane per channel, where a tap is only a shift. Results are
 * computed at every position, and those where an output row starts are kept. */
#include <assert.h>

#include "cpu/conv/kernels.h"
#include "cpu/dispatch.h"
#include "cpu/simd/partial.h"
#include "math/elementary.h"

extern const sqw_matrix_kernels KERNEL_TABLE(matrix);

enum {
    NR = 2,
    MR_VECTORS = 4,
    MR = MR_VECTORS * LANES,
    LINE_SCALARS = SQW_CACHE_LINE / REAL_BYTES,
};

_Static_assert(SQW_MASK_GRAIN % MR == 0, "masks are read in whole tiles");

/* Leaves room for a tile past the last position. An odd number of cache lines spreads the planes
 * over the cache's sets. */
static int64_t plane_pitch(int64_t positions)
{
    return (sqw_ceil_div(positions + MR, LINE_SCALARS) | 1) * LINE_SCALARS;
}

static int64_t scratch_bytes(const sqw_filter_shape *shape, int64_t positions)
{
    return sqw_size_product(shape->groups * shape->channels + NR,
                            plane_pitch(positions) * REAL_BYTES);
}

/* A panel of one or two filters of a group, and its input: either `block` or `masked_block`. */
typedef struct panel {
    const sqw_conv_block *block;
    const sqw_masked_block *masked_block;
    const real *planes, *weights;
    real *results; /* [position][filter] */
    int64_t pitch, tap_step, first_filter;
    const char *next_input; /* the part of the next block's input that it prefetches, or NULL */
} panel;

typedef vec tile[NR][MR_VECTORS];

/* Each step of the inner loop prefetches a little of the next block's input. Otherwise memory
 * would be idle now, and the next transposition would wait for it. */
typedef struct prefetcher {
    const char *next;
    int64_t step;
} prefetcher;

/* `masks` may be NULL. */
SQW_INLINE void add_tap(tile acc, const real *inputs, int64_t pitch, const real *weights,
                        int64_t channels, const vint *masks, int filters, prefetcher *prefetch)
{
    for (int64_t channel = 0; channel < channels; channel++, inputs += pitch, weights += filters) {
        __builtin_prefetch(prefetch->next);
        prefetch->next += prefetch->step;
        UNROLL
        for (int v = 0; v < MR_VECTORS; v++) {
            vec x = vin_register(vload(inputs + v * LANES));
            if (masks)
                x = vfrom_bits(vbits(x) & masks[v]);
            UNROLL
            for (int f = 0; f < filters; f++)
                acc[f][v] = vfma(x, vset(weights[f]), acc[f][v]);
        }
    }
}

SQW_INLINE void convolve_tile(const sqw_conv_params *params, const panel *p, int64_t position,
                              bool masked, int filters, prefetcher *prefetch)
{
    const int64_t channels = params->shape.channels;
    tile acc;
    UNROLL
    for (int i = 0; i < filters * MR_VECTORS; i++)
        acc[i / MR_VECTORS][i % MR_VECTORS] =
            vset(((const real *)params->bias)[p->first_filter + i / MR_VECTORS]);

    for (int64_t tap = 0; tap < params->shape.taps; tap++) {
        const real *inputs = p->planes + (tap * p->tap_step + position);
        const real *weights = p->weights + tap * channels * filters;
        if (!masked || tap == p->masked_block->center_tap) {
            add_tap(acc, inputs, p->pitch, weights, channels, NULL, filters, prefetch);
            continue;
        }
        const real *row =
            (const real *)sqw_submatrix(p->masked_block->masks, tap, 0).data + position;
        vint masks[MR_VECTORS];
        UNROLL
        for (int v = 0; v < MR_VECTORS; v++)
            masks[v] = vbits(vload(row + v * LANES));
        add_tap(acc, inputs, p->pitch, weights, channels, masks, filters, prefetch);
    }

    UNROLL
    for (int v = 0; v < MR_VECTORS; v++) {
        vec results[NR];
        UNROLL
        for (int f = 0; f < filters; f++)
            results[f] =
                params->epilogue == SQW_EPILOGUE_RELU ? vat_least(acc[f][v], vset(0)) : acc[f][v];
        if (filters == 2)
            vzip(results[0], results[1], &results[0], &results[1]);
        UNROLL
        for (int f = 0; f < filters; f++)
            vstore(p->results + (position * filters + (v * filters + f) * LANES), results[f]);
    }
}

SQW_INLINE void store_block_rows(sqw_conv_block block, const panel *p, int filters)
{
    for (int64_t row = 0; row < block.rows; row += SQW_MR) {
        UNROLL
        for (int i = 0; i < SQW_MR; i++)
            memcpy((real *)block.outputs[row + i] + p->first_filter,
                   p->results + block.starts[row + i] * filters, filters * sizeof(real));
    }
}

SQW_INLINE void store_masked_rows(sqw_matrix_view output, int64_t rows, const panel *p, int filters)
{
    char *to = output.data + p->first_filter * REAL_BYTES;
#pragma GCC unroll 4
    for (int64_t row = 0; row < rows; row++)
        memcpy(to + row * output.row_stride, p->results + row * filters, filters * sizeof(real));
}

SQW_INLINE void convolve_panel(const sqw_conv_params *params, panel p, bool masked, int filters)
{
    const int64_t end = masked ? p.masked_block->rows : p.block->starts[p.block->rows - 1] + 1;
    const bool in_place =
        masked && p.masked_block->output.row_stride == filters * REAL_BYTES && end % MR == 0;
    if (in_place)
        p.results = (real *)p.masked_block->output.data;
    prefetcher prefetch = {(const char *)p.planes, 0};
    if (p.next_input)
        prefetch =
            (prefetcher){p.next_input, sqw_ceil_div(MR_VECTORS * VECTOR_BYTES, params->shape.taps)};
    for (int64_t position = 0; position < end; position += MR)
        convolve_tile(params, &p, position, masked, filters, &prefetch);
    if (!masked)
        store_block_rows(*p.block, &p, filters);
    else if (!in_place)
        store_masked_rows(p.masked_block->output, end, &p, filters);
}

/* Runs every panel of every group. `p` comes with the fields that they all share. */
SQW_INLINE void convolve_planes(const sqw_conv_params *params, panel p, bool masked, int64_t rows)
{
    const sqw_filter_shape *shape = &params->shape;
    const char *next_input = p.next_input;
    p.weights = (const real *)params->weights;
    for (int64_t group = 0; group < shape->groups; group++) {
        if (next_input)
            p.next_input = next_input + group * shape->channels * rows * REAL_BYTES;
        for (int64_t left = shape->filters; left > 0; left -= NR) {
            const int64_t filters = sqw_min(left, NR);
            if (filters == NR)
                convolve_panel(params, p, masked, NR);
            else
                convolve_panel(params, p, masked, 1);
            p.weights += shape->taps * shape->channels * filters;
            p.first_filter += filters;
            p.next_input = NULL;
        }
        p.planes += shape->channels * p.pitch;
    }
}

/* Clears what the last tile reads past the end: stale subnormals there would be slow. */
static panel init_planes(char *scratch, int64_t channels, int64_t positions)
{
    const int64_t pitch = plane_pitch(positions);
    real *planes = (real *)scratch;
    for (int64_t channel = 0; channel < channels; channel++) {
        UNROLL
        for (int v = 0; v < MR_VECTORS; v++)
            vstore(planes + (channel * pitch + positions + v * LANES), vset(0));
    }
    return (panel){.planes = planes, .results = planes + channels * pitch, .pitch = pitch};
}

static void convolve(const sqw_conv_params *params, const sqw_conv_block *block, char *scratch)
{
    assert(sqw_is_valid_block(block, params->shape.taps));
    assert(params->epilogue != SQW_EPILOGUE_ADD);

    const int64_t channels = params->shape.groups * params->shape.channels;
    panel p = init_planes(scratch, channels, block->positions);
    p.block = block;
    p.tap_step = block->tap_step;
    p.next_input = block->next_input;
    KERNEL_TABLE(matrix).transpose_rows(
        (sqw_matrix_view){scratch, p.pitch * REAL_BYTES, REAL_BYTES}, block->indirection,
        block->positions, 0, channels);
    convolve_planes(params, p, false, block->rows);
}

static void convolve_masked(const sqw_conv_params *params, const sqw_masked_block *masked_block,
                            char *scratch)
{
    assert(masked_block->positions ==
           masked_block->rows + (params->shape.taps - 1) * masked_block->tap_step);
    assert(masked_block->masks.row_stride >= sqw_round_up(masked_block->rows, MR) * REAL_BYTES);
    assert(masked_block->output.column_stride == REAL_BYTES);
    assert(params->epilogue != SQW_EPILOGUE_ADD);

    const int64_t channels = params->shape.groups * params->shape.channels;
    const int64_t present = masked_block->inside_end - masked_block->inside_first;
    panel p = init_planes(scratch, channels, masked_block->positions);
    p.masked_block = masked_block;
    p.tap_step = masked_block->tap_step;
    if (present > 0) {
        const sqw_matrix_view planes = {scratch, REAL_BYTES, p.pitch * REAL_BYTES};
        KERNEL_TABLE(matrix).copy(sqw_submatrix(planes, masked_block->inside_first, 0),
                                  masked_block->input, present, channels);
        if (masked_block->input.row_stride == channels * REAL_BYTES)
            p.next_input = sqw_submatrix(masked_block->input, present, 0).data;
    }
    convolve_planes(params, p, true, masked_block->rows);
}

const sqw_conv_method KERNEL_TABLE(few_filters) = {
    .name = "few filters",
    .mr = MR,
    .nr = NR,
    .nr_step = 1,
    .scratch = scratch_bytes,
    .convolve = convolve,
    .convolve_masked = convolve_masked,
};
