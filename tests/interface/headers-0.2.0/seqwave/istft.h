/* The inverse of the STFT, as torch.istft computes it: overlap-add the windowed inverse transforms
 * and divide by the sum of the squared windows.
 *
 * The input is laid out as sqw_stft writes it: complex, or real with a last axis of 2. A clip of T
 * frames gives n_fft + hop_length*(T - 1) samples less the centre padding, and none for no frames.
 * That is only the default: sqw_run takes the length from the output's last axis, or from its
 * offsets. A sample that no frame covers, or whose squared windows sum to under 1e-11, is 0. */
#ifndef SEQWAVE_ISTFT_H
#define SEQWAVE_ISTFT_H

#include "seqwave/plan.h"

/* Options that have no comment are those of sqw_stft_options. */
typedef struct sqw_istft_options {
    size_t size;
    sqw_device device;
    sqw_dtype dtype; /* of the spectrum: complex64 or complex128, or the type of their parts */
    bool center;
    bool normalized;
    bool return_complex; /* complex samples, from a two-sided spectrum */
    int64_t n_fft;
    int64_t hop_length;
    int64_t win_length;
    int64_t onesided; /* SQW_AUTO: told by the number of bins */
    int64_t time_major;
    const char *window;
    const sqw_tensor *window_values;
    const char *window_align;
} sqw_istft_options;

static inline sqw_istft_options sqw_istft_defaults(void)
{
    sqw_istft_options options;
    memset(&options, 0, sizeof options);
    options.size = sizeof options;
    options.dtype = SQW_COMPLEX64;
    options.center = true;
    options.hop_length = options.win_length = options.onesided = options.time_major = SQW_AUTO;
    options.window_align = "center";
    return options;
}

/* Fails if, away from a clip's ends, the squared windows sum to under 1e-11 anywhere. */
SQW_API sqw_status sqw_istft_create(const sqw_istft_options *options, sqw_plan **plan);

#endif
