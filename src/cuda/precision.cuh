/* The working precision, and its way to and from memory of a type that is known at run time. */
#ifndef SQW_CUDA_PRECISION_CUH
#define SQW_CUDA_PRECISION_CUH

#include "cuda/device.cuh"
#include "math/scalar.h"

/* The usual type does not go by way of float64, which most GPUs are slow at. */
DEVICE real load_real(const char *at, sqw_dtype dtype)
{
    return dtype == REAL_DTYPE ? *(const real *)at : (real)sqw_read_scalar(at, dtype);
}

DEVICE void store_real(char *at, sqw_dtype dtype, real value)
{
    if (dtype == REAL_DTYPE)
        *(real *)at = value;
    else
        sqw_write_scalar(at, dtype, value);
}

#endif
