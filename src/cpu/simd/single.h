/* One lane with fused multiply-add: the bits of the wide tiers, for work that cannot fill them. */
#ifndef SQW_CPU_SIMD_SINGLE_H
#define SQW_CPU_SIMD_SINGLE_H

#include "math/scalar.h"

#define LANES 1

SQW_INLINE vec vload_part(const real *from, int count)
{
    return count ? *from : 0;
}

SQW_INLINE void vstore_part(real *to, vec a, int count)
{
    if (count)
        *to = a;
}

SQW_INLINE void vzip(vec a, vec b, vec *low, vec *high)
{
    *low = a;
    *high = b;
}

SQW_INLINE void vunzip(vec low, vec high, vec *a, vec *b)
{
    vzip(low, high, a, b);
}

SQW_INLINE vec vshift_in(vec a, real x)
{
    (void)a;
    return x;
}

SQW_INLINE void vtranspose(const vec rows[LANES])
{
    (void)rows;
}

#endif
