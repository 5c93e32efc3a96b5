#include "cpu/conv/activations.h"

#include <assert.h>

#include "cpu/dispatch.h"
#include "cpu/simd/partial.h"
#include "math/activations.h"

/* A row is summed as this many interleaved partial sums, which are then added pairwise. The
 * order is thus the same at every vector width. */
enum { PARTIAL_SUMS = 16 };

static real sum_of_products(const real *a, const real *b, int64_t count)
{
    vec sums[PARTIAL_SUMS / LANES] = {0};
    for (int64_t first = 0; first < count; first += PARTIAL_SUMS) {
        UNROLL
        for (int v = 0; v < PARTIAL_SUMS / LANES; v++) {
            const int64_t i = first + v * LANES;
            if (i < count)
                sums[v] +=
                    load_up_to(a + i, count - i) * (b ? load_up_to(b + i, count - i) : vset(1));
        }
    }
    real partial[PARTIAL_SUMS];
    memcpy(partial, sums, sizeof partial);
    UNROLL
    for (int level = 1; level <= 4; level++) {
        for (int i = 0; i < PARTIAL_SUMS >> level; i++)
            partial[i] += partial[i + (PARTIAL_SUMS >> level)];
    }
    return partial[0];
}

/* A NaN may be missed here; it reaches the whole row through the sum. */
static real row_max(const real *row, int64_t count)
{
    real max = row[0];
    int64_t i = 0;
    if (count >= LANES) {
        vec lanes = vset(max);
        for (; i + LANES <= count; i += LANES)
            lanes = vat_least(lanes, vload(row + i));
        for (int lane = 0; lane < LANES; lane++)
            max = lanes[lane] > max ? lanes[lane] : max;
    }
    for (; i < count; i++)
        max = row[i] > max ? row[i] : max;
    return max;
}

static void softmax(real *row, int64_t count)
{
    const vec max = vset(row_max(row, count));
    for (int64_t i = 0; i < count; i += LANES)
        store_up_to(row + i, vexp(load_up_to(row + i, count - i) - max), count - i);
    const vec sum = vset(sum_of_products(row, NULL, count));
    for (int64_t i = 0; i < count; i += LANES)
        store_up_to(row + i, load_up_to(row + i, count - i) / sum, count - i);
}

static void softmax_backward(real *to, const real *result, const real *gradient, int64_t count)
{
    const vec mean = vset(sum_of_products(result, gradient, count));
    for (int64_t i = 0; i < count; i += LANES) {
        const vec centred = load_up_to(gradient + i, count - i) - mean;
        store_up_to(to + i, centred * load_up_to(result + i, count - i), count - i);
    }
}

static void elementwise(sqw_activation activation, real *values, int64_t count)
{
    for (int64_t i = 0; i < count; i += LANES)
        store_up_to(values + i, vactivation(activation, load_up_to(values + i, count - i)),
                    count - i);
}

static void elementwise_backward(sqw_activation activation, real *to, const real *at,
                                 const real *gradient, int64_t count)
{
    for (int64_t i = 0; i < count; i += LANES) {
        const vec slope = vslope(activation, load_up_to(at + i, count - i));
        store_up_to(to + i, slope * load_up_to(gradient + i, count - i), count - i);
    }
}

static real *row_of(sqw_matrix_view matrix, int64_t row)
{
    return (real *)(matrix.data + row * matrix.row_stride);
}

static bool is_flat(sqw_matrix_view matrix, int64_t columns)
{
    return matrix.row_stride == columns * REAL_BYTES;
}

static void apply(sqw_activation activation, sqw_matrix_view values, int64_t rows, int64_t columns)
{
    assert(columns > 0);
    assert(columns == 1 || values.column_stride == REAL_BYTES);

    if (activation.kind != SQW_ACT_SOFTMAX && is_flat(values, columns)) {
        columns *= rows;
        rows = 1;
    }
    for (int64_t row = 0; row < rows; row++) {
        if (activation.kind == SQW_ACT_SOFTMAX)
            softmax(row_of(values, row), columns);
        else
            elementwise(activation, row_of(values, row), columns);
    }
}

static void backward(sqw_activation activation, sqw_matrix_view to, sqw_matrix_view at,
                     sqw_matrix_view gradient, int64_t rows, int64_t columns)
{
    assert(columns > 0);
    assert(to.column_stride == REAL_BYTES && at.column_stride == REAL_BYTES &&
           gradient.column_stride == REAL_BYTES);

    if (activation.kind != SQW_ACT_SOFTMAX && is_flat(to, columns) && is_flat(at, columns) &&
        is_flat(gradient, columns)) {
        columns *= rows;
        rows = 1;
    }
    for (int64_t row = 0; row < rows; row++) {
        if (activation.kind == SQW_ACT_SOFTMAX)
            softmax_backward(row_of(to, row), row_of(at, row), row_of(gradient, row), columns);
        else
            elementwise_backward(activation, row_of(to, row), row_of(at, row),
                                 row_of(gradient, row), columns);
    }
}

const sqw_activation_kernels KERNEL_TABLE(activation) = {apply, backward};
