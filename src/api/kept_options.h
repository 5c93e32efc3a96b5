/* A plan's own copy of the options that it was made with, from which it can be made again. */
#ifndef SQW_API_KEPT_OPTIONS_H
#define SQW_API_KEPT_OPTIONS_H

#include "api/plan.h"

/* Fills plan->values from the options as they were `given`. Where `init` has pointed the `resolved`
 * ones at an array that the problem holds, that serves as the copy. */
sqw_status sqw_keep_options(sqw_plan *plan, const void *given, const void *resolved);

#endif
