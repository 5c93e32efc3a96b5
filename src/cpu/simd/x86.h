/* What AVX2 and AVX-512 share, given INTRINSIC(name) for their width and precision. */
#ifndef SQW_CPU_SIMD_X86_H
#define SQW_CPU_SIMD_X86_H

#include <immintrin.h>

#include "cpu/simd/vector_type.h"

SQW_INLINE vec vset(real x)
{
    return INTRINSIC(set1)(x);
}

/* Left to itself, gcc repeats a load in each instruction that uses it. */
SQW_INLINE vec vin_register(vec a)
{
#ifndef __clang__
    __asm__("" : "+v"(a));
#endif
    return a;
}

SQW_INLINE vec vfma(vec a, vec b, vec c)
{
    return INTRINSIC(fmadd)(a, b, c);
}

SQW_INLINE vec vfms(vec a, vec b, vec c)
{
    return INTRINSIC(fmsub)(a, b, c);
}

SQW_INLINE vec vfnma(vec a, vec b, vec c)
{
    return INTRINSIC(fnmadd)(a, b, c);
}

SQW_INLINE vec vsqrt(vec a)
{
    return INTRINSIC(sqrt)(a);
}

#define HAS_VAT_LEAST
SQW_INLINE vec vat_least(vec x, vec bound)
{
    return INTRINSIC(max)(bound, x);
}

/* The reals in 128 bits: x86 shuffles are cheapest within such a group. */
#define GROUP (128 / SQW_REAL_BITS)

/* Transposes every GROUP x GROUP square that these rows hold side by side. */
SQW_INLINE void transpose_groups(vec rows[GROUP])
{
    const vec low = INTRINSIC(unpacklo)(rows[0], rows[1]);
    const vec high = INTRINSIC(unpackhi)(rows[0], rows[1]);
#if GROUP == 4
    const vec next_low = INTRINSIC(unpacklo)(rows[2], rows[3]);
    const vec next_high = INTRINSIC(unpackhi)(rows[2], rows[3]);
    rows[0] = INTRINSIC(shuffle)(low, next_low, 0x44);
    rows[1] = INTRINSIC(shuffle)(low, next_low, 0xEE);
    rows[2] = INTRINSIC(shuffle)(high, next_high, 0x44);
    rows[3] = INTRINSIC(shuffle)(high, next_high, 0xEE);
#else
    rows[0] = low;
    rows[1] = high;
#endif
}

#endif
