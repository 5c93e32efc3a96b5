/* Runs a chain one step at a time on the whole batch, which a step that cannot be streamed needs,
 * and so does the backward pass. It allocates each step's result. */
#ifndef SQW_API_CHAIN_STEPWISE_H
#define SQW_API_CHAIN_STEPWISE_H

#include "api/chain/chain.h"

/* `stages` does what the chain's steps do, perhaps with some of them joined. */
sqw_status sqw_forward_stepwise(const sqw_job *job, sqw_plan *const *stages, int count);
sqw_status sqw_backward_stepwise(const sqw_job *job);

#endif
