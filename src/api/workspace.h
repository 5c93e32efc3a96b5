/* A workspace is a shared part and one part per thread, each on a cache line of its own. */
#ifndef SQW_API_WORKSPACE_H
#define SQW_API_WORKSPACE_H

#include "ops/operator.h"

/* With room to align the start; 0 if nothing is needed. */
sqw_status sqw_workspace_bytes(sqw_scratch scratch, int threads, size_t *bytes);

/* Points the job into `memory`, and lowers job->threads to what fits there. */
sqw_status sqw_attach_workspace(sqw_job *job, sqw_scratch scratch, void *memory, size_t bytes);

#endif
