#include "ops/feature_warnings.h"

#include "ops/mel.h"
#include "ops/window.h"

static void warn_about_empty_filters(sqw_features_problem *features, sqw_settings_origin origin)
{
    const sqw_feature_settings *s = &features->settings;
    const uint64_t shape_the_bank = SQW_KEY(sample_rate) | SQW_KEY(n_fft) | SQW_KEY(win_length) |
                                    SQW_KEY(frame_length_ms) | SQW_KEY(n_mels) | SQW_KEY(f_min) |
                                    SQW_KEY(f_max) | SQW_KEY(mel_scale);
    if (!(origin.overridden & shape_the_bank) || s->filterbank.count)
        return;
    const int64_t empty = sqw_count_empty_filters(s);
    if (empty)
        sqw_warn(&features->transform.base,
                 "%" PRId64 " of the %" PRId64 " mel filters cover no bin of n_fft=%" PRId64
                 ", so their bands are constant; unless a model was trained that way, lower "
                 "n_mels or raise n_fft",
                 empty, s->n_mels, s->n_fft);
}

/* Words that mean something else in the toolkit that the preset copies. */
static void warn_about_false_friends(sqw_features_problem *features, sqw_settings_origin origin)
{
    sqw_problem *problem = &features->transform.base;
    const sqw_feature_settings *s = &features->settings;
    const char *window = sqw_window_names[s->window];

    const bool toolkit_has_it = s->window < SQW_WINDOW_POVEY || (origin.base == SQW_PRESET_NEMO &&
                                                                 sqw_same_word(window, "bartlett"));
    const bool symmetric_toolkit =
        origin.base == SQW_PRESET_KALDI || origin.base == SQW_PRESET_NEMO;
    const bool names_window = origin.overridden & SQW_KEY(window) && !s->window_values.count;
    if (origin.base == SQW_PRESET_KALDI && names_window && s->window == SQW_WINDOW_SINE)
        sqw_warn(problem,
                 "window=sine is torch's here, and Kaldi's is sin(pi*k/(length - 1)); give "
                 "that as an array to match it, or write sine_periodic to keep this window");
    else if (symmetric_toolkit && toolkit_has_it && names_window &&
             sqw_window_lacks_suffix((int)s->window))
        sqw_warn(problem,
                 "window=%s is periodic here, but symmetric in %s; write %s_symmetric to match "
                 "it, or %s_periodic to keep this window",
                 window, origin.base == SQW_PRESET_KALDI ? "Kaldi" : "NeMo", window, window);

    if (origin.preset == SQW_PRESET_NEMO && s->pad_to && s->pad_to < s->win_length)
        sqw_warn(problem,
                 "pad_to=%" PRId64 " is a clip's length in samples here, but in NeMo a multiple "
                 "of frames; leave it out, and pad the result's frames",
                 s->pad_to);

    if (s->log != SQW_LOG_DB || !(origin.overridden & (SQW_KEY(log) | SQW_KEY(power))))
        return;
    if (origin.preset == SQW_PRESET_TORCHAUDIO && !(origin.overridden & SQW_KEY(dynamic_range)))
        sqw_warn(problem, "log=db keeps only the top 80 dB here, but torchaudio's AmplitudeToDB "
                          "keeps all; write dynamic_range=None to match it, or dynamic_range=80");
    if (s->power == 1 && s->log_scale == 1 && !(origin.overridden & SQW_KEY(log_scale)))
        sqw_warn(problem,
                 "log=db is 10*log10 even with power=1, but the decibels of an amplitude "
                 "are 20*log10; write log_scale=2 for those, or log_scale=1 to keep these");
}

static void warn_about_scales(sqw_features_problem *features, sqw_settings_origin origin)
{
    sqw_problem *problem = &features->transform.base;
    const sqw_feature_settings *s = &features->settings;
    const uint64_t given = origin.overridden;
    if (s->n_mfcc && s->log == SQW_LOG_NONE && given & SQW_KEY(n_mfcc) && !(given & SQW_KEY(log)))
        sqw_warn(problem, "n_mfcc is set, but these bands have no logarithm; start from a preset "
                          "that ends in _mfcc, or write log=None to keep them so");
    if (s->log == SQW_LOG_AMPLITUDE_DB && s->power == 2 && given & SQW_KEY(log) &&
        !(given & SQW_KEY(power)))
        sqw_warn(problem, "log=amplitude_db is for amplitudes, but these bands are powers; write "
                          "power=1 or log=db, or power=2 to keep them");
}

static void warn_about_overflow(sqw_features_problem *features, sqw_settings_origin origin)
{
    const sqw_feature_settings *s = &features->settings;
    if (features->output_dtype == SQW_FLOAT16 && s->log == SQW_LOG_NONE && !s->clip_norm &&
        origin.overridden & (SQW_KEY(dtype) | SQW_KEY(log)))
        sqw_warn(&features->transform.base,
                 "without a logarithm, loud audio overflows float16 to infinity; set log, or use "
                 "dtype=bfloat16 or float32");
}

void sqw_warn_about_overrides(sqw_features_problem *features, sqw_settings_origin origin)
{
    warn_about_empty_filters(features, origin);
    warn_about_false_friends(features, origin);
    warn_about_scales(features, origin);
    warn_about_overflow(features, origin);
}
