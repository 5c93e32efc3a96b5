/* An activation and its gradient on whole batches of any layout, on a job's threads. */
#ifndef SQW_CPU_CONV_ACTIVATE_H
#define SQW_CPU_CONV_ACTIVATE_H

#include "cpu/conv/convolver.h"

/* The bytes of one thread's scratch, for either. */
int64_t sqw_activate_bytes(const sqw_conv_kernels *kernels, int64_t columns);

/* With SQW_ACT_NONE it copies. */
void sqw_activate(const sqw_job *job, const sqw_conv_kernels *kernels, sqw_activation activation,
                  const sqw_batch *to, const sqw_batch *from);

/* Writes the gradient of the argument, given job->grad_output. `at` holds the arguments, or if
 * `at_results`, the results of an activation whose slope takes those. It may be `to` itself. */
void sqw_activate_backward(const sqw_job *job, const sqw_conv_kernels *kernels,
                           sqw_activation activation, const sqw_batch *to, const sqw_batch *at,
                           bool at_results);

#endif
