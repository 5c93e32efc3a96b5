/* One convolution by the direct method, from packing its weights to running it on threads. The
 * forward pass is one, and so is the gradient of the input. */
#ifndef SQW_CPU_CONV_CONVOLVER_H
#define SQW_CPU_CONV_CONVOLVER_H

#include "cpu/conv/activations.h"
#include "cpu/conv/blocks.h"
#include "cpu/conv/winograd_kernels.h"
#include "cpu/dispatch.h"
#include "ops/operator.h"

/* The kernels of one tier and precision. */
typedef struct sqw_conv_kernels {
    sqw_tier tier;
    const sqw_conv_method *igemm, *few_filters, *depthwise;
    const sqw_winograd_kernels *winograd;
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

static inline sqw_matrix_view sqw_tap_matrix(sqw_weight_view weights, int64_t tap)
{
    weights.matrix.data += tap * weights.tap_stride;
    return weights.matrix;
}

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

/* The epilogue that applies the activation, which then becomes none; or else a plain store. */
sqw_epilogue sqw_fuse_activation(sqw_activation *activation);

/* What follows the kernels: the activation and the residual, and copying staged results to the
 * output. */
void sqw_activate_segments(const sqw_conv_kernels *kernels, const sqw_conv_io *io,
                           sqw_activation activation, const sqw_conv_segment *segments,
                           int64_t count);
void sqw_unstage_segments(const sqw_conv_io *io, const sqw_conv_segment *segments, int64_t count);

void sqw_convolve(const sqw_job *job, const sqw_convolver *convolver, const sqw_conv_io *io,
                  sqw_activation activation);

#endif
