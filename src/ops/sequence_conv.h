/* sequence_conv, validated. */
#ifndef SQW_OPS_SEQUENCE_CONV_H
#define SQW_OPS_SEQUENCE_CONV_H

#include "math/activation_kinds.h"
#include "math/taps.h"
#include "ops/operator.h"

typedef struct sqw_conv_problem {
    sqw_problem base;
    sqw_dtype dtype;
    sqw_taps taps;
    int64_t channels, filters, groups; /* the first two count all groups */
    sqw_activation activation;

    /* The plan's own arrays, contiguous in host memory; `data` is NULL for one that it lacks. Their
     * shapes are [F, K/groups, N], [N] and [sqw_padding_rows, K]. */
    sqw_tensor weight, bias, padding_data;
} sqw_conv_problem;

extern const sqw_operator sqw_sequence_conv_operator;

/* A checked weight or its gradient, in either of its shapes, as [F, K/groups, N]. */
sqw_tensor sqw_weight_by_taps(const sqw_conv_problem *problem, const sqw_tensor *weight);

#endif
