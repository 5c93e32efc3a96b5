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

sqw_scratch sqw_features_backward_scratch(const sqw_job *job);
sqw_status sqw_features_backward(const sqw_job *job);

#endif
