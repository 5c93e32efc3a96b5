/* Activations and their slopes on `vec`. Each keeps its relative accuracy near zero and in a
 * vanishing tail, and a NaN survives all of them. Slopes at kinks are Paddle's. */
#ifndef SQW_MATH_ACTIVATIONS_H
#define SQW_MATH_ACTIVATIONS_H

#include "math/activation_kinds.h"
#include "math/elementary.h"

#define STANH_HEIGHT ((real)1.7159)
#define SOFTPLUS_LINEAR_FROM 20
#define MISH_LINEAR_FROM 22
#define SELU_SCALE ((real)1.0507009873554804934)
#define SELU_DEPTH ((real)1.7580993408473768599) /* the scale times alpha */

SQW_INLINE vec magnitude_of(vec x)
{
    return vfrom_bits(vbits(x) & ~vbits(vset(-(real)0)));
}

SQW_INLINE vec with_sign_of(vec x, vec magnitude)
{
    return vfrom_bits(vbits(magnitude_of(magnitude)) | (vbits(x) & vbits(vset(-(real)0))));
}

SQW_INLINE vec clamped(vec x, real low, real high)
{
    return vat_most(vat_least(x, vset(low)), vset(high));
}

/* `inside` where low < x < high, and zero elsewhere. */
SQW_INLINE vec between(vec x, real low, real high, vec inside)
{
    return vselect(vless(vset(low), x), vselect(vless(x, vset(high)), inside, vset(0)), vset(0));
}

/* exp(-a) - 1 for a >= 0. A NaN counts as large. */
SQW_INLINE vec decay_less_one(vec a)
{
    vint exponent;
    const vec r = take_octaves(-vselect(vless(a, vset(40)), a, vset(40)), &exponent);
    const vec scale = power_of_two(exponent);
    return vfma(scale, expm1_near_zero(r), scale - vset(1));
}

SQW_INLINE vec vtanh(vec x)
{
    const vec m = decay_less_one(magnitude_of(x + x));
    return with_sign_of(x, m / (m + vset(2)));
}

SQW_INLINE vec vsigmoid(vec x)
{
    const vec decay = vexp(-magnitude_of(x));
    return vselect(vless(x, vset(0)), decay, vset(1)) / (decay + vset(1));
}

/* ln(1 + exp(x)). The quotient gives back what rounding 1 + decay lost. */
SQW_INLINE vec vsoftplus(vec x)
{
    const vec decay = vexp(-magnitude_of(x)), sum = decay + vset(1);
    return vat_least(x, vset(0)) + (vlog(sum) + (decay - (sum - vset(1))) / sum);
}

/* x - tanh(x). Below 1 it is (x cosh x - sinh x)/cosh x, whose series do not cancel. */
SQW_INLINE vec vtanh_shrink(vec x)
{
    const int terms = SQW_REAL_BITS == 32 ? 5 : 9;
    const vec square = x * x;
    vec above = vset(1), below = vset(1);
    UNROLL
    for (int k = terms; k >= 1; k--) {
        above = vfma(above, square * vset((real)(1.0 / (2 * k * (2 * k + 3)))), vset(1));
        below = vfma(below, square * vset((real)(1.0 / (2 * k * (2 * k - 1)))), vset(1));
    }
    return vselect(vless(square, vset(1)), x * square * above / (below * vset(3)), x - vtanh(x));
}

/* The standard normal distribution function, and in `*bell` exp(-x^2/2). The area beyond a = |x|
 * is bell * P(u)/(a + 4) with u = (a - 4)/(a + 4), where P is a Chebyshev fit for a up to `far`. */
