/* Softmax and its logarithm, and the gradient of every activation. Each row is handled by lanes of
 * one warp. */
#include "cuda/conv/conv.cuh"
#include "cuda/precision.cuh"
#include "math/activations.h"

namespace sqw
{
namespace
{

struct activation_task {
    sqw_activation activation;
    sqw_batch at, gradient, to;
    thread_layout threads; /* depends only on the number of columns, since it orders the sums */
};

struct row_view {
    char *data;
    int64_t stride;
    sqw_dtype dtype;

    __device__ real operator[](int64_t column) const
    {
        return load_real(data + column * stride, dtype);
    }
    __device__ void set(int64_t column, real x) const
    {
        store_real(data + column * stride, dtype, x);
    }
};

DEVICE row_view row_of(const sqw_batch &batch, int64_t row)
{
    return {locate_row(batch, sqw_min(row, batch.rows - 1)).data, batch.column_stride, batch.dtype};
}

template <typename Combine> DEVICE real across_lanes(thread_layout s, real value, Combine combine)
{
    for (int distance = 1; distance < s.lanes(); distance *= 2)
        value = combine(value, __shfl_xor_sync(~0U, value, distance));
    return value;
}

DEVICE real sum_of_lanes(thread_layout s, real value)
{
    return across_lanes(s, value, [](real a, real b) { return a + b; });
}

/* A whole warp must reach each shuffle, so its lanes past the last row go on with no columns. */
template <typename Step> DEVICE void for_each_row(const activation_task &t, Step step)
{
    const thread_layout s = t.threads;
    const int64_t end = sqw_round_up(t.to.rows, WARP);
    for (int64_t row = s.first_row(); row < end; row += s.row_step())
        step(row, row < t.to.rows ? t.to.columns : 0);
}

KERNEL(THREADS) softmax_rows(TASK(activation_task) t)
{
    const thread_layout s = t.threads;
    for_each_row(t, [&](int64_t row, int64_t columns) {
        const row_view x = row_of(t.to, row);
        real highest = -(real)INFINITY, sum = 0;
        for (int64_t c = s.lane(); c < columns; c += s.lanes())
            highest = vmax(highest, x[c]);
        highest = across_lanes(s, highest, [](real a, real b) { return vmax(a, b); });
        for (int64_t c = s.lane(); c < columns; c += s.lanes())
            sum += vexp(x[c] - highest);
        sum = sum_of_lanes(s, sum);
        const bool takes_log = t.activation.kind == SQW_ACT_LOG_SOFTMAX;
        for (int64_t c = s.lane(); c < columns; c += s.lanes())
            x.set(c, takes_log ? x[c] - highest - vlog(sum) : vexp(x[c] - highest) / sum);
    });
}

KERNEL(THREADS) activation_backward_rows(TASK(activation_task) t)
{
    const thread_layout s = t.threads;
    for_each_row(t, [&](int64_t row, int64_t columns) {
        const row_view at = row_of(t.at, row), gradient = row_of(t.gradient, row);
        const row_view to = row_of(t.to, row);
        if (!sqw_needs_whole_rows(t.activation)) {
            for (int64_t c = s.lane(); c < columns; c += s.lanes())
                to.set(c, vslope(t.activation, at[c]) * gradient[c]);
            return;
        }
        const bool took_log = t.activation.kind == SQW_ACT_LOG_SOFTMAX;
        real sum = 0;
        for (int64_t c = s.lane(); c < columns; c += s.lanes())
            sum += took_log ? gradient[c] : at[c] * gradient[c];
        sum = sum_of_lanes(s, sum);
        for (int64_t c = s.lane(); c < columns; c += s.lanes())
            to.set(c, took_log ? gradient[c] - vexp(at[c]) * sum : (gradient[c] - sum) * at[c]);
    });
}

sqw_status launch_rows(queue q, void (*kernel)(activation_task), activation_task t)
{
    t.threads = {shift_for(t.to.columns, WARP)};
    return launch(q, kernel, t.threads.over(t.to.rows), t);
}

} // namespace

template <>
sqw_status apply_softmax<real>(queue q, sqw_activation activation, const sqw_batch &rows)
{
    return launch_rows(q, softmax_rows, {activation, {}, {}, rows, {}});
}

template <>
sqw_status activation_backward<real>(queue q, sqw_activation activation, const sqw_batch &at,
                                     const sqw_batch &gradient, const sqw_batch &to)
{
    return launch_rows(q, activation_backward_rows, {activation, at, gradient, to, {}});
}

} // namespace sqw
