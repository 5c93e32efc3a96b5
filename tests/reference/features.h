/* Features of one clip, a step at a time. Results are in the arena. */
#ifndef REFERENCE_FEATURES_H
#define REFERENCE_FEATURES_H

#include <stdbool.h>

#include "seqwave/tensor.h"

/* The settings of the same names, all resolved. NULL or 0 stands for `none`. */
typedef struct recipe {
    int64_t sample_rate, n_fft, win_length, hop_length, n_mels, power, pad_to;
    const char *window, *window_align, *pad_mode, *snip_edges, *preemphasis_scope;
    const char *mel_scale, *mel_norm, *bin_frequencies, *log, *log_floor_mode, *clip_norm;
    double input_scale, preemphasis, f_min, f_max, log_floor, log_shift, log_scale, dynamic_range;
    double clip_norm_epsilon;
    const sqw_tensor *window_values, *filterbank;
    bool center, time_major, drop_last_frame, remove_dc, truncate;
} recipe;

recipe preset_recipe(const char *preset);

int64_t recipe_frames(const recipe *r, int64_t length);
int64_t recipe_bands(const recipe *r);

/* The position of frame m's first sample, before the edges are folded. */
int64_t recipe_frame_start(const recipe *r, int64_t m);

/* [n_mels, n_fft/2 + 1] */
long double *reference_filterbank(const recipe *r);

/* [L] gives [frames, bands]. */
long double *reference_features(const recipe *r, const sqw_tensor *clip);

#endif
