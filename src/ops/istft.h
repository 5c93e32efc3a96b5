#ifndef SQW_OPS_ISTFT_H
#define SQW_OPS_ISTFT_H

#include "ops/transform.h"

/* Real samples come from the first n_fft/2 + 1 bins alone, as in PyTorch. */
typedef struct sqw_istft_problem {
    sqw_transform transform;
    int64_t onesided; /* or SQW_AUTO */
    void *squares;    /* the squared window, laid out like scaled_window */
} sqw_istft_problem;

extern const sqw_operator sqw_istft_operator;

#endif
