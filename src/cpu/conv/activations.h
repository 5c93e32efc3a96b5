/* Activations on the rows of a matrix, whose columns have no gaps between them. */
#ifndef SQW_CPU_CONV_ACTIVATIONS_H
#define SQW_CPU_CONV_ACTIVATIONS_H

#include "cpu/conv/matrix.h"
#include "math/activation_kinds.h"

typedef struct sqw_activation_kernels {
    void (*apply)(sqw_activation activation, sqw_grid values, int64_t rows, int64_t columns);
    /* Takes the gradient of the result to that of the argument. `at` is as for vslope, and may
     * be `to` itself. */
    void (*pull_back)(sqw_activation activation, sqw_grid to, sqw_grid at, sqw_grid gradient,
                      int64_t rows, int64_t columns);
} sqw_activation_kernels;

#endif
