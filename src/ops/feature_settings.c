#include "ops/feature_settings.h"

#include <float.h>

#include "base/memory.h"
#include "base/options.h"
#include "ops/transform.h"
#include "ops/window.h"
#include "seqwave/stft.h"

#define FIELD(field) .name = #field, .offset = offsetof(sqw_feature_settings, field)
#define INTEGER_KEY(field, from, to)                                                               \
    FIELD(field), .kind = SQW_KEY_INTEGER, .low = (from), .high = (to)
#define REAL_KEY(field, from, to) FIELD(field), .kind = SQW_KEY_REAL, .low = (from), .high = (to)
#define CHOICE_KEY(field, names) FIELD(field), .kind = SQW_KEY_CHOICE, .choices = (names)
#define SWITCH_KEY(field)                                                                          \
    FIELD(field), .kind = SQW_KEY_SWITCH, .choices = SQW_NAMES("false", "true")
#define NUMBERS(field, most)                                                                       \
    .numbers_offset = offsetof(sqw_feature_settings, field), .most_numbers = (most)
#define DERIVED .may_be_auto = true, .none = "auto"
#define LIST_KEY(field, most) FIELD(field), .kind = SQW_KEY_NUMBERS, NUMBERS(field, most)
#define SINCE_2(value) .since = 2, .earlier = (value)
#define ALSO(...) .synonyms = SQW_NAMES(__VA_ARGS__)

/* Every real must survive being rounded to float32. */
static const sqw_key keys[] = {
    {INTEGER_KEY(sample_rate, 1, INT32_MAX),
     ALSO("sr", "sampling_rate", "sample_frequency", "samp_freq", "fs", "rate")},
    {INTEGER_KEY(n_fft, 1, SQW_MAX_N_FFT), DERIVED, ALSO("nfft", "fft_size", "fft_length")},
    {INTEGER_KEY(win_length, 1, SQW_MAX_N_FFT), DERIVED, ALSO("window_length", "frame_size")},
    {INTEGER_KEY(hop_length, 1, INT32_MAX), DERIVED, ALSO("hop", "hop_size")},
    {REAL_KEY(frame_length_ms, 1e-9, 1e9), .none = "0", ALSO("frame_length")},
    {REAL_KEY(frame_shift_ms, 1e-9, 1e9), .none = "0", ALSO("frame_shift")},
    {CHOICE_KEY(window, sqw_window_names), .none = "rectangular",
     NUMBERS(window_values, SQW_MAX_N_FFT), ALSO("window_type", "window_fn", "win_function")},
    {CHOICE_KEY(window_align, sqw_window_align_names)},
    {SWITCH_KEY(center), DERIVED},
    {CHOICE_KEY(pad_mode, sqw_pad_mode_names)},
    {FIELD(snip_edges), .kind = SQW_KEY_SWITCH, .choices = SQW_NAMES("false", "true", "none")},
    {REAL_KEY(pad_before, -SQW_MAX_PAD, SQW_MAX_PAD), .may_be_auto = true, .none = "0",
     SINCE_2("0")},
    {REAL_KEY(pad_after, -SQW_MAX_PAD, SQW_MAX_PAD), .may_be_auto = true, .none = "0",
     SINCE_2("0")},
    {SWITCH_KEY(drop_last_frame), .none = "false"},
    {INTEGER_KEY(pad_to, 1, 0x1p48), .none = "0"},
    {SWITCH_KEY(truncate), .none = "false"},
    {REAL_KEY(input_scale, -FLT_MAX, FLT_MAX)},
    {REAL_KEY(dither, 0, FLT_MAX), .none = "0", SINCE_2("0")},
    {INTEGER_KEY(seed, 0, 0x1p48), SINCE_2("0")},
    {SWITCH_KEY(remove_dc), .none = "false", ALSO("remove_dc_offset")},
    {REAL_KEY(preemphasis, 0, 1), .none = "0",
     ALSO("preemph", "preemph_coeff", "preemphasis_coefficient")},
    {CHOICE_KEY(preemphasis_scope, SQW_NAMES("frame", "signal"))},
    {SWITCH_KEY(use_energy), .none = "false", SINCE_2("false")},
    {SWITCH_KEY(raw_energy), SINCE_2("true")},
    {REAL_KEY(energy_floor, 0, FLT_MAX), .none = "0", SINCE_2("0")},
    {SWITCH_KEY(htk_compat), .none = "false", SINCE_2("false")},
    {REAL_KEY(power, FLT_MIN, FLT_MAX), ALSO("mag_power", "use_power")},
    {REAL_KEY(magnitude_epsilon, 0, FLT_MAX), .none = "0", SINCE_2("0")},
    {INTEGER_KEY(n_mels, 0, SQW_MAX_MELS), .none = "0",
     ALSO("num_mel_bins", "num_mels", "num_bins", "feature_size", "nfilt")},
    {REAL_KEY(f_min, 0, FLT_MAX), ALSO("low_freq", "lowfreq", "min_frequency")},
    {REAL_KEY(f_max, -FLT_MAX, FLT_MAX), .none = "0",
     ALSO("high_freq", "highfreq", "max_frequency")},
    {CHOICE_KEY(mel_scale, SQW_NAMES("slaney", "htk", "kaldi")), ALSO("htk")},
    {CHOICE_KEY(mel_norm, SQW_NAMES("none", "slaney")), ALSO("norm")},
    {CHOICE_KEY(bin_frequencies, SQW_NAMES("exact", "linspace"))},
    {CHOICE_KEY(log, SQW_NAMES("none", "ln", "log10", "db", "amplitude_db"))},
    {REAL_KEY(log_floor, 0, FLT_MAX), .may_be_auto = true, .none = "0",
     ALSO("amin", "mel_floor", "log_zero_guard_value")},
    {CHOICE_KEY(log_floor_mode, SQW_NAMES("max", "add")), ALSO("log_zero_guard_type")},
    {REAL_KEY(log_shift, -FLT_MAX, FLT_MAX)},
    {REAL_KEY(log_scale, FLT_MIN, FLT_MAX)},
    {REAL_KEY(dynamic_range, FLT_MIN, FLT_MAX), .may_be_auto = true, .none = "inf", ALSO("top_db")},
    {CHOICE_KEY(log_ref, SQW_NAMES("none", "max")), ALSO("ref"), SINCE_2("none")},
    {INTEGER_KEY(n_mfcc, 1, SQW_MAX_CEPSTRA), .none = "0", ALSO("num_ceps", "numcep"),
     SINCE_2("none")},
    {INTEGER_KEY(dct_type, 1, 3), SINCE_2("2")},
    {CHOICE_KEY(dct_norm, SQW_NAMES("none", "ortho")), SINCE_2("ortho")},
    {REAL_KEY(lifter, 0, FLT_MAX), .none = "0", ALSO("cepstral_lifter", "ceplifter"), SINCE_2("0")},
    {INTEGER_KEY(lifter_offset, 0, 1), SINCE_2("0")},
    {CHOICE_KEY(clip_norm, SQW_NAMES("none", "per_bin", "mean", "deviation")),
     ALSO("normalize", "subtract_mean")},
    {INTEGER_KEY(clip_norm_ddof, 0, 1), ALSO("ddof"), SINCE_2("1")},
    {REAL_KEY(clip_norm_epsilon, 0, FLT_MAX)},
    {CHOICE_KEY(clip_norm_epsilon_mode, SQW_NAMES("deviation", "variance")), SINCE_2("deviation")},
    {INTEGER_KEY(deltas, 0, SQW_MAX_DELTAS), .none = "0", ALSO("delta_order"), SINCE_2("0")},
    {INTEGER_KEY(delta_window, 1, SQW_MAX_DELTA_WINDOW), SINCE_2("2")},
    {CHOICE_KEY(delta_rule, SQW_NAMES("torchaudio", "kaldi")), SINCE_2("torchaudio")},
    {INTEGER_KEY(stack_frames, 1, SQW_MAX_STACK), .none = "1", ALSO("lfr_m", "stack"),
     SINCE_2("1")},
    {INTEGER_KEY(stack_step, 1, SQW_MAX_STACK), .none = "0", ALSO("lfr_n", "stride"),
     SINCE_2("none")},
    {INTEGER_KEY(stack_left, 0, SQW_MAX_STACK - 1), ALSO("left_context"), SINCE_2("0")},
    {CHOICE_KEY(stack_edges, SQW_NAMES("snip", "replicate")), SINCE_2("snip")},
    {LIST_KEY(mean, SQW_MAX_COLUMNS), SINCE_2("none")},
    {LIST_KEY(std, SQW_MAX_COLUMNS), SINCE_2("none")},
    {INTEGER_KEY(pad_frames_to, 1, 0x1p48), .none = "0", SINCE_2("none")},
    {REAL_KEY(pad_frames_value, -FLT_MAX, FLT_MAX), SINCE_2("0")},
    {SWITCH_KEY(time_major)},
    {CHOICE_KEY(dtype, SQW_NAMES("float16", "bfloat16", "float32", "float64"))},
    {LIST_KEY(filterbank, SQW_MAX_FILTERBANK_VALUES), ALSO("mel_filters", "mel_basis")},
};

