#include "cpu/conv/activations.h"

#include <assert.h>

#include "cpu/dispatch.h"
#include "cpu/simd/row_sums.h"
#include "math/activations.h"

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

static void softmax(real *to, const real *from, int64_t count)
{
    const vec max = vset(row_max(from, count));
    for (int64_t i = 0; i < count; i += LANES)
        store_up_to(to + i, vexp(load_up_to(from + i, count - i) - max), count - i);
    const vec sum = vset(row_sum((row_terms){VALUES, .a = to}, count));
    for (int64_t i = 0; i < count; i += LANES)
        store_up_to(to + i, load_up_to(to + i, count - i) / sum, count - i);
}

static void softmax_backward(real *to, const real *result, const real *gradient, int64_t count)
{
    const vec mean = vset(row_sum((row_terms){PRODUCTS, .a = result, .b = gradient}, count));
    for (int64_t i = 0; i < count; i += LANES) {
        const vec centred = load_up_to(gradient + i, count - i) - mean;
        store_up_to(to + i, centred * load_up_to(result + i, count - i), count - i);
    }
}

static void log_softmax(real *to, const real *from, int64_t count)
{
    const real max = row_max(from, count);
    const vec level = vlog(vset(row_sum((row_terms){EXPONENTIALS, from, .shift = max}, count)));
    for (int64_t i = 0; i < count; i += LANES)
        store_up_to(to + i, load_up_to(from + i, count - i) - vset(max) - level, count - i);
}

static void log_softmax_backward(real *to, const real *result, const real *gradient, int64_t count)
{
    const vec sum = vset(row_sum((row_terms){VALUES, .a = gradient}, count));
    for (int64_t i = 0; i < count; i += LANES) {
        const vec share = vexp(load_up_to(result + i, count - i));
        store_up_to(to + i, vfnma(share, sum, load_up_to(gradient + i, count - i)), count - i);
    }
}

static void elementwise(sqw_activation activation, real *to, const real *from, int64_t count)
{
    for (int64_t i = 0; i < count; i += LANES)
        store_up_to(to + i, vactivation(activation, load_up_to(from + i, count - i)), count - i);
}

/* With a constant kind, this loop has no branch in it. Returns how many it did. */
SQW_INLINE int64_t whole_vectors(sqw_activation activation, real *to, const real *from,
                                 int64_t count)
{
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES)
        vstore(to + i, vactivation(activation, vload(from + i)));
    return i;
}

/* The activations that networks spend their time in have loops of their own. */
static void activate_row(sqw_activation activation, real *to, const real *from, int64_t count)
{
#define OWN_LOOP(kind)                                                                             \
    case kind:                                                                                     \
        done = whole_vectors((sqw_activation){kind, activation.constant}, to, from, count);        \
        break
    int64_t done = 0;
    switch (activation.kind) {
        OWN_LOOP(SQW_ACT_RELU);
        OWN_LOOP(SQW_ACT_LEAKY_RELU);
        OWN_LOOP(SQW_ACT_ELU);
        OWN_LOOP(SQW_ACT_SIGMOID);
        OWN_LOOP(SQW_ACT_TANH);
        OWN_LOOP(SQW_ACT_GELU);
        OWN_LOOP(SQW_ACT_SILU);
        OWN_LOOP(SQW_ACT_DB);
    case SQW_ACT_SOFTMAX:
        softmax(to, from, count);
        return;
    case SQW_ACT_LOG_SOFTMAX:
        log_softmax(to, from, count);
        return;
    default:
        break;
    }
    elementwise(activation, to + done, from + done, count - done);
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

static void apply(sqw_activation activation, sqw_matrix_view to, sqw_matrix_view from, int64_t rows,
                  int64_t columns)
{
    assert(columns > 0);
    assert(columns == 1 || (to.column_stride == REAL_BYTES && from.column_stride == REAL_BYTES));

    if (!sqw_needs_whole_rows(activation) && is_flat(to, columns) && is_flat(from, columns)) {
        columns *= rows;
        rows = 1;
    }
    for (int64_t row = 0; row < rows; row++)
        activate_row(activation, row_of(to, row), row_of(from, row), columns);
}

static void backward(sqw_activation activation, sqw_matrix_view to, sqw_matrix_view at,
                     sqw_matrix_view gradient, int64_t rows, int64_t columns)
{
    assert(columns > 0);
    assert(to.column_stride == REAL_BYTES && at.column_stride == REAL_BYTES &&
           gradient.column_stride == REAL_BYTES);

    if (!sqw_needs_whole_rows(activation) && is_flat(to, columns) && is_flat(at, columns) &&
        is_flat(gradient, columns)) {
        columns *= rows;
        rows = 1;
    }
    for (int64_t row = 0; row < rows; row++) {
        if (activation.kind == SQW_ACT_SOFTMAX)
            softmax_backward(row_of(to, row), row_of(at, row), row_of(gradient, row), columns);
        else if (activation.kind == SQW_ACT_LOG_SOFTMAX)
            log_softmax_backward(row_of(to, row), row_of(at, row), row_of(gradient, row), columns);
        else
            elementwise_backward(activation, row_of(to, row), row_of(at, row),
                                 row_of(gradient, row), columns);
    }
}

const sqw_activation_kernels KERNEL_TABLE(activation) = {apply, backward};
