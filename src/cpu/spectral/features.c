/* The forward pass of features on the CPU.
 *
 * Frames are independent unless an option needs statistics of the whole clip. Then the frames
 * are written first, and limited or normalised in place. If the output cannot hold them exactly
 * (half precision, or a streamer), they are instead computed again for each pass over the clip. */
#include "cpu/spectral/features.h"
#include "base/parallel.h"
#include "cpu/engines.h"

enum { TILE_FRAMES = SQW_MAX_LANES };

typedef struct thread_memory {
    sqw_frame_block block;
    double *peaks; /* [sequences] */
    sqw_clip_summary *summary;
    sqw_normaliser *normalisers;
    void *tile; /* [TILE_FRAMES][columns] */
} thread_memory;

static thread_memory take_thread_memory(sqw_arena *arena, const sqw_job *job)
{
    const sqw_features_problem *features = sqw_features_of(job);
    const sqw_recipe *recipe = &features->recipe;
    const int64_t clips = recipe->limits_range ? job->input.sequences : 0;
    const int64_t columns = sqw_needs_whole_clip(recipe) ? recipe->columns : 0;
    thread_memory memory;
    memory.peaks = sqw_arena_take(arena, clips, sizeof *memory.peaks);
    memory.summary = sqw_arena_take(arena, columns ? sqw_summary_bytes(recipe) : 0, 1);
    memory.normalisers = sqw_arena_take(arena, columns, sizeof *memory.normalisers);
    memory.tile =
        sqw_arena_take(arena, TILE_FRAMES * columns, sqw_dtype_size(features->transform.precision));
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

/* NULL if the recipe does not normalise. */
static const sqw_normaliser *make_normalisers(const sqw_recipe *recipe, sqw_clip_summary *summary,
                                              sqw_normaliser *normalisers)
{
    if (!recipe->normalises)
        return NULL;
    for (int32_t column = 0; column < recipe->columns; column++)
        normalisers[column] =
            sqw_normaliser_of(sqw_moments_of(summary)[column], summary->frames, recipe->epsilon);
    return normalisers;
}

/* One pass over frames of one clip: for its peak, for its moments, or, last, for its output. */
static void recompute(const sqw_job *job, const thread_memory *memory, const sqw_batch *clip,
                      const sqw_batch *output, sqw_clip_summary *summary, int passes_left)
{
    const sqw_features_problem *features = sqw_features_of(job);
    const sqw_recipe *recipe = &features->recipe;
    const sqw_spectral_kernels *kernels = kernels_of(job);
    const bool finds_peak = passes_left > recipe->normalises;
    if (!summary->has_peak)
        *summary = (sqw_clip_summary){.has_peak = true, .peak = -INFINITY};
    const sqw_normaliser *normalisers =
        passes_left ? NULL : make_normalisers(recipe, summary, memory->normalisers);

    sqw_batch tile =
        sqw_batch_like(output, memory->tile, features->transform.precision, recipe->columns);
    const sqw_spectral_task task = sqw_features_task(job, clip, &tile);
    for (int64_t done = 0; done < output->length; done += TILE_FRAMES) {
        tile.origin = output->origin + done;
        tile.rows = tile.length = sqw_min(TILE_FRAMES, output->length - done);
        kernels->features(&task, &memory->block, 0, tile.rows, finds_peak ? &summary->peak : NULL);
        if (!passes_left) {
            const sqw_batch rows = sqw_batch_slice(output, 0, tile.origin, tile.length);
            kernels->finish(recipe, &tile, &rows, summary->peak, normalisers);
        } else if (!finds_peak) {
            kernels->add_moments(recipe, &tile, summary);
        }
    }
}

static void recompute_clips(const void *context, int64_t first, int64_t end, int thread)
{
    const sqw_job *job = context;
    const sqw_recipe *recipe = &sqw_features_of(job)->recipe;
    const thread_memory memory = memory_of(job, thread);
    for (int64_t s = first; s < end; s++) {
        const sqw_batch clip = sqw_batch_slice(&job->input, s, 0, sqw_length(&job->input, s));
        const sqw_batch output = sqw_batch_slice(&job->output, s, 0, sqw_length(&job->output, s));
        memory.summary->has_peak = false;
        for (int left = recipe->limits_range + 1; left >= 0 && output.length; left--)
            recompute(job, &memory, &clip, &output, memory.summary, left);
    }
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
        kernels_of(job)->finish(&sqw_features_of(job)->recipe, &rows, &rows, peaks[span.sequence],
                                NULL);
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
        *memory.summary = (sqw_clip_summary){.peak = recipe->limits_range ? peaks[s] : 0};
        kernels_of(job)->add_moments(recipe, &rows, memory.summary);
        kernels_of(job)->finish(recipe, &rows, &rows, memory.summary->peak,
                                make_normalisers(recipe, memory.summary, memory.normalisers));
    }
}

static sqw_scratch forward_scratch(const sqw_job *job)
{
    sqw_scratch scratch =
        sqw_spectral_scratch(job, &sqw_features_of(job)->recipe, SQW_ANALYSIS, job->output.rows);
    sqw_arena arena = {NULL, 0};
    (void)take_thread_memory(&arena, job);
    scratch.per_thread = arena.used;
    return scratch;
}

static sqw_status forward(const sqw_job *job)
{
    const sqw_features_problem *features = sqw_features_of(job);
    const sqw_recipe *recipe = &features->recipe;
    if (job->summary) {
        const thread_memory memory = memory_of(job, 0);
        recompute(job, &memory, &job->input, &job->output, job->summary, job->passes_left);
    } else if (recipe->normalises && features->output_dtype != features->transform.precision) {
        sqw_parallel_for(job->threads, job->input.sequences, 1, recompute_clips, job);
    } else {
        compute_frames_and_peaks(job);
        if (recipe->normalises)
            sqw_parallel_for(job->threads, job->input.sequences, 1, normalise_clips, job);
        else if (recipe->limits_range)
            sqw_parallel_for(job->threads, job->output.rows, TILE_FRAMES, limit_rows, job);
    }
    return SQW_OK;
}

const sqw_engine sqw_cpu_features = {
    .state_size = sizeof(sqw_spectral_state),
    .prepare = sqw_spectral_prepare,
    .forward = {forward_scratch, forward},
    .backward = {sqw_features_backward_scratch, sqw_features_backward},
    .name_kernel = sqw_name_spectral_kernel,
};
