/* sequence_pool, validated. */
#ifndef SQW_OPS_SEQUENCE_POOL_H
#define SQW_OPS_SEQUENCE_POOL_H

#include "ops/operator.h"

typedef enum sqw_pool_type {
    SQW_POOL_SUM,
    SQW_POOL_AVERAGE,
    SQW_POOL_SQRT,
    SQW_POOL_MAX,
    SQW_POOL_FIRST,
    SQW_POOL_LAST
} sqw_pool_type;

/* The output is viewed as sequences of one row. The type is each input's own. */
typedef struct sqw_pool_problem {
    sqw_problem base;
    sqw_pool_type type;
    double pad_value;
} sqw_pool_problem;

extern const sqw_operator sqw_sequence_pool_operator;

#endif
