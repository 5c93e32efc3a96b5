/* The discrete Fourier transform in long double. */
#ifndef REFERENCE_FOURIER_H
#define REFERENCE_FOURIER_H

#include <complex.h>
#include <stdint.h>

#define TWO_PI 6.283185307179586476925286766559005768L

typedef long double complex exact_complex;

/* In place: x[w] becomes the sum over k of x[k] exp(-2 pi i w k / n). */
void reference_dft(exact_complex *x, int64_t n);

#endif
