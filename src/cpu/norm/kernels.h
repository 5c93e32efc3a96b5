/* What sequence_norm's engine asks of its kernels. */
#ifndef SQW_CPU_NORM_KERNELS_H
#define SQW_CPU_NORM_KERNELS_H

#include "cpu/matrix/staging.h"

/* Some whole rows for a layer norm, or some whole columns of a sequence for an instance norm. */
typedef struct sqw_norm_block {
    int64_t rows, columns;
    sqw_matrix_view input, output; /* backward, `output` is grad_input, and may have no data */
    sqw_matrix_view gradient;
    const char *weight, *bias; /* contiguous, or NULL */
    double epsilon;
    double *grad_weight, *grad_bias; /* the backward pass adds to both */

    sqw_stage input_stage, output_stage, gradient_stage; /* each is `columns` wide */
    double *scratch;                                     /* [SQW_NORM_SCRATCH][columns] */
} sqw_norm_block;

enum { SQW_NORM_SCRATCH = 5 };

typedef void sqw_norm_kernel(const sqw_norm_block *block);

/* By sqw_norm_kind. */
typedef struct sqw_norm_kernels {
    sqw_norm_kernel *forward[2], *backward[2];
} sqw_norm_kernels;

#endif
