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
    sqw_pool_geometry geometry;
    sqw_dtype dtype;
    const int64_t *offsets; /* the device's; null if dense */
    sqw_pool_type type;
    double pad_value;
    int width; /* of a strip: a power of two */
    int64_t strips;
};

/* The operand's part of one column of one sequence. A column past the last has no data. */
DEVICE extent column_of(const pool_task &t, sqw_pool_operand operand, int64_t sequence,
                        int64_t column)
{
    const sqw_pool_geometry &g = t.geometry;
    extent x = {nullptr, 0, operand == SQW_POOL_OUTPUT ? 1 : g.time.size};
    if (t.offsets && operand != SQW_POOL_OUTPUT) {
        sqw_batch rows = {};
        rows.data = g.data[operand];
        rows.offsets = t.offsets;
        rows.rows = g.time.size;
        x = extent_of(rows, sequence);
        x.data = nullptr;
    }
    if (x.length && column < g.columns)
        x.data = g.data[operand] +
                 (sequence * g.batch.strides[operand] + x.first * g.time.strides[operand] +
                  sqw_pool_offset(g.axes, g.rank, operand, column));
    return x;
}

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

DEVICE double value_at(const pool_task &t, extent x, int64_t row)
{
    return sqw_read_scalar(x.data + row * t.geometry.time.strides[SQW_POOL_INPUT], t.dtype);
}

/* Combines term(value) over the rows. The whole block calls this, and each thread gets its column's
 * result. */
template <typename Term> DEVICE partial reduce(const pool_task &t, extent x, Term term)
{
    partial *partials = (partial *)shared_memory;
    const int thread = (int)threadIdx.x;
    partial own = {t.type == SQW_POOL_MAX ? -(double)INFINITY : -0.0, INT64_MAX};
    for (int64_t row = thread / t.width; x.data && row < x.length; row += THREADS / t.width)
        own = combined(t.type, own, {term(value_at(t, x, row)), row});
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

DEVICE partial reduce(const pool_task &t, extent x)
{
    return reduce(t, x, [](double value) { return value; });
}

struct spread {
    double mean, deviation;
};

/* The mean is found about the first value, so that a constant column has no deviation at all. */
DEVICE spread spread_of(const pool_task &t, extent x)
{
    const double first = x.data ? value_at(t, x, 0) : 0, rows = (double)x.length;
    const double mean = first + reduce(t, x, [&](double v) { return v - first; }).value / rows;
    const double squares = reduce(t, x, [&](double v) { return (v - mean) * (v - mean); }).value;
    return {mean, sqrt(squares / rows)};
}

DEVICE double divisor(sqw_pool_type type, int64_t rows)
{
    return type == SQW_POOL_AVERAGE ? (double)rows : type == SQW_POOL_SQRT ? sqrt((double)rows) : 1;
}

KERNEL(THREADS) pool(TASK(pool_task) t)
{
    for (int64_t item = blockIdx.x; item < t.geometry.batch.size * t.strips; item += gridDim.x) {
        const int64_t sequence = item / t.strips;
        const int64_t column = item % t.strips * t.width + threadIdx.x % t.width;
        extent x = column_of(t, SQW_POOL_INPUT, sequence, column);
        if (x.data && t.type == SQW_POOL_LAST)
            x.data += (x.length - 1) * t.geometry.time.strides[SQW_POOL_INPUT];
        if (t.type == SQW_POOL_FIRST || t.type == SQW_POOL_LAST)
            x.length = sqw_min(x.length, 1);
        const double value =
            t.type == SQW_POOL_STD ? spread_of(t, x).deviation : reduce(t, x).value;
        if ((int)threadIdx.x < t.width && column < t.geometry.columns)
            sqw_write_scalar(column_of(t, SQW_POOL_OUTPUT, sequence, column).data, t.dtype,
                             x.length ? value / divisor(t.type, x.length) : t.pad_value);
    }
}

KERNEL(THREADS) pool_backward(TASK(pool_task) t)
{
    const int64_t stride = t.geometry.time.strides[SQW_POOL_GRAD_INPUT];
    for (int64_t item = blockIdx.x; item < t.geometry.batch.size * t.strips; item += gridDim.x) {
        const int64_t sequence = item / t.strips;
        const int64_t column = item % t.strips * t.width + threadIdx.x % t.width;
        const extent x = column_of(t, SQW_POOL_GRAD_INPUT, sequence, column);
        const bool reads_input = t.type == SQW_POOL_MAX || t.type == SQW_POOL_STD;
        const extent input =
            reads_input ? column_of(t, SQW_POOL_INPUT, sequence, column) : extent{};
        const spread s = t.type == SQW_POOL_STD ? spread_of(t, input) : spread{};
        const int64_t chosen = t.type == SQW_POOL_MAX     ? reduce(t, input).row
                               : t.type == SQW_POOL_FIRST ? 0
                               : t.type == SQW_POOL_LAST  ? x.length - 1
                                                          : -1;
        if (!x.data)
            continue;
        const char *given = column_of(t, SQW_POOL_OUTPUT, sequence, column).data;
        const double gradient = sqw_read_scalar(given, t.dtype) / divisor(t.type, x.length);
        const double gain = s.deviation == 0 ? 0 : gradient / (s.deviation * (double)x.length);
        for (int64_t row = threadIdx.x / t.width; row < x.length; row += THREADS / t.width)
            sqw_write_scalar(x.data + row * stride, t.dtype,
                             t.type == SQW_POOL_STD ? (value_at(t, input, row) - s.mean) * gain
                             : chosen < 0 || row == chosen ? gradient
                                                           : 0);
    }
}

sqw_status run(const sqw_job *job, queue q)
{
    const sqw_pool_problem *problem = (const sqw_pool_problem *)job->problem;
    const sqw_tensor *input = job->args.input;
    const sqw_pool_geometry geometry = sqw_pool_geometry_of(job);
    const int width = 1 << shift_for(geometry.columns, WARP);
    const pool_task task = {
        geometry,
        input->dtype,
        input->offsets ? input->device_offsets : nullptr,
        problem->type,
        problem->pad_value,
        width,
        sqw_ceil_div(geometry.columns, width),
    };
    return launch(q, job->args.grad_output ? pool_backward : pool,
                  {geometry.batch.size * task.strips, THREADS, THREADS * sizeof(partial)}, task);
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
