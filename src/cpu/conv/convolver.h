/* One convolution on the CPU, from packing its weights to running it on threads. The forward pass
 * is one, and so is the gradient of the input. */
#ifndef SQW_CPU_CONV_CONVOLVER_H
#define SQW_CPU_CONV_CONVOLVER_H

#include "cpu/conv/activations.h"
#include "cpu/conv/blocks.h"
#include "ops/operator.h"

/* The kernels of one tier and precision. */
typedef struct sqw_conv_kernels {
    const sqw_conv_method *gemm, *few_filters, *depthwise;
    const sqw_activation_kernels *activation;
    const sqw_grid_kernels *grid;
} sqw_conv_kernels;

sqw_status sqw_choose_conv_kernels(sqw_dtype dtype, sqw_conv_kernels *kernels);

/* Weights in any layout: the [channel][filter] matrix of the first tap and group, and the bytes
 * to the next. */
typedef struct sqw_weight_view {
    sqw_grid matrix;
    int64_t tap_stride, group_stride;
} sqw_weight_view;

typedef struct sqw_convolver {
    const sqw_conv_kernels *kernels;
    const sqw_conv_method *method;
    sqw_filter_bank bank;
    sqw_block_limits limits;
} sqw_convolver;

/* Chooses the method and the blocks. The bank's arrays are left to the caller, who may also lower
 * its number of taps afterwards. */
sqw_convolver sqw_make_convolver(const sqw_conv_kernels *kernels, sqw_filter_shape shape);

int64_t sqw_packed_bytes(const sqw_convolver *convolver);

/* Fills `packed`, and makes it the bank's weights. */
void sqw_pack_weights(sqw_convolver *convolver, sqw_weight_view weights, char *packed);

/* What the method needs for one block, and what sqw_convolve needs for each thread. */
int64_t sqw_method_bytes(const sqw_convolver *convolver);
int64_t sqw_convolver_bytes(const sqw_convolver *convolver);

double sqw_convolver_cycles(const sqw_convolver *convolver, int64_t rows);

void sqw_convolve(const sqw_job *job, const sqw_convolver *convolver, const sqw_conv_route *route,
                  sqw_activation activation);

#endif
