#include "cpu/matrix/matrix.h"

#include "checkasm/checkasm.h"

SQW_GATHER_KERNELS(sqw_matrix_kernels, matrix);

typedef struct matrix_call {
    const sqw_matrix_kernels *kernels;
    int64_t rows, columns;
    sqw_matrix_view from;
} matrix_call;

/* The rows have a spare column, so that a copy is not one memcpy. */
static matrix_call set_up(variant v)
{
    const int64_t rows = pick(96, 1, 70), columns = pick(128, 1, 70);
    return (matrix_call){
        matrix_kernels[v.tier][v.dtype == SQW_FLOAT64],
        rows,
        columns,
        {random_scalars(v, rows * (columns + 1) - 1), (columns + 1) * v.size, v.size}};
}

static void copy(variant v, const void *transposes)
{
    const matrix_call c = set_up(v);
    char *data = poisoned_scalars(v, c.rows * c.columns);
    const sqw_matrix_view to = *(const bool *)transposes
                                   ? (sqw_matrix_view){data, v.size, c.rows * v.size}
                                   : (sqw_matrix_view){data, c.columns * v.size, v.size};
    RUN_KERNEL(v, data, c.rows * c.columns, c.kernels->copy(to, c.from, c.rows, c.columns));
}

static void transpose_rows(variant v, const void *config)
{
    (void)config;
    const matrix_call c = set_up(v);
    const char **rows = arena_array(c.rows, sizeof *rows);
    for (int64_t row = 0; row < c.rows; row++)
        rows[row] = sqw_submatrix(c.from, row, 0).data;
    const sqw_matrix_view to = {poisoned_scalars(v, c.rows * c.columns), c.rows * v.size, v.size};
    RUN_KERNEL(v, to.data, c.rows * c.columns,
               c.kernels->transpose_rows(to, rows, c.rows, 0, c.columns));
}

static void add_rows(variant v, const void *config)
{
    (void)config;
    const matrix_call c = set_up(v);
    char *sums = random_scalars(v, c.columns);
    RUN_KERNEL(v, sums, c.columns, c.kernels->add_rows(sums, c.from, c.rows, c.columns));
}

static void add(variant v, const void *config)
{
    (void)config;
    const matrix_call c = set_up(v);
    const sqw_matrix_view to = {random_scalars(v, c.rows * c.columns), c.columns * v.size, v.size};
    RUN_KERNEL(v, to.data, c.rows * c.columns,
               c.kernels->add(to, to, c.from, c.rows, c.columns, 0.3));
}

void check_matrix(void)
{
    check_kernel("matrix_copy", copy, &(bool){false});
    check_kernel("matrix_copy_transposing", copy, &(bool){true});
    check_kernel("matrix_transpose_rows", transpose_rows, NULL);
    check_kernel("matrix_add_rows", add_rows, NULL);
    check_kernel("matrix_add", add, NULL);
}
