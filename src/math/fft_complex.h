/* Complex numbers on `vec`. Include a definition of `vec` first. */
#ifndef SQW_MATH_FFT_COMPLEX_H
#define SQW_MATH_FFT_COMPLEX_H

#include "math/real.h"

typedef struct cvec {
    SQW_GPU_ALIGNED(2 * sizeof(vec)) vec re;
    vec im;
} cvec;

SQW_INLINE cvec cmake(vec re, vec im)
{
    const cvec a = {re, im};
    return a;
}

SQW_INLINE cvec cin_register(cvec a)
{
    return cmake(vin_register(a.re), vin_register(a.im));
}

SQW_INLINE cvec cadd(cvec a, cvec b)
{
    return cmake(a.re + b.re, a.im + b.im);
}

SQW_INLINE cvec csub(cvec a, cvec b)
{
    return cmake(a.re - b.re, a.im - b.im);
}

/* a + ib and a - ib */
SQW_INLINE cvec cadd_i(cvec a, cvec b)
{
    return cmake(a.re - b.im, a.im + b.re);
}

SQW_INLINE cvec csub_i(cvec a, cvec b)
{
    return cmake(a.re + b.im, a.im - b.re);
}

SQW_INLINE cvec cconj(cvec a)
{
    return cmake(a.re, vset(0) - a.im);
}

SQW_INLINE cvec cscale(cvec a, vec factor)
{
    return cmake(a.re * factor, a.im * factor);
}

/* a*factor + b */
SQW_INLINE cvec cscale_add(cvec a, vec factor, cvec b)
{
    return cmake(vfma(a.re, factor, b.re), vfma(a.im, factor, b.im));
}

/* b - a*factor */
SQW_INLINE cvec cscale_sub(cvec a, vec factor, cvec b)
{
    return cmake(vfnma(a.re, factor, b.re), vfnma(a.im, factor, b.im));
}

/* b + ia*factor and b - ia*factor */
SQW_INLINE cvec cscale_add_i(cvec a, vec factor, cvec b)
{
    return cmake(vfnma(a.im, factor, b.re), vfma(a.re, factor, b.im));
}

SQW_INLINE cvec cscale_sub_i(cvec a, vec factor, cvec b)
{
    return cmake(vfma(a.im, factor, b.re), vfnma(a.re, factor, b.im));
}

/* a * w, for an entry w of a table */
SQW_INLINE cvec cmul(cvec a, const real *w)
{
    const vec re = vset(w[0]), im = vset(w[1]);
    return cmake(vfms(a.re, re, a.im * im), vfma(a.re, im, a.im * re));
}

#endif
