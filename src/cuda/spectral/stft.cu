/* stft on the GPU. */
#include "cuda/spectral/spectral.cuh"

namespace sqw
{
namespace
{

/* A window that came with the run, and where to write it scaled. */
struct window_task {
    const char *given;
    int64_t stride, length;
    sqw_dtype window_dtype, precision;
    char *scaled;
    int parts, real_bytes;
    double gain;
};

KERNEL(THREADS) write_scaled_window(TASK(window_task) t)
{
    for (int64_t i = grid_thread(); i < t.length * t.parts; i += grid_threads())
        sqw_write_scalar(t.scaled + i * t.real_bytes, t.precision,
                         sqw_read_scalar(t.given + i / t.parts * t.stride, t.window_dtype) *
                             t.gain);
}

sqw_status scale_window(const sqw_job *job, queue q, const spectral_task &task)
{
    const sqw_tensor *window = job->args.window;
    if (!window)
        return SQW_OK;
    const sqw_transform *transform = transform_of(job);
    const window_task t = {
        (const char *)window->data,
        window->strides[0] * (int64_t)sqw_dtype_size(window->dtype),
        window->shape[0],
        window->dtype,
        transform->precision,
        (char *)task.window,
        task.parts,
        (int)sqw_dtype_size(transform->precision),
        transform->gain,
    };
    return launch(q, write_scaled_window, grid_for(t.length * t.parts), t);
}

spectral_task take_stft(sqw_arena *arena, const sqw_job *job)
{
    const bool backward = job->args.grad_output;
    spectral_task task = take_task(arena, job, backward ? job->grad_output : job->output);
    if (job->args.window)
        task.window = sqw_arena_take(arena, task.framing.win_length,
                                     sqw_dtype_size(sqw_sample_dtype(transform_of(job))));
    if (backward)
        take_padded_clips(arena, job, &task);
    else
        task.clips = on_device(job->input);
    return task;
}

sqw_status run(const sqw_job *job, queue q)
{
    sqw_arena arena = {job->shared, 0};
    const spectral_task task = take_stft(&arena, job);
    const sqw_dtype precision = transform_of(job)->precision;
    SQW_TRY(scale_window(job, q, task));
    return task.adjoint ? analysis_backward(job, q, task, IN_PRECISION(precision, synthesise))
                        : IN_PRECISION(precision, analyse)(q, task);
}

} // namespace
} // namespace sqw

const sqw_engine sqw_cuda_stft = {
    sizeof(sqw::spectral_state),
    sqw::prepare<sqw::upload_transform>,
    sqw::release_state,
    {sqw::measure<sqw::take_stft>, sqw::enqueue<sqw::run>},
    {sqw::measure<sqw::take_stft>, sqw::enqueue<sqw::run>},
    sqw::name_spectral_kernel,
};
