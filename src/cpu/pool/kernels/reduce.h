/* Sums and maxima over the rows of a strip.
 *
 * Sums are cascaded: rows are added into inner blocks, those into outer blocks, and those into
 * the result, so a long sum adds numbers of similar size. What a lane holds depends on the layout,
 * so that memory is read nearly in order, but the order of a sum does not. */
#ifndef SQW_CPU_POOL_KERNELS_REDUCE_H
#define SQW_CPU_POOL_KERNELS_REDUCE_H

#include "cpu/pool/kernels.h"
#include "cpu/simd/partial.h"
#include "math/elementary.h"

enum {
    STRIP_VECTORS = 64,
    INNER_ROWS = 16,
    OUTER_ROWS = 64 * INNER_ROWS,
    FEW_COLUMNS = 3, /* too few to be worth a vector */
};

/* From here on, a strip has at most STRIP_VECTORS vectors of columns. */
typedef sqw_pool_strip strip;

SQW_INLINE char *address(const strip *s, int64_t row, int64_t column)
{
    return s->data + (row * s->row_stride + column * s->column_stride);
}

SQW_INLINE strip columns_of(strip s, int64_t first, int64_t limit)
{
    return (strip){s.rows ? address(&s, 0, first) : NULL, s.rows, sqw_min(s.columns - first, limit),
                   s.row_stride, s.column_stride};
}

SQW_INLINE vec load(const strip *s, int64_t row, int64_t column)
{
    return load_strided(address(s, row, column), s->column_stride, s->columns - column);
}

SQW_INLINE vec combine(bool maximum, vec earlier, vec later)
{
    return maximum ? vmax(earlier, later) : earlier + later;
}

/* What `combine` leaves any number unchanged with. */
SQW_INLINE vec identity(bool maximum)
{
    return vset(maximum ? -(real)INFINITY : (real)-0.0);
}

/* Reduces `count` <= INNER_ROWS neighbours in each of `lanes` lanes, which start `stride` apart. */
SQW_INLINE vec reduce_transposed(bool maximum, const char *from, int64_t stride, int64_t lanes,
                                 int64_t count)
{
    vec inner = identity(maximum);
    for (int64_t first = 0; first < count; first += LANES) {
        vec tile[LANES];
        UNROLL
        for (int lane = 0; lane < LANES; lane++)
            tile[lane] = load_up_to(
                (const real *)(from + sqw_min(lane, lanes - 1) * stride) + first, count - first);
        vtranspose(tile);
        UNROLL
        for (int i = 0; i < LANES; i++)
            if (first + i < count)
                inner = combine(maximum, inner, tile[i]);
    }
    return inner;
}

SQW_INLINE vec reduce_inner_block(const strip *x, bool maximum, bool transposed, int64_t first,
                                  int64_t count, int64_t column)
{
    if (transposed)
        return reduce_transposed(maximum, address(x, first, column), x->column_stride,
                                 x->columns - column, count);
    if (count == INNER_ROWS && x->column_stride == REAL_BYTES) { /* a loop without tests */
        const char *from = address(x, first, column);
        const int lanes = (int)sqw_min(x->columns - column, LANES);
        vec inner = identity(maximum);
        if (lanes == LANES)
            for (int i = 0; i < INNER_ROWS; i++)
                inner = combine(maximum, inner, vload((const real *)(from + i * x->row_stride)));
        else
            for (int i = 0; i < INNER_ROWS; i++)
                inner = combine(maximum, inner,
                                vload_part((const real *)(from + i * x->row_stride), lanes));
        return inner;
    }
    vec inner = load(x, first, column);
    for (int64_t row = first + 1; row < first + count; row++)
        inner = combine(maximum, inner, load(x, row, column));
    return inner;
}

/* A column in each lane. Each inner block is read across all of them. */
SQW_INLINE void reduce_columns(strip x, bool maximum, bool transposed, vec *result)
{
    vec later[STRIP_VECTORS];
    for (int64_t first = 0; first < x.rows; first += OUTER_ROWS) {
        const int64_t end = sqw_min(first + OUTER_ROWS, x.rows);
        vec *outer = first ? later : result;
        for (int64_t row = first; row < end; row += INNER_ROWS) {
            for (int64_t column = 0, v = 0; column < x.columns; column += LANES, v++) {
                const vec inner = reduce_inner_block(&x, maximum, transposed, row,
                                                     sqw_min(INNER_ROWS, end - row), column);
                outer[v] = row == first ? inner : combine(maximum, outer[v], inner);
            }
        }
        for (int64_t v = 0; first && v * LANES < x.columns; v++)
            result[v] = combine(maximum, result[v], later[v]);
    }
}

/* Continues `total` with `count` numbers in turn. All its lanes are the same. */
SQW_INLINE vec reduce_serially(bool maximum, vec total, const char *from, int64_t stride,
                               int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        total = combine(maximum, total, vset(*(const real *)(from + i * stride)));
    return total;
}

/* An inner block in each lane, as far as a contiguous column fills them all. */
SQW_INLINE real reduce_one_column(strip x, bool maximum)
{
    const vec none = identity(maximum);
    vec result = none;
    real lanes[LANES];
    for (int64_t row = 0; row < x.rows;) {
        const int64_t end = sqw_min(row + OUTER_ROWS, x.rows);
        vec outer = none;
        for (; x.row_stride == REAL_BYTES && end - row >= LANES * INNER_ROWS;
             row += LANES * INNER_ROWS) {
            vstore(lanes, reduce_transposed(maximum, address(&x, row, 0), INNER_ROWS * REAL_BYTES,
                                            LANES, INNER_ROWS));
            outer = reduce_serially(maximum, outer, (const char *)lanes, REAL_BYTES, LANES);
        }
        for (; end - row >= INNER_ROWS; row += INNER_ROWS) /* a constant count unrolls */
            outer = combine(
                maximum, outer,
                reduce_serially(maximum, none, address(&x, row, 0), x.row_stride, INNER_ROWS));
        if (row < end)
            outer = combine(
                maximum, outer,
                reduce_serially(maximum, none, address(&x, row, 0), x.row_stride, end - row));
        row = end;
        result = combine(maximum, result, outer);
    }
    vstore(lanes, result);
    return lanes[0];
}

SQW_INLINE void reduce(strip x, bool maximum, vec *result)
{
    if (x.columns > FEW_COLUMNS && !sqw_is_time_minor(&x)) {
        reduce_columns(x, maximum, false, result);
        return;
    }
    for (int64_t column = 0; column < x.columns; column += LANES, result++) {
        const strip part = columns_of(x, column, LANES);
        if (x.row_stride == REAL_BYTES && part.columns > FEW_COLUMNS) {
            reduce_columns(part, maximum, true, result);
            continue;
        }
        real lanes[LANES] = {0};
        for (int64_t lane = 0; lane < part.columns; lane++)
            lanes[lane] = reduce_one_column(columns_of(part, lane, 1), maximum);
        *result = vload(lanes);
    }
}

#endif
