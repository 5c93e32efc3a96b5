/* From a caller's arguments to a checked job. */
#ifndef SQW_API_JOB_H
#define SQW_API_JOB_H

#include "api/plan.h"

typedef enum sqw_direction { SQW_FORWARD, SQW_BACKWARD } sqw_direction;

/* Checks types, shapes and offsets. Data, and the forward output, may be missing. */
sqw_status sqw_job_open(const sqw_plan *plan, const sqw_args *args, sqw_direction direction,
                        sqw_job *job);

/* Checks that an open job has all its memory, and that nothing it writes overlaps the rest. */
sqw_status sqw_job_check_memory(const sqw_job *job, sqw_direction direction);

/* sqw_apply, with sqw_args.threads. */
sqw_status sqw_apply_on_threads(const sqw_plan *plan, const sqw_tensor *input, int threads,
                                sqw_tensor *output);

#endif