SQW_INLINE vec normal_cdf(vec x, vec *bell)
{
#if SQW_REAL_BITS == 32
    const real far = 15;
    const real fit[] = {-1.255583856e-4F, 1.889965194e-4F, 1.566881688e-3F,  -3.520972824e-3F,
                        -7.525402418e-3F, 6.040618551e-2F, -1.865233068e-1F, 3.871366831e-1F,
                        -6.078965941e-1F, 7.552851386e-1F};
#else
    const real far = 40;
    const real fit[] = {-9.990624160023276e-10,  -1.01529571764961797e-11, 1.39765281559508218e-8,
                        1.48423900727513431e-8,  -7.63471284344108608e-8,  -1.54619681912219187e-7,
                        2.63543105606844541e-7,  1.02007133925684645e-6,   -6.24990699536978521e-7,
                        -5.91901318615404412e-6, 7.14930832547840089e-7,   3.51442149682578036e-5,
                        -1.90784340592487053e-6, -2.3109482414997104e-4,   1.33344249783584282e-4,
                        1.63081844248058856e-3,  -3.47969236180405956e-3,  -7.54018896562501684e-3,
                        6.03965748906766544e-2,  -1.86521857959693392e-1,  3.87137400742219335e-1,
                        -6.07896641971891764e-1, 7.55285130415751478e-1};
#endif
    const vec a = vat_most(magnitude_of(x), vset(far));
    const vec reciprocal = vset(1) / (a + vset(4)), u = (a - vset(4)) * reciprocal;
    vec series = vset(fit[0]);
    UNROLL
    for (int k = 1; k < SQW_COUNT(fit); k++)
        series = vfma(series, u, vset(fit[k]));

    /* The exponential would magnify the square's rounding error, so that is put back. */
    const vec half = a * vset((real)0.5), exponent = half * a, rough = vexp(-exponent);
    *bell = vfnma(rough, vfms(half, a, exponent), rough);
    const vec tail = *bell * (series * reciprocal);
    return vselect(vless(x, vset(0)), tail, vset(1) - tail);
}

/* tanh(softplus(x)) is n/(n + 2), with n = e(e + 2) and e = exp(x). */
SQW_INLINE vec vmish(vec x)
{
    const vec e = vexp(vat_most(x, vset(MISH_LINEAR_FROM))), n = e * (e + vset(2));
    return x * (n / (n + vset(2)));
}

SQW_INLINE vec mish_slope(vec x)
{
    x = vat_most(x, vset(MISH_LINEAR_FROM));
    const vec e = vexp(x), n = e * (e + vset(2)), reciprocal = vset(1) / (n + vset(2));
    return vfma(x, vset(4) * (e * reciprocal) * ((e + vset(1)) * reciprocal), n * reciprocal);
}

/* Those that need a whole row change nothing here. */
SQW_INLINE vec activation_of_number(sqw_activation_kind kind, real constant, vec x)
{
    const vec zero = vset(0), c = vset(constant);
    vec bell;
    switch (kind) {
    case SQW_ACT_RELU:
        return vat_least(x, zero);
    case SQW_ACT_RELU6:
        return clamped(x, 0, constant);
    case SQW_ACT_LEAKY_RELU:
        return vselect(vless(x, zero), x * c, x);
    case SQW_ACT_ELU:
        return vselect(vless(x, zero), decay_less_one(magnitude_of(x)) * c, x);
    case SQW_ACT_SIGMOID:
        return vsigmoid(x);
    case SQW_ACT_HARD_SIGMOID:
        return clamped(x * c + vset((real)0.5), 0, 1);
    case SQW_ACT_TANH:
        return vtanh(x);
    case SQW_ACT_STANH:
        return vtanh(x * c) * vset(STANH_HEIGHT);
    case SQW_ACT_GELU:
        return x * normal_cdf(x, &bell);
    case SQW_ACT_SILU:
        return x * vsigmoid(x);
    case SQW_ACT_HARD_SWISH:
        return x * (clamped(x + vset(3), 0, 6) / vset(6));
    case SQW_ACT_SOFTPLUS:
        return vselect(vless(vset(SOFTPLUS_LINEAR_FROM), x * c), x, vsoftplus(x * c) / c);
    case SQW_ACT_SOFTSIGN:
        return x / (magnitude_of(x) + vset(1));
    case SQW_ACT_EXP:
        return vexp(x);
    case SQW_ACT_TANH_SHRINK:
        return vtanh_shrink(x);
    case SQW_ACT_HARD_SHRINK:
        return vselect(vless(c, magnitude_of(x)), x, zero);
    case SQW_ACT_SOFTSHRINK:
        return x - clamped(x, -constant, constant);
    case SQW_ACT_THRESHOLDED_RELU:
        return vselect(vless(c, x), x, zero);
    case SQW_ACT_MISH:
        return vmish(x);
    case SQW_ACT_SELU:
        return vselect(vless(x, zero), decay_less_one(magnitude_of(x)) * vset(SELU_DEPTH),
                       x * vset(SELU_SCALE));
    case SQW_ACT_CELU:
        return vselect(vless(x, zero), decay_less_one(magnitude_of(x) / c) * c, x);
    case SQW_ACT_LOGSIGMOID:
        return -vsoftplus(-x);
    case SQW_ACT_DB:
        return vlog_to_base(vat_least(x, c), base_decibel());
    default:
        return x;
    }
}

