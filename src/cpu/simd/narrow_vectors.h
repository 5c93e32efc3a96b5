/* What the 128-bit tiers share: the compiler finds the right instructions for these by itself. */
#ifndef SQW_CPU_SIMD_NARROW_VECTORS_H
#define SQW_CPU_SIMD_NARROW_VECTORS_H

#define VECTOR_BYTES 16
#include "cpu/simd/vector_type.h"

typedef vint vmask;

SQW_INLINE vec vset(real x)
{
#if LANES == 4
    return (vec){x, x, x, x};
#else
    return (vec){x, x};
#endif
}

SQW_INLINE vec vin_register(vec a)
{
    return a;
}

SQW_INLINE vmask vless(vec a, vec b)
{
    return (vmask)(a < b);
}

SQW_INLINE vmask vequal(vec a, vec b)
{
    return (vmask)(a == b);
}

SQW_INLINE vec vselect(vmask mask, vec a, vec b)
{
    /* In 32-bit words, because gcc 12 crashes on nested selections of doubles for plain SSE2. */
    typedef int32_t words __attribute__((vector_size(VECTOR_BYTES)));
    return (vec)(((words)mask & (words)a) | (~(words)mask & (words)b));
}

SQW_INLINE vec vload_part(const real *from, int count)
{
    vec a = vset(0);
    UNROLL
    for (int lane = 0; lane < LANES; lane++)
        if (lane < count)
            a[lane] = from[lane];
    return a;
}

SQW_INLINE void vstore_part(real *to, vec a, int count)
{
    UNROLL
    for (int lane = 0; lane < LANES; lane++)
        if (lane < count)
            to[lane] = a[lane];
}

SQW_INLINE void vzip(vec a, vec b, vec *low, vec *high)
{
#if LANES == 4
    *low = (vec){a[0], b[0], a[1], b[1]};
    *high = (vec){a[2], b[2], a[3], b[3]};
#else
    *low = (vec){a[0], b[0]};
    *high = (vec){a[1], b[1]};
#endif
}

SQW_INLINE void vunzip(vec low, vec high, vec *a, vec *b)
{
#if LANES == 4
    *a = (vec){low[0], low[2], high[0], high[2]};
    *b = (vec){low[1], low[3], high[1], high[3]};
#else
    vzip(low, high, a, b);
#endif
}

SQW_INLINE vec vshift_in(vec a, real x)
{
#if LANES == 4
    return (vec){a[1], a[2], a[3], x};
#else
    return (vec){a[1], x};
#endif
}

SQW_INLINE void vtranspose(vec rows[LANES])
{
#if LANES == 4
    vec even_low, even_high, odd_low, odd_high;
    vzip(rows[0], rows[2], &even_low, &even_high);
    vzip(rows[1], rows[3], &odd_low, &odd_high);
    vzip(even_low, odd_low, &rows[0], &rows[1]);
    vzip(even_high, odd_high, &rows[2], &rows[3]);
#else
    vzip(rows[0], rows[1], &rows[0], &rows[1]);
#endif
}

#endif
