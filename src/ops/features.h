#ifndef SQW_OPS_FEATURES_H
#define SQW_OPS_FEATURES_H

#include "math/clip_statistics.h"
#include "ops/feature_rows.h"
#include "ops/transform.h"

/* Samples become frames, by the transform and the recipe, and frames become the result's rows. */
typedef struct sqw_features_problem {
    sqw_transform transform;
    sqw_recipe recipe;
    sqw_row_recipe rows;
    sqw_dtype output_dtype;
    sqw_feature_settings settings;
} sqw_features_problem;

static inline bool sqw_needs_peak(const sqw_recipe *recipe)
{
    return recipe->limits_range || recipe->counts_from_peak;
}

static inline bool sqw_needs_whole_clip(const sqw_recipe *recipe)
{
    return sqw_needs_peak(recipe) || recipe->normalises;
}

/* A frame's bands, and after them its energy. */
static inline int32_t sqw_band_columns(const sqw_recipe *recipe)
{
    return recipe->columns + (recipe->energy != SQW_NO_ENERGY);
}

/* Whether a frame is more than its bands, raised to a floor. */
static inline bool sqw_converts_bands(const sqw_recipe *recipe)
{
    return recipe->dct || recipe->energy || recipe->counts_from_peak;
}

/* What passes over a clip have learnt so far. All zeros is the start. */
typedef struct sqw_clip_summary {
    bool has_peak;
    double peak;
    int64_t frames; /* that the moments cover */
} sqw_clip_summary;

/* Each column's moments follow the summary in memory. */
static inline sqw_moments *sqw_moments_of(sqw_clip_summary *summary)
{
    return (sqw_moments *)(summary + 1);
}

static inline int64_t sqw_summary_bytes(const sqw_recipe *recipe)
{
    return (int64_t)(sizeof(sqw_clip_summary) +
                     (size_t)recipe->frame_columns * sizeof(sqw_moments));
}

extern const sqw_operator sqw_features_operator;

#endif
