/* x86-64 with AVX-512 F, BW, DQ and VL: Skylake and later. */
#ifndef SQW_CPU_SIMD_AVX512_H
#define SQW_CPU_SIMD_AVX512_H

#define VECTOR_BYTES 64
#define VECTOR_REGISTERS 32

#if SQW_REAL_BITS == 32
#define INTRINSIC(name) _mm512_##name##_ps
#define COMPARE _mm512_cmp_ps_mask
#define SHUFFLE_GROUPS _mm512_shuffle_f32x4
#define LANE_NUMBERS ((vint){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15})
#define MASK_TYPE __mmask16
#else
#define INTRINSIC(name) _mm512_##name##_pd
#define COMPARE _mm512_cmp_pd_mask
#define SHUFFLE_GROUPS _mm512_shuffle_f64x2
#define LANE_NUMBERS ((vint){0, 1, 2, 3, 4, 5, 6, 7})
#define MASK_TYPE __mmask8
#endif

#include "cpu/simd/x86.h"

typedef MASK_TYPE vmask;

SQW_INLINE vmask vless(vec a, vec b)
{
    return COMPARE(a, b, _CMP_LT_OQ);
}

SQW_INLINE vmask vequal(vec a, vec b)
{
    return COMPARE(a, b, _CMP_EQ_OQ);
}

SQW_INLINE vec vselect(vmask mask, vec a, vec b)
{
    return INTRINSIC(mask_blend)(mask, b, a);
}

SQW_INLINE vmask first_lanes(int count)
{
    return (vmask)((1U << count) - 1);
}

SQW_INLINE vec vload_part(const real *from, int count)
{
    return INTRINSIC(maskz_loadu)(first_lanes(count), from);
}

SQW_INLINE void vstore_part(real *to, vec a, int count)
{
    INTRINSIC(mask_storeu)(to, first_lanes(count), a);
}

/* Picks lanes from a and b laid end to end. */
SQW_INLINE vec pick(vec a, vec b, vint lanes)
{
    return INTRINSIC(permutex2var)(a, (__m512i)lanes, b);
}

SQW_INLINE void vzip(vec a, vec b, vec *low, vec *high)
{
    const vint lanes = (LANE_NUMBERS >> 1) + (LANE_NUMBERS & 1) * LANES;
    *low = pick(a, b, lanes);
    *high = pick(a, b, lanes + LANES / 2);
}

SQW_INLINE void vunzip(vec low, vec high, vec *a, vec *b)
{
    *a = pick(low, high, LANE_NUMBERS * 2);
    *b = pick(low, high, LANE_NUMBERS * 2 + 1);
}

SQW_INLINE vec vshift_in(vec a, real x)
{
    return pick(a, vset(x), LANE_NUMBERS + 1);
}

/* The even 128-bit groups of both go to a, and the odd ones to b. */
SQW_INLINE void unzip_groups(vec *a, vec *b)
{
    const vec first = vin_register(*a), second = vin_register(*b);
    *a = SHUFFLE_GROUPS(first, second, 0x88);
    *b = SHUFFLE_GROUPS(first, second, 0xDD);
}

SQW_INLINE void vtranspose(vec rows[LANES])
{
    UNROLL
    for (int i = 0; i < GROUP; i++) {
        unzip_groups(&rows[i], &rows[GROUP + i]);
        unzip_groups(&rows[2 * GROUP + i], &rows[3 * GROUP + i]);
        unzip_groups(&rows[i], &rows[2 * GROUP + i]);
        unzip_groups(&rows[GROUP + i], &rows[3 * GROUP + i]);
    }
    UNROLL
    for (int i = 0; i < LANES; i += GROUP)
        transpose_groups(rows + i);
}

#endif
