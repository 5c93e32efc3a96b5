/* Pooling and its gradient. */
#include <assert.h>

#include "cpu/dispatch.h"
#include "cpu/pool/kernels/reduce.h"
#include "math/moments.h"

SQW_INLINE void store(const strip *s, int64_t row, int64_t column, vec a)
{
    store_strided(address(s, row, column), s->column_stride, a, s->columns - column);
}

__attribute__((noinline)) static void find_sums(const strip *x, vec *sums)
{
    reduce(*x, false, sums);
}

__attribute__((noinline)) static void find_maxima(const strip *x, vec *maxima)
{
    reduce(*x, true, maxima);
}

/* A short sequence is reduced in line, since setting up the cascade would take longer. */
SQW_INLINE void reduce_rows(const strip *x, bool maximum, vec *result)
{
    if (x->rows > INNER_ROWS || x->column_stride != REAL_BYTES) {
        (maximum ? find_maxima : find_sums)(x, result);
        return;
    }
    for (int64_t column = 0; column < x->columns; column += LANES) {
        vec inner = identity(maximum);
        for (int64_t row = 0; row < x->rows; row++)
            inner = combine(maximum, inner, load(x, row, column));
        *result++ = inner;
    }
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

SQW_INLINE void pool_strip(const sqw_pool_problem *pool, strip x, strip y)
{
    const int64_t chosen = chosen_row(pool->type, x.rows);
    vec reduced[STRIP_VECTORS];
    if (pool->type == SQW_POOL_MAX)
        reduce_rows(&x, true, reduced);
    else if (chosen < 0)
        reduce_rows(&x, false, reduced);
    for (int64_t column = 0, v = 0; column < x.columns; column += LANES, v++) {
        if (x.rows <= 0)
            store(&y, 0, column, vset((real)pool->pad_value));
        else if (chosen >= 0)
            store(&y, 0, column, load(&x, chosen, column));
        else
            store(&y, 0, column, reduced[v] / divisor(pool->type, x.rows));
    }
}

enum { STD_COLUMNS = 256 };

typedef struct strip_moments {
    double means[STD_COLUMNS], variances[STD_COLUMNS], sums[STD_COLUMNS];
} strip_moments;

/* Measures as many columns from `first` on as are best read together, and returns them. */
static strip measure(strip x, int64_t first, strip_moments *found)
{
    x = columns_of(x, first, sqw_is_time_minor(&x) ? 8 : STD_COLUMNS);
    column_moments((real_columns){x.data, x.rows, x.columns, x.row_stride, x.column_stride},
                   found->means, found->variances, found->sums);
    return x;
}

__attribute__((noinline)) static void std_forward(strip x, strip y)
{
    strip_moments found;
    for (int64_t first = 0, count; first < x.columns; first += count) {
        count = measure(x, first, &found).columns;
        for (int64_t c = 0; c < count; c++)
            *(real *)address(&y, 0, first + c) = (real)sqrt(found.variances[c]);
    }
}

/* A constant column, where the root has no slope, gets zeros. */
__attribute__((noinline)) static void std_backward(strip x, strip grad_y, strip grad_x)
{
    strip_moments found;
    double *gains = found.sums;
    for (int64_t first = 0; first < x.columns;) {
        const strip from = measure(x, first, &found), to = columns_of(grad_x, first, from.columns);
        for (int64_t c = 0; c < from.columns; c++) {
            const double divisor = sqrt(found.variances[c]) * (double)x.rows;
            gains[c] = divisor == 0 ? 0 : *(const real *)address(&grad_y, 0, first + c) / divisor;
        }
        for (int64_t row = 0; row < x.rows; row++)
            for (int64_t c = 0; c < from.columns; c++)
                *(real *)address(&to, row, c) =
                    (real)((*(const real *)address(&from, row, c) - found.means[c]) * gains[c]);
        first += from.columns;
    }
}

static void forward(const sqw_pool_problem *pool, const strip *strips)
{
    const strip x = strips[SQW_POOL_INPUT], y = strips[SQW_POOL_OUTPUT];
    assert(y.rows == 1 && y.columns == x.columns);

    if (pool->type == SQW_POOL_STD && x.rows) {
        std_forward(x, y);
        return;
    }
    for (int64_t first = 0; first < x.columns; first += STRIP_VECTORS * LANES)
        pool_strip(pool, columns_of(x, first, STRIP_VECTORS * LANES),
                   columns_of(y, first, STRIP_VECTORS * LANES));
}

/* Gives every row the same `values`. */
static void fill(const strip *target, const vec *values)
{
    const strip s = *target;
    if (!sqw_is_time_minor(&s)) {
        for (int64_t row = 0; row < s.rows; row++)
            for (int64_t column = 0, v = 0; column < s.columns; column += LANES, v++)
                store(&s, row, column, values[v]);
        return;
    }
    for (int64_t column = 0; column < s.columns; column++) {
        // NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): the caller has set every column
        const vec value = vset(((const real *)values)[column]);
        for (int64_t row = 0; row < s.rows; row += LANES)
            store_strided(address(&s, row, column), s.row_stride, value, s.rows - row);
    }
}

static void clear(const strip *s)
{
    static const vec zeros[STRIP_VECTORS];
    fill(s, zeros);
}

SQW_INLINE bool takes_gradient(real value, real maximum)
{
    return (value == maximum) | (value != value);
}

static int64_t find_maximum(strip column, real maximum)
{
    enum { BLOCK = 64 }; /* searched without a branch, which vectorises */
    int64_t row = 0;
    for (; column.row_stride == REAL_BYTES && row + BLOCK < column.rows; row += BLOCK) {
        int hits = 0;
        for (int i = 0; i < BLOCK; i++)
            hits += takes_gradient(((const real *)column.data)[row + i], maximum);
        if (hits)
            break;
    }
    while (row < column.rows - 1 && !takes_gradient(*(real *)address(&column, row, 0), maximum))
        row++;
    return row;
}

/* The first row that equals the maximum, or is NaN, gets the gradient. The others get zero. */
SQW_INLINE void max_backward(strip x, vec *gradient, strip grad_x)
{
    vec maxima[STRIP_VECTORS];
    reduce_rows(&x, true, maxima);
    if (sqw_is_time_minor(&x)) {
        clear(&grad_x);
        for (int64_t column = 0; column < x.columns; column++) {
            const int64_t row = find_maximum(columns_of(x, column, 1), ((real *)maxima)[column]);
            *(real *)address(&grad_x, row, column) = ((real *)gradient)[column];
        }
        return;
    }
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

SQW_INLINE void backward_strip(sqw_pool_type type, strip x, strip grad_y, strip grad_x)
{
    vec gradient[STRIP_VECTORS];
    for (int64_t column = 0, v = 0; column < x.columns; column += LANES, v++)
        gradient[v] = load(&grad_y, 0, column) / divisor(type, x.rows);
    const int64_t chosen = chosen_row(type, x.rows);
    if (type == SQW_POOL_MAX) {
        max_backward(x, gradient, grad_x);
    } else if (chosen < 0) {
        fill(&grad_x, gradient);
    } else {
        clear(&grad_x);
        for (int64_t column = 0, v = 0; column < x.columns; column += LANES, v++)
            store(&grad_x, chosen, column, gradient[v]);
    }
}

static void backward(const sqw_pool_problem *pool, const strip *strips)
{
    const strip x = strips[SQW_POOL_INPUT], grad_y = strips[SQW_POOL_OUTPUT];
    const strip grad_x = strips[SQW_POOL_GRAD_INPUT];
    assert(grad_x.rows == x.rows && grad_x.columns == x.columns && grad_y.columns == x.columns);

    if (pool->type == SQW_POOL_STD && x.rows) {
        std_backward(x, grad_y, grad_x);
        return;
    }
    const int64_t width = STRIP_VECTORS * LANES;
    for (int64_t first = 0; x.rows && first < x.columns; first += width)
        backward_strip(pool->type, columns_of(x, first, width), columns_of(grad_y, first, width),
                       columns_of(grad_x, first, width));
}

const sqw_pool_kernels KERNEL_TABLE(pool) = {forward, backward};
