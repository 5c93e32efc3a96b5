/* The vocabulary of real.h on one number: for the GPU, for tables, and for single frames. */
#ifndef SQW_MATH_SCALAR_H
#define SQW_MATH_SCALAR_H

#include <math.h>
#include <stdbool.h>
#include <string.h>

#include "math/real.h"

typedef real vec;
typedef real_bits vint;
typedef bool vmask;

#if SQW_REAL_BITS == 32
#define REAL_FUNCTION(name) name##f
#else
#define REAL_FUNCTION(name) name
#endif

SQW_INLINE vec vset(real x)
{
    return x;
}

SQW_INLINE vec vin_register(vec a)
{
    return a;
}

/* IEEE 754 defines fma and sqrt exactly, so even libm's give the same bits everywhere. */
SQW_INLINE vec vfma(vec a, vec b, vec c)
{
    return REAL_FUNCTION(fma)(a, b, c);
}

SQW_INLINE vec vfms(vec a, vec b, vec c)
{
    return vfma(a, b, -c);
}

SQW_INLINE vec vfnma(vec a, vec b, vec c)
{
    return vfma(-a, b, c);
}

SQW_INLINE vec vsqrt(vec a)
{
    return REAL_FUNCTION(sqrt)(a);
}

SQW_INLINE vmask vless(vec a, vec b)
{
    return a < b;
}

SQW_INLINE vmask vequal(vec a, vec b)
{
    return a == b;
}

SQW_INLINE vec vselect(vmask mask, vec a, vec b)
{
    return mask ? a : b;
}

SQW_INLINE vint vbits(vec a)
{
    vint bits;
    memcpy(&bits, &a, sizeof bits);
    return bits;
}

SQW_INLINE vec vfrom_bits(vint bits)
{
    vec a;
    memcpy(&a, &bits, sizeof a);
    return a;
}

#endif
