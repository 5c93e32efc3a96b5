/* Plans and random cases of stft, istft and features. */
#ifndef SUPPORT_SPECTRAL_H
#define SUPPORT_SPECTRAL_H

#include "seqwave/seqwave.h"

/* The defaults, on the device under test. */
sqw_stft_options stft_options(int64_t n_fft, int64_t hop_length);
sqw_istft_options istft_options(int64_t n_fft, int64_t hop_length);
sqw_features_options features_options(const char *preset, const char *overrides);

/* Plans in the arena. */
sqw_plan *stft_plan(const sqw_stft_options *options);
sqw_plan *istft_plan(const sqw_istft_options *options);
sqw_plan *features_plan(const sqw_features_options *options);
sqw_plan *preset_plan(const char *preset, const char *overrides);

/* The options that undo an STFT. */
sqw_istft_options inverse_of(const sqw_stft_options *forward);

/* Every option but time_major is drawn, and the case is described. The istft is invertible. */
sqw_stft_options random_stft_options(int64_t largest_n_fft);
sqw_istft_options random_istft_options(int64_t largest_n_fft);
/* Also with what cannot be streamed or inverted: circular padding, and more kinds of window. */
sqw_stft_options random_offline_stft_options(int64_t largest_n_fft);
void make_window_complex(sqw_stft_options *options);

const char *random_window(void);
const char *random_pad_mode(void);

/* Noise in random layouts. A dense batch has up to two leading axes. */
sqw_tensor *random_ragged_clips(sqw_dtype dtype, int64_t longest);
sqw_tensor *random_dense_batch(sqw_dtype dtype, int clip_rank, const int64_t *clip_shape);

/* The shape of `frames` rows of an istft's input: [frames, bins] or [frames, bins, 2]. */
sqw_tensor spectrum_model(const sqw_istft_options *options, int64_t frames);

/* The clips of a ragged batch, or of a dense one whose last `clip_rank` axes are one clip. */
int64_t clip_count(const sqw_tensor *batch, int clip_rank);
sqw_tensor *clip_of(const sqw_tensor *batch, int clip_rank, int64_t index);

/* The relative spacing of the type's numbers; int16 is computed in float32. */
double epsilon_of(sqw_dtype dtype);
double largest_magnitude(const long double *values, int64_t count);

#endif
