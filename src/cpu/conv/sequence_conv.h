/* What the forward and backward passes of sequence_conv share. */
#ifndef SQW_CPU_CONV_SEQUENCE_CONV_H
#define SQW_CPU_CONV_SEQUENCE_CONV_H

#include "cpu/conv/convolver.h"
#include "ops/sequence_conv.h"

typedef struct sqw_conv_state {
    sqw_conv_kernels kernels;
    sqw_convolver forward; /* with the plan's own weight and bias */
    char *packed;
    char *zeros; /* as long as a row of input or of output */
} sqw_conv_state;

/* Workspace for copies of the arrays that a job brings in its arguments. */
typedef struct sqw_conv_arrays {
    char *weights, *bias, *padding;
} sqw_conv_arrays;

sqw_conv_arrays sqw_take_conv_arrays(sqw_arena *arena, const sqw_job *job);

/* A weight or its gradient, in either shape. */
sqw_weight_view sqw_view_weight(const sqw_conv_problem *conv, const sqw_tensor *weight);

/* A tensor of rank 1 or 2. */
sqw_matrix_view sqw_view_matrix(const sqw_tensor *matrix);

/* Reads the job's input and writes `output`, a batch of the same shape as the job's output. */
sqw_conv_io sqw_forward_io(const sqw_job *job, const sqw_conv_arrays *arrays,
                           const sqw_batch *output);

void sqw_convolve_forward(const sqw_job *job, const sqw_conv_arrays *arrays, const sqw_conv_io *io,
                          sqw_activation activation);

/* The gradients of weight and bias. io->output holds the gradient before the activation, in rows
 * that are evenly spaced across the whole batch. */
sqw_scratch sqw_weight_gradient_scratch(const sqw_job *job);
void sqw_weight_gradient(const sqw_job *job, const sqw_conv_io *io, char *shared);

sqw_scratch sqw_conv_backward_scratch(const sqw_job *job);
sqw_status sqw_conv_backward(const sqw_job *job);

#endif
