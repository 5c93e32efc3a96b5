/* Layer and instance normalisation, on the CPU:
 *
 *     y[t, k] = (x[t, k] - mean) / sqrt(variance + epsilon) * weight[k] + bias[k]
 *
 * The variance is the mean of the squared deviations, as in torch's layers. The input is dense
 * [..., T, K] or a ragged batch [M, K], and for "instance" also samples [T] or [M]. It is float32
 * or float64, and has the type of the weight and the bias. The result has its type and shape. */
#ifndef SEQWAVE_SEQUENCE_NORM_H
#define SEQWAVE_SEQUENCE_NORM_H

#include "seqwave/plan.h"

typedef struct sqw_sequence_norm_options {
    size_t size;
    sqw_device device;
    /* "layer": the mean and variance of each row. "instance": those of each channel over its
     * sequence, which cannot be streamed. */
    const char *kind;
    const sqw_tensor *weight; /* [K], or NULL for ones */
    const sqw_tensor *bias;   /* [K], or NULL for zeros */
    double epsilon;
    int64_t channels; /* K, which sqw_streamer_create needs. SQW_AUTO: that of the arrays, or any */
} sqw_sequence_norm_options;

static inline sqw_sequence_norm_options sqw_sequence_norm_defaults(void)
{
    sqw_sequence_norm_options options;
    memset(&options, 0, sizeof options);
    options.size = sizeof options;
    options.epsilon = 1e-5;
    options.channels = SQW_AUTO;
    return options;
}

SQW_API sqw_status sqw_sequence_norm_create(const sqw_sequence_norm_options *options,
                                            sqw_plan **plan);

#endif
