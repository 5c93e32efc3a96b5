#include "cpu/conv/activations.h"

#include "checkasm/checkasm.h"

SQW_GATHER_KERNELS(sqw_activation_kernels, activation);

static sqw_matrix_view random_matrix(variant v, int64_t rows, int64_t columns)
{
    return (sqw_matrix_view){random_scalars(v, rows * columns), columns * v.size, v.size};
}

static void apply(variant v, const void *config)
{
    const sqw_activation_kernels *kernels = activation_kernels[v.tier][v.dtype == SQW_FLOAT64];
    const sqw_activation *activation = config;
    const int64_t rows = pick(24, 1, 9), columns = pick(128, 1, 70), count = rows * columns;
    const sqw_matrix_view from = random_matrix(v, rows, columns);
    const sqw_matrix_view to = {poisoned_scalars(v, count), from.row_stride, v.size};
    RUN_KERNEL(v, to.data, count, kernels->apply(*activation, to, from, rows, columns));
}

static void backward(variant v, const void *config)
{
    const sqw_activation_kernels *kernels = activation_kernels[v.tier][v.dtype == SQW_FLOAT64];
    const sqw_activation *activation = config;
    const int64_t rows = pick(24, 1, 9), columns = pick(128, 1, 70);
    const sqw_matrix_view at = random_matrix(v, rows, columns);
    const sqw_matrix_view gradient = random_matrix(v, rows, columns);
    const sqw_matrix_view to = {poisoned_scalars(v, rows * columns), at.row_stride, v.size};
    RUN_KERNEL(v, to.data, rows * columns,
               kernels->backward(*activation, to, at, gradient, rows, columns));
}

void check_activations(void)
{
    const sqw_activation gelu = {SQW_ACT_GELU, 0}, silu = {SQW_ACT_SILU, 0};
    const sqw_activation softmax = {SQW_ACT_SOFTMAX, 0}, log_softmax = {SQW_ACT_LOG_SOFTMAX, 0};
    check_kernel("activation_gelu", apply, &gelu);
    check_kernel("activation_gelu_backward", backward, &gelu);
    check_kernel("activation_silu", apply, &silu);
    check_kernel("activation_silu_backward", backward, &silu);
    check_kernel("activation_softmax", apply, &softmax);
    check_kernel("activation_softmax_backward", backward, &softmax);
    check_kernel("activation_log_softmax", apply, &log_softmax);
    check_kernel("activation_log_softmax_backward", backward, &log_softmax);
}
