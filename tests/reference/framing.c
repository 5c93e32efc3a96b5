#include "reference/framing.h"

#include <math.h>
#include <string.h>

#include "reference/fourier.h"
#include "support/arena.h"
#include "support/elements.h"

bool is_named(const char *name, const char *given)
{
    return name && strcmp(name, given) == 0;
}

/* The Bessel function I0, as the mean of exp(x cos(angle)) over a circle. */
static long double bessel_i0(long double x)
{
    long double sum = 0;
    for (int i = 0; i < 64; i++)
        sum += expl(x * cosl(TWO_PI * i / 64)) / 64;
    return sum;
}

static long double window_value(const char *name, int64_t k, int64_t length)
{
    if (!name || is_named(name, "rectangular") || length == 1)
        return 1;
    const bool symmetric = strstr(name, "_symmetric") || is_named(name, "povey");
    const long double angle = TWO_PI * (long double)k / (long double)(length - symmetric);
    const long double place = 2 * angle / TWO_PI - 1;
    if (strstr(name, "bartlett"))
        return 1 - fabsl(place);
    if (strstr(name, "kaiser"))
        return bessel_i0(12 * sqrtl(fmaxl(1 - place * place, 0))) / bessel_i0(12);
    if (strstr(name, "sine"))
        return sinl(TWO_PI / 2 * ((long double)k + 0.5L) / (long double)(length + !symmetric));
    if (strstr(name, "hamming"))
        return 0.54L - 0.46L * cosl(angle);
    if (strstr(name, "blackman"))
        return 0.42L - 0.5L * cosl(angle) + 0.08L * cosl(2 * angle);
    const long double hann = 0.5L - 0.5L * cosl(angle);
    return is_named(name, "povey") ? powl(hann, 0.85L) : hann;
}

reference_window make_reference_window(const char *name, const sqw_tensor *values, int64_t length,
                                       const char *align, int64_t n_fft)
{
    if (length == SQW_AUTO)
        length = values ? values->shape[0] : n_fft;
    long double *window = arena_array(length, sizeof *window);
    for (int64_t k = 0; k < length; k++)
        window[k] = values ? get_scalar(values, is_complex(values->dtype) ? 2 * k : k)
                           : window_value(name, k, length);
    return (reference_window){length, is_named(align, "left") ? 0 : (n_fft - length) / 2, window};
}

int64_t reference_hop(int64_t hop_length, int64_t n_fft)
{
    if (hop_length != SQW_AUTO)
        return hop_length;
    return n_fft < 4 ? 1 : n_fft / 4;
}

int64_t reference_source(int64_t i, int64_t n, const char *pad_mode)
{
    while (i < 0 || i >= n) {
        if (is_named(pad_mode, "constant"))
            return -1;
        if (is_named(pad_mode, "replicate") || n == 1)
            return i < 0 ? 0 : n - 1;
        if (is_named(pad_mode, "circular"))
            i += i < 0 ? n : -n;
        else if (is_named(pad_mode, "reflect"))
            i = i < 0 ? -i : 2 * n - 2 - i;
        else
            i = i < 0 ? -i - 1 : 2 * n - 1 - i;
    }
    return i;
}

long double *reference_samples(const sqw_tensor *clip)
{
    long double *samples = scalars_of(clip);
    if (clip->dtype == SQW_INT16)
        for (int64_t i = 0; i < clip->shape[0]; i++)
            samples[i] /= 32768;
    return samples;
}
