/* One convolution on the CPU, from packing its weights to running it on threads. The forward pass
 * is one, and so is the gradient of the input. */
#ifndef SQW_CPU_CONV_CONVOLVER_H
#define SQW_CPU_CONV_CONVOLVER_H

#include "cpu/conv/activations.h"
#include "cpu/conv/blocks.h"
#include "cpu/dispatch.h"
#include "ops/operator.h"

/* The kernels of one tier and precision. */
typedef struct sqw_conv_kernels {
    sqw_tier tier;
    const sqw_conv_method *igemm, *few_filters, *depthwise;
    const sqw_activation_kernels *activation;
    const sqw_matrix_kernels *matrix;
} sqw_conv_kernels;

sqw_status sqw_choose_conv_kernels(sqw_dtype dtype, sqw_conv_kernels *kernels);

/* Weights in any layout: the [channel][filter] matrix of the first tap and group, and the
 * strides in bytes to the next tap and the next group. */
typedef struct sqw_weight_view {
    sqw_matrix_view matrix;
    int64_t tap_stride, group_stride;
} sqw_weight_view;

typedef struct sqw_convolver {
    const sqw_conv_kernels *kernels;
    const sqw_conv_method *method;
    sqw_conv_params params;
    sqw_block_limits limits;
} sqw_convolver;

/* Chooses the method and the block size. The caller sets the weights and the bias in `params`,
 * and may lower the number of taps afterwards. */
sqw_convolver sqw_make_convolver(const sqw_conv_kernels *kernels, sqw_filter_shape shape);

void sqw_name_convolver(const sqw_convolver *convolver, char *text, size_t capacity);

int64_t sqw_packed_bytes(const sqw_convolver *convolver);

/* Fills `packed`, and points params.weights at it. */
void sqw_pack_weights(sqw_convolver *convolver, sqw_weight_view weights, char *packed);

/* Bytes of scratch: the method's for one block, and sqw_convolve's for one thread. */
int64_t sqw_method_bytes(const sqw_convolver *convolver);
int64_t sqw_convolver_bytes(const sqw_convolver *convolver);

double sqw_convolver_cycles(const sqw_convolver *convolver, int64_t rows);

void sqw_convolve(const sqw_job *job, const sqw_convolver *convolver, const sqw_conv_io *io,
                  sqw_activation activation);

#endif
