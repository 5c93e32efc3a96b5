/* What sequence_pool's engine asks of its kernels. */
#ifndef SQW_CPU_POOL_KERNELS_H
#define SQW_CPU_POOL_KERNELS_H

#include "ops/sequence_pool.h"

/* Both work on columns `first` to `end` - 1 of one sequence. */
typedef void sqw_pool_kernel(const sqw_job *job, int64_t sequence, int64_t first, int64_t end);

typedef struct sqw_pool_kernels {
    sqw_pool_kernel *forward, *backward;
} sqw_pool_kernels;

#endif
