/* sequence_norm, validated. */
#ifndef SQW_OPS_SEQUENCE_NORM_H
#define SQW_OPS_SEQUENCE_NORM_H

#include "ops/operator.h"

typedef enum sqw_norm_kind { SQW_NORM_LAYER, SQW_NORM_INSTANCE } sqw_norm_kind;

/* The type is each input's own, unless the plan has an array. */
typedef struct sqw_norm_problem {
    sqw_problem base;
    sqw_norm_kind kind;
    double epsilon;
    int64_t channels;        /* SQW_AUTO for any */
    sqw_tensor weight, bias; /* contiguous; `data` is NULL for one that the plan lacks */
} sqw_norm_problem;

extern const sqw_operator sqw_sequence_norm_operator;

#endif
