#include "cpu/engines.h"
#include "cpu/spectral/spectral.h"

/* The plan's scaled window; or, if the run brings its own window, a scaled copy in the arena. */
static const void *take_window(sqw_arena *arena, const sqw_job *job)
{
    const sqw_transform *transform = (const sqw_transform *)job->problem;
    if (!job->args.window)
        return transform->scaled_window;
    void *window = sqw_arena_take(arena, transform->framing.win_length,
                                  sqw_dtype_size(sqw_sample_dtype(transform)));
    if (window)
        sqw_write_scaled_window(transform, job->args.window, window);
    return window;
}

static sqw_scratch forward_scratch(const sqw_job *job)
{
    sqw_arena shared = {NULL, 0};
    (void)take_window(&shared, job);
    sqw_scratch scratch = sqw_spectral_scratch(job, NULL, SQW_ANALYSIS, job->output.rows);
    scratch.shared = shared.used;
    return scratch;
}

static sqw_status forward(const sqw_job *job)
{
    const sqw_spectral_task task = {
        .transform = (const sqw_transform *)job->problem,
        .window = take_window(&(sqw_arena){job->shared, 0}, job),
        .samples = &job->input,
        .frames = &job->output,
    };
    sqw_run_spectral(job, &task, SQW_ANALYSIS,
                     sqw_spectral_kernels_for(job, job->output.rows)->analyse);
    return SQW_OK;
}

static sqw_scratch backward_scratch(const sqw_job *job)
{
    sqw_arena shared = {NULL, 0};
    (void)take_window(&shared, job);
    (void)sqw_take_padded_clips(&shared, job);
    sqw_scratch scratch = sqw_spectral_scratch(job, NULL, SQW_SYNTHESIS, job->grad_output.rows);
    scratch.shared = shared.used;
    return scratch;
}

static sqw_status backward(const sqw_job *job)
{
    sqw_arena shared = {job->shared, 0};
    const sqw_spectral_task task = {
        .transform = (const sqw_transform *)job->problem,
        .window = take_window(&shared, job),
        .frames = &job->grad_output,
    };
    const sqw_batch padded = sqw_take_padded_clips(&shared, job);
    sqw_analysis_backward(job, task, sqw_spectral_kernels_for(job, task.frames->rows)->synthesise,
                          &padded);
    return SQW_OK;
}

const sqw_engine sqw_cpu_stft = {
    .state_size = sizeof(sqw_spectral_state),
    .prepare = sqw_spectral_prepare,
    .forward = {forward_scratch, forward},
    .backward = {backward_scratch, backward},
    .name_kernel = sqw_name_spectral_kernel,
};
