/* The settings of a feature plan, and their text form. The fields have the names of the keys. */
#ifndef SQW_OPS_FEATURE_SETTINGS_H
#define SQW_OPS_FEATURE_SETTINGS_H

#include "ops/settings_text.h"
#include "seqwave/features.h"

enum {
    SQW_MAX_MELS = 4096,
    SQW_MAX_FILTERBANK_VALUES = SQW_MAX_SETTINGS_BYTES / 32 /* so that its text can be read back */
};

/* A named choice is the index of its name, in the order of these, or of sqw_logarithm. */
enum { SQW_SNIP_FALSE, SQW_SNIP_TRUE, SQW_SNIP_NONE };
enum { SQW_SCOPE_FRAME, SQW_SCOPE_SIGNAL };
enum { SQW_MEL_SLANEY, SQW_MEL_HTK, SQW_MEL_KALDI };
enum { SQW_BINS_EXACT, SQW_BINS_LINSPACE };
enum { SQW_FLOOR_MAX, SQW_FLOOR_ADD };

/* Until it is resolved, `auto` is SQW_AUTO in an integer and NaN in a double. */
typedef struct sqw_feature_settings {
    int64_t sample_rate, n_fft, win_length, hop_length;
    double frame_length_ms, frame_shift_ms; /* 0 for none */
    int64_t window, window_align, center, pad_mode, snip_edges, drop_last_frame;
    int64_t pad_to, truncate; /* 0 for none */
    double input_scale, preemphasis;
    int64_t remove_dc, preemphasis_scope, power;
    int64_t n_mels, mel_scale, mel_norm, bin_frequencies;
    double f_min, f_max;
    int64_t log, log_floor_mode;
    double log_floor, log_shift, log_scale;
    double dynamic_range; /* infinite for none */
    int64_t clip_norm;
    double clip_norm_epsilon;
    int64_t time_major, dtype; /* dtype counts from SQW_FLOAT16 */
    sqw_numbers window_values, filterbank;
} sqw_feature_settings;

extern const sqw_settings_format sqw_feature_format;

/* A key's bit in a mask of those that were given. */
#define SQW_KEY(field) sqw_key_bit(offsetof(sqw_feature_settings, field))
uint64_t sqw_key_bit(size_t offset);

/* sqw_read_settings_text, for these settings. */
sqw_status sqw_read_settings(sqw_feature_settings *settings, const char *text, bool saved,
                             uint64_t *given);

void sqw_release_settings(sqw_feature_settings *settings);

#endif
