/* Pooling, with a column per lane.
 *
 * Sums are cascaded: rows are added into inner blocks, those into outer blocks, and those into
 * the result, so a long sum adds numbers of similar size. Each inner block is read across many
 * columns, so memory is read nearly in order. */
#include "cpu/pool/kernels.h"

#include <assert.h>

#include "cpu/dispatch.h"
#include "cpu/simd/partial.h"
#include "math/elementary.h"

enum {
    STRIP_VECTORS = 64,
    INNER_ROWS = 16,
    OUTER_ROWS = 64 * INNER_ROWS,
};

/* At most STRIP_VECTORS vectors of one sequence's columns. */
typedef struct strip {
    char *data;
    int64_t rows, columns, row_stride, column_stride;
} strip;

static strip strip_of(const sqw_batch *batch, int64_t sequence, int64_t first, int64_t end)
{
    const int64_t rows = sqw_length(batch, sequence);
    char *data = rows ? sqw_row(batch, sequence, 0) + first * batch->column_stride : batch->data;
    return (strip){data, rows, sqw_min(end - first, STRIP_VECTORS * LANES), batch->row_stride,
                   batch->column_stride};
}

SQW_INLINE vec load(const strip *s, int64_t row, int64_t column)
{
    return load_strided(s->data + (row * s->row_stride + column * s->column_stride),
                        s->column_stride, s->columns - column);
}

SQW_INLINE void store(const strip *s, int64_t row, int64_t column, vec a)
{
    store_strided(s->data + (row * s->row_stride + column * s->column_stride), s->column_stride, a,
                  s->columns - column);
}

SQW_INLINE vec combine(bool maximum, vec earlier, vec later)
{
    return maximum ? vmax(earlier, later) : earlier + later;
}

SQW_INLINE void reduce_outer_block(strip x, bool maximum, int64_t first, vec *outer)
{
    const int64_t outer_end = sqw_min(first + OUTER_ROWS, x.rows);
    for (int64_t start = first; start < outer_end; start += INNER_ROWS) {
        const int64_t end = sqw_min(start + INNER_ROWS, outer_end);
        for (int64_t column = 0, v = 0; column < x.columns; column += LANES, v++) {
            vec inner = load(&x, start, column);
            for (int64_t row = start + 1; row < end; row++)
                inner = combine(maximum, inner, load(&x, row, column));
            outer[v] = start == first ? inner : combine(maximum, outer[v], inner);
        }
    }
}

SQW_INLINE void reduce(strip x, bool maximum, vec *result)
{
    vec outer[STRIP_VECTORS];
    for (int64_t first = 0; first < x.rows; first += OUTER_ROWS) {
        reduce_outer_block(x, maximum, first, first ? outer : result);
        for (int64_t v = 0; first && v * LANES < x.columns; v++)
            result[v] = combine(maximum, result[v], outer[v]);
    }
}

static void find_sums(strip x, vec *sums)
{
    reduce(x, false, sums);
}

static void find_maxima(strip x, vec *maxima)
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

static void pool_strip(const sqw_pool_problem *pool, strip x, strip y)
{
    const int64_t chosen = chosen_row(pool->type, x.rows);
    vec reduced[STRIP_VECTORS];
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
    assert(job->input.dtype == REAL_DTYPE && job->output.dtype == REAL_DTYPE);
    assert(first >= 0 && end <= job->input.columns);
    assert(sqw_length(&job->output, sequence) == 1);

    for (; first < end; first += STRIP_VECTORS * LANES)
        pool_strip((const sqw_pool_problem *)job->problem,
                   strip_of(&job->input, sequence, first, end),
                   strip_of(&job->output, sequence, first, end));
}

/* The first row that equals the maximum, or is NaN, gets the gradient. The others get zero. */
static void max_backward(strip x, vec *gradient, strip grad_x)
{
    vec maxima[STRIP_VECTORS];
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

static void broadcast_gradient(const vec *gradient, int64_t chosen, strip grad_x)
{
    for (int64_t row = 0; row < grad_x.rows; row++)
        for (int64_t column = 0, v = 0; column < grad_x.columns; column += LANES, v++)
            store(&grad_x, row, column, chosen < 0 || row == chosen ? gradient[v] : vset(0));
}

static void backward(const sqw_job *job, int64_t sequence, int64_t first, int64_t end)
{
    assert(job->grad_input.dtype == REAL_DTYPE && job->grad_output.dtype == REAL_DTYPE);
    assert(first >= 0 && end <= job->input.columns);
    assert(sqw_length(&job->grad_input, sequence) == sqw_length(&job->input, sequence));

    const sqw_pool_type type = ((const sqw_pool_problem *)job->problem)->type;
    for (; first < end; first += STRIP_VECTORS * LANES) {
        const strip x = strip_of(&job->input, sequence, first, end);
        const strip grad_x = strip_of(&job->grad_input, sequence, first, end);
        const strip grad_y = strip_of(&job->grad_output, sequence, first, end);
        vec gradient[STRIP_VECTORS];
        for (int64_t column = 0, v = 0; column < x.columns; column += LANES, v++)
            gradient[v] = load(&grad_y, 0, column) / divisor(type, x.rows);
        if (type == SQW_POOL_MAX)
            max_backward(x, gradient, grad_x);
        else
            broadcast_gradient(gradient, chosen_row(type, x.rows), grad_x);
    }
}

const sqw_pool_kernels KERNEL_TABLE(pool) = {forward, backward};
