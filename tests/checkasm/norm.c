#include "checkasm/checkasm.h"
#include "cpu/norm/kernels.h"
#include "ops/sequence_norm.h"

SQW_GATHER_KERNELS(sqw_norm_kernels, norm);

typedef struct norm_config {
    sqw_norm_kind kind;
    bool backward;
} norm_config;

static sqw_matrix_view rows_at(void *data, variant v, int64_t columns)
{
    return (sqw_matrix_view){data, columns * v.size, v.size};
}

static void norm(variant v, const void *context)
{
    const norm_config *config = context;
    const sqw_norm_kernels *kernels = norm_kernels[v.tier][v.dtype == SQW_FLOAT64];
    const int64_t rows = pick(32, 8, 70), columns = pick(256, 8, 70), count = rows * columns;
    const sqw_matrix_kernels matrix = {.scalar_bytes = v.size}; /* contiguous rows need no copy */
    const sqw_stage stage = {&matrix, rows_at(NULL, v, columns), 16, columns};
    double *sums = arena_array(2 * columns, sizeof *sums);
    const sqw_norm_block block = {
        .rows = rows,
        .columns = columns,
        .input = rows_at(random_scalars(v, count), v, columns),
        .output = rows_at(poisoned_scalars(v, count), v, columns),
        .gradient = rows_at(config->backward ? random_scalars(v, count) : NULL, v, columns),
        .weight = random_scalars(v, columns),
        .bias = random_scalars(v, columns),
        .epsilon = 1e-5,
        .grad_weight = sums,
        .grad_bias = sums + columns,
        .input_stage = stage,
        .output_stage = stage,
        .gradient_stage = stage,
        .scratch = arena_array(SQW_NORM_SCRATCH * columns, sizeof *sums),
    };
    sqw_norm_kernel *kernel =
        (config->backward ? kernels->backward : kernels->forward)[config->kind];
    RUN_KERNEL(v, block.output.data, count, kernel(&block));
}

void check_norm(void)
{
    check_kernel("norm_layer", norm, &(norm_config){SQW_NORM_LAYER, false});
    check_kernel("norm_layer_backward", norm, &(norm_config){SQW_NORM_LAYER, true});
    check_kernel("norm_instance", norm, &(norm_config){SQW_NORM_INSTANCE, false});
    check_kernel("norm_instance_backward", norm, &(norm_config){SQW_NORM_INSTANCE, true});
}
