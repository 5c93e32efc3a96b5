/* Runs plans on the device under test, from host tensors. */
#ifndef SUPPORT_RUN_H
#define SUPPORT_RUN_H

#include "seqwave/plan.h"
#include "support/tensors.h"

/* A poisoned host tensor with the result's type, shape and offsets. */
sqw_tensor *new_output(const sqw_plan *plan, const sqw_tensor *input, layout order);

/* sqw_output_shape, for tests of what it refuses. */
sqw_status try_output_shape(const sqw_plan *plan, const sqw_tensor *input, sqw_tensor *output);

/* sqw_run and sqw_backward, with a guarded and poisoned workspace of just the size they ask for. */
sqw_status try_run(const sqw_plan *plan, const sqw_args *args);
sqw_status try_backward(const sqw_plan *plan, const sqw_args *args);

/* Their first steps, for a test that keeps its arguments on the device. */
sqw_args args_on_device(const sqw_args *host);
void add_workspace(sqw_args *args, size_t bytes);

/* The result, and the gradient of the input. Both fail the test if the call is refused or writes
 * between the elements. */
sqw_tensor *run_forward(const sqw_plan *plan, const sqw_tensor *input, layout order);
sqw_tensor *run_backward(const sqw_plan *plan, const sqw_tensor *input,
                         const sqw_tensor *grad_output, layout order);

#endif
