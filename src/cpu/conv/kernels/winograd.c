/* The three transforms are the matrices G, B^T and A^T of Lavin and Gray, "Fast Algorithms for
 * Convolutional Neural Networks". Points of opposite sign share their even and odd parts. */
#include <assert.h>

#include "cpu/conv/kernels/register_tile.h"
#include "cpu/conv/winograd_kernels.h"
#include "cpu/dispatch.h"
#include "cpu/simd/partial.h"
#include "math/elementary.h"

enum { SUM_PITCH = SQW_POINTS * NR + SQW_CACHE_LINE / REAL_BYTES };

SQW_INLINE void plus_and_minus(vec *pair, vec even, vec odd)
{
    pair[0] = even + odd;
    pair[1] = even - odd;
}

/* The polynomial whose coefficients are the taps, at x and -x, times `scale`. */
SQW_INLINE void evaluate_taps(vec *pair, const vec g[SQW_MAX_PIECE_TAPS], real x, real scale)
{
    const vec square = vset(x * x);
    const vec even = vfma(vfma(g[4], square, g[2]), square, g[0]), odd = vfma(g[3], square, g[1]);
    pair[0] = vfma(odd, vset(x), even) * vset(scale);
    pair[1] = vfnma(odd, vset(x), even) * vset(scale);
}

static void transform_weights(sqw_matrix_view taps, int64_t tap_stride, int tap_count, int r,
                              int64_t channels, int64_t filters, char *to, int64_t point_stride)
{
    assert(tap_count >= 1 && tap_count <= r && r <= SQW_MAX_PIECE_TAPS);
    assert(filters >= 1 && filters <= NR && (filters == 1 || taps.column_stride == REAL_BYTES));

    for (int64_t channel = 0; channel < channels; channel++) {
        for (int64_t filter = 0; filter < filters; filter += LANES, to += VECTOR_BYTES) {
            const char *from = taps.data + channel * taps.row_stride + filter * REAL_BYTES;
            vec g[SQW_MAX_PIECE_TAPS], u[SQW_POINTS];
            u[7] = vset(0);
            UNROLL
            for (int j = 0; j < SQW_MAX_PIECE_TAPS; j++) {
                g[j] = j < tap_count
                           ? load_up_to((const real *)(from + j * tap_stride), filters - filter)
                           : vset(0);
                if (j == r - 1)
                    u[7] = g[j];
            }
            u[0] = g[0];
            evaluate_taps(u + 1, g, 1, (real)-2 / 9);
            evaluate_taps(u + 3, g, 2, (real)1 / 90);
            evaluate_taps(u + 5, g, 0.5F, (real)32 / 45);
            UNROLL
            for (int point = 0; point < SQW_POINTS; point++)
                vstore((real *)(to + point * point_stride), u[point]);
        }
    }
}

SQW_INLINE void transform_input_vector(const real *const rows[SQW_POINTS], int64_t channel,
                                       int64_t lanes, char *to, int64_t point_stride)
{
    vec d[SQW_POINTS], v[SQW_POINTS];
    UNROLL
    for (int i = 0; i < SQW_POINTS; i++)
        d[i] = vin_register(load_up_to(rows[i] + channel, lanes));
    v[0] = vfma(d[4] - d[2], vset(5.25F), d[0] - d[6]);
    v[7] = vfma(d[3] - d[5], vset(5.25F), d[7] - d[1]);
    plus_and_minus(v + 1, vfnma(d[4], vset(4.25F), d[2] + d[6]),
                   vfnma(d[3], vset(4.25F), d[1] + d[5]));

    /* The odd parts of the other four points have a common factor, 2 or 1/2. */
    vec even = vfnma(d[4], vset(1.25F), vfma(d[2], vset(0.25F), d[6]));
    vec odd = vfnma(d[3], vset(1.25F), vfma(d[1], vset(0.25F), d[5]));
    v[3] = vfma(odd, vset(2), even);
    v[4] = vfnma(odd, vset(2), even);
    even = vfnma(d[4], vset(5), vfma(d[2], vset(4), d[6]));
    odd = vfnma(d[3], vset(5), vfma(d[1], vset(4), d[5]));
    v[5] = vfma(odd, vset(0.5F), even);
    v[6] = vfnma(odd, vset(0.5F), even);
    UNROLL
    for (int point = 0; point < SQW_POINTS; point++)
        vstore((real *)(to + point * point_stride), v[point]);
}