_Static_assert(SQW_COUNT(keys) <= SQW_MAX_KEYS, "a mask has one bit for each key");

static int version_of_values(const void *settings)
{
    const sqw_feature_settings *s = settings;
    const bool has_new_window = !s->window_values.count && s->window > SQW_WINDOW_POVEY;
    return 1 + (has_new_window || (s->power != 1 && s->power != 2) || s->log > SQW_LOG_DB ||
                s->clip_norm > SQW_NORM_PER_BIN || s->clip_norm_epsilon < FLT_MIN);
}

const sqw_settings_format sqw_feature_format = {
    .version = 2, SQW_COUNT(keys), keys, version_of_values};

uint64_t sqw_key_bit(size_t offset)
{
    int index = 0;
    while (keys[index].offset != offset)
        index++;
    return UINT64_C(1) << index;
}

sqw_status sqw_read_settings(sqw_feature_settings *settings, const char *text, bool saved,
                             uint64_t *given)
{
    SQW_TRY(sqw_read_settings_text(&sqw_feature_format, settings, text, saved, given));
    /* A duration replaces a number of samples that was only inherited. */
    if (*given & SQW_KEY(frame_length_ms) && !(*given & SQW_KEY(win_length)) &&
        settings->frame_length_ms)
        settings->win_length = SQW_AUTO;
    if (*given & SQW_KEY(frame_shift_ms) && !(*given & SQW_KEY(hop_length)) &&
        settings->frame_shift_ms)
        settings->hop_length = SQW_AUTO;
    return SQW_OK;
}

void sqw_release_settings(sqw_feature_settings *settings)
{
    sqw_free(settings->window_values.values);
    sqw_free(settings->filterbank.values);
    sqw_free(settings->mean.values);
    sqw_free(settings->std.values);
}
