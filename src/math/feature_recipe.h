/* What features do to a frame besides transforming it. ops/features.h fills this in. */
#ifndef SQW_MATH_FEATURE_RECIPE_H
#define SQW_MATH_FEATURE_RECIPE_H

#include <stdbool.h>
#include <stdint.h>

/* One mel filter: weights for `count` >= 1 bins from `first`, starting at weights[offset]. Even a
 * filter that catches no bin has one weight of 0, so that a NaN reaches it. */
typedef struct sqw_band {
    int32_t first, count, offset;
} sqw_band;

typedef enum sqw_logarithm { SQW_NO_LOG, SQW_LN, SQW_LOG10, SQW_DECIBEL } sqw_logarithm;

typedef struct sqw_recipe {
    /* Before the window, on each frame alone. */
    bool remove_dc;
    double preemphasis;

    bool magnitude;  /* |X| rather than its square */
    int32_t bins;    /* n_fft/2 + 1 */
    int32_t columns; /* of the result */
    sqw_band *bands; /* [columns], or NULL to keep the bins */
    void *weights;   /* in the working precision */
    int64_t weight_count;

    /* (log(max(v + offset, floor)) + shift) * scale */
    sqw_logarithm logarithm;
    double offset, floor, shift, scale;

    /* Then, over the whole clip: no value is under peak*peak_ratio - peak_drop, and each column is
     * brought to (v - mean) / (deviation + epsilon). */
    bool limits_range, normalises;
    double peak_ratio, peak_drop, epsilon;
} sqw_recipe;

#endif
