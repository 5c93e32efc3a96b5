/* What sequence_pool's engine asks of its kernels. */
#ifndef SQW_CPU_POOL_KERNELS_H
#define SQW_CPU_POOL_KERNELS_H

#include <stdlib.h>

#include "ops/sequence_pool.h"

/* Some columns of one sequence. Strides are in bytes. */
typedef struct sqw_pool_strip {
    char *data;
    int64_t rows, columns, row_stride, column_stride;
} sqw_pool_strip;

/* Whether the strip is best walked a column at a time. */
static inline bool sqw_is_time_minor(const sqw_pool_strip *s)
{
    return s->columns == 1 || (s->row_stride && llabs(s->row_stride) < llabs(s->column_stride));
}

/* `strips` has the same columns of each sqw_pool_operand. The forward pass needs no gradient. */
typedef void sqw_pool_kernel(const sqw_pool_problem *pool, const sqw_pool_strip *strips);

typedef struct sqw_pool_kernels {
    sqw_pool_kernel *forward, *backward;
} sqw_pool_kernels;

#endif
