/* The FFT's butterflies: transforms of a few points that stay in registers. Include a definition of
 * `vec` first. Each reads all its points before it writes one, so it can work in place. */
#ifndef SQW_MATH_FFT_BUTTERFLIES_H
#define SQW_MATH_FFT_BUTTERFLIES_H

#include <stdbool.h>
#include <stddef.h>

#include "math/fft_complex.h"
#include "math/fft_layout.h"

/* Where a butterfly works: its point q is at[q * step], and leaves multiplied by twiddles[q - 1].
 */
typedef struct butterfly {
    cvec *at;
    ptrdiff_t step;
    const real *twiddles;
    bool twiddled;  /* false where they are all 1 */
    bool in_memory; /* and so worth loading only once */
} butterfly;

/* Points in a local array, which the compiler turns into registers. */
SQW_INLINE butterfly local_points(cvec *at, ptrdiff_t step)
{
    const butterfly b = {at, step, NULL, false, false};
    return b;
}

SQW_INLINE cvec point_in(butterfly b, int q)
{
    return b.in_memory ? cin_register(b.at[q * b.step]) : b.at[q * b.step];
}

SQW_INLINE void point_out(butterfly b, int q, cvec value)
{
    b.at[q * b.step] = b.twiddled && q ? cmul(value, b.twiddles + 2 * (q - 1)) : value;
}

/* Powers of two, by decimation in time. */

SQW_INLINE butterfly every_other_point(butterfly b, int first)
{
    b.at += first * b.step;
    b.step *= 2;
    return b;
}

/* a + wb and a - wb, for w = exp(-2 pi i eighths/8). Where w is (1 - i) or -(1 + i) over sqrt(2),
 * that factor rides on the additions. */
SQW_INLINE void twiddled_pair(cvec a, cvec b, int eighths, cvec *sum, cvec *difference)
{
    const vec root_half = vset((real)0.70710678118654752440);
    if (eighths % 2 == 0) {
        *sum = eighths ? csub_i(a, b) : cadd(a, b);
        *difference = eighths ? cadd_i(a, b) : csub(a, b);
    } else if (eighths == 1) {
        *sum = cscale_add(csub_i(b, b), root_half, a);
        *difference = cscale_sub(csub_i(b, b), root_half, a);
    } else {
        *sum = cscale_sub(cadd_i(b, b), root_half, a);
        *difference = cscale_add(cadd_i(b, b), root_half, a);
    }
}

/* `halves` has the transform of the even points, and then that of the odd ones. */
SQW_INLINE void join_halves(const cvec *halves, int radix, butterfly out)
{
    UNROLL
    for (int k = 0; k < radix / 2; k++) {
        cvec sum, difference;
        twiddled_pair(halves[k], halves[radix / 2 + k], 8 / radix * k, &sum, &difference);
        point_out(out, k, sum);
        point_out(out, radix / 2 + k, difference);
    }
}

SQW_INLINE void radix_2(butterfly in, butterfly out)
{
    const cvec halves[2] = {point_in(in, 0), point_in(in, 1)};
    join_halves(halves, 2, out);
}

SQW_INLINE void radix_4(butterfly in, butterfly out)
{
    cvec halves[4];
    radix_2(every_other_point(in, 0), local_points(halves, 1));
    radix_2(every_other_point(in, 1), local_points(halves + 2, 1));
    join_halves(halves, 4, out);
}

SQW_INLINE void radix_8(butterfly in, butterfly out)
{
    cvec halves[8];
    radix_4(every_other_point(in, 0), local_points(halves, 1));
    radix_4(every_other_point(in, 1), local_points(halves + 4, 1));
    join_halves(halves, 8, out);
}

/* Odd radices. */

SQW_INLINE void radix_3(butterfly in, butterfly out)
{
    const vec sine = vset((real)0.86602540378443864676);
    const cvec x0 = point_in(in, 0), x1 = point_in(in, 1), x2 = point_in(in, 2);
    const cvec sum = cadd(x1, x2), difference = csub(x1, x2);
    const cvec even = cscale_sub(sum, vset((real)0.5), x0);
    point_out(out, 0, cadd(x0, sum));
    point_out(out, 1, cscale_sub_i(difference, sine, even));
    point_out(out, 2, cscale_add_i(difference, sine, even));
}

/* The cosines of a fifth and two fifths of a turn are -1/4 plus and minus sqrt(5)/4, and their
 * sines are in the golden ratio. */
