/* sequence_conv, validated. */
#ifndef SQW_OPS_SEQUENCE_CONV_H
#define SQW_OPS_SEQUENCE_CONV_H

#include "math/activation_kinds.h"
#include "math/mirror.h"
#include "ops/operator.h"
#include "ops/winograd.h"

typedef struct sqw_conv_problem {
    sqw_problem base;
    sqw_dtype dtype;
    sqw_taps taps;
    int64_t channels, filters, groups; /* the first two count all groups */
    sqw_activation activation;
    sqw_pad_mode pad_mode;
    bool is_fast;               /* the option; the backward pass makes its own choices */
    sqw_winograd_form winograd; /* of the forward pass */

    /* The plan's own arrays, contiguous in host memory; `data` is NULL for one that it lacks. Their
     * shapes are [F, K/groups, N], [N] and [sqw_padding_rows, K]. */
    sqw_tensor weight, bias, padding_data;
} sqw_conv_problem;

extern const sqw_operator sqw_sequence_conv_operator;

/* A checked weight or its gradient, in either of its shapes, as [F, K/groups, N]. */
sqw_tensor sqw_weight_by_taps(const sqw_conv_problem *problem, const sqw_tensor *weight);

#endif
