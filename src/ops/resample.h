#ifndef SQW_OPS_RESAMPLE_H
#define SQW_OPS_RESAMPLE_H

#include "ops/operator.h"
#include "ops/polyphase.h"

enum { SQW_MAX_STAGES = 2 };

/* Filters that run in turn; equal rates need none. The signal between two of them runs on past both
 * ends of the clip, as far as the second reads it. */
typedef struct sqw_cascade {
    int count;
    sqw_polyphase stages[SQW_MAX_STAGES];
} sqw_cascade;

typedef struct sqw_resample_problem {
    sqw_problem base;
    sqw_dtype precision; /* float32 or float64 */
    /* The filters are symmetric, so the gradient is the cascade run backwards. */
    sqw_cascade forward, backward;
} sqw_resample_problem;

extern const sqw_operator sqw_resample_operator;

#endif
