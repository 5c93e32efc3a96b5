/* The operator `activation`, validated. */
#ifndef SQW_OPS_ACTIVATION_LAYER_H
#define SQW_OPS_ACTIVATION_LAYER_H

#include "math/activation_kinds.h"
#include "ops/operator.h"

/* The type is each input's own. */
typedef struct sqw_activation_problem {
    sqw_problem base;
    sqw_activation activation;
    int64_t channels; /* SQW_AUTO for any */
} sqw_activation_problem;

extern const sqw_operator sqw_activation_operator;

#endif
