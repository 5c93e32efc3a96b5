/* The backward pass of features on the CPU.
 *
 * The gradient first goes back, a clip at a time, from the result's rows to the frames' bands. If a
 * step on that way needs the whole clip, the bands are computed again. Then each block of frames is
 * transformed to its spectrum, and the spectrum's gradient is overlap-added into samples. */
#include "base/parallel.h"
#include "cpu/spectral/clip_gradient.h"
#include "cpu/spectral/features.h"

/* Batches with a row for each frame. Those that the recipe does not need have no columns. */
typedef struct backward_work {
    const sqw_job *job;
    const sqw_spectral_kernels *kernels;
    sqw_batch bands, frames, grad_bands;
    void *planes; /* a tile for each clip */
    sqw_batch padded_clips;
} backward_work;

typedef struct thread_memory {
    sqw_frame_block block;
    sqw_clip_gradient_memory whole_clip;
} thread_memory;

static bool rows_are_bands(const sqw_features_problem *features)
{
    return features->rows.is_identity && !sqw_converts_bands(&features->recipe) &&
           !sqw_needs_whole_clip(&features->recipe);
}

/* The sequences of the clips' frames, with no data. */
static sqw_batch take_frame_counts(sqw_arena *arena, const sqw_job *job)
{
    sqw_batch frames = job->grad_output;
    if (sqw_features_of(job)->rows.is_identity)
        return frames;
    if (!frames.offsets) {
        frames.length = sqw_frames_of_clip(job, 0);
        frames.rows = sqw_size_product(frames.length, frames.sequences);
        return frames;
    }
    int64_t *offsets = sqw_arena_take(arena, frames.sequences + 1, sizeof *offsets);
    frames.offsets = offsets;
    frames.rows = 0;
    for (int64_t s = 0; s <= frames.sequences; s++) {
        if (offsets)
            offsets[s] = frames.rows;
        if (s < frames.sequences)
            frames.rows = sqw_size_sum(frames.rows, sqw_frames_of_clip(job, s));
    }
    return frames;
}

static sqw_batch take_batch(sqw_arena *arena, const sqw_batch *like, sqw_dtype dtype,
                            int64_t columns)
{
    void *data =
        sqw_arena_take(arena, sqw_size_product(like->rows, columns), sqw_dtype_size(dtype));
    return sqw_batch_like(like, data, dtype, columns);
}

/* The reals of the tiles of so many clips, with so many frames in all. */
static int64_t tile_reals(const sqw_row_recipe *rows, int64_t clips, int64_t frames)
{
    const int64_t count = sqw_size_sum(frames, sqw_size_product(2 * sqw_delta_reach(rows), clips));
    return rows->is_identity ? 0
                             : sqw_size_product(count, (rows->deltas + 1) * rows->frame_columns);
}

static backward_work take_work(sqw_arena *arena, const sqw_job *job)
{
    const sqw_features_problem *features = sqw_features_of(job);
    const sqw_recipe *recipe = &features->recipe;
    const sqw_dtype precision = features->transform.precision;
    const bool converts = sqw_converts_bands(recipe);
    const int64_t columns = sqw_band_columns(recipe);
    const sqw_batch like = take_frame_counts(arena, job);

    backward_work w = {.job = job, .kernels = sqw_spectral_kernels_for(job, like.rows)};
    w.bands = take_batch(arena, &like, precision, sqw_needs_whole_clip(recipe) ? columns : 0);
    w.frames = take_batch(arena, &like, precision,
                          converts && recipe->normalises ? recipe->frame_columns : 0);
    if (rows_are_bands(features))
        w.grad_bands = job->grad_output;
    else if (w.bands.columns && !converts)
        w.grad_bands = w.bands;
    else
        w.grad_bands = take_batch(arena, &like, precision, columns);
    w.planes = sqw_arena_take(arena, tile_reals(&features->rows, like.sequences, like.rows),
                              sqw_dtype_size(precision));
    w.padded_clips = sqw_take_padded_clips(arena, job);
    return w;
}

static thread_memory take_thread_memory(sqw_arena *arena, const sqw_job *job)
{
    const sqw_recipe *recipe = &sqw_features_of(job)->recipe;
    const sqw_frame_block block = sqw_take_frame_block(arena, job, recipe, SQW_ANALYSIS);
    return (thread_memory){block, sqw_take_clip_gradient_memory(arena, recipe)};
}

static thread_memory memory_of(const sqw_job *job, int thread)
{
    sqw_arena arena = sqw_thread_arena(job, thread);
    return take_thread_memory(&arena, job);
}

