#ifndef SQW_CPU_CONV_KERNELS_FEW_CHANNELS_H
#define SQW_CPU_CONV_KERNELS_FEW_CHANNELS_H

#include "cpu/conv/kernels.h"
#include "cpu/dispatch.h"

/* It takes the indirect GEMM's packed weights. */
void KERNEL_TABLE(convolve_run)(const sqw_conv_params *params, const sqw_conv_run *run);

#endif