SQW_INLINE void radix_5(butterfly in, butterfly out)
{
    const vec root = vset((real)0.55901699437494742410), sine = vset((real)0.95105651629515357212);
    const vec ratio = vset((real)0.61803398874989484820);
    const cvec x1 = point_in(in, 1), x4 = point_in(in, 4);
    const cvec sum_1 = cadd(x1, x4), difference_1 = csub(x1, x4);
    const cvec x2 = point_in(in, 2), x3 = point_in(in, 3);
    const cvec sum_2 = cadd(x2, x3), difference_2 = csub(x3, x2);
    const cvec sum = cadd(sum_1, sum_2), spread = csub(sum_1, sum_2), x0 = point_in(in, 0);
    const cvec middle = cscale_sub(sum, vset((real)0.25), x0);
    point_out(out, 0, cadd(x0, sum));

    const cvec even_1 = cscale_add(spread, root, middle), even_2 = cscale_sub(spread, root, middle);
    const cvec odd_1 = cscale_sub(difference_2, ratio, difference_1);
    const cvec odd_2 = cscale_add(difference_1, ratio, difference_2);
    point_out(out, 1, cscale_sub_i(odd_1, sine, even_1));
    point_out(out, 4, cscale_add_i(odd_1, sine, even_1));
    point_out(out, 2, cscale_sub_i(odd_2, sine, even_2));
    point_out(out, 3, cscale_add_i(odd_2, sine, even_2));
}

/* Any other odd radix. With s_j and d_j the sum and difference of inputs j and radix - j, outputs k
 * and radix - k are x0 + sum of Re(w^jk) s_j, plus and minus i times the sum of Im(w^jk) d_j. */
SQW_INLINE void radix_odd(butterfly in, butterfly out, int radix, const real *roots)
{
    cvec sum[SQW_MAX_RADIX / 2 + 1], difference[SQW_MAX_RADIX / 2 + 1];
    const cvec x0 = point_in(in, 0);
    cvec total = x0;
    for (int j = 1; j <= radix / 2; j++) {
        const cvec low = point_in(in, j), high = point_in(in, radix - j);
        sum[j] = cadd(low, high);
        difference[j] = csub(low, high);
        total = cadd(total, sum[j]);
    }
    point_out(out, 0, total);
    for (int k = 1; k <= radix / 2; k++) {
        cvec even = cscale_add(sum[1], vset(roots[2 * k]), x0);
        cvec odd = cscale(difference[1], vset(roots[2 * k + 1]));
        int power = k;
        for (int j = 2; j <= radix / 2; j++) {
            power += power + k < radix ? k : k - radix;
            even = cscale_add(sum[j], vset(roots[2 * power]), even);
            odd = cscale_add(difference[j], vset(roots[2 * power + 1]), odd);
        }
        point_out(out, k, cadd_i(even, odd));
        point_out(out, radix - k, csub_i(even, odd));
    }
}

/* Products of coprime factors. */

SQW_INLINE void radix_up_to_5(cvec *from, cvec *to, ptrdiff_t to_step, int radix)
{
    const butterfly in = local_points(from, 1), out = local_points(to, to_step);
    if (radix == 2)
        radix_2(in, out);
    else if (radix == 3)
        radix_3(in, out);
    else if (radix == 4)
        radix_4(in, out);
    else
        radix_5(in, out);
}

/* Good and Thomas's prime-factor algorithm. Laid out as a matrix in this order, the points need a
 * transform of each column and then of each row, with no twiddles between. Frequency k comes out in
 * row k % rows and column k % columns. */
SQW_INLINE void radix_coprime(butterfly in, butterfly out, int rows, int columns)
{
    const int radix = rows * columns;
    cvec matrix[12], line[5];
    UNROLL
    for (int column = 0; column < columns; column++) {
        UNROLL
        for (int row = 0; row < rows; row++)
            line[row] = point_in(in, (row * columns + column * rows) % radix);
        radix_up_to_5(line, matrix + column, columns, rows);
    }
    UNROLL
    for (int row = 0; row < rows; row++) {
        radix_up_to_5(matrix + row * columns, line, 1, columns);
        UNROLL
        for (int i = 0; i < columns; i++)
            point_out(out, row + i * rows, line[(row + i * rows) % columns]);
    }
}

/* `radix` is a separate argument so that callers can make it a constant. */
SQW_INLINE void run_butterfly(butterfly in, butterfly out, int radix, const real *roots)
{
    switch (radix) {
    case 2:
        radix_2(in, out);
        break;
    case 3:
        radix_3(in, out);
        break;
    case 4:
        radix_4(in, out);
        break;
    case 5:
        radix_5(in, out);
        break;
    case 8:
        radix_8(in, out);
        break;
    case 6:
        radix_coprime(in, out, 3, 2);
        break;
    case 10:
        radix_coprime(in, out, 5, 2);
        break;
    case 12:
        radix_coprime(in, out, 3, 4);
        break;
    default:
        radix_odd(in, out, radix, roots);
    }
}

#endif
