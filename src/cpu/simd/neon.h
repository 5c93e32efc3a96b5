/* AArch64. */
#ifndef SQW_CPU_SIMD_NEON_H
#define SQW_CPU_SIMD_NEON_H

#include <arm_neon.h>

#include "cpu/simd/narrow_vectors.h"

#define VECTOR_REGISTERS 32

#if SQW_REAL_BITS == 32
#define INTRINSIC(name) name##q_f32
#else
#define INTRINSIC(name) name##q_f64
#endif

SQW_INLINE vec vfma(vec a, vec b, vec c)
{
    return INTRINSIC(vfma)(c, a, b);
}

SQW_INLINE vec vfms(vec a, vec b, vec c)
{
    return INTRINSIC(vfma)(-c, a, b);
}

SQW_INLINE vec vfnma(vec a, vec b, vec c)
{
    return INTRINSIC(vfms)(c, a, b);
}

SQW_INLINE vec vsqrt(vec a)
{
    return INTRINSIC(vsqrt)(a);
}

#endif