SQW_INLINE vec vactivation(sqw_activation activation, vec x)
{
    return vselect(vequal(x, x),
                   activation_of_number(activation.kind, (real)activation.constant, x), x);
}

SQW_INLINE vec slope_at_number(sqw_activation_kind kind, real constant, vec at)
{
    const vec zero = vset(0), one = vset(1), c = vset(constant);
    vec part, bell;
    switch (kind) {
    case SQW_ACT_RELU:
    case SQW_ACT_THRESHOLDED_RELU:
        return vselect(vless(c, at), one, zero);
    case SQW_ACT_RELU6:
        return between(at, 0, constant, one);
    case SQW_ACT_LEAKY_RELU:
        return vselect(vless(at, zero), c, one);
    case SQW_ACT_ELU:
        return vselect(vless(at, zero), vexp(at) * c, one);
    case SQW_ACT_SIGMOID:
        return at * (one - at);
    case SQW_ACT_HARD_SIGMOID:
        return between(at, 0, 1, c);
    case SQW_ACT_TANH:
        return vfnma(at, at, one);
    case SQW_ACT_STANH:
        return (vset(STANH_HEIGHT) - at) * (vset(STANH_HEIGHT) + at) *
               vset(constant / STANH_HEIGHT);
    case SQW_ACT_GELU:
        part = normal_cdf(at, &bell);
        return vfma(at * bell, vset((real)0.39894228040143267794), part);
    case SQW_ACT_SILU:
        part = vsigmoid(at);
        return part * vfma(at, one - part, one);
    case SQW_ACT_HARD_SWISH:
        return vselect(vless(at, vset(3)), between(at, -3, 3, (at + vset((real)1.5)) / vset(3)),
                       one);
    case SQW_ACT_SOFTPLUS:
        return vselect(vless(vset(SOFTPLUS_LINEAR_FROM), at * c), one, vsigmoid(at * c));
    case SQW_ACT_SOFTSIGN:
        part = one / (magnitude_of(at) + one);
        return part * part;
    case SQW_ACT_EXP:
        return at;
    case SQW_ACT_TANH_SHRINK:
        part = vtanh(at);
        return part * part;
    case SQW_ACT_HARD_SHRINK:
    case SQW_ACT_SOFTSHRINK:
        return vselect(vless(zero, magnitude_of(at)), one, zero);
    case SQW_ACT_MISH:
        return mish_slope(at);
    case SQW_ACT_SELU:
        return vselect(vless(zero, at), vset(SELU_SCALE), vexp(at) * vset(SELU_DEPTH));
    case SQW_ACT_CELU:
        return vselect(vless(at, zero), vexp(at / c), one);
    case SQW_ACT_LOGSIGMOID:
        return vsigmoid(-at);
    case SQW_ACT_DB:
        return vselect(vless(at, c), zero, vset((real)4.3429448190325182765) / at);
    default:
        return one;
    }
}

/* `at` is the activation's result if sqw_slope_takes_result, and otherwise its argument. */
SQW_INLINE vec vslope(sqw_activation activation, vec at)
{
    /* Written as vequal(at, at), this test crashes gcc 12 on SSE2. */
    const vmask is_number = vless(-magnitude_of(at), vset(1));
    return vselect(is_number, slope_at_number(activation.kind, (real)activation.constant, at), at);
}

#endif
