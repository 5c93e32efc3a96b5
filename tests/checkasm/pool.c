#include "checkasm/checkasm.h"
#include "cpu/pool/kernels.h"

SQW_GATHER_KERNELS(sqw_pool_kernels, pool);

typedef struct pool_config {
    sqw_pool_type type;
    bool backward, time_minor;
} pool_config;

static void pool(variant v, const void *context)
{
    const pool_config *config = context;
    const sqw_pool_kernels *kernels = pool_kernels[v.tier][v.dtype == SQW_FLOAT64];
    const int64_t rows = pick(100, 1, 1200), columns = pick(256, 1, 40);
    const sqw_pool_problem problem = {.type = config->type};
    const int64_t row_stride = config->time_minor ? v.size : columns * v.size;
    const int64_t column_stride = config->time_minor ? rows * v.size : v.size;
    char *pooled = config->backward ? random_scalars(v, columns) : poisoned_scalars(v, columns);
    char *input = random_scalars(v, rows * columns), *grad = poisoned_scalars(v, rows * columns);
    const sqw_pool_strip strips[SQW_POOL_OPERANDS] = {
        [SQW_POOL_INPUT] = {input, rows, columns, row_stride, column_stride},
        [SQW_POOL_OUTPUT] = {pooled, 1, columns, 0, v.size},
        [SQW_POOL_GRAD_INPUT] = {grad, rows, columns, row_stride, column_stride},
    };
    if (config->backward)
        RUN_KERNEL(v, grad, rows * columns, kernels->backward(&problem, strips));
    else
        RUN_KERNEL(v, pooled, columns, kernels->forward(&problem, strips));
}

void check_pool(void)
{
    check_kernel("pool_average", pool, &(pool_config){SQW_POOL_AVERAGE, false, false});
    check_kernel("pool_average_backward", pool, &(pool_config){SQW_POOL_AVERAGE, true, false});
    check_kernel("pool_average_time_minor", pool, &(pool_config){SQW_POOL_AVERAGE, false, true});
    check_kernel("pool_average_time_minor_backward", pool,
                 &(pool_config){SQW_POOL_AVERAGE, true, true});
    check_kernel("pool_std", pool, &(pool_config){SQW_POOL_STD, false, false});
    check_kernel("pool_std_backward", pool, &(pool_config){SQW_POOL_STD, true, false});
    check_kernel("pool_max", pool, &(pool_config){SQW_POOL_MAX, false, false});
    check_kernel("pool_max_backward", pool, &(pool_config){SQW_POOL_MAX, true, false});
    check_kernel("pool_max_time_minor", pool, &(pool_config){SQW_POOL_MAX, false, true});
    check_kernel("pool_max_time_minor_backward", pool, &(pool_config){SQW_POOL_MAX, true, true});
}
