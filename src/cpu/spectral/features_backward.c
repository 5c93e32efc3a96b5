/* The backward pass of features on the CPU.
 *
 * If an option needs the whole clip, the values are computed again and the gradient first goes
 * back through that option. Then each block of frames is transformed to its spectrum, and the
 * spectrum's gradient is overlap-added into samples. */
#include "base/parallel.h"
#include "base/scalar.h"
#include "cpu/spectral/features.h"

/* What one column's gradient needs from the whole clip. */
typedef struct column_sums {
    sqw_normaliser normaliser;
    double gradient, correlation;
} column_sums;

typedef struct clip_memory {
    sqw_clip_summary *summary;
    column_sums *sums;
} clip_memory;

static clip_memory take_clip_memory(sqw_arena *arena, const sqw_recipe *recipe)
{
    sqw_clip_summary *summary = sqw_arena_take(arena, sqw_summary_bytes(recipe), 1);
    return (clip_memory){summary, sqw_arena_take(arena, recipe->columns, sizeof(column_sums))};
}

/* The frames' values before the whole-clip options, and then their gradients. */
static sqw_batch take_values(sqw_arena *arena, const sqw_job *job)
{
    const sqw_features_problem *features = sqw_features_of(job);
    const sqw_dtype precision = features->transform.precision;
    const sqw_batch *like = &job->grad_output;
    const int64_t count = sqw_needs_whole_clip(&features->recipe) ? like->rows * like->columns : 0;
    return sqw_batch_like(like, sqw_arena_take(arena, count, sqw_dtype_size(precision)), precision,
                          like->columns);
}

static char *address_of(const sqw_batch *clip, int64_t frame, int64_t column)
{
    return clip->data + frame * clip->row_stride + column * clip->column_stride;
}

static double value_at(const sqw_batch *clip, int64_t frame, int64_t column)
{
    return sqw_read_scalar(address_of(clip, frame, column), clip->dtype);
}

/* Returns the address of the first value that equals the peak. */
static char *find_peak(const sqw_batch *values, double *peak)
{
    char *place = values->data;
    *peak = -INFINITY;
    for (int64_t frame = 0; frame < values->length; frame++) {
        for (int64_t column = 0; column < values->columns; column++) {
            const double value = value_at(values, frame, column);
            if (value > *peak)
                place = address_of(values, frame, column);
            *peak = sqw_higher(*peak, value);
        }
    }
    return place;
}

static void sum_columns(const sqw_recipe *recipe, const sqw_batch *values,
                        const sqw_batch *gradient, double least, clip_memory memory)
{
    for (int64_t column = 0; column < values->columns; column++)
        memory.sums[column] =
            (column_sums){.normaliser = sqw_normaliser_of(sqw_moments_of(memory.summary)[column],
                                                          values->length, recipe->epsilon)};
    for (int64_t frame = 0; frame < values->length; frame++) {
        for (int64_t column = 0; column < values->columns; column++) {
            column_sums *sums = &memory.sums[column];
            const double g = value_at(gradient, frame, column);
            const double value = sqw_higher(value_at(values, frame, column), least);
            sums->gradient += g;
            sums->correlation += g * (value - sums->normaliser.mean);
        }
    }
}

/* Replaces one clip's values with their gradients. */
static void clip_backward(const sqw_job *job, const sqw_batch *values, const sqw_batch *gradient,
                          clip_memory memory)
{
    const sqw_recipe *recipe = &sqw_features_of(job)->recipe;
    *memory.summary = (sqw_clip_summary){0};
    char *peak = recipe->limits_range ? find_peak(values, &memory.summary->peak) : NULL;
    double least = sqw_range_floor(recipe, memory.summary->peak);
    if (values->dtype == SQW_FLOAT32)
        least = (float)least;
    if (recipe->normalises) {
        ((const sqw_spectral_state *)job->state)->wide->add_moments(recipe, values, memory.summary);
        sum_columns(recipe, values, gradient, least, memory);
    }

    double through_floor = 0; /* values raised to the floor pass their gradient to the peak */
    for (int64_t frame = 0; frame < values->length; frame++) {
        for (int64_t column = 0; column < values->columns; column++) {
            const double value = value_at(values, frame, column);
            const column_sums *sums = &memory.sums[column];
            double g = value_at(gradient, frame, column);
            if (recipe->normalises)
                g = sqw_normalised_backward(g, sqw_higher(value, least), sums->normaliser,
                                            values->length, sums->gradient, sums->correlation);
            through_floor += value < least ? g : 0;
            sqw_write_scalar(address_of(values, frame, column), values->dtype,
                             value < least ? 0 : g);
        }
    }
    if (peak)
        sqw_write_scalar(peak, values->dtype,
                         sqw_read_scalar(peak, values->dtype) + through_floor * recipe->peak_ratio);
}

typedef struct clip_work {
    const sqw_job *job;
    const sqw_batch *values;
} clip_work;

static void compute_values(const void *context, int64_t first, int64_t end, int thread)
{
    const clip_work *w = context;
    const sqw_spectral_task task = sqw_features_task(w->job, &w->job->input, w->values);
    sqw_arena arena = sqw_thread_arena(w->job, thread);
    const sqw_frame_block block = sqw_take_frame_block(&arena, w->job, task.recipe, SQW_ANALYSIS);
    sqw_spectral_kernels_for(w->job, w->values->rows)->features(&task, &block, first, end, NULL);
}

static void clips_backward(const void *context, int64_t first, int64_t end, int thread)
{
    const clip_work *w = context;
    sqw_arena arena = sqw_thread_arena(w->job, thread);
    const clip_memory memory = take_clip_memory(&arena, &sqw_features_of(w->job)->recipe);
    for (int64_t s = first; s < end; s++) {
        const int64_t frames = sqw_length(w->values, s);
        const sqw_batch values = sqw_batch_slice(w->values, s, 0, frames);
        const sqw_batch gradient = sqw_batch_slice(&w->job->grad_output, s, 0, frames);
        if (frames)
            clip_backward(w->job, &values, &gradient, memory);
    }
}

sqw_scratch sqw_features_backward_scratch(const sqw_job *job)
{
    const sqw_recipe *recipe = &sqw_features_of(job)->recipe;
    sqw_arena shared = {NULL, 0}, per_clip = {NULL, 0};
    (void)take_values(&shared, job);
    (void)sqw_take_padded_clips(&shared, job);
    (void)take_clip_memory(&per_clip, recipe);
    sqw_scratch scratch =
        sqw_spectral_scratch(job, recipe, SQW_SYNTHESIS, 2 * job->grad_output.rows);
    scratch.shared = shared.used;
    scratch.per_thread = sqw_max(scratch.per_thread, per_clip.used);
    return scratch;
}

sqw_status sqw_features_backward(const sqw_job *job)
{
    sqw_arena shared = {job->shared, 0};
    const sqw_batch values = take_values(&shared, job);
    const sqw_batch padded = sqw_take_padded_clips(&shared, job);
    const sqw_spectral_kernels *kernels = sqw_spectral_kernels_for(job, values.rows);
    sqw_spectral_task task = sqw_features_task(job, &job->input, &job->grad_output);
    if (sqw_needs_whole_clip(task.recipe)) {
        const clip_work w = {job, &values};
        sqw_parallel_for(job->threads, values.rows, kernels->lanes, compute_values, &w);
        sqw_parallel_for(job->threads, values.sequences, 1, clips_backward, &w);
        task.frames = &values;
    }
    sqw_analysis_backward(job, task, kernels->features_backward, &padded);
    return SQW_OK;
}