/* The last vector of a piece is stored whole. The next piece overwrites what is too much. */
static void transform_input(const sqw_winograd_form *form, const sqw_tile *tiles, int64_t count,
                            sqw_winograd_k_block kb, const char *zeros, char *to,
                            int64_t point_stride)
{
    assert(kb.pieces * kb.channels <= SQW_WINOGRAD_KC);

    for (int64_t piece = 0; piece < kb.pieces; piece++) {
        const int64_t first_tap = sqw_piece_first_tap(form, kb.first_piece + piece);
        const int used = form->m + sqw_piece_taps(form, kb.first_piece + piece) - 1;
        for (int64_t t = 0; t < count; t++) {
            const char *const *inputs = tiles[t].inputs + first_tap * tiles[t].step;
            const int64_t step = form->phases * tiles[t].step;
            const real *rows[SQW_POINTS];
            UNROLL
            for (int i = 0; i < SQW_POINTS; i++)
                rows[i] = (const real *)(i < used ? inputs[i * step] : zeros) + kb.first_channel;
            char *out = to + (t * SQW_TILE_PITCH + piece * kb.channels) * REAL_BYTES;
            int64_t c = 0;
            for (; c + LANES <= kb.channels; c += LANES)
                transform_input_vector(rows, c, LANES, out + c * REAL_BYTES, point_stride);
            if (c < kb.channels)
                transform_input_vector(rows, c, kb.channels - c, out + c * REAL_BYTES,
                                       point_stride);
        }
    }
}

/* Prefetching at an even pace: each step of the micro-kernel asks for a line of the next point's
 * weights, and one from the list. The index is in fixed point, so a short list repeats its lines.
 */
typedef struct prefetch_cursor {
    uintptr_t weights, weight_step;
    const char *const *lines;
    uint64_t index, index_step;
} prefetch_cursor;

enum {
    K_PER_STEP = 2,
    INDEX_SHIFT = 16,
    TALL_MR = 2 * MR, /* for a panel of at most half the width */
};

static_assert(MR == 6, "multiply_points takes what is left of an even count");

typedef vec accumulators[TALL_MR][NR_VECTORS];

/* One point's product, for the tiles from `inputs` and `sums` on. */
typedef struct operands {
    const real *inputs, *weights;
    real *sums;
    int64_t depth;
    bool accumulate;
} operands;

SQW_INLINE void rank_1_update(accumulators acc, const real *inputs, const real *weights, int mr,
                              int vectors)
{
    vec w[NR_VECTORS];
    UNROLL
    for (int v = 0; v < vectors; v++)
        w[v] = vload(weights + v * LANES);
    UNROLL
    for (int i = 0; i < mr; i++) {
        const vec x = vset(inputs[i * SQW_TILE_PITCH]);
        UNROLL
        for (int v = 0; v < vectors; v++)
            acc[i][v] = vfma(x, w[v], acc[i][v]);
    }
}

SQW_INLINE void microkernel(operands *at, int mr, int vectors, prefetch_cursor *ahead)
{
    accumulators acc;
    UNROLL
    for (int i = 0; i < mr; i++) {
        UNROLL
        for (int v = 0; v < vectors; v++)
            acc[i][v] = vset(0);
    }
    const real *inputs = at->inputs, *weights = at->weights;
    for (const real *end = inputs + (at->depth & -K_PER_STEP); inputs < end; inputs += K_PER_STEP) {
        // NOLINTNEXTLINE(performance-no-int-to-ptr): it may run past the weights, as no pointer may
        __builtin_prefetch((const void *)ahead->weights, 0, 2);
        __builtin_prefetch(ahead->lines[ahead->index >> INDEX_SHIFT], 0, 2);
        ahead->weights += ahead->weight_step;
        ahead->index += ahead->index_step;
        UNROLL
        for (int k = 0; k < K_PER_STEP; k++, weights += vectors * LANES)
            rank_1_update(acc, inputs + k, weights, mr, vectors);
    }
    if (at->depth & 1)
        rank_1_update(acc, inputs, weights, mr, vectors);

    UNROLL
    for (int i = 0; i < mr; i++) {
        UNROLL
        for (int v = 0; v < vectors; v++) {
            real *sum = at->sums + i * SUM_PITCH + v * LANES;
            vstore(sum, at->accumulate ? vload(sum) + acc[i][v] : acc[i][v]);
        }
    }
    at->inputs += mr * SQW_TILE_PITCH;
    at->sums += mr * SUM_PITCH;
}

SQW_INLINE void multiply_points(const sqw_winograd_product *product, int vectors)
{
    /* The tiles go through the tallest micro-kernel that fits. Two or four may be left. */
    const int64_t tall = 2 * vectors <= NR_VECTORS ? product->tiles / TALL_MR : 0;
    const int64_t usual = (product->tiles - tall * TALL_MR) / MR, left = product->tiles % MR;
    const int points = SQW_POINTS - (product->accumulate && !product->last_depth);

    const int64_t point_scalars = product->depth * vectors * LANES,
                  calls = tall + usual + (left > 0);
    const int64_t steps = calls * ((SQW_POINTS - 1) * (product->depth / K_PER_STEP) +
                                   product->last_depth / K_PER_STEP);
    prefetch_cursor ahead = {
        .weight_step = (uintptr_t)sqw_min(sqw_ceil_div(K_PER_STEP * vectors * VECTOR_BYTES, calls),
                                          SQW_CACHE_LINE),
        .lines = product->line_count ? product->lines : &product->weights,
        .index_step =
            (uint64_t)sqw_min((product->line_count << INDEX_SHIFT) / (steps + 1), 1 << INDEX_SHIFT),
    };
    for (int point = 0; point < points; point++) {
        operands at = {
            .inputs = (const real *)(product->inputs + point * product->point_stride),
            .weights = (const real *)product->weights + point * point_scalars,
            .sums = (real *)product->sums + point * NR,
            .depth = point < SQW_POINTS - 1 ? product->depth : product->last_depth,
            .accumulate = product->accumulate,
        };
        const int next = point + 1 < points ? point + 1 : SQW_POINTS;
        ahead.weights = (uintptr_t)((const real *)product->weights + next * point_scalars);
        for (int64_t i = 0; i < tall; i++)
            microkernel(&at, TALL_MR, vectors, &ahead);
        for (int64_t i = 0; i < usual; i++)
            microkernel(&at, MR, vectors, &ahead);
        if (left == 4)
            microkernel(&at, 4, vectors, &ahead);
        else if (left)
            microkernel(&at, 2, vectors, &ahead);
    }
}

