/* The CPU back end. */
#ifndef SQW_CPU_ENGINES_H
#define SQW_CPU_ENGINES_H

#include "ops/operator.h"

extern const sqw_engine sqw_cpu_mirror_pad, sqw_cpu_stft, sqw_cpu_istft, sqw_cpu_features,
    sqw_cpu_sequence_conv, sqw_cpu_sequence_pool, sqw_cpu_resample;
extern const sqw_engine sqw_cpu_activation, sqw_cpu_sequence_conv_transpose, sqw_cpu_sequence_norm;

#endif
