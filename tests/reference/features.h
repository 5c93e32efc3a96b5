/* Features of one clip, a step at a time. Results are in the arena. */
#ifndef REFERENCE_FEATURES_H
#define REFERENCE_FEATURES_H

#include <stdbool.h>

#include "seqwave/tensor.h"

/* The settings of the same names, all resolved. NULL or 0 stands for `none`. */
typedef struct recipe {
    int64_t sample_rate, n_fft, win_length, hop_length, n_mels, pad_to, pad_before, pad_after, seed;
    const char *window, *window_align, *pad_mode, *snip_edges, *preemphasis_scope;
    const char *mel_scale, *mel_norm, *bin_frequencies, *log, *log_floor_mode, *log_ref;
    double input_scale, dither, preemphasis, energy_floor, power, magnitude_epsilon, f_min, f_max;
    double log_floor, log_shift, log_scale, dynamic_range, lifter, clip_norm_epsilon,
        pad_frames_value;
    int64_t n_mfcc, dct_type, lifter_offset, clip_norm_ddof, deltas, delta_window;
    int64_t stack_frames, stack_step, stack_left, pad_frames_to;
    const char *dct_norm, *clip_norm, *clip_norm_epsilon_mode, *delta_rule, *stack_edges;
    const sqw_tensor *window_values, *filterbank, *mean, *std;
    bool center, time_major, drop_last_frame, remove_dc, truncate;
    bool use_energy, raw_energy, htk_compat;
} recipe;

recipe preset_recipe(const char *preset);

/* The sizes of the frames, and of the result after deltas, stacking and padding. */
int64_t recipe_frames(const recipe *r, int64_t length);
int64_t recipe_frame_columns(const recipe *r);
int64_t recipe_rows(const recipe *r, int64_t length);
int64_t recipe_columns(const recipe *r);

/* The position of frame m's first sample, before the edges are folded. */
int64_t recipe_frame_start(const recipe *r, int64_t m);

/* [n_mels, n_fft/2 + 1] */
long double *reference_filterbank(const recipe *r);

/* [L] gives [frames, frame columns], and then [rows, columns]. */
long double *reference_frames(const recipe *r, const sqw_tensor *clip);
long double *reference_features(const recipe *r, const sqw_tensor *clip);

#endif
