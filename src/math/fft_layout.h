/* One FFT's factorisation and tables. ops/fft.h makes them, and every back end follows them. */
#ifndef SQW_MATH_FFT_LAYOUT_H
#define SQW_MATH_FFT_LAYOUT_H

#include <stdbool.h>
#include <stdint.h>

enum {
    SQW_MAX_RADIX = 61, /* a larger prime factor is cheaper by Bluestein's method */
    SQW_MAX_PASSES = 16,
};

/* The radices that have code of their own. Any other is an odd prime. */
#define SQW_FOR_EACH_RADIX(X) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(10) X(12)

/* The radices whose pass, if it is the last, the CPU runs with the real FFT's post-processing. */
static inline bool sqw_fuses_with_rfft_post(int32_t radix)
{
    return radix == 4 || radix == 5 || radix == 8;
}

/* A pass splits the points into sub-transforms, or parts, of radix*span points. Each has `span`
 * butterflies, and butterfly j takes its points j, j + span, j + 2*span, ... */
typedef struct sqw_fft_pass {
    int32_t radix, span;
    int32_t twiddles; /* [span][radix - 1]: exp(-2 pi i j q / (radix*span)) for q >= 1 */
    int32_t roots;    /* [radix]: exp(-2 pi i q / radix) */
} sqw_fft_pass;

typedef enum sqw_fft_kind {
    SQW_FFT_COMPLEX,
    SQW_FFT_REAL_EVEN, /* pairs of samples are the points */
    SQW_FFT_REAL_ODD   /* each sample, doubled, is a point's real part */
} sqw_fft_kind;

typedef struct sqw_fft {
    sqw_fft_kind kind;
    int32_t length; /* samples: n_fft */
    int32_t size;   /* complex points that are transformed */
    int32_t points; /* what the passes work on: `size`, or more for Bluestein's method */
    int32_t pass_count;
    sqw_fft_pass passes[SQW_MAX_PASSES];

    /* Complex numbers in the plan's precision. Offsets into it count reals. */
    void *table;
    int64_t table_reals;
    int32_t rfft_twiddles; /* [size/2 + 1]: -i exp(-2 pi i k / length) */
    int32_t chirp;         /* [size]: exp(-pi i k^2 / size) */
    int32_t filter;        /* [points]: the transform of the conjugate chirp, over `points` */

    /* [length + 1]: the index at which frequency k ends up. It is k itself for k >= size, and
     * for all k with Bluestein's method. */
    int32_t *order;
    int32_t *pass_order; /* [points]: where the passes leave it; NULL unless points > size */
} sqw_fft;

#endif
