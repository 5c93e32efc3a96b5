/* The forward pass of features on the CPU.
 *
 * Frames go straight to the output, across clips. If an option needs statistics of the whole clip,
 * they are then limited or normalised in place. What cannot be done so is in features_tiled.c. */
#include "cpu/spectral/features.h"
#include "base/parallel.h"
#include "cpu/engines.h"

typedef struct thread_memory {
    sqw_frame_block block;
    double *peaks; /* [sequences] */
    sqw_clip_summary *summary;
    sqw_normaliser *normalisers;
} thread_memory;

static thread_memory take_thread_memory(sqw_arena *arena, const sqw_job *job)
{
    const sqw_recipe *recipe = &sqw_features_of(job)->recipe;
    const int64_t clips = recipe->limits_range ? job->input.sequences : 0;
    const int64_t columns = recipe->normalises ? recipe->frame_columns : 0;
    thread_memory memory;
    memory.peaks = sqw_arena_take(arena, clips, sizeof *memory.peaks);
    memory.summary = sqw_arena_take(arena, columns ? sqw_summary_bytes(recipe) : 0, 1);
    memory.normalisers = sqw_arena_take(arena, columns, sizeof *memory.normalisers);
    memory.block = sqw_take_frame_block(arena, job, recipe, SQW_ANALYSIS);
    return memory;
}

static thread_memory memory_of(const sqw_job *job, int thread)
{
    sqw_arena arena = sqw_thread_arena(job, thread);
    return take_thread_memory(&arena, job);
}

static const sqw_spectral_kernels *kernels_of(const sqw_job *job)
{
    return sqw_spectral_kernels_for(job, job->output.rows);
}

static void compute_frames(const void *context, int64_t first, int64_t end, int thread)
{
    const sqw_job *job = context;
    const thread_memory memory = memory_of(job, thread);
    const sqw_spectral_task task = sqw_features_task(job, &job->input, &job->output);
    kernels_of(job)->features(&task, &memory.block, first, end,
                              task.recipe->limits_range ? memory.peaks : NULL);
}

/* Each clip's peak ends up in thread 0's memory. */
static void compute_frames_and_peaks(const sqw_job *job)
{
    const int64_t clips = sqw_features_of(job)->recipe.limits_range ? job->input.sequences : 0;
    for (int thread = 0; thread < job->threads; thread++) {
        double *peaks = memory_of(job, thread).peaks;
        for (int64_t s = 0; s < clips; s++)
            peaks[s] = -INFINITY;
    }
    sqw_parallel_for(job->threads, job->output.rows, kernels_of(job)->lanes, compute_frames, job);
    double *highest = memory_of(job, 0).peaks;
    for (int thread = 1; thread < job->threads; thread++) {
        const double *peaks = memory_of(job, thread).peaks;
        for (int64_t s = 0; s < clips; s++)
            highest[s] = sqw_higher(highest[s], peaks[s]);
    }
}

static void limit_rows(const void *context, int64_t first, int64_t end, int thread)
{
    (void)thread;
    const sqw_job *job = context;
    const double *peaks = memory_of(job, 0).peaks;
    sqw_walk walk = sqw_walk_rows(&job->output, first, end);
    for (sqw_span span; sqw_next_span(&walk, INT64_MAX, &span);) {
        const sqw_batch rows = sqw_batch_slice(&job->output, span.sequence, span.first, span.count);
        kernels_of(job)->finish(
            &rows, sqw_range_floor(&sqw_features_of(job)->recipe, peaks[span.sequence]), NULL);
    }
}

static void normalise_clips(const void *context, int64_t first, int64_t end, int thread)
{
    const sqw_job *job = context;
    const sqw_recipe *recipe = &sqw_features_of(job)->recipe;
    const thread_memory memory = memory_of(job, thread);
    const double *peaks = memory_of(job, 0).peaks;
    for (int64_t s = first; s < end; s++) {
        const sqw_batch rows = sqw_batch_slice(&job->output, s, 0, sqw_length(&job->output, s));
        if (!rows.length)
            continue;
        const double floor = sqw_range_floor(recipe, recipe->limits_range ? peaks[s] : 0);
        *memory.summary = (sqw_clip_summary){0};
        kernels_of(job)->add_moments(&rows, floor, memory.summary);
        sqw_make_normalisers(recipe, memory.summary, memory.normalisers);
        kernels_of(job)->finish(&rows, floor, memory.normalisers);
    }
}

static bool needs_tiles(const sqw_job *job)
{
    const sqw_features_problem *features = sqw_features_of(job);
    const sqw_recipe *recipe = &features->recipe;
    return job->is_multipass || !features->rows.is_identity ||
           (sqw_needs_peak(recipe) && sqw_converts_bands(recipe)) ||
           (recipe->normalises && features->output_dtype != features->transform.precision);
}

static sqw_scratch forward_scratch(const sqw_job *job)
{
    if (needs_tiles(job))
        return sqw_tiled_features_scratch(job);
    sqw_scratch scratch =
        sqw_spectral_scratch(job, &sqw_features_of(job)->recipe, SQW_ANALYSIS, job->output.rows);
    sqw_arena arena = {NULL, 0};
    (void)take_thread_memory(&arena, job);
    scratch.per_thread = arena.used;
    return scratch;
}

static sqw_status forward(const sqw_job *job)
{
    if (needs_tiles(job))
        return sqw_tiled_features(job);
    const sqw_recipe *recipe = &sqw_features_of(job)->recipe;
    compute_frames_and_peaks(job);
    if (recipe->normalises)
        sqw_parallel_for(job->threads, job->input.sequences, 1, normalise_clips, job);
    else if (recipe->limits_range)
        sqw_parallel_for(job->threads, job->output.rows, SQW_MAX_LANES, limit_rows, job);
    return SQW_OK;
}

const sqw_engine sqw_cpu_features = {
    .state_size = sizeof(sqw_spectral_state),
    .prepare = sqw_spectral_prepare,
    .forward = {forward_scratch, forward},
    .backward = {sqw_features_backward_scratch, sqw_features_backward},
    .name_kernel = sqw_name_spectral_kernel,
};
