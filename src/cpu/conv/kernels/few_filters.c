/* Convolution with a position per lane, for groups with too few filters to fill a vector.
 *
 * The input is transposed into one plane per channel, where a tap is only a shift. Results are
 * computed at every position, and those where an output row starts are kept. */
#include "cpu/conv/kernels.h"
#include "cpu/dispatch.h"
#include "cpu/simd/partial.h"
#include "math/elementary.h"

extern const sqw_grid_kernels KERNEL_TABLE(grid);

enum {
    TILE_FILTERS = 2,
    TILE_VECTORS = 4,
    TILE_POSITIONS = TILE_VECTORS * LANES,
    LINE_SCALARS = SQW_CACHE_LINE / REAL_BYTES,
};

_Static_assert(SQW_STRETCH_GRAIN % TILE_POSITIONS == 0, "masks are read in whole tiles");

/* Room for a tile past the last position, in an odd number of cache lines. */
static int64_t plane_pitch(int64_t positions)
{
    return (sqw_ceil_div(positions + TILE_POSITIONS, LINE_SCALARS) | 1) * LINE_SCALARS;
}

static int64_t scratch_bytes(const sqw_filter_shape *shape, int64_t positions)
{
    return sqw_size_product(shape->groups * shape->channels + TILE_FILTERS,
                            plane_pitch(positions) * REAL_BYTES);
}

/* The work of one or two filters of a group, on either a block or a stretch. */
typedef struct panel {
    const sqw_conv_block *block;
    const sqw_conv_stretch *stretch;
    const real *planes, *weights;
    real *results; /* [position][filter] */
    int64_t pitch, tap_step, first_filter;
    const char *upcoming; /* the share of the next input that it fetches, or NULL */
} panel;

typedef vec tile[TILE_FILTERS][TILE_VECTORS];

/* Each channel of each tap asks for a little of the next input. Otherwise memory would idle now,
 * and the next transposition would wait for it. */
typedef struct trickle {
    const char *next;
    int64_t step;
} trickle;

/* `masks` may be NULL. */
SQW_INLINE void add_tap(tile sums, const real *inputs, int64_t pitch, const real *weights,
                        int64_t channels, const vint *masks, int filters, trickle *upcoming)
{
    for (int64_t channel = 0; channel < channels; channel++, inputs += pitch, weights += filters) {
        __builtin_prefetch(upcoming->next);
        upcoming->next += upcoming->step;
        UNROLL
        for (int v = 0; v < TILE_VECTORS; v++) {
            vec x = vheld(vload(inputs + v * LANES));
            if (masks)
                x = vfrom_bits(vbits(x) & masks[v]);
            UNROLL
            for (int f = 0; f < filters; f++)
                sums[f][v] = vfma(x, vset(weights[f]), sums[f][v]);
        }
    }
}

SQW_INLINE void convolve_tile(const sqw_filter_bank *bank, const panel *p, int64_t position,
                              bool masked, int filters, trickle *upcoming)
{
    const int64_t channels = bank->shape.channels;
    tile sums;
    UNROLL
    for (int i = 0; i < filters * TILE_VECTORS; i++)
        sums[i / TILE_VECTORS][i % TILE_VECTORS] =
            vset(((const real *)bank->bias)[p->first_filter + i / TILE_VECTORS]);

    for (int64_t tap = 0; tap < bank->shape.taps; tap++) {
        const real *inputs = p->planes + (tap * p->tap_step + position);
        const real *weights = p->weights + tap * channels * filters;
        if (!masked || tap == p->stretch->own_tap) {
            add_tap(sums, inputs, p->pitch, weights, channels, NULL, filters, upcoming);
            continue;
        }
        const real *row = (const real *)sqw_grid_from(p->stretch->masks, tap, 0).data + position;
        vint masks[TILE_VECTORS];
        UNROLL
        for (int v = 0; v < TILE_VECTORS; v++)
            masks[v] = vbits(vload(row + v * LANES));
        add_tap(sums, inputs, p->pitch, weights, channels, masks, filters, upcoming);
    }

    UNROLL
    for (int v = 0; v < TILE_VECTORS; v++) {
        vec results[TILE_FILTERS];
        UNROLL
        for (int f = 0; f < filters; f++)
            results[f] =
                bank->ending == SQW_CONV_RELU ? vat_least(sums[f][v], vset(0)) : sums[f][v];
        if (filters == 2)
            vzip(results[0], results[1], &results[0], &results[1]);
        UNROLL
        for (int f = 0; f < filters; f++)
            vstore(p->results + (position * filters + (v * filters + f) * LANES), results[f]);
    }
}

SQW_INLINE void keep_block_rows(sqw_conv_block block, const panel *p, int filters)
{
    for (int64_t row = 0; row < block.rows; row += SQW_TILE_ROWS) {
        UNROLL
        for (int i = 0; i < SQW_TILE_ROWS; i++)
            memcpy((real *)block.targets[row + i] + p->first_filter,
                   p->results + block.starts[row + i] * filters, filters * sizeof(real));
    }
}

