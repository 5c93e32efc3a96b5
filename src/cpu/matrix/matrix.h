/* A matrix with any strides, and the kernels that rearrange one. */
#ifndef SQW_CPU_MATRIX_MATRIX_H
#define SQW_CPU_MATRIX_MATRIX_H

#include "base/batch.h"

typedef struct sqw_matrix_view {
    char *data;
    int64_t row_stride, column_stride; /* in bytes */
} sqw_matrix_view;

/* A tensor of rank 1 or 2. */
static inline sqw_matrix_view sqw_view_matrix(const sqw_tensor *matrix)
{
    const int64_t size = (int64_t)sqw_dtype_size(matrix->dtype);
    return (sqw_matrix_view){matrix->data,
                             matrix->rank > 1 ? matrix->strides[matrix->rank - 2] * size : 0,
                             matrix->strides[matrix->rank - 1] * size};
}

/* A sequence's rows from `row` on. */
static inline sqw_matrix_view sqw_sequence_view(const sqw_batch *batch, int64_t sequence,
                                                int64_t row)
{
    return (sqw_matrix_view){sqw_row(batch, sequence, row), batch->row_stride,
                             batch->column_stride};
}

static inline sqw_matrix_view sqw_submatrix(sqw_matrix_view matrix, int64_t row, int64_t column)
{
    matrix.data += row * matrix.row_stride + column * matrix.column_stride;
    return matrix;
}

/* Whether one matrix view can hold all the batch's rows, sequence after sequence. */
static inline bool sqw_is_evenly_spaced(const sqw_batch *batch)
{
    return batch->offsets || batch->sequences == 1 ||
           batch->outer_strides[0] == batch->length * batch->row_stride;
}

/* The rows of an evenly spaced batch, from batch-wide row `row` on. */
static inline sqw_matrix_view sqw_batch_view(const sqw_batch *batch, int64_t row)
{
    return (sqw_matrix_view){batch->data + row * batch->row_stride, batch->row_stride,
                             batch->column_stride};
}

typedef struct sqw_matrix_kernels {
    int64_t scalar_bytes;
    void (*copy)(sqw_matrix_view to, sqw_matrix_view from, int64_t rows, int64_t columns);
    /* Row c of `to` becomes column first + c of `rows`. The rows of both are contiguous. */
    void (*transpose_rows)(sqw_matrix_view to, const char *const *rows, int64_t count,
                           int64_t first, int64_t columns);
    /* Adds the sum of the rows to `to`. The rows of both are contiguous. */
    void (*add_rows)(char *to, sqw_matrix_view from, int64_t rows, int64_t columns);
    /* Writes (a + b) * scale, or a * scale if `b` has no data. Their rows are contiguous. */
    void (*add)(sqw_matrix_view to, sqw_matrix_view a, sqw_matrix_view b, int64_t rows,
                int64_t columns, double scale);
} sqw_matrix_kernels;

#endif
