/* Activations on the rows of a matrix. Each row is contiguous. */
#ifndef SQW_CPU_CONV_ACTIVATIONS_H
#define SQW_CPU_CONV_ACTIVATIONS_H

#include "cpu/matrix/matrix.h"
#include "math/activation_kinds.h"

typedef struct sqw_activation_kernels {
    /* `from` may be `to` itself. */
    void (*apply)(sqw_activation activation, sqw_matrix_view to, sqw_matrix_view from, int64_t rows,
                  int64_t columns);
    /* Writes the gradient of the argument, given that of the result. `at` holds the values that
     * vslope takes, and may be `to` itself. */
    void (*backward)(sqw_activation activation, sqw_matrix_view to, sqw_matrix_view at,
                     sqw_matrix_view gradient, int64_t rows, int64_t columns);
} sqw_activation_kernels;

#endif
