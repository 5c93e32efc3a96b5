/* stft and istft of one clip, straight from their definitions. Results are in the arena. */
#ifndef REFERENCE_STFT_H
#define REFERENCE_STFT_H

#include "seqwave/istft.h"
#include "seqwave/stft.h"

int64_t reference_stft_frames(const sqw_stft_options *options, int64_t length);
int64_t reference_stft_bins(const sqw_stft_options *options);

/* [L] gives [frames, bins, 2]. */
long double *reference_stft(const sqw_stft_options *options, const sqw_tensor *clip);

int64_t reference_istft_length(const sqw_istft_options *options, int64_t frames);

/* The sum of the squared windows at each of `length` samples. */
long double *reference_envelope(const sqw_istft_options *options, int64_t frames, int64_t length);

/* Whether that sum reaches 1e-11 everywhere far from a clip's ends. */
bool reference_is_invertible(const sqw_istft_options *options);

/* [frames, bins] gives [length], or [length, 2] with return_complex. */
long double *reference_istft(const sqw_istft_options *options, const sqw_tensor *spectrum,
                             int64_t length);

#endif
