/* The mean and variance of each column of a matrix of `real`, with any strides.
 *
 * A column is summed row after row in double precision, as deviations from its first number. So its
 * bits depend neither on the layout nor on the other columns, and a large mean cancels nothing. */
#ifndef SQW_MATH_MOMENTS_H
#define SQW_MATH_MOMENTS_H

#include "math/real.h"

typedef struct real_columns {
    const char *data;
    int64_t rows, count, row_stride, column_stride; /* strides are in bytes */
} real_columns;

/* With a constant number of rows and a constant stride, the loop over the columns vectorises. */
SQW_INLINE void add_deviations(real_columns x, const double *restrict centres,
                               double *restrict sums, double *restrict squares)
{
    for (int64_t c = 0; c < x.count; c++) {
        double sum = sums[c], square = squares[c];
        UNROLL
        for (int64_t row = 0; row < x.rows; row++) {
            const double deviation =
                *(const real *)(x.data + row * x.row_stride + c * x.column_stride) - centres[c];
            sum += deviation;
            square += deviation * deviation;
        }
        sums[c] = sum, squares[c] = square;
    }
}

/* x has a row or more. `sums` is scratch, as long as the other two. */
static inline void column_moments(real_columns x, double *means, double *variances, double *sums)
{
    enum { BLOCK = 4 };
    for (int64_t c = 0; c < x.count; c++) // NOLINTNEXTLINE(clang-analyzer-core.NullDereference)
        means[c] = *(const real *)(x.data + c * x.column_stride);
    /* float64 has no digits to spare, so it is summed again around its mean. */
    for (int pass = 0; pass < SQW_REAL_BITS / 32; pass++) {
        for (int64_t c = 0; c < x.count; c++)
            sums[c] = variances[c] = 0;
        for (int64_t row = 0; row < x.rows; row += x.rows - row < BLOCK ? 1 : BLOCK) {
            const char *from = x.data + row * x.row_stride;
            if (x.rows - row < BLOCK)
                add_deviations((real_columns){from, 1, x.count, 0, x.column_stride}, means, sums,
                               variances);
            else if (x.column_stride == REAL_BYTES)
                add_deviations((real_columns){from, BLOCK, x.count, x.row_stride, REAL_BYTES},
                               means, sums, variances);
            else
                add_deviations((real_columns){from, BLOCK, x.count, x.row_stride, x.column_stride},
                               means, sums, variances);
        }
        for (int64_t c = 0; c < x.count; c++) {
            const double shift = sums[c] / (double)x.rows;
            const double variance = variances[c] / (double)x.rows - shift * shift;
            means[c] += shift;
            variances[c] = variance < 0 ? 0 : variance;
        }
    }
}

#endif
