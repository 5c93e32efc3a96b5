/* The steps of features that need a clip's peak or moments. */
#include <assert.h>
#include <stdlib.h>

#include "base/scalar.h"
#include "cpu/spectral/kernels/block.h"

enum { COLUMNS_AT_ONCE = 4, NEIGHBOURS = 16, FRAMES_AT_ONCE = 256 };

SQW_INLINE real at_least(real value, real least)
{
    return value < least || least != least ? least : value;
}

/* A few columns at a time: their sums stay in registers, and do not wait for each other. */
SQW_INLINE void add_columns(const sqw_batch *from, int64_t first, int64_t end, int64_t column,
                            int count, real least, sqw_moments *moments)
{
    sqw_moments sums[COLUMNS_AT_ONCE];
    UNROLL
    for (int i = 0; i < count; i++)
        sums[i] = moments[column + i];
    const int64_t row_stride = from->row_stride, column_stride = from->column_stride;
    const char *values = from->data + column * column_stride;
    for (int64_t frame = first; frame < end; frame++) {
        UNROLL
        for (int i = 0; i < count; i++) {
            const real value = *(const real *)(values + frame * row_stride + i * column_stride);
            sqw_add_moment(&sums[i], value < least ? least : value);
        }
    }
    UNROLL
    for (int i = 0; i < count; i++)
        moments[column + i] = sums[i];
}

/* The same for columns that are neighbours, in a form that vectorises across them. */
static void add_neighbours(const sqw_batch *from, int64_t first, int64_t end, int64_t column,
                           real least, sqw_moments *moments)
{
    double firsts[NEIGHBOURS], sums[NEIGHBOURS], squares[NEIGHBOURS];
    for (int i = 0; i < NEIGHBOURS; i++) {
        const sqw_moments m = moments[column + i];
        firsts[i] = m.first, sums[i] = m.sum, squares[i] = m.squares;
    }
    for (int64_t frame = first; frame < end; frame++) {
        const real *values = (const real *)(from->data + frame * from->row_stride) + column;
        real raised[NEIGHBOURS];
#pragma GCC unroll 1 /* unrolled first, these would stay scalar */
        for (int i = 0; i < NEIGHBOURS; i++)
            raised[i] = values[i] < least ? least : values[i];
#pragma GCC unroll 1
        for (int i = 0; i < NEIGHBOURS; i++) {
            sqw_moments m = {firsts[i], sums[i], squares[i]};
            sqw_add_moment(&m, raised[i]);
            sums[i] = m.sum, squares[i] = m.squares;
        }
    }
    for (int i = 0; i < NEIGHBOURS; i++)
        moments[column + i] = (sqw_moments){firsts[i], sums[i], squares[i]};
}

void add_clip_moments(const sqw_batch *from, double floor, sqw_clip_summary *summary)
{
    assert(from->sequences == 1 && from->length > 0);
    assert(from->dtype == REAL_DTYPE);

    const real least = (real)floor;
    sqw_moments *moments = sqw_moments_of(summary);
    for (int64_t column = 0; !summary->frames && column < from->columns; column++) {
        const real value = *(const real *)(from->data + column * from->column_stride);
        moments[column] = (sqw_moments){.first = at_least(value, least)}; /* a NaN floor too */
    }
    for (int64_t first = 0; first < from->length; first += FRAMES_AT_ONCE) {
        const int64_t end = sqw_min(first + FRAMES_AT_ONCE, from->length);
        int64_t column = 0;
        for (; from->column_stride == REAL_BYTES && column + NEIGHBOURS <= from->columns;
             column += NEIGHBOURS)
            add_neighbours(from, first, end, column, least, moments);
        for (; column + COLUMNS_AT_ONCE <= from->columns; column += COLUMNS_AT_ONCE)
            add_columns(from, first, end, column, COLUMNS_AT_ONCE, least, moments);
        for (; column < from->columns; column++)
            add_columns(from, first, end, column, 1, least, moments);
    }
    summary->frames += from->length;
}

/* Values `stride` bytes apart. Value i is normalised by normalisers[i * step], unless they are
 * NULL. */
SQW_INLINE void finish_values(char *values, int64_t stride, sqw_dtype dtype, int64_t count,
                              real least, const sqw_normaliser *normalisers, int64_t step)
{
    for (int64_t i = 0; i < count; i++) {
        double value = at_least((real)sqw_read_scalar(values + i * stride, dtype), least);
        if (normalisers)
            value = (value - normalisers[i * step].centre) * normalisers[i * step].factor;
        sqw_write_scalar(values + i * stride, dtype, value);
    }
}

/* Consecutive reals, in loops that vectorise. */
static void finish_contiguous(real *values, int64_t count, real least,
                              const sqw_normaliser *normalisers, int64_t step)
{
    if (!normalisers) {
        for (int64_t i = 0; i < count; i++)
            values[i] = at_least(values[i], least);
    } else if (step) {
        finish_values((char *)values, REAL_BYTES, REAL_DTYPE, count, least, normalisers, 1);
    } else {
        const sqw_normaliser only = *normalisers;
        finish_values((char *)values, REAL_BYTES, REAL_DTYPE, count, least, &only, 0);
    }
}

void finish_clip(const sqw_batch *rows, double floor, const sqw_normaliser *normalisers)
{
    assert(rows->sequences == 1);

    const bool by_rows = llabs(rows->column_stride) <= llabs(rows->row_stride);
    const int64_t count = by_rows ? rows->columns : rows->length;
    const int64_t stride = by_rows ? rows->column_stride : rows->row_stride;
    for (int64_t i = 0; i < (by_rows ? rows->length : rows->columns); i++) {
        char *values = rows->data + i * (by_rows ? rows->row_stride : rows->column_stride);
        const sqw_normaliser *first = normalisers && !by_rows ? normalisers + i : normalisers;
        if (rows->dtype == REAL_DTYPE && stride == REAL_BYTES)
            finish_contiguous((real *)values, count, (real)floor, first, by_rows);
        else
            finish_values(values, stride, rows->dtype, count, (real)floor, first, by_rows);
    }
}
