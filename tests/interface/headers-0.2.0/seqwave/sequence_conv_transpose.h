/* The transposed convolution along each sequence of a batch, on the CPU: torch.nn.ConvTranspose1d
 * on rows. For a sequence of n > 0 rows of K channels, F taps and N filters:
 *
 *     y[r, c] = act(bias[c] + sum of x[t, k] * weight[j, k, c] over k < K, and over all
 *                   t < n and j < F with t*stride + j*dilation - padding = r)
 *     r       < (n - 1)*stride + (F - 1)*dilation + 1 - padding - padding_end + output_padding
 *
 * The input is a ragged batch [M, K], or dense [T, K] or [B, T, K]. All tensors have the weight's
 * type, which is float32 or float64. */
#ifndef SEQWAVE_SEQUENCE_CONV_TRANSPOSE_H
#define SEQWAVE_SEQUENCE_CONV_TRANSPOSE_H

#include "seqwave/plan.h"

typedef struct sqw_sequence_conv_transpose_options {
    size_t size;
    sqw_device device;
    /* [F, K/groups, N]. If its data is NULL it gives only the type and shape, and every run brings
     * the weight in its arguments. */
    const sqw_tensor *weight;
    const sqw_tensor *bias; /* [N], or NULL */
    int64_t stride;
    int64_t padding;        /* rows that are cut from the start */
    int64_t output_padding; /* rows that are added at the end; below stride or dilation */
    int64_t dilation;
    int64_t groups;
    const char *act; /* these three are as in sequence_conv.h */
    const double *act_param;
    const char *algorithm;
    int64_t padding_end; /* rows that are cut from the end. SQW_AUTO: `padding` */
} sqw_sequence_conv_transpose_options;

static inline sqw_sequence_conv_transpose_options sqw_sequence_conv_transpose_defaults(void)
{
    sqw_sequence_conv_transpose_options options;
    memset(&options, 0, sizeof options);
    options.size = sizeof options;
    options.stride = options.dilation = options.groups = 1;
    options.algorithm = "direct";
    options.padding_end = SQW_AUTO;
    return options;
}

SQW_API sqw_status sqw_sequence_conv_transpose_create(
    const sqw_sequence_conv_transpose_options *options, sqw_plan **plan);

#endif
