/* What the forward and backward passes of sequence_conv_transpose share. */
#ifndef SQW_CPU_CONV_TRANSPOSE_H
#define SQW_CPU_CONV_TRANSPOSE_H

#include "cpu/conv/sequence_conv.h"
#include "ops/sequence_conv_transpose.h"

typedef struct sqw_transpose_state {
    /* `forward` is the merged convolution, or else one with the taps of the longest phase. In that
     * case `packed` holds phase after phase. */
    sqw_conv_state conv;
    char *bias; /* once for each row of a result */
} sqw_transpose_state;

/* A weight [F, K/groups, N], or its gradient. */
sqw_weight_view sqw_view_transpose_weight(const sqw_transpose_problem *conv,
                                          const sqw_tensor *weight);

/* Bytes of the workspace's common part that sqw_convolve_transposed needs at `shared`. */
int64_t sqw_transpose_shared_bytes(const sqw_job *job);

/* Reads the job's input and writes `output`, a batch of the same shape as the job's output. */
void sqw_convolve_transposed(const sqw_job *job, char *shared, const sqw_batch *output,
                             sqw_activation activation);

sqw_scratch sqw_transpose_backward_scratch(const sqw_job *job);
sqw_status sqw_transpose_backward(const sqw_job *job);

#endif
