/* Convolution with a position per lane, for groups with too few filters to fill a vector.
 *
 * The block's line is transposed into one plane per channel, where a tap is only a shift. Results
 * are computed at every position, and those where an output row starts are kept. */
#include "cpu/conv_kernels.h"
#include "cpu/dispatch.h"
#include "cpu/kernels/columns.h"
#include "math/elementary.h"

extern const sqw_grid_kernels KERNEL_TABLE(grid);

enum {
    TILE_FILTERS = 2,
    TILE_VECTORS = 4,
    TILE_POSITIONS = TILE_VECTORS * LANES,
    LINE_SCALARS = SQW_CACHE_LINE / REAL_BYTES,
};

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

/* One or two filters of a group. */
typedef struct panel {
    const real *planes, *weights;
    real *results; /* [position][filter] */
    int64_t pitch, first_filter;
    const char *upcoming; /* this panel's share of the next block, or NULL */
} panel;

/* Left to itself, gcc repeats a load in each multiply-add, and these loads straddle cache lines. */
SQW_INLINE vec load_once(const real *from)
{
    typedef vec unaligned __attribute__((aligned(sizeof(real))));
    return *(const volatile unaligned *)from;
}

SQW_INLINE void convolve_tile(const sqw_filter_bank *bank, int64_t tap_step, const panel *p,
                              int64_t position, int filters)
{
    vec sums[TILE_FILTERS][TILE_VECTORS];
    UNROLL
    for (int i = 0; i < filters * TILE_VECTORS; i++)
        sums[i / TILE_VECTORS][i % TILE_VECTORS] =
            vset(((const real *)bank->bias)[p->first_filter + i / TILE_VECTORS]);

    const real *weights = p->weights;
    for (int64_t tap = 0; tap < bank->shape.taps; tap++) {
        for (int64_t channel = 0; channel < bank->shape.channels; channel++, weights += filters) {
            const real *inputs = p->planes + (channel * p->pitch + tap * tap_step + position);
            UNROLL
            for (int v = 0; v < TILE_VECTORS; v++) {
                const vec x = load_once(inputs + v * LANES);
                UNROLL
                for (int f = 0; f < filters; f++)
                    sums[f][v] = vfma(x, vset(weights[f]), sums[f][v]);
            }
        }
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
            ((vec *)(p->results + position * filters))[v * filters + f] = results[f];
    }
}

SQW_INLINE void convolve_panel(const sqw_filter_bank *bank, sqw_conv_block block, panel p,
                               int filters)
{
    for (int64_t position = 0; position <= block.starts[block.rows - 1];
         position += TILE_POSITIONS) {
        /* Otherwise memory would idle now, and the next transposition would wait for it. */
        const int64_t bytes = bank->shape.channels * REAL_BYTES;
        for (int64_t at = 0; p.upcoming && at < TILE_POSITIONS * bytes; at += SQW_CACHE_LINE)
            __builtin_prefetch(p.upcoming + position * bytes + at, 0, 2);
        __builtin_prefetch(block.targets[sqw_min(position, block.rows)], 1);
        convolve_tile(bank, block.tap_step, &p, position, filters);
    }
    for (int64_t row = 0; row < block.rows; row += SQW_TILE_ROWS) {
        UNROLL
        for (int i = 0; i < SQW_TILE_ROWS; i++)
            memcpy((real *)block.targets[row + i] + p.first_filter,
                   p.results + block.starts[row + i] * filters, filters * sizeof(real));
    }
}

static void convolve(const sqw_filter_bank *bank, const sqw_conv_block *block, char *scratch)
{
    const sqw_filter_shape *shape = &bank->shape;
    const int64_t channels = shape->groups * shape->channels, pitch = plane_pitch(block->positions);
    real *planes = (real *)scratch;
    KERNEL_TABLE(grid).transpose_rows((sqw_grid){scratch, pitch * REAL_BYTES, REAL_BYTES},
                                      block->line, block->positions, 0, channels);
    for (int64_t channel = 0; channel < channels; channel++) { /* stale subnormals would be slow */
        UNROLL
        for (int v = 0; v < TILE_VECTORS; v++)
            vstore(planes + (channel * pitch + block->positions + v * LANES), vset(0));
    }

    panel p = {planes, (const real *)bank->weights, planes + channels * pitch, pitch, 0, NULL};
    for (int64_t group = 0; group < shape->groups; group++) {
        if (block->upcoming)
            p.upcoming = block->upcoming + group * shape->channels * block->rows * REAL_BYTES;
        for (int64_t left = shape->filters; left > 0; left -= TILE_FILTERS) {
            const int64_t filters = sqw_min(left, TILE_FILTERS);
            if (filters == TILE_FILTERS)
                convolve_panel(bank, *block, p, TILE_FILTERS);
            else
                convolve_panel(bank, *block, p, 1);
            p.weights += shape->taps * shape->channels * filters;
            p.first_filter += filters;
            p.upcoming = NULL;
        }
        p.planes += shape->channels * pitch;
    }
}

const sqw_conv_method KERNEL_TABLE(few_filters) = {TILE_FILTERS, 1, scratch_bytes, convolve, NULL};
