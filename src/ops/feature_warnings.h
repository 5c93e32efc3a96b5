/* Likely mistakes in the overrides of a feature plan. */
#ifndef SQW_OPS_FEATURE_WARNINGS_H
#define SQW_OPS_FEATURE_WARNINGS_H

#include "ops/feature_presets.h"
#include "ops/features.h"

/* A preset or saved settings alone get no warning: they are what a model was trained with. */
void sqw_warn_about_overrides(sqw_features_problem *features, sqw_settings_origin origin);

#endif
