/* The vector type of the tier being compiled. Besides the arithmetic of math/real.h it has:
 *
 *     LANES, VECTOR_REGISTERS
 *     vload(p), vstore(p, a)                      any alignment
 *     vload_part(p, n), vstore_part(p, a, n)      0 <= n <= LANES; the rest is zero, or untouched
 *     vzip(a, b, &low, &high)                     a0 b0 a1 b1 ...
 *     vunzip(low, high, &a, &b)                   its inverse
 *     vshift_in(a, x)                             a1 a2 ... x
 *     vtranspose(rows)                            LANES vectors, in place
 */
#ifndef SQW_CPU_SIMD_SIMD_H
#define SQW_CPU_SIMD_SIMD_H

#include <string.h>

#include "math/real.h"

#define SQW_QUOTE(text) #text
#define SQW_TIER_HEADER(tier) SQW_QUOTE(tier.h) // NOLINT(bugprone-macro-parentheses)
#include SQW_TIER_HEADER(SQW_TIER)

SQW_INLINE vec vload(const real *from)
{
    vec a;
    memcpy(&a, from, sizeof a);
    return a;
}

SQW_INLINE void vstore(real *to, vec a)
{
    memcpy(to, &a, sizeof a);
}

#endif
