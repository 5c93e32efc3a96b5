/* Copying, transposing and adding up matrices. */
#include "cpu/matrix/matrix.h"

#include <assert.h>

#include "cpu/dispatch.h"
#include "cpu/simd/partial.h"

/* Contiguous rows, given by a list of pointers or by a stride. */
typedef struct row_source {
    bool is_listed;
    const char *const *list;
    const char *first;
    int64_t stride, first_column;
} row_source;

SQW_INLINE const real *row_at(row_source from, int64_t row)
{
    return (const real *)(from.is_listed ? from.list[row] : from.first + row * from.stride) +
           from.first_column;
}

/* Transposes LANES rows of `loaded` columns, and stores those from `skipped` on. Where that is a
 * constant, the compiler drops the other columns' shuffles. */
SQW_INLINE void transpose_square(sqw_matrix_view to, row_source from, int64_t row, int64_t column,
                                 int skipped, int64_t loaded)
{
    vec square[LANES];
    UNROLL
    for (int i = 0; i < LANES; i++)
        square[i] = load_up_to(row_at(from, row + i) + column, loaded);
    vtranspose(square);
    UNROLL
    for (int i = skipped; i < LANES; i++)
        if (i < loaded)
            vstore((real *)(to.data + (column + i) * to.row_stride) + row, square[i]);
}

/* Goes down the rows. The last square overlaps the one before it, so that it is whole. */
SQW_INLINE void transpose_squares(sqw_matrix_view to, row_source from, int64_t rows, int64_t column,
                                  int skipped, int64_t loaded)
{
    for (int64_t row = 0; row < rows; row += LANES)
        transpose_square(to, from, sqw_min(row, rows - LANES), column, skipped, loaded);
}

SQW_INLINE void transpose(sqw_matrix_view to, row_source from, int64_t rows, int64_t columns)
{
    enum { QUARTER = (LANES + 3) / 4 };
    if (rows < LANES || columns <= LANES / 4) {
        for (int64_t column = 0; column < columns; column++) {
            real *out = (real *)(to.data + column * to.row_stride);
#pragma GCC unroll 4
            for (int64_t row = 0; row < rows; row++)
                out[row] = row_at(from, row)[column];
        }
        return;
    }
    if (columns < LANES) {
        transpose_squares(to, from, rows, 0, 0, columns);
        return;
    }
    if (columns < 4 * LANES) { /* too few for the inner loop */
        for (int64_t column = 0; column + LANES <= columns; column += LANES)
            transpose_squares(to, from, rows, column, 0, LANES);
    } else {
        for (int64_t row = 0; row < rows; row += LANES)
            for (int64_t column = 0; column + LANES <= columns; column += LANES)
                transpose_square(to, from, sqw_min(row, rows - LANES), column, 0, LANES);
    }
    if (columns % LANES > QUARTER)
        transpose_squares(to, from, rows, columns - LANES, 0, LANES);
    else if (columns % LANES)
        transpose_squares(to, from, rows, columns - LANES, LANES - QUARTER, LANES);
}

static void transpose_rows(sqw_matrix_view to, const char *const *rows, int64_t count,
                           int64_t first, int64_t columns)
{
    assert(to.column_stride == REAL_BYTES);

    transpose(to, (row_source){.is_listed = true, .list = rows, .first_column = first}, count,
              columns);
}

static sqw_matrix_view transposed(sqw_matrix_view matrix)
{
    return (sqw_matrix_view){matrix.data, matrix.column_stride, matrix.row_stride};
}

/* `from` has `rows` contiguous rows. */
static void copy_transposing(sqw_matrix_view to, sqw_matrix_view from, int64_t rows,
                             int64_t columns)
{
    enum { BAND = 64 }; /* so many rows of `to` stay in the cache while they are filled */
    for (int64_t column = 0; column < columns; column += BAND) {
        const row_source input = {
            .first = from.data, .stride = from.row_stride, .first_column = column};
        transpose(sqw_submatrix(to, column, 0), input, rows, sqw_min(columns - column, BAND));
    }
}

