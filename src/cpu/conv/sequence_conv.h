/* What the forward and backward passes of sequence_conv share. */
#ifndef SQW_CPU_CONV_SEQUENCE_CONV_H
#define SQW_CPU_CONV_SEQUENCE_CONV_H

#include "cpu/conv/winograd.h"
#include "ops/sequence_conv.h"

/* A convolution by both algorithms. Winograd's does what it can, and the direct one the rest. */
typedef struct sqw_convolution {
    sqw_convolver direct;
    sqw_winograd winograd;
} sqw_convolution;

/* Bytes for the packed weights of either algorithm, and of one thread's scratch. */
int64_t sqw_convolution_weight_bytes(const sqw_convolution *convolution);
int64_t sqw_convolution_thread_bytes(const sqw_convolution *convolution);

/* Runs with the weights that it has, or if `weights` is given, packs those into `packed` first. */
void sqw_run_convolution(const sqw_job *job, sqw_convolution convolution, sqw_conv_io io,
                         const sqw_weight_view *weights, char *packed, sqw_activation activation);

typedef struct sqw_conv_state {
    sqw_conv_kernels kernels;
    sqw_convolution forward;    /* with the plan's own weight and bias */
    char *packed, *transformed; /* the weight for each algorithm */
    char *zeros;                /* as long as a row of input or of output */
} sqw_conv_state;

/* Packs weights whose filters are contiguous, for both algorithms of `forward`. */
sqw_status sqw_keep_packed_weights(sqw_conv_state *state, sqw_weight_view weights);
void sqw_release_conv_state(void *memory);

/* Workspace for copies of the arrays that a job brings in its arguments. */
typedef struct sqw_conv_arrays {
    char *weights, *bias, *padding;
} sqw_conv_arrays;

sqw_conv_arrays sqw_take_conv_arrays(sqw_arena *arena, const sqw_job *job);

/* A weight or its gradient, in either shape. */
sqw_weight_view sqw_view_weight(const sqw_conv_problem *conv, const sqw_tensor *weight);

/* Reads the job's input and writes `output`, a batch of the same shape as the job's output. */
sqw_conv_io sqw_forward_io(const sqw_job *job, const sqw_conv_arrays *arrays,
                           const sqw_batch *output);

void sqw_convolve_forward(const sqw_job *job, const sqw_conv_arrays *arrays, const sqw_conv_io *io,
                          sqw_activation activation);

/* The gradients that come from outside the sequences: that of padding_data, and what a pad_mode
 * adds to that of the input. `transposed` has all the taps, with channels and filters exchanged. */
int64_t sqw_padding_gradient_bytes(const sqw_job *job, const sqw_convolver *transposed);
void sqw_padding_data_gradient(const sqw_job *job, const sqw_convolver *transposed,
                               const sqw_batch *gradient);
void sqw_add_mirrored_gradient(const sqw_job *job, const sqw_convolver *transposed,
                               const sqw_batch *gradient);

sqw_scratch sqw_conv_backward_scratch(const sqw_job *job);
sqw_status sqw_conv_backward(const sqw_job *job);

#endif