static void compute_bands(const void *context, int64_t first, int64_t end, int thread)
{
    const backward_work *w = context;
    const thread_memory memory = memory_of(w->job, thread);
    sqw_spectral_task task = sqw_features_task(w->job, &w->job->input, &w->bands);
    task.only_bands = true;
    w->kernels->features(&task, &memory.block, first, end, NULL);
}

static sqw_batch sequence_of(const sqw_batch *batch, int64_t sequence)
{
    return sqw_batch_slice(batch, sequence, 0, sqw_length(batch, sequence));
}

/* The gradient of one clip's frames. */
static sqw_batch rows_backward(const backward_work *w, int64_t sequence)
{
    const sqw_features_problem *features = sqw_features_of(w->job);
    const sqw_row_recipe *rows = &features->rows;
    const sqw_batch gradient = sequence_of(&w->job->grad_output, sequence);
    if (rows->is_identity)
        return gradient;
    const int64_t frames = sqw_length(&w->grad_bands, sequence), reach = sqw_delta_reach(rows);
    const int64_t before = tile_reals(rows, sequence, sqw_first_row(&w->grad_bands, sequence));
    char *planes =
        (char *)w->planes + (size_t)before * sqw_dtype_size(features->transform.precision);
    w->kernels->rows_backward(rows, &gradient,
                              &(sqw_frame_tile){planes, -reach, frames + 2 * reach, frames});
    return sqw_frames_at(w->job, planes, reach, frames, rows->frame_columns);
}

/* The steps that need the peak come before the conversion, and the normalisation after it. */
static void conversion_backward(const backward_work *w, const thread_memory *memory,
                                int64_t sequence, sqw_batch gradient)
{
    const sqw_recipe *recipe = &sqw_features_of(w->job)->recipe;
    sqw_batch bands = sequence_of(&w->bands, sequence),
              grad_bands = sequence_of(&w->grad_bands, sequence);
    sqw_recipe before = *recipe, after = *recipe;
    before.normalises = after.limits_range = after.counts_from_peak = false;
    sqw_batch without_energy = bands;
    without_energy.columns = recipe->columns;

    if (recipe->normalises) {
        const sqw_batch frames = sequence_of(&w->frames, sequence);
        const double peak = sqw_needs_peak(recipe) ? sqw_find_peak(&without_energy).value : 0;
        w->kernels->convert(recipe, &memory->block, &bands, peak, &frames);
        sqw_clip_gradient(&after, w->kernels, &frames, &gradient, &frames, memory->whole_clip);
        gradient = frames;
    }
    w->kernels->convert_backward(recipe, &memory->block, &gradient, &grad_bands);
    if (sqw_needs_peak(recipe))
        sqw_clip_gradient(&before, w->kernels, &without_energy, &grad_bands, &grad_bands,
                          memory->whole_clip);
}

static void clips_backward(const void *context, int64_t first, int64_t end, int thread)
{
    const backward_work *w = context;
    const sqw_recipe *recipe = &sqw_features_of(w->job)->recipe;
    const thread_memory memory = memory_of(w->job, thread);
    for (int64_t s = first; s < end; s++) {
        const sqw_batch result = sequence_of(&w->grad_bands, s);
        if (!result.rows)
            continue;
        const sqw_batch gradient = rows_backward(w, s);
        if (sqw_converts_bands(recipe))
            conversion_backward(w, &memory, s, gradient);
        else if (sqw_needs_whole_clip(recipe)) /* `result` holds the bands until now */
            sqw_clip_gradient(recipe, w->kernels, &result, &gradient, &result, memory.whole_clip);
        else
            sqw_copy_rows(&result, 0, &gradient, 0, result.rows);
    }
}

sqw_scratch sqw_features_backward_scratch(const sqw_job *job)
{
    sqw_arena shared = {NULL, 0}, per_clip = {NULL, 0};
    const backward_work w = take_work(&shared, job);
    (void)take_thread_memory(&per_clip, job);
    sqw_scratch scratch = sqw_spectral_scratch(job, &sqw_features_of(job)->recipe, SQW_SYNTHESIS,
                                               2 * w.grad_bands.rows);
    scratch.shared = shared.used;
    scratch.per_thread = sqw_max(scratch.per_thread, per_clip.used);
    return scratch;
}

sqw_status sqw_features_backward(const sqw_job *job)
{
    const backward_work w = take_work(&(sqw_arena){job->shared, 0}, job);
    if (w.bands.columns)
        sqw_parallel_for(job->threads, w.bands.rows, w.kernels->lanes, compute_bands, &w);
    if (!rows_are_bands(sqw_features_of(job)))
        sqw_parallel_for(job->threads, w.grad_bands.sequences, 1, clips_backward, &w);
    sqw_analysis_backward(job, sqw_features_task(job, &job->input, &w.grad_bands),
                          w.kernels->features_backward, &w.padded_clips);
    return SQW_OK;
}
