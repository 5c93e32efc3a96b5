/* Adds batches, for the branches of a sum. */
#ifndef SQW_CPU_CONV_ADD_H
#define SQW_CPU_CONV_ADD_H

#include "cpu/conv/convolver.h"

/* Writes (a + b) * scale for the rows of `to`, which may be `a` itself. `b` may be NULL. The rows
 * of `a` and `b` are contiguous. */
void sqw_add_batches(const sqw_conv_kernels *kernels, int threads, const sqw_batch *to,
                     const sqw_batch *a, const sqw_batch *b, double scale);

#endif
