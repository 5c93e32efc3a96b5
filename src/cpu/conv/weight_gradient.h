/* The gradients of a convolution's weight and bias. */
#ifndef SQW_CPU_CONV_WEIGHT_GRADIENT_H
#define SQW_CPU_CONV_WEIGHT_GRADIENT_H

#include "cpu/conv/convolver.h"

typedef struct sqw_weight_gradient {
    const sqw_convolver *forward;
    int64_t rows; /* of its output */
    bool wants_weight, wants_bias;
    sqw_weight_view weight; /* where to write each */
    sqw_matrix_view bias;
} sqw_weight_gradient;

sqw_scratch sqw_weight_gradient_scratch(sqw_weight_gradient task);

/* io->output holds the gradient before the activation, in contiguous rows that are evenly spaced
 * across the whole batch. io->zeros is as long as those rows too. */
void sqw_sum_weight_gradient(const sqw_job *job, sqw_weight_gradient task, const sqw_conv_io *io,
                             char *shared);

#endif
