/* From a preset or saved text, and the overrides, to settings with nothing left to derive. */
#ifndef SQW_OPS_FEATURE_PRESETS_H
#define SQW_OPS_FEATURE_PRESETS_H

#include "ops/feature_settings.h"

typedef enum sqw_preset {
    SQW_PRESET_WHISPER,
    SQW_PRESET_KALDI,
    SQW_PRESET_NEMO,
    SQW_PRESET_LIBROSA,
    SQW_PRESET_TORCHAUDIO,
    SQW_PRESET_KALDI_MFCC,
    SQW_PRESET_LIBROSA_MFCC,
    SQW_PRESET_TORCHAUDIO_MFCC,
    SQW_PRESET_HIFIGAN,
    SQW_PRESET_VITS,
    SQW_PRESET_LHOTSE,
    SQW_PRESET_NONE /* saved settings */
} sqw_preset;

extern const char *const sqw_preset_names[];

/* What the caller asked for, as against what was inherited. */
typedef struct sqw_settings_origin {
    sqw_preset preset, base; /* the preset that it is a variant of, or itself */
    uint64_t overridden;     /* SQW_KEY bits */
} sqw_settings_origin;

/* `settings` is zeroed, and must be released even if this fails. */
sqw_status sqw_resolve_settings(sqw_feature_settings *settings, const sqw_features_options *options,
                                sqw_settings_origin *origin);

/* The frequency of the last bin of an even n_fft. */
double sqw_nyquist(const sqw_feature_settings *settings);

#endif
