/* The gradient of the steps of features that need a clip's peak or moments. */
#ifndef SQW_CPU_SPECTRAL_CLIP_GRADIENT_H
#define SQW_CPU_SPECTRAL_CLIP_GRADIENT_H

#include "cpu/spectral/spectral.h"

typedef struct sqw_clip_gradient_memory {
    sqw_clip_summary *summary;
    struct sqw_column_sums *sums;
} sqw_clip_gradient_memory;

sqw_clip_gradient_memory sqw_take_clip_gradient_memory(sqw_arena *arena, const sqw_recipe *recipe);

/* The highest value of a clip, and the first place that has it. */
typedef struct sqw_peak {
    double value;
    int64_t frame, column;
} sqw_peak;

sqw_peak sqw_find_peak(const sqw_batch *values);

/* Writes the gradient of one clip's `values`, as they were before those steps, from the `gradient`
 * of what the steps made of them. `to` may be either of the two. */
void sqw_clip_gradient(const sqw_recipe *recipe, const sqw_spectral_kernels *kernels,
                       const sqw_batch *values, const sqw_batch *gradient, const sqw_batch *to,
                       sqw_clip_gradient_memory memory);

#endif