SQW_INLINE void keep_stretch_rows(sqw_grid target, int64_t rows, const panel *p, int filters)
{
    char *to = target.data + p->first_filter * REAL_BYTES;
#pragma GCC unroll 4
    for (int64_t row = 0; row < rows; row++)
        memcpy(to + row * target.row_stride, p->results + row * filters, filters * sizeof(real));
}

SQW_INLINE void convolve_panel(const sqw_filter_bank *bank, panel p, bool masked, int filters)
{
    const int64_t end = masked ? p.stretch->rows : p.block->starts[p.block->rows - 1] + 1;
    const bool in_place =
        masked && p.stretch->target.row_stride == filters * REAL_BYTES && end % TILE_POSITIONS == 0;
    if (in_place)
        p.results = (real *)p.stretch->target.data;
    trickle upcoming = {(const char *)p.planes, 0};
    if (p.upcoming)
        upcoming =
            (trickle){p.upcoming, sqw_ceil_div(TILE_VECTORS * VECTOR_BYTES, bank->shape.taps)};
    for (int64_t position = 0; position < end; position += TILE_POSITIONS)
        convolve_tile(bank, &p, position, masked, filters, &upcoming);
    if (!masked)
        keep_block_rows(*p.block, &p, filters);
    else if (!in_place)
        keep_stretch_rows(p.stretch->target, end, &p, filters);
}

/* `p` has the planes, and all that does not differ between panels. */
SQW_INLINE void convolve_planes(const sqw_filter_bank *bank, panel p, bool masked, int64_t rows)
{
    const sqw_filter_shape *shape = &bank->shape;
    const char *upcoming = p.upcoming;
    p.weights = (const real *)bank->weights;
    for (int64_t group = 0; group < shape->groups; group++) {
        if (upcoming)
            p.upcoming = upcoming + group * shape->channels * rows * REAL_BYTES;
        for (int64_t left = shape->filters; left > 0; left -= TILE_FILTERS) {
            const int64_t filters = sqw_min(left, TILE_FILTERS);
            if (filters == TILE_FILTERS)
                convolve_panel(bank, p, masked, TILE_FILTERS);
            else
                convolve_panel(bank, p, masked, 1);
            p.weights += shape->taps * shape->channels * filters;
            p.first_filter += filters;
            p.upcoming = NULL;
        }
        p.planes += shape->channels * p.pitch;
    }
}

/* Clears what the last tile reads past the end: stale subnormals there would be slow. */
static panel lay_out(char *scratch, int64_t channels, int64_t positions)
{
    const int64_t pitch = plane_pitch(positions);
    real *planes = (real *)scratch;
    for (int64_t channel = 0; channel < channels; channel++) {
        UNROLL
        for (int v = 0; v < TILE_VECTORS; v++)
            vstore(planes + (channel * pitch + positions + v * LANES), vset(0));
    }
    return (panel){.planes = planes, .results = planes + channels * pitch, .pitch = pitch};
}

static void convolve(const sqw_filter_bank *bank, const sqw_conv_block *block, char *scratch)
{
    const int64_t channels = bank->shape.groups * bank->shape.channels;
    panel p = lay_out(scratch, channels, block->positions);
    p.block = block;
    p.tap_step = block->tap_step;
    p.upcoming = block->upcoming;
    KERNEL_TABLE(grid).transpose_rows((sqw_grid){scratch, p.pitch * REAL_BYTES, REAL_BYTES},
                                      block->line, block->positions, 0, channels);
    convolve_planes(bank, p, false, block->rows);
}

static void convolve_stretch(const sqw_filter_bank *bank, const sqw_conv_stretch *stretch,
                             char *scratch)
{
    const int64_t channels = bank->shape.groups * bank->shape.channels;
    const int64_t present = stretch->leave - stretch->enter;
    panel p = lay_out(scratch, channels, stretch->positions);
    p.stretch = stretch;
    p.tap_step = stretch->tap_step;
    if (present > 0) {
        const sqw_grid planes = {scratch, REAL_BYTES, p.pitch * REAL_BYTES};
        KERNEL_TABLE(grid).copy(sqw_grid_from(planes, stretch->enter, 0), stretch->source, present,
                                channels);
        if (stretch->source.row_stride == channels * REAL_BYTES)
            p.upcoming = sqw_grid_from(stretch->source, present, 0).data;
    }
    convolve_planes(bank, p, true, stretch->rows);
}

const sqw_conv_method KERNEL_TABLE(few_filters) = {
    .panel_width = TILE_FILTERS,
    .granule = 1,
    .scratch = scratch_bytes,
    .convolve = convolve,
    .convolve_stretch = convolve_stretch,
};