static void copy_by_rows(sqw_matrix_view to, sqw_matrix_view from, int64_t rows, int64_t columns)
{
    const bool contiguous = to.column_stride == REAL_BYTES && from.column_stride == REAL_BYTES;
    if (contiguous && to.row_stride == columns * REAL_BYTES && from.row_stride == to.row_stride) {
        memcpy(to.data, from.data, (size_t)(rows * to.row_stride));
        return;
    }
    for (int64_t row = 0; row < rows; row++) {
        char *out = to.data + row * to.row_stride;
        const char *in = from.data + row * from.row_stride;
        if (contiguous)
            for (int64_t c = 0; c < columns; c += LANES)
                store_up_to((real *)out + c, load_up_to((const real *)in + c, columns - c),
                            columns - c);
        else
            for (int64_t c = 0; c < columns; c++)
                *(real *)(out + c * to.column_stride) =
                    *(const real *)(in + c * from.column_stride);
    }
}

static void copy(sqw_matrix_view to, sqw_matrix_view from, int64_t rows, int64_t columns)
{
    assert(rows >= 0 && columns >= 0);

    if (to.column_stride != REAL_BYTES && to.row_stride == REAL_BYTES)
        copy(transposed(to), transposed(from), columns, rows);
    else if (to.column_stride == REAL_BYTES && from.column_stride != REAL_BYTES &&
             from.row_stride == REAL_BYTES)
        copy_transposing(to, transposed(from), columns, rows);
    else
        copy_by_rows(to, from, rows, columns);
}

static void add_rows(char *to, sqw_matrix_view from, int64_t rows, int64_t columns)
{
    assert(columns == 1 || from.column_stride == REAL_BYTES);

    enum { ROWS_AT_ONCE = 32 };
    for (int64_t first = 0; first < rows; first += ROWS_AT_ONCE) {
        const int64_t end = sqw_min(first + ROWS_AT_ONCE, rows);
        for (int64_t c = 0; c < columns; c += LANES) {
            vec sum = vset(0);
            for (int64_t row = first; row < end; row++)
                sum +=
                    load_up_to((const real *)(from.data + row * from.row_stride) + c, columns - c);
            store_up_to((real *)to + c, load_up_to((real *)to + c, columns - c) + sum, columns - c);
        }
    }
}

SQW_INLINE vec scaled_sum(const real *a, const real *b, int64_t column, int64_t lanes, vec scale)
{
    const vec first = load_up_to(a + column, lanes);
    return (b ? first + load_up_to(b + column, lanes) : first) * scale;
}

static void add(sqw_matrix_view to, sqw_matrix_view a, sqw_matrix_view b, int64_t rows,
                int64_t columns, double scale)
{
    assert(columns == 1 ||
           (a.column_stride == REAL_BYTES && (!b.data || b.column_stride == REAL_BYTES)));

    const int64_t pitch = columns * REAL_BYTES;
    if (columns == 1)
        to.column_stride = REAL_BYTES;
    if (to.column_stride == REAL_BYTES && to.row_stride == pitch && a.row_stride == pitch &&
        (!b.data || b.row_stride == pitch))
        columns *= rows, rows = 1;
    const vec factor = vset((real)scale);
    for (int64_t row = 0; row < rows; row++) {
        char *out = to.data + row * to.row_stride;
        const real *first = (const real *)(a.data + row * a.row_stride);
        const real *second = b.data ? (const real *)(b.data + row * b.row_stride) : NULL;
        int64_t c = 0;
        for (; to.column_stride == REAL_BYTES && c + LANES <= columns; c += LANES)
            vstore((real *)out + c, scaled_sum(first, second, c, LANES, factor));
        for (; c < columns; c += LANES)
            store_strided(out + c * to.column_stride, to.column_stride,
                          scaled_sum(first, second, c, columns - c, factor), columns - c);
    }
}

const sqw_matrix_kernels KERNEL_TABLE(matrix) = {REAL_BYTES, copy, transpose_rows, add_rows, add};
