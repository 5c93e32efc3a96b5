#include "ops/istft.h"

#include "cpu/engines.h"
#include "cpu/spectral/spectral.h"

static sqw_spectral_task task_of(const sqw_job *job, const sqw_batch *samples,
                                 const sqw_batch *frames)
{
    const sqw_istft_problem *istft = (const sqw_istft_problem *)job->problem;
    return (sqw_spectral_task){
        .transform = &istft->transform,
        .window = istft->transform.scaled_window,
        .squares = istft->squares,
        .samples = samples,
        .frames = frames,
    };
}

static sqw_scratch forward_scratch(const sqw_job *job)
{
    return sqw_spectral_scratch(job, NULL, SQW_SYNTHESIS, job->input.rows);
}

static sqw_status forward(const sqw_job *job)
{
    const sqw_spectral_task task = task_of(job, &job->output, &job->input);
    sqw_run_spectral(job, &task, SQW_SYNTHESIS,
                     sqw_spectral_kernels_for(job, job->input.rows)->synthesise);
    return SQW_OK;
}

/* The gradient is the STFT of grad_output divided by the envelope. This batch holds the
 * quotient. */
static sqw_batch take_quotient(sqw_arena *arena, const sqw_job *job)
{
    const sqw_dtype dtype = sqw_sample_dtype((const sqw_transform *)job->problem);
    void *data = sqw_arena_take(arena, job->grad_output.rows, sqw_dtype_size(dtype));
    return sqw_batch_like(&job->grad_output, data, dtype, 1);
}

static sqw_scratch backward_scratch(const sqw_job *job)
{
    sqw_arena shared = {NULL, 0};
    (void)take_quotient(&shared, job);
    sqw_scratch scratch = sqw_spectral_scratch(job, NULL, SQW_SYNTHESIS, job->input.rows);
    scratch.shared = shared.used;
    return scratch;
}

static sqw_status backward(const sqw_job *job)
{
    const sqw_batch quotient = take_quotient(&(sqw_arena){job->shared, 0}, job);
    sqw_spectral_task task = task_of(job, &quotient, &job->grad_input);
    task.adjoint = true;
    task.clips = &job->grad_output;
    const sqw_spectral_kernels *kernels = sqw_spectral_kernels_for(job, job->input.rows);
    sqw_run_spectral(job, &task, SQW_SYNTHESIS, kernels->divide_by_envelope);
    sqw_run_spectral(job, &task, SQW_ANALYSIS, kernels->analyse);
    return SQW_OK;
}

const sqw_engine sqw_cpu_istft = {
    .state_size = sizeof(sqw_spectral_state),
    .prepare = sqw_spectral_prepare,
    .forward = {forward_scratch, forward},
    .backward = {backward_scratch, backward},
    .name_kernel = sqw_name_spectral_kernel,
};