static void multiply(const sqw_winograd_product *product)
{
    assert(product->tiles > 0 && product->tiles % 2 == 0);
    assert(product->last_depth <= product->depth && product->depth <= SQW_WINOGRAD_KC);
    assert(product->filters >= 1 && product->filters <= NR);

    UNROLL
    for (int vectors = 1; vectors <= NR_VECTORS; vectors++)
        if (vectors == sqw_ceil_div(product->filters, LANES))
            multiply_points(product, vectors);
}

/* Returns `check` plus zero, or NaN if an output is not finite. */
SQW_INLINE vec transform_output_vector(int m, const real *sums, vec bias, real *const *rows,
                                       int64_t filter, int64_t lanes, bool relu, vec check)
{
    vec s[SQW_POINTS], ones[2], twos[2], halves[2];
    UNROLL
    for (int point = 0; point < SQW_POINTS; point++)
        s[point] = vin_register(vload(sums + point * NR + filter));
    plus_and_minus(ones, s[1] + bias, s[2]); /* point 1 reaches every output unscaled */
    plus_and_minus(twos, s[3], s[4]);
    plus_and_minus(halves, s[5], s[6]);
    UNROLL
    for (int i = 0; i < m; i++) {
        const real power = (real)(1 << i);
        vec y = vfma(halves[i % 2], vset(1 / power), vfma(twos[i % 2], vset(power), ones[i % 2]));
        if (i == 0)
            y += s[0];
        if (i == m - 1)
            y += s[7];
        check = vfma(y, vset(0), check);
        store_up_to(rows[i] + filter, relu ? vat_least(y, vset(0)) : y, lanes);
    }
    return check;
}

static bool has_nan(const real lanes[LANES])
{
    bool found = false;
    for (int lane = 0; lane < LANES; lane++)
        found |= lanes[lane] != lanes[lane];
    return found;
}

SQW_INLINE void transform_tiles(int m, sqw_tile *tiles, int64_t count, real *sums, const real *bias,
                                int64_t first_filter, int64_t filters, bool relu)
{
    vec any = vset(0);
    for (int64_t t = 0; t < count; t++) {
        real *rows[SQW_MAX_TILE_ROWS], *of_tile = sums + t * SUM_PITCH;
        UNROLL
        for (int i = 0; i < m; i++)
            rows[i] = (real *)tiles[t].outputs[(int64_t)i * tiles[t].step] + first_filter;
        vec check = vset(0);
        int64_t f = 0;
        for (; f + LANES <= filters; f += LANES)
            check =
                transform_output_vector(m, of_tile, vload(bias + f), rows, f, LANES, relu, check);
        if (f < filters)
            check = transform_output_vector(m, of_tile, load_up_to(bias + f, filters - f), rows, f,
                                            filters - f, relu, check);
        vstore(of_tile, check);
        any += check;
    }
    real lanes[LANES];
    vstore(lanes, any);
    if (has_nan(lanes))
        for (int64_t t = 0; t < count; t++)
            tiles[t].not_finite |= has_nan(sums + t * SUM_PITCH);
}

static void transform_output(int m, sqw_tile *tiles, int64_t count, char *sums, const char *bias,
                             int64_t first_filter, int64_t filters, sqw_epilogue epilogue)
{
    enum { LEAST_M = SQW_POINTS + 1 - SQW_MAX_PIECE_TAPS };
    assert(m >= LEAST_M && m <= SQW_MAX_TILE_ROWS);
    assert(filters >= 1 && filters <= NR && epilogue != SQW_EPILOGUE_ADD);

    UNROLL
    for (int rows = LEAST_M; rows <= SQW_MAX_TILE_ROWS; rows++)
        if (rows == m)
            transform_tiles(rows, tiles, count, (real *)sums, (const real *)bias + first_filter,
                            first_filter, filters, epilogue == SQW_EPILOGUE_RELU);
}

const sqw_winograd_kernels KERNEL_TABLE(winograd) = {
    NR, LANES, SUM_PITCH, transform_weights, transform_input, multiply, transform_output,
};
