#include "cpu/conv/activations.h"

#include "cpu/dispatch.h"
#include "cpu/simd/partial.h"
#include "math/activations.h"

/* A sum across a row is this many interleaved partial sums and a fixed tree, at any vector width.
 */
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
static real largest(const real *row, int64_t count)
{
    real most = row[0];
    int64_t i = 0;
    if (count >= LANES) {
        vec lanes = vset(most);
        for (; i + LANES <= count; i += LANES)
            lanes = vat_least(lanes, vload(row + i));
        for (int lane = 0; lane < LANES; lane++)
            most = lanes[lane] > most ? lanes[lane] : most;
    }
    for (; i < count; i++)
        most = row[i] > most ? row[i] : most;
    return most;
}

static void softmax(real *row, int64_t count)
{
    const vec most = vset(largest(row, count));
    for (int64_t i = 0; i < count; i += LANES)
        store_up_to(row + i, vexp(load_up_to(row + i, count - i) - most), count - i);
    const vec sum = vset(sum_of_products(row, NULL, count));
    for (int64_t i = 0; i < count; i += LANES)
        store_up_to(row + i, load_up_to(row + i, count - i) / sum, count - i);
}

static void pull_back_softmax(real *to, const real *result, const real *gradient, int64_t count)
{
    const vec mean = vset(sum_of_products(result, gradient, count));
    for (int64_t i = 0; i < count; i += LANES) {
        const vec centred = load_up_to(gradient + i, count - i) - mean;
        store_up_to(to + i, centred * load_up_to(result + i, count - i), count - i);
    }
}

static void apply_to_each(sqw_activation activation, real *values, int64_t count)
{
    for (int64_t i = 0; i < count; i += LANES)
        store_up_to(values + i, vactivation(activation, load_up_to(values + i, count - i)),
                    count - i);
}

static void pull_back_each(sqw_activation activation, real *to, const real *at,
                           const real *gradient, int64_t count)
{
    for (int64_t i = 0; i < count; i += LANES) {
        const vec slope = vslope(activation, load_up_to(at + i, count - i));
        store_up_to(to + i, slope * load_up_to(gradient + i, count - i), count - i);
    }
}

static real *row_of(sqw_grid grid, int64_t row)
{
    return (real *)(grid.data + row * grid.row_stride);
}

static bool is_flat(sqw_grid grid, int64_t columns)
{
    return grid.row_stride == columns * REAL_BYTES;
}

static void apply(sqw_activation activation, sqw_grid values, int64_t rows, int64_t columns)
{
    if (activation.kind != SQW_ACT_SOFTMAX && is_flat(values, columns)) {
        columns *= rows;
        rows = 1;
    }
    for (int64_t row = 0; row < rows; row++) {
        if (activation.kind == SQW_ACT_SOFTMAX)
            softmax(row_of(values, row), columns);
        else
            apply_to_each(activation, row_of(values, row), columns);
    }
}

static void pull_back(sqw_activation activation, sqw_grid to, sqw_grid at, sqw_grid gradient,
                      int64_t rows, int64_t columns)
{
    if (activation.kind != SQW_ACT_SOFTMAX && is_flat(to, columns) && is_flat(at, columns) &&
        is_flat(gradient, columns)) {
        columns *= rows;
        rows = 1;
    }
    for (int64_t row = 0; row < rows; row++) {
        if (activation.kind == SQW_ACT_SOFTMAX)
            pull_back_softmax(row_of(to, row), row_of(at, row), row_of(gradient, row), columns);
        else
            pull_back_each(activation, row_of(to, row), row_of(at, row), row_of(gradient, row),
                           columns);
    }
}

const sqw_activation_kernels KERNEL_TABLE(activation) = {apply, pull_back};
