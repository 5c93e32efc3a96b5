/* The arithmetic of the FFT, for every back end. Include a definition of `vec` first.
 *
 * The transform is in place, by decimation in frequency: it takes points in their natural order and
 * leaves frequency k at sqw_fft.order[k]. Butterflies of one pass are independent, so any schedule
 * that keeps the passes in order gives the same bits. `stride` is the distance between a frame's
 * points: 1 on the CPU, where a frame is a lane. */
#ifndef SQW_MATH_FFT_H
#define SQW_MATH_FFT_H

#include <stdbool.h>
#include <stddef.h>

#include "math/fft_layout.h"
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

/* a * w and a * conj(w), for an entry w of a table */
SQW_INLINE cvec cmul(cvec a, const real *w)
{
    const vec re = vset(w[0]), im = vset(w[1]);
    return cmake(vfms(a.re, re, a.im * im), vfma(a.re, im, a.im * re));
}

SQW_INLINE cvec cmul_conj(cvec a, const real *w)
{
    const vec re = vset(w[0]), im = vset(w[1]);
    return cmake(vfma(a.re, re, a.im * im), vfms(a.im, re, a.re * im));
}

/* Where a butterfly works: its point q is at[q * step], and leaves multiplied by twiddles[q - 1].
 */
typedef struct butterfly {
    cvec *at;
    ptrdiff_t step;
    const real *twiddles;
    bool twiddled; /* false where they are all 1 */
} butterfly;

SQW_INLINE cvec point_in(butterfly b, int q)
{
    return cin_register(b.at[q * b.step]);
}

SQW_INLINE void point_out(butterfly b, int q, cvec value)
{
    b.at[q * b.step] = b.twiddled && q ? cmul(value, b.twiddles + 2 * (q - 1)) : value;
}

SQW_INLINE void radix_2(butterfly b)
{
    const cvec x0 = point_in(b, 0), x1 = point_in(b, 1);
    point_out(b, 0, cadd(x0, x1));
    point_out(b, 1, csub(x0, x1));
}

/* The four-point transform of x0..x3, into points 0, spread, 2*spread and 3*spread. */
SQW_INLINE void four_points_out(butterfly b, int spread, cvec x0, cvec x1, cvec x2, cvec x3)
{
    const cvec even_sum = cadd(x0, x2), even_difference = csub(x0, x2);
    const cvec odd_sum = cadd(x1, x3), odd_difference = csub(x1, x3);
    point_out(b, 0, cadd(even_sum, odd_sum));
    point_out(b, 2 * spread, csub(even_sum, odd_sum));
    point_out(b, spread, csub_i(even_difference, odd_difference));
    point_out(b, 3 * spread, cadd_i(even_difference, odd_difference));
}

SQW_INLINE void radix_4(butterfly b)
{
    four_points_out(b, 1, point_in(b, 0), point_in(b, 1), point_in(b, 2), point_in(b, 3));
}

/* a + factor*other into point q, and a - factor*other into point q + 4 */
SQW_INLINE void scaled_pair_out(butterfly b, int q, cvec a, vec factor, cvec other)
{
    point_out(b, q, cscale_add(other, factor, a));
    point_out(b, q + 4, cmake(vfnma(factor, other.re, a.re), vfnma(factor, other.im, a.im)));
}

SQW_INLINE void radix_8(butterfly b)
{
    cvec sum[4], difference[4];
    UNROLL
    for (int q = 0; q < 4; q++) {
        const cvec low = point_in(b, q), high = point_in(b, q + 4);
        sum[q] = cadd(low, high);
        difference[q] = csub(low, high);
    }
    four_points_out(b, 2, sum[0], sum[1], sum[2], sum[3]);

    /* The odd points. The eighth roots are (1 - i) and -(1 + i) over sqrt(2), and that factor is
     * folded into the last addition. */
    const vec root_half = vset((real)0.70710678118654752440);
    const cvec p = csub_i(difference[1], difference[3]), m = cadd_i(difference[1], difference[3]);
    scaled_pair_out(b, 1, csub_i(difference[0], difference[2]), root_half, csub_i(p, p));
    scaled_pair_out(b, 3, cadd_i(difference[0], difference[2]), -root_half, cadd_i(m, m));
}

/* Any odd radix. With s_j and d_j the sum and difference of inputs j and radix - j, outputs k and
 * radix - k are x0 + sum of Re(w^jk) s_j, plus and minus i times the sum of Im(w^jk) d_j. */
