/* The settings of a feature plan, and their text form. The fields have the names of the keys. */
#ifndef SQW_OPS_FEATURE_SETTINGS_H
#define SQW_OPS_FEATURE_SETTINGS_H

#include "ops/settings_text.h"
#include "seqwave/features.h"

enum {
    SQW_MAX_MELS = 4096,
    SQW_MAX_CEPSTRA = 1024,
    SQW_MAX_PAD = 1 << 24,
    SQW_MAX_DELTAS = 4,
    SQW_MAX_DELTA_WINDOW = 32,
    SQW_MAX_STACK = 256,
    SQW_MAX_COLUMNS = 1 << 20,                              /* of a row of the result */
    SQW_MAX_FILTERBANK_VALUES = SQW_MAX_SETTINGS_BYTES / 32 /* so that its text can be read back */
};

/* A named choice is the index of its name, in the order of these. */
enum { SQW_SNIP_FALSE, SQW_SNIP_TRUE, SQW_SNIP_NONE };
enum { SQW_SCOPE_FRAME, SQW_SCOPE_SIGNAL };
enum { SQW_MEL_SLANEY, SQW_MEL_HTK, SQW_MEL_KALDI };
enum { SQW_BINS_EXACT, SQW_BINS_LINSPACE };
enum { SQW_LOG_NONE, SQW_LOG_LN, SQW_LOG_LOG10, SQW_LOG_DB, SQW_LOG_AMPLITUDE_DB };
enum { SQW_FLOOR_MAX, SQW_FLOOR_ADD };
enum { SQW_NORM_NONE, SQW_NORM_PER_BIN, SQW_NORM_MEAN, SQW_NORM_DEVIATION };
enum { SQW_EPSILON_ON_DEVIATION, SQW_EPSILON_ON_VARIANCE };
enum { SQW_DELTAS_TORCHAUDIO, SQW_DELTAS_KALDI };
enum { SQW_EDGES_SNIP, SQW_EDGES_REPLICATE };

/* Until it is resolved, `auto` is SQW_AUTO in an integer and NaN in a double. */
typedef struct sqw_feature_settings {
    int64_t sample_rate, n_fft, win_length, hop_length;
    double frame_length_ms, frame_shift_ms; /* 0 for none */
    int64_t window, window_align, center, pad_mode, snip_edges, drop_last_frame;
    int64_t pad_to, truncate;     /* 0 for none */
    double pad_before, pad_after; /* whole numbers: SQW_AUTO would be one of their values */
    double input_scale, dither, preemphasis;
    int64_t seed, remove_dc, preemphasis_scope;
    int64_t use_energy, raw_energy, htk_compat;
    double energy_floor, power, magnitude_epsilon;
    int64_t n_mels, mel_scale, mel_norm, bin_frequencies;
    double f_min, f_max;
    int64_t log, log_floor_mode, log_ref;
    double log_floor, log_shift, log_scale;
    double dynamic_range; /* infinite for none */
    int64_t n_mfcc, dct_type, dct_norm, lifter_offset;
    double lifter;
    int64_t clip_norm, clip_norm_ddof, clip_norm_epsilon_mode;
    double clip_norm_epsilon;
    int64_t deltas, delta_window, delta_rule;
    int64_t stack_frames, stack_step, stack_left, stack_edges; /* a step of 0 is stack_frames */
    int64_t pad_frames_to;                                     /* 0 for none */
    double pad_frames_value;
    int64_t time_major, dtype; /* dtype counts from SQW_FLOAT16 */
    sqw_numbers window_values, filterbank, mean, std;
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
