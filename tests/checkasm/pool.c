#include "checkasm/checkasm.h"
#include "cpu/pool/kernels.h"

SQW_GATHER_KERNELS(sqw_pool_kernels, pool);

typedef struct pool_config {
    sqw_pool_type type;
    bool backward;
} pool_config;

static void pool(variant v, const void *context)
{
    const pool_config *config = context;
    const sqw_pool_kernels *kernels = pool_kernels[v.tier][v.dtype == SQW_FLOAT64];
    const int64_t rows = pick(100, 1, 1200), columns = pick(256, 1, 40);
    const sqw_pool_problem problem = {.type = config->type};
    const sqw_job job = {
        .problem = &problem.base,
        .input = batch_of_rows(v, random_scalars(v, rows * columns), rows, columns),
        .output = batch_of_rows(v, poisoned_scalars(v, columns), 1, columns),
        .grad_input = batch_of_rows(v, poisoned_scalars(v, rows * columns), rows, columns),
        .grad_output = batch_of_rows(v, random_scalars(v, columns), 1, columns),
    };
    if (config->backward)
        RUN_KERNEL(v, job.grad_input.data, rows * columns, kernels->backward(&job, 0, 0, columns));
    else
        RUN_KERNEL(v, job.output.data, columns, kernels->forward(&job, 0, 0, columns));
}

void check_pool(void)
{
    check_kernel("pool_average", pool, &(pool_config){SQW_POOL_AVERAGE, false});
    check_kernel("pool_average_backward", pool, &(pool_config){SQW_POOL_AVERAGE, true});
    check_kernel("pool_max", pool, &(pool_config){SQW_POOL_MAX, false});
    check_kernel("pool_max_backward", pool, &(pool_config){SQW_POOL_MAX, true});
}
