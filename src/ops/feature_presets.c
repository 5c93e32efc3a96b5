#include "ops/feature_presets.h"

#include <float.h>
#include <math.h>

#include "base/batch.h"
#include "base/options.h"
#include "base/tensor.h"
#include "seqwave/stft.h"

/* What a preset does not mention. Other keys of version 1 start as 0, false or none. */
static const char common[] = "sample_rate=16000\n"
                             "n_fft=auto\n"
                             "win_length=auto\n"
                             "hop_length=auto\n"
                             "window=hann\n"
                             "window_align=center\n"
                             "center=auto\n"
                             "pad_mode=reflect\n"
                             "snip_edges=none\n"
                             "input_scale=1\n"
                             "preemphasis_scope=frame\n"
                             "power=2\n"
                             "mel_scale=slaney\n"
                             "mel_norm=slaney\n"
                             "bin_frequencies=exact\n"
                             "log_floor=auto\n"
                             "log_floor_mode=max\n"
                             "log_scale=1\n"
                             "dynamic_range=auto\n"
                             "clip_norm_epsilon=1e-5\n"
                             "dtype=float32\n";

const char *const sqw_preset_names[] = {
    "whisper",      "kaldi",           "nemo",    "librosa", "torchaudio", "kaldi_mfcc",
    "librosa_mfcc", "torchaudio_mfcc", "hifigan", "vits",    "lhotse",     NULL};

static const char *const presets[] = {
    [SQW_PRESET_WHISPER] = "n_fft=400\n"
                           "hop_length=160\n"
                           "drop_last_frame=true\n"
                           "n_mels=80\n"
                           "log=log10\n"
                           "dynamic_range=80\n"
                           "log_shift=4\n"
                           "log_scale=0.25\n",
    [SQW_PRESET_KALDI] = "frame_length_ms=25\n"
                         "frame_shift_ms=10\n"
                         "window=povey\n"
                         "window_align=left\n"
                         "snip_edges=true\n"
                         "pad_mode=symmetric\n"
                         "input_scale=32768\n"
                         "remove_dc=true\n"
                         "preemphasis=0.97\n"
                         "n_mels=23\n"
                         "f_min=20\n"
                         "mel_scale=kaldi\n"
                         "mel_norm=none\n"
                         "log=ln\n"
                         "log_floor=0x1p-23\n"
                         "time_major=true\n",
    [SQW_PRESET_NEMO] = "n_fft=512\n"
                        "win_length=400\n"
                        "hop_length=160\n"
                        "window=hann_symmetric\n"
                        "pad_mode=constant\n"
                        "drop_last_frame=true\n"
                        "preemphasis=0.97\n"
                        "preemphasis_scope=signal\n"
                        "n_mels=80\n"
                        "log=ln\n"
                        "log_floor=0x1p-24\n"
                        "log_floor_mode=add\n"
                        "clip_norm=per_bin\n",
    [SQW_PRESET_LIBROSA] = "sample_rate=22050\n"
                           "n_fft=2048\n"
                           "hop_length=512\n"
                           "pad_mode=constant\n"
                           "n_mels=128\n",
    [SQW_PRESET_TORCHAUDIO] = "n_fft=400\n"
                              "n_mels=128\n"
                              "mel_scale=htk\n"
                              "mel_norm=none\n"
                              "bin_frequencies=linspace\n",
    [SQW_PRESET_KALDI_MFCC] = "n_mfcc=13\n"
                              "lifter=22\n"
                              "use_energy=true\n",
    [SQW_PRESET_LIBROSA_MFCC] = "log=db\n"
                                "n_mfcc=20\n"
                                "lifter_offset=1\n",
    [SQW_PRESET_TORCHAUDIO_MFCC] = "log=db\n"
                                   "n_mfcc=40\n",
    [SQW_PRESET_HIFIGAN] = "sample_rate=22050\n"
                           "n_fft=1024\n"
                           "hop_length=256\n"
                           "center=false\n"
                           "pad_before=auto\n"
                           "pad_after=auto\n"
                           "power=1\n"
                           "magnitude_epsilon=1e-9\n"
                           "n_mels=80\n"
                           "f_max=8000\n"
                           "log=ln\n"
                           "log_floor=1e-5\n",
    [SQW_PRESET_VITS] = "magnitude_epsilon=1e-6\n"
                        "f_max=0\n",
    [SQW_PRESET_LHOTSE] = "snip_edges=false\n"
                          "input_scale=1\n"
                          "n_mels=80\n"
                          "f_max=-400\n",
};

/* A variant lists only what it changes in its base. */
static sqw_preset base_of(sqw_preset preset)
{
    switch (preset) {
    case SQW_PRESET_KALDI_MFCC:
    case SQW_PRESET_LHOTSE:
        return SQW_PRESET_KALDI;
    case SQW_PRESET_LIBROSA_MFCC:
        return SQW_PRESET_LIBROSA;
    case SQW_PRESET_TORCHAUDIO_MFCC:
        return SQW_PRESET_TORCHAUDIO;
    case SQW_PRESET_VITS:
        return SQW_PRESET_HIFIGAN;
    default:
        return preset;
    }
}

