/* The arithmetic of the FFT, for every back end. Include a definition of `vec` first.
 *
 * The transform is in place, by decimation in frequency: it takes points in their natural order and
 * leaves frequency k at sqw_fft.order[k]. Butterflies of one pass are independent, so any schedule
 * that keeps the passes in order gives the same bits. `stride` is the distance between a frame's
 * points: 1 on the CPU, where a frame is a lane. */
#ifndef SQW_MATH_FFT_H
#define SQW_MATH_FFT_H

#include "math/fft_butterflies.h"

/* Butterfly j < span of the sub-transform that starts at `part`. */
SQW_INLINE butterfly butterfly_of(cvec *part, ptrdiff_t stride, sqw_fft_pass pass, int radix,
                                  const real *table, int j)
{
    const butterfly b = {part + j * stride, pass.span * stride,
                         table + pass.twiddles + 2 * (radix - 1) * j, j != 0, true};
    return b;
}

SQW_INLINE void fft_butterfly(cvec *part, ptrdiff_t stride, sqw_fft_pass pass, int radix,
                              const real *table, int j)
{
    const butterfly b = butterfly_of(part, stride, pass, radix, table, j);
    run_butterfly(b, b, radix, table + pass.roots);
}

/* With s and d the sum and difference of `low` and the conjugate of `high`, these become s + wd and
 * the conjugate of s - wd. The first is taken from the second, which in sound is mostly the
 * smaller, and so keeps its digits. */
SQW_INLINE void mix_mirrored_pair(cvec *low, cvec *high, vec w_re, vec w_im)
{
    const cvec s = cmake(low->re + high->re, low->im - high->im);
    const cvec d = cmake(low->re - high->re, low->im + high->im);
    *high =
        cmake(vfma(d.im, w_im, vfnma(d.re, w_re, s.re)), vfma(d.re, w_im, vfms(d.im, w_re, s.im)));
    *low = cmake(vfms(s.re, vset(2), high->re), vfma(s.im, vset(2), high->im));
}

/* A real frame of even length is transformed as half as many complex points, z = even + i odd.
 *
 * rfft_post_pair turns Z[k] and Z[size - k], 0 < k < size/2, into twice X[k] and X[size - k],
 * and irfft_pre_pair goes the other way. `twiddle` is entry k of fft->rfft_twiddles. The window
 * carries the factor of 1/2. */
SQW_INLINE void rfft_post_pair(cvec *low, cvec *high, const real *twiddle)
{
    mix_mirrored_pair(low, high, vset(twiddle[0]), vset(twiddle[1]));
}

SQW_INLINE void irfft_pre_pair(cvec *low, cvec *high, const real *twiddle)
{
    mix_mirrored_pair(low, high, vset(twiddle[0]), -vset(twiddle[1]));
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
