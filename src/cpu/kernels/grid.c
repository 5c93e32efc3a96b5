/* Copying, transposing and adding up matrices. */
#include "cpu/grid.h"

#include "cpu/dispatch.h"
#include "cpu/kernels/columns.h"

/* Transposes a square of LANES rows, and stores its last `kept` columns. Where that is a constant,
 * the compiler drops the other columns' shuffles. */
SQW_INLINE void transpose_square(sqw_grid to, const real *const *rows, int64_t column, int kept)
{
    vec square[LANES];
    UNROLL
    for (int i = 0; i < LANES; i++)
        square[i] = vload(rows[i] + column);
    vtranspose(square);
    UNROLL
    for (int i = LANES - kept; i < LANES; i++)
        vstore((real *)sqw_grid_from(to, column + i, 0).data, square[i]);
}

/* The last square overlaps the one before it. */
static void transpose_wide(sqw_grid to, const char *const *rows, int64_t count, int64_t first,
                           int64_t columns)
{
    enum { QUARTER = (LANES + 3) / 4 };
    const int64_t left = columns % LANES;
    for (int64_t row = 0; row < count; row += LANES) {
        const int64_t top = sqw_min(row, count - LANES);
        const sqw_grid part = {to.data + top * REAL_BYTES, to.row_stride, REAL_BYTES};
        const real *from[LANES];
        UNROLL
        for (int i = 0; i < LANES; i++)
            from[i] = (const real *)rows[top + i] + first;
        for (int64_t column = 0; column + LANES <= columns; column += LANES)
            transpose_square(part, from, column, LANES);
        if (left > LANES / 2)
            transpose_square(part, from, columns - LANES, LANES);
        else if (left > QUARTER)
            transpose_square(part, from, columns - LANES, LANES / 2);
        else if (left)
            transpose_square(part, from, columns - LANES, QUARTER);
    }
}

/* For more than a quarter of a vector's columns. */
static void transpose_narrow(sqw_grid to, const char *const *rows, int64_t count, int64_t first,
                             int columns)
{
    for (int64_t row = 0; row < count; row += LANES) {
        const int64_t top = sqw_min(row, count - LANES);
        vec square[LANES];
        UNROLL
        for (int i = 0; i < LANES; i++)
            square[i] = vload_part((const real *)rows[top + i] + first, columns);
        vtranspose(square);
        UNROLL
        for (int i = 0; i < LANES; i++)
            if (i < columns)
                vstore((real *)(to.data + i * to.row_stride) + top, square[i]);
    }
}

static void transpose_rows(sqw_grid to, const char *const *rows, int64_t count, int64_t first,
                           int64_t columns)
{
    if (count >= LANES && columns >= LANES) {
        transpose_wide(to, rows, count, first, columns);
    } else if (count >= LANES && columns > LANES / 4) {
        transpose_narrow(to, rows, count, first, (int)columns);
    } else {
        for (int64_t column = 0; column < columns; column++) {
            real *out = (real *)(to.data + column * to.row_stride);
#pragma GCC unroll 4
            for (int64_t row = 0; row < count; row++)
                out[row] = ((const real *)rows[row])[first + column];
        }
    }
}

static sqw_grid transposed(sqw_grid grid)
{
    return (sqw_grid){grid.data, grid.column_stride, grid.row_stride};
}

static void copy_transposing(sqw_grid to, sqw_grid from, int64_t rows, int64_t columns)
{
    enum { SIDE = 64 }; /* both sides of such a square stay in the cache */
    const char *sources[SIDE];
    for (int64_t column = 0; column < columns; column += SIDE) {
        const int64_t width = sqw_min(columns - column, SIDE);
        for (int64_t i = 0; i < width; i++)
            sources[i] = sqw_grid_from(from, 0, column + i).data;
        for (int64_t row = 0; row < rows; row += SIDE)
            transpose_rows(sqw_grid_from(to, row, column), sources, width, row,
                           sqw_min(rows - row, SIDE));
    }
}

static void copy_by_rows(sqw_grid to, sqw_grid from, int64_t rows, int64_t columns)
{
    const bool no_gaps = to.column_stride == REAL_BYTES && from.column_stride == REAL_BYTES;
    if (no_gaps && to.row_stride == columns * REAL_BYTES && from.row_stride == to.row_stride) {
        memcpy(to.data, from.data, (size_t)(rows * to.row_stride));
        return;
    }
    for (int64_t row = 0; row < rows; row++) {
        char *out = to.data + row * to.row_stride;
        const char *in = from.data + row * from.row_stride;
        if (no_gaps)
            for (int64_t c = 0; c < columns; c += LANES)
                store_up_to((real *)out + c, load_up_to((const real *)in + c, columns - c),
                            columns - c);
        else
            for (int64_t c = 0; c < columns; c++)
                *(real *)(out + c * to.column_stride) =
                    *(const real *)(in + c * from.column_stride);
    }
}

static void copy(sqw_grid to, sqw_grid from, int64_t rows, int64_t columns)
{
    if (to.column_stride != REAL_BYTES && to.row_stride == REAL_BYTES)
        copy(transposed(to), transposed(from), columns, rows);
    else if (to.column_stride == REAL_BYTES && from.column_stride != REAL_BYTES &&
             from.row_stride == REAL_BYTES)
        copy_transposing(to, from, rows, columns);
    else
        copy_by_rows(to, from, rows, columns);
}

static void add_rows(char *to, sqw_grid from, int64_t rows, int64_t columns)
{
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

const sqw_grid_kernels KERNEL_TABLE(grid) = {REAL_BYTES, copy, transpose_rows, add_rows};