SQW_INLINE void radix_odd(butterfly b, int radix, const real *roots)
{
    cvec sum[SQW_MAX_RADIX / 2 + 1], difference[SQW_MAX_RADIX / 2 + 1];
    const cvec x0 = point_in(b, 0);
    cvec total = x0;
    for (int j = 1; j <= radix / 2; j++) {
        const cvec low = point_in(b, j), high = point_in(b, radix - j);
        sum[j] = cadd(low, high);
        difference[j] = csub(low, high);
        total = cadd(total, sum[j]);
    }
    point_out(b, 0, total);
    for (int k = 1; k <= radix / 2; k++) {
        cvec even = cscale_add(sum[1], vset(roots[2 * k]), x0);
        cvec odd = cscale(difference[1], vset(roots[2 * k + 1]));
        int power = k;
        for (int j = 2; j <= radix / 2; j++) {
            power += power + k < radix ? k : k - radix;
            even = cscale_add(sum[j], vset(roots[2 * power]), even);
            odd = cscale_add(difference[j], vset(roots[2 * power + 1]), odd);
        }
        point_out(b, k, cadd_i(even, odd));
        point_out(b, radix - k, csub_i(even, odd));
    }
}

/* `radix` is a separate argument so that callers can make it a constant. */
SQW_INLINE void run_butterfly(butterfly b, int radix, const real *roots)
{
    if (radix == 2)
        radix_2(b);
    else if (radix == 4)
        radix_4(b);
    else if (radix == 8)
        radix_8(b);
    else
        radix_odd(b, radix, roots);
}

/* Butterfly j < span of the sub-transform that starts at `part`. */
SQW_INLINE butterfly butterfly_of(cvec *part, ptrdiff_t stride, sqw_fft_pass pass, int radix,
                                  const real *table, int j)
{
    const butterfly b = {part + j * stride, pass.span * stride,
                         table + pass.twiddles + 2 * (radix - 1) * j, j != 0};
    return b;
}

SQW_INLINE void fft_butterfly(cvec *part, ptrdiff_t stride, sqw_fft_pass pass, int radix,
                              const real *table, int j)
{
    run_butterfly(butterfly_of(part, stride, pass, radix, table, j), radix, table + pass.roots);
}

/* A real frame of even length is transformed as half as many complex points, z = even + i odd.
 *
 * rfft_post_pair turns Z[k] and Z[size - k], 0 < k < size/2, into twice X[k] and X[size - k],
 * and irfft_pre_pair goes the other way. `twiddle` is entry k of the real FFT's table. The
 * window carries the factor of 1/2. */
SQW_INLINE void rfft_post_pair(cvec *low, cvec *high, const real *twiddle)
{
    const cvec s = cmake(low->re + high->re, low->im - high->im);
    const cvec t = cmul(cmake(low->re - high->re, low->im + high->im), twiddle);
    *low = cadd(s, t);
    *high = cmake(s.re - t.re, t.im - s.im);
}

SQW_INLINE void irfft_pre_pair(cvec *low, cvec *high, const real *twiddle)
{
    const cvec s = cmake(low->re + high->re, low->im - high->im);
    const cvec t = cmul_conj(cmake(low->re - high->re, low->im + high->im), twiddle);
    *low = cadd(s, t);
    *high = cmake(s.re - t.re, t.im - s.im);
}

/* For k = size/2, which is its own partner; the same in both directions. */
SQW_INLINE cvec rfft_middle_bin(cvec z)
{
    return cconj(cadd(z, z));
}

/* Z[0] holds both real bins, X[0] and X[size]. */
SQW_INLINE void rfft_post_ends(cvec z, cvec *first, cvec *last)
{
    const cvec twice = cadd(z, z);
    *first = cmake(twice.re + twice.im, vset(0));
    *last = cmake(twice.re - twice.im, vset(0));
}

SQW_INLINE cvec irfft_pre_ends(cvec first, cvec last)
{
    return cmake(first.re + last.re, first.re - last.re);
}

/* Bluestein's method, for sizes with a large prime factor, is a convolution:
 *
 *     a[k] = x[k] * chirp[k], then zeros up to `points`;   A = FFT(a)
 *     b[k] = bluestein_filter(A[k], k);                    B = FFT(b)
 *     X[k] = bluestein_result(B[k], k)
 */
SQW_INLINE cvec bluestein_filter(cvec a, const sqw_fft *fft, int k)
{
    return cconj(cmul(a, (const real *)fft->table + fft->filter + 2 * k));
}

SQW_INLINE cvec bluestein_result(cvec b, const sqw_fft *fft, int k)
{
    return cmul(cconj(b), (const real *)fft->table + fft->chirp + 2 * k);
}

#endif
