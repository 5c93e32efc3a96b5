/* istft on the GPU. Its gradient is an STFT of grad_output over the envelope. */
#include "cuda/spectral/spectral.cuh"

extern "C" {
#include "ops/istft.h"
}

namespace sqw
{
namespace
{

sqw_status upload(const sqw_problem *problem, gpu *state, queue q)
{
    const sqw_istft_problem *istft = (const sqw_istft_problem *)problem;
    const int64_t sample_bytes = (int64_t)sqw_dtype_size(sqw_sample_dtype(&istft->transform));
    const void *&squares = ((spectral_state *)state)->tables.squares = istft->squares;
    SQW_TRY(move_to_device(state, q, squares, istft->transform.framing.win_length * sample_bytes));
    return upload_transform(problem, state, q);
}

spectral_task take_forward(sqw_arena *arena, const sqw_job *job)
{
    spectral_task task = take_task(arena, job, job->input);
    task.samples = on_device(job->output);
    return task;
}

sqw_status forward(const sqw_job *job, queue q)
{
    sqw_arena arena = {job->shared, 0};
    return IN_PRECISION(transform_of(job)->precision, synthesise)(q, take_forward(&arena, job));
}

spectral_task take_backward(sqw_arena *arena, const sqw_job *job)
{
    const sqw_dtype dtype = sqw_sample_dtype(transform_of(job));
    spectral_task task = take_task(arena, job, job->grad_input);
    void *quotient = sqw_arena_take(arena, job->grad_output.rows, sqw_dtype_size(dtype));
    task.clips = on_device(sqw_batch_like(&job->grad_output, quotient, dtype, 1));
    return task;
}

sqw_status backward(const sqw_job *job, queue q)
{
    sqw_arena arena = {job->shared, 0};
    const spectral_task task = take_backward(&arena, job);
    const sqw_dtype precision = transform_of(job)->precision;
    SQW_TRY(IN_PRECISION(precision, divide_by_envelope)(q, task, on_device(job->grad_output)));
    return IN_PRECISION(precision, analyse)(q, task);
}

} // namespace
} // namespace sqw

const sqw_engine sqw_cuda_istft = {
    sizeof(sqw::spectral_state),
    sqw::prepare<sqw::upload>,
    sqw::release_state,
    {sqw::measure<sqw::take_forward>, sqw::enqueue<sqw::forward>},
    {sqw::measure<sqw::take_backward>, sqw::enqueue<sqw::backward>},
    sqw::name_spectral_kernel,
};