static sqw_status read_start(sqw_feature_settings *settings, const sqw_features_options *options,
                             sqw_settings_origin *origin)
{
    uint64_t given;
    if (options->settings && options->preset)
        return sqw_invalid("both preset and settings are given; start from one of them");
    if (options->settings)
        return sqw_read_settings(settings, options->settings, true, &given);
    int index;
    SQW_TRY(sqw_choose("preset", options->preset, sqw_preset_names, &index));
    origin->preset = (sqw_preset)index;
    origin->base = base_of(origin->preset);
    SQW_TRY(sqw_default_later_keys(&sqw_feature_format, settings));
    SQW_TRY(sqw_read_settings(settings, common, false, &given));
    if (origin->base != origin->preset)
        SQW_TRY(sqw_read_settings(settings, presets[origin->base], false, &given));
    return sqw_read_settings(settings, presets[index], false, &given);
}

static sqw_status copy_array(const char *name, const sqw_tensor *array, int rank, int64_t limit,
                             sqw_numbers *numbers)
{
    SQW_TRY(sqw_check_host_array(name, array));
    SQW_TRY(sqw_check_float32_or_64(name, array));
    const int64_t count = sqw_element_count(array);
    if (array->rank != rank || count < 1 || count > limit)
        return sqw_invalid("%s has shape %s, but must have rank %d and 1 to %" PRId64 " elements",
                           name, sqw_shape_text(array).text, rank, limit);
    SQW_TRY(sqw_resize_numbers(numbers, count));

    const sqw_layout layout = {rank == 1 ? SQW_AXES_SAMPLES : SQW_AXES_TIME_MAJOR, false};
    const sqw_batch from = sqw_batch_of(array, layout);
    const sqw_batch to = sqw_batch_like(&from, numbers->values, SQW_FLOAT64, from.columns);
    sqw_copy_rows(&to, 0, &from, 0, from.length);
    return SQW_OK;
}

static sqw_status check_finite(const char *name, sqw_numbers numbers)
{
    for (int64_t i = 0; i < numbers.count; i++)
        if (!isfinite(numbers.values[i]))
            return sqw_invalid("%s has %g at element %" PRId64 ", but must be finite", name,
                               numbers.values[i], i);
    return SQW_OK;
}

/* Rounded down, as Kaldi does. */
static int64_t samples_in(const sqw_feature_settings *settings, double milliseconds)
{
    return (int64_t)((double)settings->sample_rate * milliseconds / 1000 + 1e-9);
}

static sqw_status derive_frames(sqw_feature_settings *s, int hops_per_window)
{
    if (s->win_length == SQW_AUTO && s->window_values.count)
        s->win_length = s->window_values.count;
    if (s->win_length == SQW_AUTO)
        s->win_length = s->frame_length_ms ? samples_in(s, s->frame_length_ms) : s->n_fft;
    if (s->win_length == SQW_AUTO)
        return sqw_invalid("one of n_fft, win_length and frame_length_ms must be set");
    SQW_TRY(sqw_check_range("win_length", s->win_length, 1, SQW_MAX_N_FFT));
    if (s->n_fft == SQW_AUTO)
        for (s->n_fft = 1; s->n_fft < s->win_length;)
            s->n_fft *= 2;
    if (s->hop_length == SQW_AUTO)
        s->hop_length = s->frame_shift_ms ? samples_in(s, s->frame_shift_ms)
                                          : sqw_max(s->win_length / hops_per_window, 1);

    const bool kaldi_frames = s->snip_edges != SQW_SNIP_NONE;
    if (s->center == SQW_AUTO)
        s->center = !kaldi_frames;
    if (s->center && kaldi_frames)
        return sqw_invalid("center is true, but snip_edges places the frames too; set snip_edges "
                           "to None or center to false");
    if (s->truncate && !s->pad_to && !s->pad_frames_to)
        return sqw_invalid(
            "truncate is true, but there is no pad_to or pad_frames_to to cut clips to");
    return SQW_OK;
}

static sqw_status derive_pad(const sqw_feature_settings *s, const char *name, double *pad)
{
    if (isnan(*pad))
        *pad = (double)(sqw_max(s->n_fft - s->hop_length, 0) >> 1);
    if (*pad != floor(*pad))
        return sqw_fail(SQW_INVALID_TYPE, "%s is %g, but must be an integer", name, *pad);
    if (*pad != 0 && (s->center || s->snip_edges == SQW_SNIP_FALSE))
        return sqw_invalid("%s is %.0f, but %s pads the clip too; set %s", name, *pad,
                           s->center ? "center" : "snip_edges=false",
                           s->center ? "center to false" : "snip_edges to true");
    *pad = (double)(int64_t)*pad; /* which turns -0 into 0 */
    return SQW_OK;
}

static void derive_logarithm(sqw_feature_settings *s)
{
    if (isnan(s->log_floor))
        s->log_floor = s->log == SQW_LOG_AMPLITUDE_DB ? 1e-5 : 1e-10;
    if (isnan(s->dynamic_range))
        s->dynamic_range = s->log >= SQW_LOG_DB ? 80 : INFINITY;
}

