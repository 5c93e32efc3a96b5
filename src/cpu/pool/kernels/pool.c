/* Pooling with a column per lane. A sequence is taken in short stretches of rows, each across many
 * columns, so memory is read nearly in order and a long sum adds numbers of like size. */
#include "cpu/pool/kernels.h"

#include "cpu/dispatch.h"
#include "cpu/simd/partial.h"
#include "math/elementary.h"

enum {
    BAND_VECTORS = 64,
    STRETCH_ROWS = 16,
    LEG_ROWS = 64 * STRETCH_ROWS, /* rows add up to stretches, those to legs, those to the sum */
};

/* At most BAND_VECTORS vectors of one sequence's columns. */
typedef struct band {
    char *data;
    int64_t rows, columns, row_stride, column_stride;
} band;

static band band_of(const sqw_batch *batch, int64_t sequence, int64_t first, int64_t end)
{
    const int64_t rows = sqw_length(batch, sequence);
    char *data = rows ? sqw_row(batch, sequence, 0) + first * batch->column_stride : batch->data;
    return (band){data, rows, sqw_min(end - first, BAND_VECTORS * LANES), batch->row_stride,
                  batch->column_stride};
}

SQW_INLINE vec load(const band *b, int64_t row, int64_t column)
{
    return load_strided(b->data + (row * b->row_stride + column * b->column_stride),
                        b->column_stride, b->columns - column);
}

SQW_INLINE void store(const band *b, int64_t row, int64_t column, vec a)
{
    store_strided(b->data + (row * b->row_stride + column * b->column_stride), b->column_stride, a,
                  b->columns - column);
}

SQW_INLINE vec combine(bool maximum, vec earlier, vec later)
{
    return maximum ? vmax(earlier, later) : earlier + later;
}

SQW_INLINE void reduce_leg(band x, bool maximum, int64_t first, vec *leg)
{
    const int64_t leg_end = sqw_min(first + LEG_ROWS, x.rows);
    for (int64_t start = first; start < leg_end; start += STRETCH_ROWS) {
        const int64_t end = sqw_min(start + STRETCH_ROWS, leg_end);
        for (int64_t column = 0, v = 0; column < x.columns; column += LANES, v++) {
            vec stretch = load(&x, start, column);
            for (int64_t row = start + 1; row < end; row++)
                stretch = combine(maximum, stretch, load(&x, row, column));
            leg[v] = start == first ? stretch : combine(maximum, leg[v], stretch);
        }
    }
}

SQW_INLINE void reduce(band x, bool maximum, vec *result)
{
    vec leg[BAND_VECTORS];
    for (int64_t first = 0; first < x.rows; first += LEG_ROWS) {
        reduce_leg(x, maximum, first, first ? leg : result);
        for (int64_t v = 0; first && v * LANES < x.columns; v++)
            result[v] = combine(maximum, result[v], leg[v]);
    }
}

static void find_sums(band x, vec *sums)
{
    reduce(x, false, sums);
}

static void find_maxima(band x, vec *maxima)
{
    reduce(x, true, maxima);
}

static vec divisor(sqw_pool_type type, int64_t rows)
{
    const vec count = vset((real)rows);
    return type == SQW_POOL_AVERAGE ? count : type == SQW_POOL_SQRT ? vsqrt(count) : vset(1);
}

/* The one row that the result is a copy of, or -1. */
static int64_t chosen_row(sqw_pool_type type, int64_t rows)
{
    return type == SQW_POOL_FIRST ? 0 : type == SQW_POOL_LAST ? rows - 1 : -1;
}

static void pool_band(const sqw_pool_problem *pool, band x, band y)
{
    const int64_t chosen = chosen_row(pool->type, x.rows);
    vec reduced[BAND_VECTORS];
    if (chosen < 0)
        (pool->type == SQW_POOL_MAX ? find_maxima : find_sums)(x, reduced);
    for (int64_t column = 0, v = 0; column < x.columns; column += LANES, v++) {
        if (x.rows <= 0)
            store(&y, 0, column, vset((real)pool->pad_value));
        else if (chosen >= 0)
            store(&y, 0, column, load(&x, chosen, column));
        else
            store(&y, 0, column, reduced[v] / divisor(pool->type, x.rows));
    }
}

static void forward(const sqw_job *job, int64_t sequence, int64_t first, int64_t end)
{
    for (; first < end; first += BAND_VECTORS * LANES)
        pool_band((const sqw_pool_problem *)job->problem,
                  band_of(&job->input, sequence, first, end),
                  band_of(&job->output, sequence, first, end));
}

/* The first row that equals the maximum, or is NaN, takes the gradient and leaves zero. */
static void route_to_maxima(band x, vec *gradient, band grad_x)
{
    vec maxima[BAND_VECTORS];
    find_maxima(x, maxima);
    for (int64_t row = 0; row < x.rows; row++) {
        for (int64_t column = 0, v = 0; column < x.columns; column += LANES, v++) {
            const vec value = load(&x, row, column);
            const vec is_maximum = vselect(vequal(value, maxima[v]), vset(1), vset(0));
            const vmask hit = vless(vset(0), vselect(vequal(value, value), is_maximum, vset(1)));
            store(&grad_x, row, column, vselect(hit, gradient[v], vset(0)));
            gradient[v] = vselect(hit, vset(0), gradient[v]);
        }
    }
}

static void spread(const vec *gradient, int64_t chosen, band grad_x)
{
    for (int64_t row = 0; row < grad_x.rows; row++)
        for (int64_t column = 0, v = 0; column < grad_x.columns; column += LANES, v++)
            store(&grad_x, row, column, chosen < 0 || row == chosen ? gradient[v] : vset(0));
}

static void backward(const sqw_job *job, int64_t sequence, int64_t first, int64_t end)
{
    const sqw_pool_type type = ((const sqw_pool_problem *)job->problem)->type;
    for (; first < end; first += BAND_VECTORS * LANES) {
        const band x = band_of(&job->input, sequence, first, end);
        const band grad_x = band_of(&job->grad_input, sequence, first, end);
        const band grad_y = band_of(&job->grad_output, sequence, first, end);
        vec gradient[BAND_VECTORS];
        for (int64_t column = 0, v = 0; column < x.columns; column += LANES, v++)
            gradient[v] = load(&grad_y, 0, column) / divisor(type, x.rows);
        if (type == SQW_POOL_MAX)
            route_to_maxima(x, gradient, grad_x);
        else
            spread(gradient, chosen_row(type, x.rows), grad_x);
    }
}

const sqw_pool_kernels KERNEL_TABLE(pool) = {forward, backward};
