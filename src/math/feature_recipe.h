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

typedef enum sqw_energy { SQW_NO_ENERGY, SQW_RAW_ENERGY, SQW_WINDOWED_ENERGY } sqw_energy;

enum { SQW_CEPSTRA_AT_ONCE = 8 };

typedef struct sqw_recipe {
    /* Before the window, on each frame alone. */
    double dither; /* on the scale of the input */
    uint64_t seed;
    bool remove_dc;
    double preemphasis;

    /* ln(max(sum of squares * energy_gain^2, energy_floor)) is a frame's first or last value. */
    sqw_energy energy;
    bool energy_is_last;
    double energy_gain, energy_floor;

    double power, magnitude_epsilon; /* (|X|^2 + magnitude_epsilon)^(power/2) */
    int32_t bins;                    /* n_fft/2 + 1 */
    int32_t columns;                 /* a frame's bands, or its bins */
    sqw_band *bands;                 /* [columns], or NULL to keep the bins */
    void *weights;                   /* in the working precision */
    int64_t weight_count;

    /* (log(max(v + offset, floor)) + shift) * scale */
    sqw_logarithm logarithm;
    double offset, floor, shift, scale;

    /* Then, with the peak of the clip's bands: none is under peak*peak_ratio - peak_drop, and each
     * is counted from the peak. */
    bool limits_range, counts_from_peak;
    double peak_ratio, peak_drop;

    /* Then `cepstra` weighted sums replace the bands, unless `dct` is NULL. It is in the working
     * precision: [columns][cepstra], with zeros up to a multiple of SQW_CEPSTRA_AT_ONCE. */
    void *dct;
    int32_t cepstra;
    int32_t frame_columns; /* the bands or cepstra, and the energy */

    /* Then each of those columns is normalised over the clip. Its deviation is
     * sqrt(sum of squares/(n - ddof) + variance_epsilon) + epsilon. */
    bool normalises, subtracts_mean, divides_by_deviation;
    int32_t ddof;
    double variance_epsilon, epsilon;
} sqw_recipe;

#endif
