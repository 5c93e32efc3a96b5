/* Layer and instance normalisation, and their gradients. With z for the normalised input and g for
 * the gradient times the weight, both have
 *
 *     grad_input = (g - mean(g) - z*mean(g*z)) / sqrt(variance + epsilon) */
#include <assert.h>

#include "cpu/dispatch.h"
#include "cpu/norm/kernels.h"
#include "cpu/simd/row_sums.h"
#include "math/moments.h"

static real *row_of(sqw_matrix_view matrix, int64_t row)
{
    return (real *)(matrix.data + row * matrix.row_stride);
}

/* Some of a block's rows, each contiguous. `output` is to be written. */
typedef struct staged_rows {
    int64_t first, count;
    sqw_matrix_view input, output, gradient;
} staged_rows;

/* Finishes the rows that it gave before, and gives the next. `rows` starts as zeros. */
SQW_INLINE bool next_rows(const sqw_norm_block *block, bool writes, staged_rows *rows)
{
    if (writes && rows->count)
        sqw_stage_out(&block->output_stage, sqw_submatrix(block->output, rows->first, 0),
                      rows->count);
    rows->first += rows->count;
    rows->count = sqw_min(block->rows - rows->first, block->input_stage.rows);
    if (!rows->count)
        return false;
    rows->input =
        sqw_stage_in(&block->input_stage, sqw_submatrix(block->input, rows->first, 0), rows->count);
    rows->output =
        writes ? sqw_stage_for(&block->output_stage, sqw_submatrix(block->output, rows->first, 0))
               : block->output_stage.room;
    if (block->gradient.data)
        rows->gradient = sqw_stage_in(&block->gradient_stage,
                                      sqw_submatrix(block->gradient, rows->first, 0), rows->count);
    return true;
}

SQW_INLINE vec load_or(const char *array, int64_t first, int64_t count, real absent)
{
    return array ? load_up_to((const real *)array + first, count - first) : vset(absent);
}

typedef struct row_statistics {
    vec mean, scale;
} row_statistics;

SQW_INLINE row_statistics measure_row(const real *x, int64_t count, real epsilon)
{
    const real mean = row_sum((row_terms){VALUES, .a = x}, count) / (real)count;
    const real variance =
        row_sum((row_terms){SQUARED_DEVIATIONS, x, .shift = mean}, count) / (real)count;
    return (row_statistics){vset(mean), vset(1) / vsqrt(vset(variance + epsilon))};
}

static void layer_forward(const sqw_norm_block *block)
{
    enum { TOGETHER = 4 }; /* rows whose sums and roots overlap in time */
    const int64_t count = block->columns;
    const char *weight = block->weight, *bias = block->bias;
    for (staged_rows rows = {0}; next_rows(block, true, &rows);) {
        for (int64_t first = 0; first < rows.count; first += TOGETHER) {
            const int64_t together = sqw_min(rows.count - first, TOGETHER);
            row_statistics found[TOGETHER];
            for (int64_t r = 0; r < together; r++)
                found[r] = measure_row(row_of(rows.input, first + r), count, (real)block->epsilon);
            for (int64_t r = 0; r < together; r++) {
                const real *x = row_of(rows.input, first + r);
                real *y = row_of(rows.output, first + r);
                const vec mean = found[r].mean, scale = found[r].scale;
                for (int64_t i = 0; i < count; i += LANES) {
                    const vec z = (load_up_to(x + i, count - i) - mean) * scale;
                    store_up_to(y + i,
                                vfma(z, load_or(weight, i, count, 1), load_or(bias, i, count, 0)),
                                count - i);
                }
            }
        }
    }
}

static void layer_backward(const sqw_norm_block *block)
{
    const int64_t count = block->columns;
    real *z = (real *)block->scratch, *g = (real *)(block->scratch + count);
    for (staged_rows rows = {0}; next_rows(block, block->output.data, &rows);) {
        for (int64_t row = 0; row < rows.count; row++) {
            const real *x = row_of(rows.input, row), *given = row_of(rows.gradient, row);
            const row_statistics found = measure_row(x, count, (real)block->epsilon);
            for (int64_t i = 0; i < count; i += LANES) {
                const int64_t left = count - i;
                store_up_to(z + i, (load_up_to(x + i, left) - found.mean) * found.scale, left);
                store_up_to(
                    g + i, load_up_to(given + i, left) * load_or(block->weight, i, count, 1), left);
            }
            for (int64_t i = 0; i < count; i++) {
                block->grad_weight[i] += (double)given[i] * z[i];
                block->grad_bias[i] += given[i];
            }
            const vec level = vset(row_sum((row_terms){VALUES, .a = g}, count) / (real)count);
            const vec slope =
                vset(row_sum((row_terms){PRODUCTS, .a = g, .b = z}, count) / (real)count);
            for (int64_t i = 0; i < count; i += LANES) {
                const int64_t left = count - i;
                const vec centred = load_up_to(g + i, left) - level;
                store_up_to(row_of(rows.output, row) + i,
                            vfnma(load_up_to(z + i, left), slope, centred) * found.scale, left);
            }
        }
    }
}

