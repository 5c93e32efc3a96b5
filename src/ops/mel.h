/* Mel banks, kept sparse: of Whisper's 16,080 weights, 391 are not zero. */
#ifndef SQW_OPS_MEL_H
#define SQW_OPS_MEL_H

#include "math/feature_recipe.h"
#include "ops/feature_settings.h"

/* Allocates and fills the recipe's bands and weights, given its bins and columns. */
sqw_status sqw_make_mel_bank(sqw_recipe *recipe, const sqw_feature_settings *settings,
                             sqw_dtype precision);

/* The filters that are so narrow that no bin falls in them. */
int64_t sqw_count_empty_filters(const sqw_feature_settings *settings);

#endif
