#include "ops/window.h"

#include "math/doubles.h"
#include "math/elementary.h"
#include "ops/roots.h"

const char *const sqw_window_names[] = {
    "rectangular",        "hann",
    "hann_symmetric",     "hamming",
    "hamming_symmetric",  "blackman",
    "blackman_symmetric", "povey",
    "hann_periodic",      "hamming_periodic",
    "blackman_periodic",  NULL,
};

/* (a0 - a1 cos(x) + a2 cos(2x))^exponent, in the order of the names. */
static const struct {
    double a0, a1, a2, exponent;
    bool symmetric;
} shapes[] = {
    {1, 0, 0, 1, false},        {0.5, 0.5, 0, 1, false},   {0.5, 0.5, 0, 1, true},
    {0.54, 0.46, 0, 1, false},  {0.54, 0.46, 0, 1, true},  {0.42, 0.5, 0.08, 1, false},
    {0.42, 0.5, 0.08, 1, true}, {0.5, 0.5, 0, 0.85, true},
};

/* The windows that the last names, with the suffix "_periodic", stand for. */
static const int periodic[] = {1, 3, 5};

int sqw_canonical_window(int window)
{
    return window < SQW_COUNT(shapes) ? window : periodic[window - SQW_COUNT(shapes)];
}

bool sqw_window_lacks_suffix(int window)
{
    return window < SQW_COUNT(shapes) && shapes[window].a1 != 0 && !shapes[window].symmetric;
}

double sqw_window_value(int window, int64_t k, int64_t length)
{
    window = sqw_canonical_window(window);
    if (length == 1 || shapes[window].a1 == 0)
        return 1;
    const int64_t period = length - shapes[window].symmetric;
    double value = shapes[window].a0 - shapes[window].a1 * sqw_root(k, period).re;
    if (shapes[window].a2 != 0)
        value += shapes[window].a2 * sqw_root(2 * k, period).re;
    return shapes[window].exponent == 1 ? value : vexp(shapes[window].exponent * vlog(value));
}
