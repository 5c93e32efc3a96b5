/* The steps of features that need a clip's peak or moments. */
#include <assert.h>
#include <stdlib.h>

#include "base/scalar.h"
#include "cpu/spectral/kernels/block.h"

enum { COLUMNS_AT_ONCE = 4, FRAMES_AT_ONCE = 256 };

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

void add_clip_moments(const sqw_recipe *recipe, const sqw_batch *from, sqw_clip_summary *summary)
{
    assert(from->sequences == 1 && from->length > 0);
    assert(from->dtype == REAL_DTYPE);

    const real least = (real)sqw_range_floor(recipe, summary->peak);
    sqw_moments *moments = sqw_moments_of(summary);
    for (int64_t column = 0; !summary->frames && column < from->columns; column++) {
        const real value = *(const real *)(from->data + column * from->column_stride);
        moments[column] = (sqw_moments){.first = at_least(value, least)}; /* a NaN floor too */
    }
    for (int64_t first = 0; first < from->length; first += FRAMES_AT_ONCE) {
        const int64_t end = sqw_min(first + FRAMES_AT_ONCE, from->length);
        int64_t column = 0;
        for (; column + COLUMNS_AT_ONCE <= from->columns; column += COLUMNS_AT_ONCE)
            add_columns(from, first, end, column, COLUMNS_AT_ONCE, least, moments);
        for (; column < from->columns; column++)
            add_columns(from, first, end, column, 1, least, moments);
    }
    summary->frames += from->length;
}

/* One row or one column of a clip. */
typedef struct strided_values {
    char *data;
    int64_t stride;
    sqw_dtype dtype;
} strided_values;

/* Value i is normalised by normalisers[i * step], unless they are NULL. */
SQW_INLINE void finish_values(strided_values from, strided_values to, int64_t count, real least,
                              const sqw_normaliser *normalisers, int64_t step)
{
    for (int64_t i = 0; i < count; i++) {
        double value =
            at_least((real)sqw_read_scalar(from.data + i * from.stride, from.dtype), least);
        if (normalisers)
            value = (value - normalisers[i * step].mean) * normalisers[i * step].factor;
        sqw_write_scalar(to.data + i * to.stride, to.dtype, value);
    }
}

/* In place on consecutive reals, in loops that vectorise. */
static void finish_contiguous(real *values, int64_t count, real least,
                              const sqw_normaliser *normalisers, int64_t step)
{
    const strided_values contiguous = {(char *)values, REAL_BYTES, REAL_DTYPE};
    if (!normalisers) {
        for (int64_t i = 0; i < count; i++)
            values[i] = at_least(values[i], least);
    } else if (step) {
        finish_values(contiguous, contiguous, count, least, normalisers, 1);
    } else {
        const sqw_normaliser only = *normalisers;
        finish_values(contiguous, contiguous, count, least, &only, 0);
    }
}

void finish_clip(const sqw_recipe *recipe, const sqw_batch *from, const sqw_batch *to, double peak,
                 const sqw_normaliser *normalisers)
{
    assert(from->sequences == 1 && to->sequences == 1);
    assert(from->length == to->length && from->columns == to->columns);

    const real least = (real)sqw_range_floor(recipe, peak);
    const bool by_rows = llabs(to->column_stride) <= llabs(to->row_stride);
    const int64_t count = by_rows ? to->columns : to->length;
    for (int64_t i = 0; i < (by_rows ? to->length : to->columns); i++) {
        const strided_values in = {from->data +
                                       i * (by_rows ? from->row_stride : from->column_stride),
                                   by_rows ? from->column_stride : from->row_stride, from->dtype};
        const strided_values out = {to->data + i * (by_rows ? to->row_stride : to->column_stride),
                                    by_rows ? to->column_stride : to->row_stride, to->dtype};
        const sqw_normaliser *first = normalisers && !by_rows ? normalisers + i : normalisers;
        if (from == to && out.dtype == REAL_DTYPE && out.stride == REAL_BYTES)
            finish_contiguous((real *)out.data, count, least, first, by_rows);
        else
            finish_values(in, out, count, least, first, by_rows);
    }
}
