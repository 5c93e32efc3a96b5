/* sequence_pool on the CPU. Columns never mix, so a thread takes a strip of one sequence's
 * columns at a time. */
#include "cpu/pool/kernels.h"

#include <stdio.h>

#include "base/parallel.h"
#include "base/tensor.h"
#include "cpu/dispatch.h"
#include "cpu/engines.h"

SQW_GATHER_KERNELS(sqw_pool_kernels, pool);

enum { STRIP_COLUMNS = 256 };

typedef struct pool_work {
    const sqw_job *job;
    sqw_pool_kernel *kernel;
    int64_t strips;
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
    const int64_t rows = one_row ? job->input.sequences : job->input.rows;
    return (sqw_scratch){.cycles = (double)rows * (2 + (double)job->input.columns / 4)};
}

static void pool_strips(const void *context, int64_t first, int64_t end, int thread)
{
    (void)thread;
    const pool_work *work = context;
    const int64_t columns = work->job->input.columns;
    for (int64_t sequence = first / work->strips; sequence * work->strips < end; sequence++) {
        const int64_t before = sequence * work->strips;
        work->kernel(work->job, sequence, sqw_max(first - before, 0) * STRIP_COLUMNS,
                     sqw_min(sqw_min(end - before, work->strips) * STRIP_COLUMNS, columns));
    }
}

static sqw_status run(const sqw_job *job)
{
    SQW_TRY(sqw_check_float32_or_64("on the CPU, input", job->args.input));
    const sqw_pool_kernels *kernels =
        pool_kernels[*(const sqw_tier *)job->state][job->input.dtype == SQW_FLOAT64];
    const pool_work work = {
        .job = job,
        .kernel = job->args.grad_output ? kernels->backward : kernels->forward,
        .strips = sqw_ceil_div(job->input.columns, STRIP_COLUMNS),
    };
    sqw_parallel_for(job->threads, job->input.sequences * work.strips, 1, pool_strips, &work);
    return SQW_OK;
}

const sqw_engine sqw_cpu_sequence_pool = {
    .state_size = sizeof(sqw_tier),
    .prepare = prepare,
    .forward = {scratch, run},
    .backward = {scratch, run},
    .name_kernel = name_kernel,
};
