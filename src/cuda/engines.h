/* The CUDA back end, defined only in a build that has it. */
#ifndef SQW_CUDA_ENGINES_H
#define SQW_CUDA_ENGINES_H

#include "ops/operator.h"

extern const sqw_engine sqw_cuda_mirror_pad, sqw_cuda_stft, sqw_cuda_istft, sqw_cuda_features,
    sqw_cuda_sequence_conv, sqw_cuda_sequence_pool;

#endif
