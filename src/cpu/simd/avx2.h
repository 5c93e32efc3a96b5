/* x86-64 with AVX2 and FMA. */
#ifndef SQW_CPU_SIMD_AVX2_H
#define SQW_CPU_SIMD_AVX2_H

#define VECTOR_BYTES 32
#define VECTOR_REGISTERS 16

#if SQW_REAL_BITS == 32
#define INTRINSIC(name) _mm256_##name##_ps
#else
#define INTRINSIC(name) _mm256_##name##_pd
#endif

#include "cpu/simd/x86.h"

typedef vec vmask;

SQW_INLINE vmask vless(vec a, vec b)
{
    return INTRINSIC(cmp)(a, b, _CMP_LT_OQ);
}

SQW_INLINE vmask vequal(vec a, vec b)
{
    return INTRINSIC(cmp)(a, b, _CMP_EQ_OQ);
}

SQW_INLINE vec vselect(vmask mask, vec a, vec b)
{
    return INTRINSIC(blendv)(b, a, mask);
}

SQW_INLINE __m256i first_lanes(int count)
{
    return _mm256_cmpgt_epi32(_mm256_set1_epi32(count * (SQW_REAL_BITS / 32)),
                              _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

SQW_INLINE vec vload_part(const real *from, int count)
{
    return INTRINSIC(maskload)(from, first_lanes(count));
}

/* In pieces of 16, 8 and 4 bytes, because a masked store is microcoded on AMD's cores. */
SQW_INLINE void vstore_part(real *to, vec a, int count)
{
    const int bytes = count * (SQW_REAL_BITS / 8);
    char *at = (char *)to;
    __m128i part = _mm256_castsi256_si128((__m256i)a);
    if (bytes & 16) {
        _mm_storeu_si128((__m128i *)at, part);
        part = _mm256_extracti128_si256((__m256i)a, 1);
        at += 16;
    }
    if (bytes & 8) {
        _mm_storel_epi64((__m128i *)at, part);
        part = _mm_unpackhi_epi64(part, part);
        at += 8;
    }
    if (bytes & 4)
        _mm_store_ss((float *)at, (__m128)part);
}

/* Transposes the 2 x 2 matrix of 128-bit halves. */
SQW_INLINE void transpose_halves(vec *a, vec *b)
{
    const vec first = vin_register(*a), second = vin_register(*b);
    *a = INTRINSIC(permute2f128)(first, second, 0x20);
    *b = INTRINSIC(permute2f128)(first, second, 0x31);
}

SQW_INLINE void vzip(vec a, vec b, vec *low, vec *high)
{
    *low = INTRINSIC(unpacklo)(a, b);
    *high = INTRINSIC(unpackhi)(a, b);
    transpose_halves(low, high);
}

SQW_INLINE void vunzip(vec low, vec high, vec *a, vec *b)
{
    transpose_halves(&low, &high);
    *a = INTRINSIC(shuffle)(low, high, GROUP == 4 ? 0x88 : 0x0);
    *b = INTRINSIC(shuffle)(low, high, GROUP == 4 ? 0xDD : 0xF);
}

SQW_INLINE vec vshift_in(vec a, real x)
{
    const vec first_replaced = INTRINSIC(blend)(a, vset(x), 1);
#if SQW_REAL_BITS == 32
    return _mm256_permutevar8x32_ps(first_replaced, _mm256_setr_epi32(1, 2, 3, 4, 5, 6, 7, 0));
#else
    return _mm256_permute4x64_pd(first_replaced, 0x39);
#endif
}

SQW_INLINE void vtranspose(vec rows[LANES])
{
    UNROLL
    for (int i = 0; i < GROUP; i++)
        transpose_halves(&rows[i], &rows[GROUP + i]);
    transpose_groups(rows);
    transpose_groups(rows + GROUP);
}

#endif
