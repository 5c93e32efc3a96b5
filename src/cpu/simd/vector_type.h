/* What every vector tier shares, given its VECTOR_BYTES. The compiler's vector types bring the
 * operators and subscripts with them. */
#ifndef SQW_CPU_SIMD_VECTOR_TYPE_H
#define SQW_CPU_SIMD_VECTOR_TYPE_H

#include "math/real.h"

#define LANES (VECTOR_BYTES * 8 / SQW_REAL_BITS)

typedef real vec __attribute__((vector_size(VECTOR_BYTES)));
typedef real_bits vint __attribute__((vector_size(VECTOR_BYTES)));

SQW_INLINE vint vbits(vec a)
{
    return (vint)a;
}

SQW_INLINE vec vfrom_bits(vint bits)
{
    return (vec)bits;
}

#endif
