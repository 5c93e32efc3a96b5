/* Features on the GPU. One kernel does it all unless an option needs the whole clip. Then the
 * frames are written first and finished in place; or, where the output cannot hold them exactly,
 * computed again for each pass over the clip. */
#include "cuda/spectral/spectral.cuh"

namespace sqw
{
namespace
{

constexpr size_t PEAK_BYTES = sizeof(double);

sqw_status upload_readers(const sqw_recipe &recipe, gpu *state, queue q)
{
    column_range *readers = (column_range *)sqw_alloc_zeroed(recipe.bins, sizeof *readers);
    if (!readers)
        return SQW_OUT_OF_MEMORY;
    for (int32_t column = 0; column < recipe.columns; column++) {
        const sqw_band band = recipe.bands[column];
        for (column_range *r = readers + band.first; r < readers + band.first + band.count; r++)
            *r = {r->end ? r->first : column, column + 1};
    }
    const sqw_status status =
        move_to_device(state, q, ((spectral_state *)state)->tables.readers = readers,
                       recipe.bins * sizeof *readers);
    sqw_free(readers);
    return status;
}

sqw_status upload(const sqw_problem *problem, gpu *state, queue q)
{
    const sqw_features_problem *features = (const sqw_features_problem *)problem;
    const int64_t real = (int64_t)sqw_dtype_size(features->transform.precision);
    sqw_recipe &recipe = ((spectral_state *)state)->tables.recipe = features->recipe;
    if (recipe.bands)
        SQW_TRY(upload_readers(recipe, state, q));
    SQW_TRY(move_to_device(state, q, recipe.bands, recipe.columns * sizeof(sqw_band)));
    SQW_TRY(move_to_device(state, q, recipe.weights, recipe.weight_count * real));
    return upload_transform(problem, state, q);
}

spectral_task take_features(sqw_arena *arena, const sqw_job *job)
{
    const bool backward = job->args.grad_output;
    spectral_task task = take_task(arena, job, backward ? job->grad_output : job->output);
    task.clips = on_device(job->input);
    const sqw_recipe &recipe = task.recipe;
    if (sqw_needs_peak(&recipe))
        task.peaks = sqw_arena_take(arena, task.clips.sequences, PEAK_BYTES);
    if (backward ? sqw_needs_whole_clip(&recipe) : recipe.normalises)
        task.summaries = (column_summary *)sqw_arena_take(arena, task.clips.sequences,
                                                          recipe.columns * sizeof(column_summary));
    if (backward)
        take_padded_clips(arena, job, &task);
    if (backward && sqw_needs_whole_clip(&recipe)) {
        /* The values before the whole-clip options, and then their gradients. */
        const sqw_dtype precision = transform_of(job)->precision;
        void *values =
            sqw_arena_take(arena, task.frames.rows, recipe.columns * sqw_dtype_size(precision));
        set_frames(&task, sqw_batch_like(&job->grad_output, values, precision, recipe.columns));
    }
    return task;
}

sqw_status first_pass(queue q, const spectral_task &task, sqw_dtype precision)
{
    if (task.peaks)
        CUDA_TRY(cudaMemsetAsync, task.peaks, 0, task.clips.sequences * PEAK_BYTES, q.stream);
    return IN_PRECISION(precision, compute_features)(q, task);
}

sqw_status forward(const sqw_job *job, queue q)
{
    sqw_arena arena = {job->shared, 0};
    spectral_task task = take_features(&arena, job);
    const sqw_dtype precision = transform_of(job)->precision;
    if ((task.recipe.normalises || task.recipe.counts_from_peak) &&
        task.frames.dtype != precision) {
        task.use = ONLY_FIND_PEAKS;
        if (task.peaks)
            SQW_TRY(first_pass(q, task, precision));
        task.use = FINISH_AND_STORE;
        if (task.recipe.normalises)
            SQW_TRY(IN_PRECISION(precision, summarise_clips)(q, task));
        return IN_PRECISION(precision, compute_features)(q, task);
    }
    SQW_TRY(first_pass(q, task, precision));
    if (task.recipe.normalises)
        SQW_TRY(IN_PRECISION(precision, summarise_frames)(q, task));
    return sqw_needs_whole_clip(&task.recipe) ? IN_PRECISION(precision, finish_frames)(q, task)
                                              : SQW_OK;
}

sqw_status backward(const sqw_job *job, queue q)
{
    sqw_arena arena = {job->shared, 0};
    const spectral_task task = take_features(&arena, job);
    const sqw_dtype precision = transform_of(job)->precision;
    if (task.summaries) {
        SQW_TRY(first_pass(q, task, precision));
        if (task.recipe.normalises)
            SQW_TRY(IN_PRECISION(precision, summarise_frames)(q, task));
        SQW_TRY(IN_PRECISION(precision, finish_backward)(q, task, on_device(job->grad_output)));
    }
    return analysis_backward(job, q, task, IN_PRECISION(precision, features_backward));
}

} // namespace
} // namespace sqw

const sqw_engine sqw_cuda_features = {
    sizeof(sqw::spectral_state),
    sqw::prepare<sqw::upload>,
    sqw::release_state,
    {sqw::measure<sqw::take_features>, sqw::enqueue<sqw::forward>},
    {sqw::measure<sqw::take_features>, sqw::enqueue<sqw::backward>},
    sqw::name_spectral_kernel,
};
