/* From a preset or saved text, and the overrides, to settings with nothing left to derive. */
#ifndef SQW_OPS_FEATURE_PRESETS_H
#define SQW_OPS_FEATURE_PRESETS_H

#include "ops/feature_settings.h"

/* `settings` is zeroed, and must be released even if this fails. */
sqw_status sqw_resolve_settings(sqw_feature_settings *settings,
                                const sqw_features_options *options);

/* The frequency of the last bin of an even n_fft. */
double sqw_nyquist(const sqw_feature_settings *settings);

#endif
