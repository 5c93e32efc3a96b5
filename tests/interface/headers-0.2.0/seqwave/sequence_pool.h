/* Reduces each sequence of a batch to one row: Paddle's sequence_pool.
 *
 * A ragged batch [M, ...] of S sequences gives dense [S, ...]. Dense [S, T, K] gives [S, K], and
 * [T, K] gives [K]. The type is float32 or float64, and on CUDA also float16 or bfloat16. */
#ifndef SEQWAVE_SEQUENCE_POOL_H
#define SEQWAVE_SEQUENCE_POOL_H

#include "seqwave/plan.h"

typedef struct sqw_sequence_pool_options {
    size_t size;
    sqw_device device;
    /* "sum", "average", "sqrt" (the sum over the root of the length), "max" (the first of equals
     * takes the gradient), "first", "last", or on the CPU "std" (the standard deviation, with the
     * length as its divisor). */
    const char *pool_type;
    double pad_value; /* the result for an empty sequence */
} sqw_sequence_pool_options;

static inline sqw_sequence_pool_options sqw_sequence_pool_defaults(void)
{
    sqw_sequence_pool_options options;
    memset(&options, 0, sizeof options);
    options.size = sizeof options;
    return options;
}

SQW_API sqw_status sqw_sequence_pool_create(const sqw_sequence_pool_options *options,
                                            sqw_plan **plan);

#endif