static double element_or(const char *array, int64_t index, double absent)
{
    return array ? ((const real *)array)[index] : absent;
}

/* Leaves each column's mean in the first row of the scratch, and its scale in the second. */
static void measure_columns(const sqw_norm_block *block)
{
    assert(block->rows > 0);
    const int64_t count = block->columns;
    const real_columns x = {block->input.data, block->rows, count, block->input.row_stride,
                            block->input.column_stride};
    double *scales = block->scratch + count;
    column_moments(x, block->scratch, scales, scales + count);
    for (int64_t c = 0; c < count; c++)
        scales[c] = 1 / sqrt(scales[c] + block->epsilon);
}

static void instance_forward(const sqw_norm_block *block)
{
    const int64_t count = block->columns;
    const double *means = block->scratch, *scales = means + count;
    real *centres = (real *)(block->scratch + 2 * count),
         *gains = (real *)(block->scratch + 3 * count),
         *offsets = (real *)(block->scratch + 4 * count);
    measure_columns(block);
    for (int64_t c = 0; c < count; c++) { /* the offset makes up for rounding the mean */
        const double gain = scales[c] * element_or(block->weight, c, 1);
        centres[c] = (real)means[c];
        gains[c] = (real)gain;
        offsets[c] = (real)(element_or(block->bias, c, 0) - (means[c] - centres[c]) * gain);
    }
    for (staged_rows rows = {0}; next_rows(block, true, &rows);) {
        for (int64_t row = 0; row < rows.count; row++) {
            const real *x = row_of(rows.input, row);
            real *y = row_of(rows.output, row);
            for (int64_t i = 0; i < count; i += LANES) {
                const int64_t left = count - i;
                const vec deviation = load_up_to(x + i, left) - load_up_to(centres + i, left);
                store_up_to(
                    y + i,
                    vfma(deviation, load_up_to(gains + i, left), load_up_to(offsets + i, left)),
                    left);
            }
        }
    }
}

static void instance_backward(const sqw_norm_block *block)
{
    const int64_t count = block->columns;
    const double *means = block->scratch, *scales = means + count;
    double *levels = block->scratch + 2 * count, *slopes = levels + count, *gains = slopes + count;
    measure_columns(block);
    memset(levels, 0, 2 * (size_t)count * sizeof *levels);
    for (staged_rows rows = {0}; next_rows(block, false, &rows);) {
        for (int64_t row = 0; row < rows.count; row++) {
            const real *x = row_of(rows.input, row), *given = row_of(rows.gradient, row);
            for (int64_t c = 0; c < count; c++) {
                levels[c] += given[c];
                slopes[c] += given[c] * (x[c] - means[c]);
            }
        }
    }
    for (int64_t c = 0; c < count; c++) {
        block->grad_weight[c] += slopes[c] * scales[c];
        block->grad_bias[c] += levels[c];
        levels[c] /= (double)block->rows;
        slopes[c] *= scales[c] * scales[c] / (double)block->rows;
        gains[c] = scales[c] * element_or(block->weight, c, 1);
    }
    for (staged_rows rows = {0}; block->output.data && next_rows(block, true, &rows);) {
        for (int64_t row = 0; row < rows.count; row++) {
            const real *x = row_of(rows.input, row), *given = row_of(rows.gradient, row);
            real *restrict to = row_of(rows.output, row);
            for (int64_t c = 0; c < count; c++)
                to[c] = (real)((given[c] - levels[c] - (x[c] - means[c]) * slopes[c]) * gains[c]);
        }
    }
}

const sqw_norm_kernels KERNEL_TABLE(norm) = {{layer_forward, instance_forward},
                                             {layer_backward, instance_backward}};
