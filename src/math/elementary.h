/* Maximum, logarithm, exponential and sine on `vec`. They are our own because libm's bits differ
 * from one system to the next. A NaN survives each of them. */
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

/* A logarithm has two steps, each a long chain of dependent operations, so that a caller can
 * interleave those of several numbers. The first writes x as (1 + f) * 2^octaves, with 1 + f in
 * [sqrt(1/2), sqrt(2)], and finds s = f/(2 + f). */
typedef struct log_argument {
    vec octaves, f, s;
} log_argument;

/* For log(x * 2^-bias), with a positive, normal x. An infinity or a NaN is passed on as `octaves`.
 */
SQW_INLINE log_argument reduce_for_log(vec x, vec bias)
{
    const real_bits one = (real_bits)1 << REAL_MANTISSA_BITS;
    const vint above = vbits(x) - vbits(vset((real)0.70710678118654752));
    const vec m = vfrom_bits(vbits(x) - (above & -one)), f = m - vset(1);
    const vec octaves = vfrom_bits(vbits(vset(ROUNDING_SHIFT)) + (above >> REAL_MANTISSA_BITS)) -
                        (vset(ROUNDING_SHIFT) + bias);
    const log_argument reduced = {vselect(vless(x, vset((real)INFINITY)), octaves, x), f,
                                  f / (m + vset(1))};
    return reduced;
}

/* ln(1 + f) is 2 atanh(s). Writing 2s as f - s*f keeps the division's error out of the leading
 * term. */
SQW_INLINE vec log_of_reduced(log_argument a, log_base base)
{
    const int terms = SQW_REAL_BITS == 32 ? 4 : 10;
    const vec z = a.s * a.s;
    vec series = vset((real)(2.0 / (2 * terms + 1)));
    UNROLL
    for (int k = terms - 1; k >= 1; k--)
        series = vfma(series, z, vset((real)(2.0 / (2 * k + 1))));
    const vec nepers = vfnma(a.s, vfnma(z, series, a.f), a.f);
    const vec small = vfma(nepers, vset(base.per_neper), a.octaves * vset(base.per_octave_tail));
    return vfma(a.octaves, vset(base.per_octave_head), small);
}

#define SMALLEST_NORMAL (SQW_REAL_BITS == 32 ? (real)FLT_MIN : (real)DBL_MIN)

SQW_INLINE vec vlog_to_base(vec x, log_base base)
{
    const vmask subnormal = vless(x, vset(SMALLEST_NORMAL));
    /* The sign is dropped, so that the integers cannot overflow. */
    const vec scaled = x * vset((real)((real_bits)1 << REAL_MANTISSA_BITS));
    const vec lifted = vselect(subnormal, vfrom_bits(vbits(scaled) & ~vbits(vset(-(real)0))), x);
    const vec bias = vselect(subnormal, vset(REAL_MANTISSA_BITS), vset(0));
    vec result = log_of_reduced(reduce_for_log(lifted, bias), base);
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

/* The sine and cosine of pi*t for |t| <= 1, from the Taylor series of half that angle. Their error
 * is a few roundings of 1. */
SQW_INLINE void vsincos_pi(vec t, vec *sine, vec *cosine)
{
    const vec x = t * vset((real)1.5707963267948966192), z = x * x;
    vec s = vset(1), c = vset(1);
    UNROLL
    for (int k = SQW_REAL_BITS == 32 ? 12 : 20; k > 0; k -= 2) {
        s = vfnma(z * vset((real)(1.0 / (k * (k + 1)))), s, vset(1));
        c = vfnma(z * vset((real)(1.0 / (k * (k - 1)))), c, vset(1));
    }
    s = s * x;
    *sine = (s + s) * c;
    *cosine = (c - s) * (c + s);
}

#endif
