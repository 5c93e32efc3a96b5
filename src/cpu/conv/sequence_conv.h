/* What the forward and backward passes of sequence_conv share. */
#ifndef SQW_CPU_CONV_SEQUENCE_CONV_H
#define SQW_CPU_CONV_SEQUENCE_CONV_H

#include "cpu/conv/convolver.h"
#include "ops/sequence_conv.h"

typedef struct sqw_conv_state {
    sqw_conv_kernels kernels;
    sqw_convolver forward; /* with the plan's own weight and bias */
    char *packed;
    char *zeros; /* a row of input or of output */
} sqw_conv_state;

/* Room for the arrays that a job brings in its arguments. */
typedef struct sqw_conv_arrays {
    char *weights, *bias, *padding;
} sqw_conv_arrays;

sqw_conv_arrays sqw_take_conv_arrays(sqw_arena *arena, const sqw_job *job);

/* A weight or its gradient, in either shape. */
sqw_weight_view sqw_view_weight(const sqw_conv_problem *conv, const sqw_tensor *weight);

/* A tensor of rank 1 or 2. */
sqw_grid sqw_view_matrix(const sqw_tensor *matrix);

/* The route from the job's input to a batch like its output. */
sqw_conv_route sqw_forward_route(const sqw_job *job, const sqw_conv_arrays *arrays,
                                 const sqw_batch *target);

void sqw_convolve_forward(const sqw_job *job, const sqw_conv_arrays *arrays,
                          const sqw_conv_route *route, sqw_activation activation);

/* The gradients of weight and bias. The route's target is the gradient before the activation, whose
 * rows are evenly spaced across the whole batch. */
sqw_scratch sqw_weight_gradient_scratch(const sqw_job *job);
void sqw_find_weight_gradient(const sqw_job *job, const sqw_conv_route *route, char *shared);

sqw_scratch sqw_conv_backward_scratch(const sqw_job *job);
sqw_status sqw_conv_backward(const sqw_job *job);

#endif
