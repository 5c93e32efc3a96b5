/* What the layers that have weights share. */
#ifndef SQW_OPS_PARAMETERS_H
#define SQW_OPS_PARAMETERS_H

#include "base/tensor.h"
#include "seqwave/operator.h"

enum { SQW_TRAINED = SQW_OPTION_PER_RUN | SQW_OPTION_HAS_GRADIENT };

enum { SQW_MAX_TAPS = 1 << 20 }; /* a thread's workspace holds a dozen input rows for each */

/* If an array is given, checks it against the shape of `own`, which is contiguous and of rank 3 at
 * most, and gives `own` a copy of its data, for sqw_free. */
sqw_status sqw_keep_array(const char *name, sqw_tensor *own, const sqw_tensor *given);

sqw_status sqw_check_divisible(const char *name, int64_t count, int64_t groups);

static inline sqw_status sqw_check_optional(const char *name, const sqw_tensor *given,
                                            const sqw_tensor *expected)
{
    return given ? sqw_check_shape(name, given, expected) : SQW_OK;
}

#endif
