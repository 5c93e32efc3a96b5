/* Shared by the forward and backward passes of features. */
#ifndef SQW_CPU_SPECTRAL_FEATURES_H
#define SQW_CPU_SPECTRAL_FEATURES_H

#include "cpu/spectral/spectral.h"

static inline const sqw_features_problem *sqw_features_of(const sqw_job *job)
{
    return (const sqw_features_problem *)job->problem;
}

static inline sqw_spectral_task sqw_features_task(const sqw_job *job, const sqw_batch *clips,
                                                  const sqw_batch *frames)
{
    const sqw_features_problem *features = sqw_features_of(job);
    return (sqw_spectral_task){
        .transform = &features->transform,
        .window = features->transform.scaled_window,
        .recipe = &features->recipe,
        .samples = clips,
        .clips = clips,
        .frames = frames,
    };
}

/* Frames `first` to `first` + `count` - 1 of a plane, or of any memory that is laid out like one.
 */
static inline sqw_batch sqw_frames_at(const sqw_job *job, void *data, int64_t first, int64_t count,
                                      int64_t columns)
{
    const sqw_batch one = {.sequences = 1, .rows = count, .length = count};
    sqw_batch frames =
        sqw_batch_like(&one, data, sqw_features_of(job)->transform.precision, columns);
    frames.data += first * frames.row_stride;
    return frames;
}

static inline int64_t sqw_frames_of_clip(const sqw_job *job, int64_t sequence)
{
    return sqw_frame_count(&sqw_features_of(job)->transform.framing,
                           sqw_length(&job->input, sequence));
}

static inline void sqw_make_normalisers(const sqw_recipe *recipe, sqw_clip_summary *summary,
                                        sqw_normaliser *normalisers)
{
    for (int32_t column = 0; column < recipe->frame_columns; column++)
        normalisers[column] =
            sqw_statistics_of(recipe, sqw_moments_of(summary)[column], summary->frames).normaliser;
}

/* The forward pass where the output cannot hold the frames that later steps read. */
sqw_scratch sqw_tiled_features_scratch(const sqw_job *job);
sqw_status sqw_tiled_features(const sqw_job *job);

sqw_scratch sqw_features_backward_scratch(const sqw_job *job);
sqw_status sqw_features_backward(const sqw_job *job);

#endif
