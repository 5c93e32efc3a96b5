/* sequence_pool on the GPU. A block takes a strip of one sequence's columns, and the threads of
 * each column share its rows. Sums are in float64, in an order that the batch does not change. */
#include "cuda/rows.cuh"

extern "C" {
#include "ops/sequence_pool.h"
}

namespace sqw
{
namespace
{

struct pool_task {
    sqw_batch input, pooled; /* the latter is the output, or its gradient */
    sqw_batch grad_input;
    sqw_pool_type type;
    double pad_value;
    int width; /* of a strip: a power of two */
    int64_t strips;
};

/* A sum, or a maximum and its row. */
struct partial {
    double value;
    int64_t row;
};

/* A NaN beats any number, and the first of equals wins. */
DEVICE partial combined(sqw_pool_type type, partial a, partial b)
{
    if (type != SQW_POOL_MAX)
        return {a.value + b.value, 0};
    const bool a_is_nan = a.value != a.value, b_is_nan = b.value != b.value;
    if (a.value == b.value || (a_is_nan && b_is_nan))
        return a.row < b.row ? a : b;
    return a_is_nan || a.value > b.value ? a : b;
}

/* The whole block calls this, and each thread gets its column's result. */
DEVICE partial reduce(const pool_task &t, extent x, int64_t column)
{
    partial *partials = (partial *)shared_memory;
    const int thread = (int)threadIdx.x;
    partial own = {t.type == SQW_POOL_MAX ? -(double)INFINITY : -0.0, INT64_MAX};
    if (column < t.input.columns) {
        for (int64_t row = thread / t.width; row < x.length; row += THREADS / t.width) {
            const char *at = x.data + row * t.input.row_stride + column * t.input.column_stride;
            own = combined(t.type, own, {sqw_read_scalar(at, t.input.dtype), row});
        }
    }
    __syncthreads();
    partials[thread] = own;
    for (int half = THREADS / 2; half >= t.width; half /= 2) {
        if (half / t.width >= x.length) /* those threads had no row */
            continue;
        __syncthreads();
        if (thread < half)
            partials[thread] = combined(t.type, partials[thread], partials[thread + half]);
    }
    __syncthreads();
    return partials[thread % t.width];
}

DEVICE double divisor(sqw_pool_type type, int64_t rows)
{
    return type == SQW_POOL_AVERAGE ? (double)rows : type == SQW_POOL_SQRT ? sqrt((double)rows) : 1;
}

KERNEL(THREADS) pool(TASK(pool_task) t)
{
    for (int64_t item = blockIdx.x; item < t.input.sequences * t.strips; item += gridDim.x) {
        const int64_t sequence = item / t.strips;
        const int64_t column = item % t.strips * t.width + threadIdx.x % t.width;
        extent x = extent_of(t.input, sequence);
        if (x.length && (t.type == SQW_POOL_FIRST || t.type == SQW_POOL_LAST)) {
            x.data += t.type == SQW_POOL_LAST ? (x.length - 1) * t.input.row_stride : 0;
            x.length = 1;
        }
        const double value = reduce(t, x, column).value;
        if ((int)threadIdx.x < t.width && column < t.input.columns)
            sqw_write_scalar(extent_of(t.pooled, sequence).data + column * t.pooled.column_stride,
                             t.pooled.dtype,
                             x.length ? value / divisor(t.type, x.length) : t.pad_value);
    }
}

KERNEL(THREADS) pool_backward(TASK(pool_task) t)
{
    const sqw_batch &to = t.grad_input;
    for (int64_t item = blockIdx.x; item < to.sequences * t.strips; item += gridDim.x) {
        const int64_t sequence = item / t.strips;
        const int64_t column = item % t.strips * t.width + threadIdx.x % t.width;
        const extent x = extent_of(to, sequence);
        const int64_t chosen = t.type == SQW_POOL_MAX
                                   ? reduce(t, extent_of(t.input, sequence), column).row
                               : t.type == SQW_POOL_FIRST ? 0
                               : t.type == SQW_POOL_LAST  ? x.length - 1
                                                          : -1;
        if (column >= to.columns || !x.length)
            continue;
        const char *given = extent_of(t.pooled, sequence).data + column * t.pooled.column_stride;
        const double gradient = sqw_read_scalar(given, to.dtype) / divisor(t.type, x.length);
        for (int64_t row = threadIdx.x / t.width; row < x.length; row += THREADS / t.width)
            sqw_write_scalar(x.data + row * to.row_stride + column * to.column_stride, to.dtype,
                             chosen < 0 || row == chosen ? gradient : 0);
    }
}

sqw_status run(const sqw_job *job, queue q)
{
    const sqw_pool_problem *problem = (const sqw_pool_problem *)job->problem;
    const bool backward = job->args.grad_output;
    const int width = 1 << shift_for(job->input.columns, WARP);
    const pool_task task = {
        on_device(job->input),
        backward ? job->grad_output : job->output,
        on_device(job->grad_input),
        problem->type,
        problem->pad_value,
        width,
        sqw_ceil_div(job->input.columns, width),
    };
    return launch(q, backward ? pool_backward : pool,
                  {job->input.sequences * task.strips, THREADS, THREADS * sizeof(partial)}, task);
}

void name_kernel(const sqw_problem *, const void *, char *text, size_t capacity)
{
    (void)snprintf(text, capacity, "tree reduction, %d threads per block, cuda", THREADS);
}

} // namespace
} // namespace sqw

const sqw_engine sqw_cuda_sequence_pool = {
    sizeof(sqw::gpu),
    sqw::prepare<>,
    sqw::release_state,
    {sqw::no_scratch, sqw::enqueue<sqw::run>},
    {sqw::no_scratch, sqw::enqueue<sqw::run>},
    sqw::name_kernel,
};
