/* An activation by itself, on the CPU. It gives the bits of sequence_conv's `act`.
 *
 * The input is float32 or float64: dense [..., T, K], a ragged batch [M, K], or samples [T] or [M],
 * which count as rows of one channel. The result has its type and shape. */
#ifndef SEQWAVE_ACTIVATION_H
#define SEQWAVE_ACTIVATION_H

#include "seqwave/plan.h"

typedef struct sqw_activation_options {
    size_t size;
    sqw_device device;
    const char *act;         /* one of the names in sequence_conv.h */
    const double *act_param; /* in place of the activation's constant, or NULL */
    int64_t channels;        /* K, which sqw_streamer_create needs. SQW_AUTO: any */
} sqw_activation_options;

static inline sqw_activation_options sqw_activation_defaults(void)
{
    sqw_activation_options options;
    memset(&options, 0, sizeof options);
    options.size = sizeof options;
    options.channels = SQW_AUTO;
    return options;
}

SQW_API sqw_status sqw_activation_create(const sqw_activation_options *options, sqw_plan **plan);

#endif
