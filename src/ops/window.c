#include "ops/window.h"

#include "math/doubles.h"
#include "math/elementary.h"
#include "ops/roots.h"

const char *const sqw_window_names[] = {
    "rectangular",
    "hann",
    "hann_symmetric",
    "hamming",
    "hamming_symmetric",
    "blackman",
    "blackman_symmetric",
    "povey",
    "bartlett",
    "bartlett_symmetric",
    "kaiser",
    "kaiser_symmetric",
    "sine",
    "sine_symmetric",
    "hann_periodic",
    "hamming_periodic",
    "blackman_periodic",
    "bartlett_periodic",
    "kaiser_periodic",
    "sine_periodic",
    NULL,
};

typedef enum window_shape {
    RECTANGULAR,
    HANN,
    HAMMING,
    BLACKMAN,
    POVEY,
    BARTLETT,
    KAISER,
    SINE
} window_shape;

/* In the order of the names. */
static const struct {
    window_shape shape;
    bool symmetric;
} windows[] = {
    {RECTANGULAR, true}, {HANN, false},    {HANN, true},  {HAMMING, false},  {HAMMING, true},
    {BLACKMAN, false},   {BLACKMAN, true}, {POVEY, true}, {BARTLETT, false}, {BARTLETT, true},
    {KAISER, false},     {KAISER, true},   {SINE, false}, {SINE, true},
};

/* The windows that the last names, with the suffix "_periodic", stand for. */
static const int periodic[] = {1, 3, 5, 8, 10, 12};

int sqw_canonical_window(int window)
{
    return window < SQW_COUNT(windows) ? window : periodic[window - SQW_COUNT(windows)];
}

bool sqw_window_lacks_suffix(int window)
{
    return window < SQW_COUNT(windows) && !windows[window].symmetric;
}

/* The Bessel function I0(x), by its series, which has converged by then for x <= 12. */
static double bessel_i0(double x_squared)
{
    double sum = 1;
    for (int k = 30; k >= 1; k--)
        sum = 1 + sum * (x_squared / (4 * k * k));
    return sum;
}

double sqw_window_value(int window, int64_t k, int64_t length)
{
    const double kaiser_beta_squared = 12 * 12;
    window = sqw_canonical_window(window);
    if (length == 1)
        return 1;
    const int64_t period = length - windows[window].symmetric;
    const double from_middle = (double)(2 * k - period) / (double)period;
    switch (windows[window].shape) {
    case HANN:
        return 0.5 - 0.5 * sqw_root(k, period).re;
    case HAMMING:
        return 0.54 - 0.46 * sqw_root(k, period).re;
    case BLACKMAN:
        return 0.42 - 0.5 * sqw_root(k, period).re + 0.08 * sqw_root(2 * k, period).re;
    case POVEY:
        return vexp(0.85 * vlog(0.5 - 0.5 * sqw_root(k, period).re));
    case BARTLETT:
        return 1 - fabs(from_middle);
    case KAISER:
        return bessel_i0(kaiser_beta_squared * (1 - from_middle * from_middle)) /
               bessel_i0(kaiser_beta_squared);
    case SINE:
        return -sqw_root(2 * k + 1, 4 * (period + 1)).im;
    default:
        return 1;
    }
}
