/* A matrix with any strides, and the kernels that rearrange one. */
#ifndef SQW_CPU_CONV_MATRIX_H
#define SQW_CPU_CONV_MATRIX_H

#include "base/batch.h"

typedef struct sqw_grid {
    char *data;
    int64_t row_stride, column_stride; /* in bytes */
} sqw_grid;

/* A sequence's rows from `row` on. */
static inline sqw_grid sqw_grid_of(const sqw_batch *batch, int64_t sequence, int64_t row)
{
    return (sqw_grid){sqw_row(batch, sequence, row), batch->row_stride, batch->column_stride};
}

static inline sqw_grid sqw_grid_from(sqw_grid grid, int64_t row, int64_t column)
{
    grid.data += row * grid.row_stride + column * grid.column_stride;
    return grid;
}

/* Whether one grid holds all the batch's rows, sequence after sequence. */
static inline bool sqw_is_evenly_spaced(const sqw_batch *batch)
{
    return batch->offsets || batch->sequences == 1 ||
           batch->outer_strides[0] == batch->length * batch->row_stride;
}

/* Such a batch's rows from batch-wide row `row` on. */
static inline sqw_grid sqw_rows_from(const sqw_batch *batch, int64_t row)
{
    return (sqw_grid){batch->data + row * batch->row_stride, batch->row_stride,
                      batch->column_stride};
}

typedef struct sqw_grid_kernels {
    int64_t scalar_bytes;
    void (*copy)(sqw_grid to, sqw_grid from, int64_t rows, int64_t columns);
    /* Row c of `to` becomes column first + c of `rows`. Neither has gaps between columns. */
    void (*transpose_rows)(sqw_grid to, const char *const *rows, int64_t count, int64_t first,
                           int64_t columns);
    /* Adds the sum of the rows to `to`. Neither has gaps between columns. */
    void (*add_rows)(char *to, sqw_grid from, int64_t rows, int64_t columns);
} sqw_grid_kernels;

#endif
