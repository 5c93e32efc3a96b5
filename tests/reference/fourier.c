#include "reference/fourier.h"

#include <math.h>
#include <string.h>

#include "support/arena.h"

enum { LARGEST_RADIX = 131 };

/* exp(-2 pi i k / n) */
static exact_complex root_of_unity(int64_t k, int64_t n)
{
    const long double angle = TWO_PI * (long double)(k % n) / (long double)n;
    return cosl(angle) - sinl(angle) * I;
}

/* Sweeps repeat one small size many times, and the sines would take most of their time. */
static const exact_complex *roots_of_unity(int64_t n)
{
    static exact_complex kept[2048];
    static int64_t kept_size;
    if (n == kept_size)
        return kept;
    exact_complex *roots = n <= 2048 ? kept : arena_array(n, sizeof *roots);
    for (int64_t k = 0; k < n; k++)
        roots[k] = 2 * k > n ? conjl(roots[n - k]) : root_of_unity(k, n);
    if (roots == kept)
        kept_size = n;
    return roots;
}

static int64_t smallest_factor(int64_t n)
{
    for (int64_t factor = 2; factor * factor <= n; factor++)
        if (n % factor == 0)
            return factor;
    return n;
}

/* Cooley and Tukey, on the n inputs that lie `step` apart. `roots` is for n*step points. */
static void split(exact_complex *out, const exact_complex *in, int64_t n, int64_t step,
                  const exact_complex *roots)
{
    if (n == 1) {
        *out = *in;
        return;
    }
    const int64_t radix = smallest_factor(n), rest = n / radix;
    for (int64_t j = 0; j < radix; j++)
        split(out + j * rest, in + j * step, rest, step * radix, roots);
    for (int64_t k = 0; k < rest; k++) {
        exact_complex parts[LARGEST_RADIX];
        for (int64_t j = 0; j < radix; j++)
            parts[j] = out[j * rest + k];
        for (int64_t w = k; w < n; w += rest) {
            out[w] = parts[0];
            for (int64_t j = 1; j < radix; j++)
                out[w] += parts[j] * roots[j * w % n * step];
        }
    }
}

/* 2wk = w^2 + k^2 - (w - k)^2 makes the transform a convolution, which may have any longer size. */
static void chirp_transform(exact_complex *x, int64_t n)
{
    int64_t size = 1;
    while (size < 2 * n)
        size *= 2;
    exact_complex *chirp = arena_array(n, sizeof *chirp);
    exact_complex *signal = arena_array(size, sizeof *signal);
    exact_complex *filter = arena_array(size, sizeof *filter);
    for (int64_t k = 0; k < n; k++) {
        chirp[k] = root_of_unity(k * k, 2 * n);
        signal[k] = x[k] * chirp[k];
        filter[k] = filter[(size - k) % size] = conjl(chirp[k]);
    }
    reference_dft(signal, size);
    reference_dft(filter, size);
    for (int64_t w = 0; w < size; w++)
        signal[w] *= filter[w];
    reference_dft(signal, size);
    for (int64_t w = 0; w < n; w++)
        x[w] = signal[(size - w) % size] * chirp[w] / (long double)size;
}

void reference_dft(exact_complex *x, int64_t n)
{
    int64_t largest_factor = n;
    while (smallest_factor(largest_factor) < largest_factor)
        largest_factor /= smallest_factor(largest_factor);

    const int64_t mark = arena_mark();
    if (largest_factor > LARGEST_RADIX) {
        chirp_transform(x, n);
    } else {
        exact_complex *result = arena_array(n, sizeof *result);
        split(result, x, n, 1, roots_of_unity(n));
        memcpy(x, result, (size_t)n * sizeof *x);
    }
    release_to(mark);
}
