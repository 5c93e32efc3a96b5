/* Convolution along each sequence of a batch: Paddle's sequence_conv, with the stride, dilation
 * and groups of torch.nn.Conv1d. For a sequence of n > 0 rows of K channels, F taps and N filters:
 *
 *     y[t, c] = act(bias[c] + sum over j < F, k < K of
 *                   v(t*stride + padding_start + j*dilation)[k] * weight[j, k, c])
 *     span    = (F - 1)*dilation + 1
 *     t       < (n - padding_start + padding_end - span)/stride + 1
 *
 * v(p) is the sequence's row p. Outside the sequence it is zero, or what pad_mode says, or with
 * padding_data P it is P[U + p] for p < 0 and P[U + p - n] for p >= n, where
 * U = max(0, -padding_start).
 *
 * The input is a ragged batch [M, K], or dense [T, K] or [B, T, K]. All tensors have the weight's
 * type: float32 or float64, and on CUDA also float16 or bfloat16, accumulated in float32. */
#ifndef SEQWAVE_SEQUENCE_CONV_H
#define SEQWAVE_SEQUENCE_CONV_H

#include "seqwave/plan.h"

typedef struct sqw_sequence_conv_options {
    size_t size;
    sqw_device device;
    /* [F, K/groups, N], or Paddle's [F*K/groups, N] together with `channels`. If its data is NULL
     * it gives only the type and shape, and every run brings the weight in its arguments. */
    const sqw_tensor *weight;
    const sqw_tensor *bias;         /* [N], or NULL */
    const sqw_tensor *padding_data; /* [U + max(0, padding_end), K], or NULL */
    int64_t channels;               /* K. SQW_AUTO: from a weight of rank 3 */
    int64_t padding_start;          /* SQW_AUTO: -(span/2) */
    int64_t padding_end;            /* SQW_AUTO: padding_start + span - 1 */
    int64_t stride;
    int64_t dilation;
    int64_t groups;
    /* NULL, relu, relu6, leaky_relu, elu, sigmoid, hard_sigmoid, tanh, stanh, gelu, silu or swish,
     * hard_swish, softplus, softsign, exp, tanh_shrink, hard_shrink, softshrink, thresholded_relu,
     * mish, selu, celu, logsigmoid, db, or across a row's filters softmax and (on the CPU)
     * log_softmax, with the constants of Paddle's `act=`. */
    const char *act;
    const double *act_param; /* in place of the activation's constant, or NULL */
    /* "direct", or on the CPU "fast": Winograd's minimal filtering, for the shapes where it is
     * quicker. It rounds differently, and a stream then returns whole tiles. */
    const char *algorithm;
    /* "constant", or on the CPU and without padding_data "reflect", "symmetric" or "replicate". A
     * short sequence keeps folding. */
    const char *pad_mode;
} sqw_sequence_conv_options;

static inline sqw_sequence_conv_options sqw_sequence_conv_defaults(void)
{
    sqw_sequence_conv_options options;
    memset(&options, 0, sizeof options);
    options.size = sizeof options;
    options.channels = options.padding_start = options.padding_end = SQW_AUTO;
    options.stride = options.dilation = options.groups = 1;
    options.algorithm = "direct";
    options.pad_mode = "constant";
    return options;
}

SQW_API sqw_status sqw_sequence_conv_create(const sqw_sequence_conv_options *options,
                                            sqw_plan **plan);

/* Views the weight [N, K/groups, F] of a torch.nn.Conv1d as [F, K/groups, N], without a copy.
 * Its padding=p is padding_start = -p and padding_end = p. */
SQW_API sqw_tensor sqw_conv1d_weight(sqw_tensor weight);

#endif
