/* sequence_pool on the CPU. Columns never mix, so the axis that lies closest in memory serves as
 * the columns, even if it is a dense batch's. The other axes number planes, and a thread takes a
 * strip of one plane's columns at a time. */
#include "cpu/pool/kernels.h"

#include <stdio.h>

#include "base/parallel.h"
#include "base/tensor.h"
#include "cpu/dispatch.h"
#include "cpu/engines.h"

SQW_GATHER_KERNELS(sqw_pool_kernels, pool);

enum { STRIP_COLUMNS = 256, TIME_MINOR_STRIP_COLUMNS = 16 };

typedef struct pool_work {
    const sqw_pool_problem *problem;
    sqw_pool_kernel *kernel;
    sqw_pool_geometry geometry; /* its last axis is the columns */
    const int64_t *offsets;
    int64_t planes, strips, strip_columns; /* of a sequence, of a plane and of a strip */
} pool_work;

static sqw_status prepare(const sqw_problem *problem, void *state)
{
    (void)problem;
    return sqw_current_tier(state);
}

static void name_kernel(const sqw_problem *problem, const void *state, char *text, size_t capacity)
{
    (void)problem;
    (void)snprintf(text, capacity, "a column per lane, %s",
                   sqw_tier_name(*(const sqw_tier *)state));
}

static sqw_scratch scratch(const sqw_job *job)
{
    const sqw_pool_type type = ((const sqw_pool_problem *)job->problem)->type;
    const bool one_row = (type == SQW_POOL_FIRST || type == SQW_POOL_LAST) && !job->args.grad_input;
    const sqw_pool_geometry geometry = sqw_pool_geometry_of(job);
    const int64_t rows = one_row                    ? geometry.batch.size
                         : job->args.input->offsets ? geometry.time.size
                                                    : geometry.batch.size * geometry.time.size;
    return (sqw_scratch){.cycles = (double)rows * (double)geometry.columns / 3};
}

static bool continues(const sqw_pool_axis *outer, const sqw_pool_axis *inner)
{
    for (int i = 0; i < SQW_POOL_OPERANDS; i++)
        if (outer->strides[i] != inner->size * inner->strides[i])
            return false;
    return true;
}

/* Sorts the axes by one operand's strides, and merges those that continue each other. */
static void simplify_axes(sqw_pool_geometry *geometry, sqw_pool_operand by)
{
    sqw_pool_axis *axes = geometry->axes;
    for (int i = 1; i < geometry->rank; i++) {
        const sqw_pool_axis axis = axes[i];
        int at = i;
        for (; at > 0 && llabs(axis.strides[by]) > llabs(axes[at - 1].strides[by]); at--)
            axes[at] = axes[at - 1];
        axes[at] = axis;
    }
    int last = 0;
    for (int i = 1; i < geometry->rank; i++) {
        sqw_pool_axis inner = axes[i];
        if (inner.size == 1)
            continue;
        if (axes[last].size == 1 || continues(&axes[last], &inner))
            inner.size *= axes[last].size;
        else
            last++;
        axes[last] = inner;
    }
    geometry->rank = last + 1;
}

SQW_INLINE sqw_pool_strip strip_of(const pool_work *work, sqw_pool_operand operand,
                                   int64_t sequence, int64_t plane, int64_t first, int64_t end)
{
    const sqw_pool_geometry *geometry = &work->geometry;
    const int last = geometry->rank - 1;
    const int64_t row_stride = geometry->time.strides[operand];
    const int64_t column_stride = geometry->axes[last].strides[operand];
    int64_t rows = operand == SQW_POOL_OUTPUT ? 1 : geometry->time.size;
    int64_t offset = first * column_stride + sequence * geometry->batch.strides[operand];
    if (last)
        offset += sqw_pool_offset(geometry->axes, last, operand, plane);
    if (work->offsets && operand != SQW_POOL_OUTPUT) {
        rows = work->offsets[sequence + 1] - work->offsets[sequence];
        offset += work->offsets[sequence] * row_stride;
    }
    char *data = rows && geometry->data[operand] ? geometry->data[operand] + offset : NULL;
    return (sqw_pool_strip){data, rows, end - first, row_stride, column_stride};
}

static void pool_strips(const void *context, int64_t first, int64_t end, int thread)
{
    (void)thread;
    const pool_work *work = context;
    const int64_t columns = work->geometry.axes[work->geometry.rank - 1].size;
    int64_t strip = first % work->strips, plane = first / work->strips % work->planes;
    for (int64_t sequence = first / work->strips / work->planes; first < end; strip = 0) {
        const int64_t count = sqw_min(work->strips - strip, end - first);
        sqw_pool_strip strips[SQW_POOL_OPERANDS];
        UNROLL
        for (int i = 0; i < SQW_POOL_OPERANDS; i++)
            strips[i] = strip_of(work, i, sequence, plane, strip * work->strip_columns,
                                 sqw_min((strip + count) * work->strip_columns, columns));
        work->kernel(work->problem, strips);
        first += count;
        if (++plane == work->planes)
            plane = 0, sequence++;
    }
}

static sqw_status run(const sqw_job *job)
{
    const sqw_tensor *input = job->args.input;
    SQW_TRY(sqw_check_float32_or_64("on the CPU, input", input));
    const bool backward = job->args.grad_output;
    const sqw_pool_kernels *kernels =
        pool_kernels[*(const sqw_tier *)job->state][input->dtype == SQW_FLOAT64];
    pool_work work = {
        .problem = (const sqw_pool_problem *)job->problem,
        .kernel = backward ? kernels->backward : kernels->forward,
        .geometry = sqw_pool_geometry_of(job),
        .offsets = input->offsets,
    };
    sqw_pool_geometry *geometry = &work.geometry;
    if (!geometry->columns || !geometry->batch.size)
        return SQW_OK;
    if (!input->offsets) {
        geometry->axes[geometry->rank++] = geometry->batch;
        geometry->columns *= geometry->batch.size;
        geometry->batch.size = 1;
    }
    const sqw_pool_operand walked =
        backward && work.problem->type != SQW_POOL_MAX ? SQW_POOL_GRAD_INPUT : SQW_POOL_INPUT;
    simplify_axes(geometry, walked);

    const int64_t columns = geometry->axes[geometry->rank - 1].size;
    const sqw_pool_strip plane = strip_of(&work, walked, 0, 0, 0, columns);
    work.strip_columns = sqw_is_time_minor(&plane) ? TIME_MINOR_STRIP_COLUMNS : STRIP_COLUMNS;
    work.strips = sqw_ceil_div(columns, work.strip_columns);
    work.planes = geometry->columns / columns;
    sqw_parallel_for(job->threads, geometry->batch.size * work.planes * work.strips, 1, pool_strips,
                     &work);
    return SQW_OK;
}

const sqw_engine sqw_cpu_sequence_pool = {
    .state_size = sizeof(sqw_tier),
    .prepare = prepare,
    .forward = {scratch, run},
    .backward = {scratch, run},
    .name_kernel = name_kernel,
};
