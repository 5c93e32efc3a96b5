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
    {SWITCH_KEY(drop_last_frame), .none = "false"},
    {INTEGER_KEY(pad_to, 1, 0x1p48), .none = "0"},
    {SWITCH_KEY(truncate), .none = "false"},
    {REAL_KEY(input_scale, -FLT_MAX, FLT_MAX)},
    {SWITCH_KEY(remove_dc), .none = "false", ALSO("remove_dc_offset")},
    {REAL_KEY(preemphasis, 0, 1), .none = "0",
     ALSO("preemph", "preemph_coeff", "preemphasis_coefficient")},
    {CHOICE_KEY(preemphasis_scope, SQW_NAMES("frame", "signal"))},
    {INTEGER_KEY(power, 1, 2), ALSO("mag_power", "use_power")},
    {INTEGER_KEY(n_mels, 0, SQW_MAX_MELS), .none = "0",
     ALSO("num_mel_bins", "num_mels", "num_bins", "feature_size", "nfilt")},
    {REAL_KEY(f_min, 0, FLT_MAX), ALSO("low_freq", "lowfreq", "min_frequency")},
    {REAL_KEY(f_max, -FLT_MAX, FLT_MAX), .none = "0",
     ALSO("high_freq", "highfreq", "max_frequency")},
    {CHOICE_KEY(mel_scale, SQW_NAMES("slaney", "htk", "kaldi")), ALSO("htk")},
    {CHOICE_KEY(mel_norm, SQW_NAMES("none", "slaney")), ALSO("norm")},
    {CHOICE_KEY(bin_frequencies, SQW_NAMES("exact", "linspace"))},
    {CHOICE_KEY(log, SQW_NAMES("none", "ln", "log10", "db"))},
    {REAL_KEY(log_floor, 0, FLT_MAX), .none = "0",
     ALSO("amin", "mel_floor", "log_zero_guard_value")},
    {CHOICE_KEY(log_floor_mode, SQW_NAMES("max", "add")), ALSO("log_zero_guard_type")},
    {REAL_KEY(log_shift, -FLT_MAX, FLT_MAX)},
    {REAL_KEY(log_scale, FLT_MIN, FLT_MAX)},
    {REAL_KEY(dynamic_range, FLT_MIN, FLT_MAX), .may_be_auto = true, .none = "inf", ALSO("top_db")},
    {CHOICE_KEY(clip_norm, SQW_NAMES("none", "per_bin")), ALSO("normalize")},
    {REAL_KEY(clip_norm_epsilon, FLT_MIN, FLT_MAX)},
    {SWITCH_KEY(time_major)},
    {CHOICE_KEY(dtype, SQW_NAMES("float16", "bfloat16", "float32", "float64"))},
    {FIELD(filterbank), .kind = SQW_KEY_NUMBERS, NUMBERS(filterbank, SQW_MAX_FILTERBANK_VALUES),
     ALSO("mel_filters", "mel_basis")},
};

_Static_assert(SQW_COUNT(keys) <= SQW_MAX_KEYS, "a mask has one bit for each key");

const sqw_settings_format sqw_feature_format = {.version = 1, SQW_COUNT(keys), keys};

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
}
