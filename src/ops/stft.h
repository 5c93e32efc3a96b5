#ifndef SQW_OPS_STFT_H
#define SQW_OPS_STFT_H

#include "ops/transform.h"

typedef struct sqw_stft_problem {
    sqw_transform transform;
    sqw_dtype output_dtype;
    int64_t bins;
} sqw_stft_problem;

extern const sqw_operator sqw_stft_operator;

#endif
