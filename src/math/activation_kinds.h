/* Which activation, in any precision. activations.h has the arithmetic. */
#ifndef SQW_MATH_ACTIVATION_KINDS_H
#define SQW_MATH_ACTIVATION_KINDS_H

#include <stdbool.h>

#include "base/compiler.h"

typedef enum sqw_activation_kind {
    SQW_ACT_NONE,
    SQW_ACT_RELU,
    SQW_ACT_RELU6,
    SQW_ACT_LEAKY_RELU,
    SQW_ACT_ELU,
    SQW_ACT_SIGMOID,
    SQW_ACT_HARD_SIGMOID,
    SQW_ACT_TANH,
    SQW_ACT_STANH,
    SQW_ACT_GELU,
    SQW_ACT_SILU,
    SQW_ACT_HARD_SWISH,
    SQW_ACT_SOFTPLUS,
    SQW_ACT_SOFTSIGN,
    SQW_ACT_EXP,
    SQW_ACT_TANH_SHRINK,
    SQW_ACT_HARD_SHRINK,
    SQW_ACT_SOFTSHRINK,
    SQW_ACT_THRESHOLDED_RELU,
    SQW_ACT_MISH,
    SQW_ACT_SELU,
    SQW_ACT_CELU,
    SQW_ACT_LOGSIGMOID,
    SQW_ACT_DB,
    SQW_ACT_SOFTMAX,
    SQW_ACT_LOG_SOFTMAX
} sqw_activation_kind;

typedef struct sqw_activation {
    sqw_activation_kind kind;
    double constant;
} sqw_activation;

SQW_INLINE bool sqw_needs_whole_rows(sqw_activation activation)
{
    return activation.kind == SQW_ACT_SOFTMAX || activation.kind == SQW_ACT_LOG_SOFTMAX;
}

/* Whether the slope is computed from the activation's result, and not from its argument. It then
 * is so whether or not the caller kept the result, which keeps the bits the same. */
SQW_INLINE bool sqw_slope_takes_result(sqw_activation activation)
{
    switch (activation.kind) {
    case SQW_ACT_ELU:
    case SQW_ACT_GELU:
    case SQW_ACT_SILU:
    case SQW_ACT_HARD_SWISH:
    case SQW_ACT_SOFTPLUS:
    case SQW_ACT_SOFTSIGN:
    case SQW_ACT_TANH_SHRINK:
    case SQW_ACT_MISH:
    case SQW_ACT_SELU:
    case SQW_ACT_CELU:
    case SQW_ACT_LOGSIGMOID:
    case SQW_ACT_DB:
        return false;
    case SQW_ACT_LEAKY_RELU:
    case SQW_ACT_THRESHOLDED_RELU: /* otherwise the result hides the side of the kink */
        return activation.constant > 0;
    default:
        return true;
    }
}

#endif
