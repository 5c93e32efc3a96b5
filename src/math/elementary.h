/* Maximum, logarithm and exponential on `vec`. They are our own because libm's bits differ from
 * one system to the next. A NaN survives each of them. */
#ifndef SQW_MATH_ELEMENTARY_H
#define SQW_MATH_ELEMENTARY_H

#include <float.h>
#include <math.h>

#include "math/real.h"

/* A NaN in `x` survives; `bound` is taken to be a number. x86 has an instruction for just this. */
#ifndef HAS_VAT_LEAST
SQW_INLINE vec vat_least(vec x, vec bound)
{
    return vselect(vless(x, bound), bound, x);
}
#endif

SQW_INLINE vec vat_most(vec x, vec bound)
{
    return vselect(vless(bound, x), bound, x);
}

/* A NaN on either side survives. */
SQW_INLINE vec vmax(vec a, vec b)
{
    return vselect(vequal(b, b), vat_least(a, b), b);
}

/* Adding this rounds a small number to an integer, and leaves that integer in the low bits. */
#define ROUNDING_SHIFT ((real)((real_bits)3 << (REAL_MANTISSA_BITS - 1)))

/* A logarithm to some base b, as two constants: log_b(2) in a head of 12 bits, which any exponent
 * multiplies exactly, and its remainder; and log_b(e). */
typedef struct log_base {
    real per_octave_head, per_octave_tail, per_neper;
} log_base;

SQW_INLINE log_base base_e(void)
{
    const log_base base = {(real)0.693115234375, (real)3.1946184945309417232e-5, 1};
    return base;
}

SQW_INLINE log_base base_10(void)
{
    const log_base base = {(real)0.301025390625, (real)4.6050389811952137389e-6,
                           (real)0.43429448190325182765};
    return base;
}

SQW_INLINE log_base base_decibel(void)
{
    const log_base base = {(real)3.009765625, (real)5.3433163981195213739e-4,
                           (real)4.3429448190325182765};
    return base;
}

/* ln(m) for m in [sqrt(1/2), sqrt(2)]: 2 atanh(s) with s = f/(2 + f) and f = m - 1. Writing 2s as
 * f - s*f keeps the division's error out of the leading term. */
SQW_INLINE vec log_near_one(vec m)
{
    const int terms = SQW_REAL_BITS == 32 ? 4 : 10;
    const vec f = m - vset(1), s = f / (m + vset(1)), z = s * s;
    vec series = vset((real)(2.0 / (2 * terms + 1)));
    UNROLL
    for (int k = terms - 1; k >= 1; k--)
        series = vfma(series, z, vset((real)(2.0 / (2 * k + 1))));
    return vfnma(s, vfnma(z, series, f), f);
}

/* log(x * 2^-bias) for a positive, normal x. An infinity or a NaN comes back as it is. */
SQW_INLINE vec log_of_normal(vec x, vec bias, log_base base)
{
    /* x = m * 2^exponent. A NaN's sign is dropped first, so that the integers cannot overflow. */
    const real_bits one = (real_bits)1 << REAL_MANTISSA_BITS;
    const vint magnitude = vbits(x) & ~vbits(vset(-(real)0));
    const vint above = magnitude - vbits(vset((real)0.70710678118654752));
    const vec m = vfrom_bits(magnitude - (above & -one));
    const vec octaves = vfrom_bits(vbits(vset(ROUNDING_SHIFT)) + (above >> REAL_MANTISSA_BITS)) -
                        (vset(ROUNDING_SHIFT) + bias);

    const vec small =
        vfma(log_near_one(m), vset(base.per_neper), octaves * vset(base.per_octave_tail));
    return vselect(vless(x, vset((real)INFINITY)), vfma(octaves, vset(base.per_octave_head), small),
                   x);
}

#define SMALLEST_NORMAL (SQW_REAL_BITS == 32 ? (real)FLT_MIN : (real)DBL_MIN)

SQW_INLINE vec vlog_to_base(vec x, log_base base)
{
    const vmask subnormal = vless(x, vset(SMALLEST_NORMAL));
    const vec lifted = vselect(subnormal, x * vset((real)((real_bits)1 << REAL_MANTISSA_BITS)), x);
    vec result = log_of_normal(lifted, vselect(subnormal, vset(REAL_MANTISSA_BITS), vset(0)), base);
    result = vselect(vequal(x, vset(0)), vset(-(real)INFINITY), result);
    return vselect(vless(x, vset(0)), vset((real)NAN), result);
}

SQW_INLINE vec vlog(vec x)
{
    return vlog_to_base(x, base_e());
}

/* exp(r) - 1 for |r| <= ln(2)/2, by its Taylor series. */
SQW_INLINE vec expm1_near_zero(vec r)
{
    const int degree = SQW_REAL_BITS == 32 ? 7 : 13;
    double factorial = SQW_REAL_BITS == 32 ? 5040.0 : 6227020800.0;
    vec series = vset((real)(1 / factorial));
    UNROLL
    for (int k = degree; k > 2; k--) {
        factorial /= k;
        series = vfma(series, r, vset((real)(1 / factorial)));
    }
    return vfma(series, r * r, r);
}

SQW_INLINE vec power_of_two(vint exponent)
{
    return vfrom_bits((exponent + REAL_EXPONENT_BIAS) << REAL_MANTISSA_BITS);
}

/* Writes x as exponent*ln(2) + r, and returns r. */
SQW_INLINE vec take_octaves(vec x, vint *exponent)
{
    const vec shifted = vfma(x, vset((real)1.4426950408889634074), vset(ROUNDING_SHIFT));
    const vec octaves = shifted - vset(ROUNDING_SHIFT);
    *exponent = vbits(shifted) - vbits(vset(ROUNDING_SHIFT));
    return vfnma(octaves, vset(base_e().per_octave_tail),
                 vfnma(octaves, vset(base_e().per_octave_head), x));
}

SQW_INLINE vec vexp(vec x)
{
    /* Beyond the limit the result is 0 or infinite anyway. A NaN is set aside until the end. */
    const real limit = SQW_REAL_BITS == 32 ? 110 : 760;
    const vmask is_number = vequal(x, x);
    const vec bounded =
        vselect(is_number, vat_most(vat_least(x, vset(-limit)), vset(limit)), vset(0));

    vint exponent;
    const vec r = take_octaves(bounded, &exponent);

    /* 2^exponent in two factors, so that subnormal and overflowing results come out right. */
    const vint half = exponent >> 1;
    const vec result =
        (expm1_near_zero(r) + vset(1)) * power_of_two(half) * power_of_two(exponent - half);
    return vselect(is_number, result, x);
}

#endif
