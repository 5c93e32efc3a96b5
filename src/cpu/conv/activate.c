#include "cpu/conv/activate.h"

#include "base/parallel.h"
#include "cpu/matrix/staging.h"
#include "cpu/thread_arena.h"

typedef struct activation_work {
    const sqw_job *job;
    const sqw_conv_kernels *kernels;
    sqw_activation activation;
    const sqw_batch *to, *from;
    bool from_results;
} activation_work;

int64_t sqw_activate_bytes(const sqw_conv_kernels *kernels, int64_t columns)
{
    sqw_arena arena = {0};
    (void)sqw_take_stage(&arena, kernels->matrix, columns);
    return sqw_size_product(arena.used, 2);
}

static sqw_matrix_view view_of(const sqw_batch *batch, sqw_span span)
{
    return sqw_sequence_view(batch, span.sequence, span.first);
}

static void forward_rows(const void *context, int64_t first, int64_t end, int thread)
{
    const activation_work *work = context;
    const sqw_conv_kernels *kernels = work->kernels;
    sqw_arena arena = sqw_thread_arena(work->job, thread);
    const sqw_stage stage = sqw_take_stage(&arena, kernels->matrix, work->to->columns);
    const bool stages = sqw_is_staged(&stage, work->to->column_stride) ||
                        sqw_is_staged(&stage, work->from->column_stride);
    sqw_walk walk = sqw_walk_rows(work->to, first, end);
    for (sqw_span span; sqw_next_span(&walk, stages ? stage.rows : end - first, &span);) {
        const sqw_matrix_view to = view_of(work->to, span), from = view_of(work->from, span);
        if (work->activation.kind == SQW_ACT_NONE) {
            kernels->matrix->copy(to, from, span.count, stage.columns);
            continue;
        }
        kernels->activation->apply(work->activation, sqw_stage_for(&stage, to),
                                   sqw_stage_in(&stage, from, span.count), span.count,
                                   stage.columns);
        sqw_stage_out(&stage, to, span.count);
    }
}

void sqw_activate(const sqw_job *job, const sqw_conv_kernels *kernels, sqw_activation activation,
                  const sqw_batch *to, const sqw_batch *from)
{
    const activation_work work = {job, kernels, activation, to, from, false};
    sqw_parallel_for(job->threads, to->rows, 1, forward_rows, &work);
}

static void backward_rows(const void *context, int64_t first, int64_t end, int thread)
{
    const activation_work *work = context;
    const sqw_activation_kernels *kernels = work->kernels->activation;
    const int64_t columns = work->to->columns;
    sqw_arena arena = sqw_thread_arena(work->job, thread);
    const sqw_stage stage = sqw_take_stage(&arena, work->kernels->matrix, columns);
    const sqw_stage gradient_stage = sqw_take_stage(&arena, work->kernels->matrix, columns);
    sqw_walk walk = sqw_walk_rows(work->to, first, end);
    for (sqw_span span; sqw_next_span(&walk, stage.rows, &span);) {
        const sqw_matrix_view to = view_of(work->to, span), written = sqw_stage_for(&stage, to);
        sqw_matrix_view at = sqw_stage_in(&stage, view_of(work->from, span), span.count);
        if (sqw_slope_takes_result(work->activation) && !work->from_results) {
            kernels->apply(work->activation, written, at, span.count, columns);
            at = written;
        }
        const sqw_matrix_view gradient =
            sqw_stage_in(&gradient_stage, view_of(&work->job->grad_output, span), span.count);
        kernels->backward(work->activation, written, at, gradient, span.count, columns);
        sqw_stage_out(&stage, to, span.count);
    }
}

void sqw_activate_backward(const sqw_job *job, const sqw_conv_kernels *kernels,
                           sqw_activation activation, const sqw_batch *to, const sqw_batch *at,
                           bool at_results)
{
    const activation_work work = {job, kernels, activation, to, at, at_results};
    if (activation.kind == SQW_ACT_NONE)
        sqw_activate(job, kernels, activation, to, &job->grad_output);
    else
        sqw_parallel_for(job->threads, to->rows, 1, backward_rows, &work);
}
