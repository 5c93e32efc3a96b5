/* Spectrograms, log-mels and cepstra in one pass: pad, frame, window, FFT, power, mel, log, DCT.
 *
 * Samples are float32 or float64 in [-1, 1], or int16. Dense [..., L] gives [..., bands, frames],
 * or [..., frames, bands] with time_major=true. A ragged batch [M] gives a ragged batch
 * [frames, bands]. A clip that is too short gives no frames.
 *
 * Settings are text, one key=value a line, with the same keys in C, Python and the shell; the
 * manual's page on features lists them. */
#ifndef SEQWAVE_FEATURES_H
#define SEQWAVE_FEATURES_H

#include "seqwave/plan.h"

typedef struct sqw_features_options {
    size_t size;
    sqw_device device;
    /* Start from one of these two. A preset is "whisper", "kaldi", "nemo", "librosa", "torchaudio",
     * "kaldi_mfcc", "librosa_mfcc", "torchaudio_mfcc", "hifigan", "vits" or "lhotse". */
    const char *preset;
    const char *settings; /* text from sqw_features_settings */

    const char *overrides;           /* such as "n_mels=128\npad_to=480000", or NULL */
    const sqw_tensor *window_values; /* [win_length] float32 or float64, in place of `window` */
    const sqw_tensor *filterbank;    /* [n_mels, n_fft/2 + 1], in place of the mel bank */
    const sqw_tensor *mean, *std;    /* vectors, in place of the settings of these names */
} sqw_features_options;

static inline sqw_features_options sqw_features_defaults(void)
{
    sqw_features_options options;
    memset(&options, 0, sizeof options);
    options.size = sizeof options;
    return options;
}

SQW_API sqw_status sqw_features_create(const sqw_features_options *options, sqw_plan **plan);

/* Every resolved value as versioned text, from which a plan with the same bits can be made.
 * `*needed` receives its size with the final NUL. `text` may be NULL to ask only for that. */
SQW_API sqw_status sqw_features_settings(const sqw_plan *plan, char *text, size_t capacity,
                                         size_t *needed);

/* What a program that feeds a plan and stores its results needs to know. */
typedef struct sqw_features_info {
    size_t size; /* set this to sizeof(sqw_features_info) before the call */
    sqw_dtype dtype;
    bool time_major;
    int64_t sample_rate;
    int64_t n_fft;
    int64_t hop_length;
    int64_t bands;  /* the values in a row of the result */
    int64_t n_mels; /* the rows of the mel bank, or 0 */
} sqw_features_info;

SQW_API sqw_status sqw_features_describe(const sqw_plan *plan, sqw_features_info *info);

/* Writes the mel bank into `matrix`: [n_mels, n_fft/2 + 1] float32 or float64 on the CPU. */
SQW_API sqw_status sqw_features_filterbank(const sqw_plan *plan, const sqw_tensor *matrix);

#endif
