/* The short-time Fourier transform, as torch.stft computes it.
 *
 *     x'      = x, padded by n_fft/2 at both ends if `center`
 *     frames  = 1 + (len(x') - n_fft) / hop_length
 *     left    = (n_fft - win_length) / 2, or 0 with window_align "left"
 *     X[w, m] = sum over k < win_length of
 *               window[k] * x'[m*hop_length + left + k] * exp(-2 pi i w (left + k) / n_fft)
 *
 * Dense [..., L] gives [..., bins, frames], or [..., frames, bins] with `time_major`. A ragged
 * batch [M] gives a ragged batch [frames, bins]. A clip shorter than the centre pad keeps folding.
 * A clip with no frames is an error in a dense batch and an empty sequence in a ragged one. */
#ifndef SEQWAVE_STFT_H
#define SEQWAVE_STFT_H

#include "seqwave/plan.h"

#define SQW_MAX_N_FFT (1 << 20)

typedef struct sqw_stft_options {
    size_t size;
    sqw_device device;
    /* Of the samples: float32, float64, complex64, complex128 or int16, which is read as
     * value/32768. A plan for float32 or int16 takes both. */
    sqw_dtype dtype;
    bool center;         /* true */
    bool normalized;     /* divide by sqrt(n_fft) */
    bool return_complex; /* true; false gives a real type and a last axis of 2 */
    int64_t n_fft;       /* 1 to SQW_MAX_N_FFT */
    int64_t hop_length;  /* SQW_AUTO: max(1, n_fft/4) */
    int64_t win_length;  /* SQW_AUTO: the length of window_values, or else n_fft */
    int64_t onesided;    /* 1 keeps n_fft/2 + 1 bins, 0 all. SQW_AUTO: 1 for real samples */
    int64_t time_major;  /* 1 or 0. SQW_AUTO: 1 for a ragged batch, which refuses 0 */
    /* "hann", "hamming", "blackman", "bartlett", "kaiser" or "sine", with the suffix "_symmetric"
     * or "_periodic", which is also what no suffix means; "povey"; or "rectangular", which NULL
     * means too. */
    const char *window;
    /* [win_length], in place of a name. A complex one makes the spectrum two-sided, and only then
     * may the window of a run be complex. */
    const sqw_tensor *window_values;
    const char *window_align; /* "center" or "left" */
    const char *pad_mode;     /* "reflect", "symmetric", "constant", "replicate" or "circular" */
} sqw_stft_options;

static inline sqw_stft_options sqw_stft_defaults(void)
{
    sqw_stft_options options;
    memset(&options, 0, sizeof options);
    options.size = sizeof options;
    options.dtype = SQW_FLOAT32;
    options.center = options.return_complex = true;
    options.hop_length = options.win_length = options.onesided = options.time_major = SQW_AUTO;
    options.window_align = "center";
    options.pad_mode = "reflect";
    return options;
}

SQW_API sqw_status sqw_stft_create(const sqw_stft_options *options, sqw_plan **plan);

#endif
