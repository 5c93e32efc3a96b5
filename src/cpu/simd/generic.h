/* Any CPU: 128-bit vectors as the compiler sees fit, and no fused multiply-add. */
#ifndef SQW_CPU_SIMD_GENERIC_H
#define SQW_CPU_SIMD_GENERIC_H

#include <math.h>

#include "cpu/simd/narrow_vectors.h"

#define VECTOR_REGISTERS 16

SQW_INLINE vec vfma(vec a, vec b, vec c)
{
    return a * b + c;
}

SQW_INLINE vec vfms(vec a, vec b, vec c)
{
    return a * b - c;
}

SQW_INLINE vec vfnma(vec a, vec b, vec c)
{
    return c - a * b;
}

SQW_INLINE vec vsqrt(vec a)
{
    UNROLL
    for (int lane = 0; lane < LANES; lane++)
        a[lane] = (real)sqrt(a[lane]);
    return a;
}

#endif