double sqw_nyquist(const sqw_feature_settings *settings)
{
    const double half = (double)settings->sample_rate / 2;
    return settings->bin_frequencies == SQW_BINS_LINSPACE ? floor(half) : half;
}

static sqw_status derive_band_edges(sqw_feature_settings *s)
{
    const double nyquist = (double)s->sample_rate / 2;
    if (s->f_max <= 0)
        s->f_max += sqw_nyquist(s);
    if (s->f_max > nyquist || s->f_min > nyquist)
        return sqw_invalid("%s is %g Hz, which is above the Nyquist frequency, %g Hz",
                           s->f_max > nyquist ? "f_max" : "f_min",
                           s->f_max > nyquist ? s->f_max : s->f_min, nyquist);
    if (s->f_min >= s->f_max)
        return sqw_invalid("f_min is %g Hz, but must be below f_max, %g Hz", s->f_min, s->f_max);
    return SQW_OK;
}

/* An own filterbank replaces the number of mels that the overrides did not insist on. */
static sqw_status derive_mels(sqw_feature_settings *s, int64_t inherited_mels,
                              const sqw_tensor *matrix)
{
    const int64_t bins = s->n_fft / 2 + 1, count = s->filterbank.count;
    if (s->n_mels == SQW_AUTO)
        s->n_mels = matrix ? matrix->shape[0] : count ? count / bins : inherited_mels;
    if (matrix && (matrix->shape[0] != s->n_mels || matrix->shape[1] != bins))
        return sqw_invalid("filterbank has shape %s, but must have n_mels = %" PRId64
                           " rows of n_fft/2 + 1 = %" PRId64,
                           sqw_shape_text(matrix).text, s->n_mels, bins);
    if (count && count != s->n_mels * bins)
        return sqw_invalid("filterbank has %" PRId64 " values, but must have n_mels = %" PRId64
                           " rows of n_fft/2 + 1 = %" PRId64,
                           count, s->n_mels, bins);
    return sqw_check_range("n_mels", s->n_mels, 0, SQW_MAX_MELS);
}

static sqw_status check_combinations(const sqw_feature_settings *s)
{
    if (s->dither != 0 && !(s->dither / fabs(s->input_scale) <= FLT_MAX))
        return sqw_invalid("dither is %g, which is too large for an input_scale of %g", s->dither,
                           s->input_scale);
    if (s->log_ref && s->log == SQW_LOG_NONE)
        return sqw_invalid("log_ref is max, but there is no logarithm; set log");
    if (s->n_mfcc > s->n_mels)
        return sqw_invalid("n_mfcc is %" PRId64 ", but there cannot be more cepstra than n_mels, "
                           "%" PRId64,
                           s->n_mfcc, s->n_mels);
    if (s->n_mfcc && s->dct_type == 1 && s->n_mels < 2)
        return sqw_invalid("dct_type is 1, which needs an n_mels of at least 2");
    if (s->stack_left >= s->stack_frames)
        return sqw_invalid("stack_left is %" PRId64
                           ", but must be less than stack_frames, %" PRId64,
                           s->stack_left, s->stack_frames);
    return SQW_OK;
}

sqw_status sqw_resolve_settings(sqw_feature_settings *settings, const sqw_features_options *options,
                                sqw_settings_origin *origin)
{
    *origin = (sqw_settings_origin){SQW_PRESET_NONE, SQW_PRESET_NONE, 0};
    SQW_TRY(read_start(settings, options, origin));
    const int64_t inherited_mels = settings->n_mels;
    const bool inherits_filterbank = settings->filterbank.count && !options->filterbank;
    if (!inherits_filterbank)
        settings->n_mels = SQW_AUTO;

    if (options->overrides)
        SQW_TRY(sqw_read_settings(settings, options->overrides, false, &origin->overridden));
    if (options->window_values)
        SQW_TRY(copy_array("window", options->window_values, 1, SQW_MAX_N_FFT,
                           &settings->window_values));
    if (options->filterbank)
        SQW_TRY(copy_array("filterbank", options->filterbank, 2, SQW_MAX_FILTERBANK_VALUES,
                           &settings->filterbank));
    if (options->mean)
        SQW_TRY(copy_array("mean", options->mean, 1, SQW_MAX_COLUMNS, &settings->mean));
    if (options->std)
        SQW_TRY(copy_array("std", options->std, 1, SQW_MAX_COLUMNS, &settings->std));
    SQW_TRY(check_finite("window", settings->window_values));
    SQW_TRY(check_finite("filterbank", settings->filterbank));

    derive_logarithm(settings);
    SQW_TRY(derive_frames(settings, origin->base == SQW_PRESET_LIBROSA ? 4 : 2));
    SQW_TRY(derive_pad(settings, "pad_before", &settings->pad_before));
    SQW_TRY(derive_pad(settings, "pad_after", &settings->pad_after));
    SQW_TRY(derive_band_edges(settings));
    SQW_TRY(derive_mels(settings, inherited_mels, options->filterbank));
    return check_combinations(settings);
}
