/* Changes the sample rate with a windowed sinc h, which adds no delay:
 *
 *     y[j] = sum over i of x[i] * h(j/new_rate - i/orig_rate)
 *
 * Dense [..., L] or a ragged batch [M] gives ceil(L * new_rate / orig_rate) samples for each clip.
 * Outside a clip there are zeros. Equal rates copy. It runs only on the CPU. */
#ifndef SEQWAVE_RESAMPLE_H
#define SEQWAVE_RESAMPLE_H

#include "seqwave/plan.h"

#define SQW_MAX_RESAMPLE_RATE (1 << 20)
#define SQW_MAX_RESAMPLE_RATIO 512                 /* of the higher rate to the lower */
#define SQW_MAX_RESAMPLE_TAPS (1 << 17)            /* the filter's length, at the higher rate */
#define SQW_MAX_RESAMPLE_LENGTH (INT64_C(1) << 40) /* of one clip or stream, in input samples */

typedef struct sqw_resample_options {
    size_t size;
    sqw_device device;
    /* Of the samples: float32, float64 or int16, which is read as value/32768 and gives float32.
     * A plan for float32 or int16 takes both. */
    sqw_dtype dtype;
    int64_t orig_rate, new_rate;
    /* "hq" is flat within 0.01 dB up to 0.91 of the lower Nyquist frequency, and at least 120 dB
     * down from that frequency on. "torchaudio" is the filter of torchaudio.functional.resample,
     * and "scipy" that of scipy.signal.resample_poly. */
    const char *method;

    /* The options of "torchaudio", which the other methods refuse. */
    int64_t lowpass_filter_width;  /* zero crossings on each side. SQW_AUTO: 6 */
    const double *rolloff;         /* the cutoff, above 0 and at most 1. NULL: 0.99 */
    const char *resampling_method; /* "sinc_interp_kaiser", or "sinc_interp_hann", as for NULL */
    const double *beta;            /* of the Kaiser window, 0 to 40. NULL: 14.769656459379492 */
} sqw_resample_options;

static inline sqw_resample_options sqw_resample_defaults(void)
{
    sqw_resample_options options;
    memset(&options, 0, sizeof options);
    options.size = sizeof options;
    options.dtype = SQW_FLOAT32;
    options.method = "hq";
    options.lowpass_filter_width = SQW_AUTO;
    return options;
}

SQW_API sqw_status sqw_resample_create(const sqw_resample_options *options, sqw_plan **plan);

#endif
