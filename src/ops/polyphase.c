#include "ops/polyphase.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/scalar.h"
#include "ops/roots.h"

static const double pi = 3.14159265358979323846;

/* sin(pi x), from the nearest root of unity and the first terms of the series around it. */
static double sin_pi(double x)
{
    const int64_t steps = 1 << 24;
    const double size = x < 0 ? -x : x;
    const int64_t nearest = (int64_t)(size * (double)steps + 0.5);
    const double rest = pi * (size - (double)nearest / (double)steps);
    const sqw_complex root = sqw_root(nearest, 2 * steps);
    const double sine = rest * (root.re + root.im * rest / 2) - root.im;
    return x < 0 ? -sine : sine;
}

/* I0(sqrt(square)) by its power series, which also serves a negative square. */
static double bessel_i0(double square)
{
    double sum = 1, term = 1, before = 0;
    for (int k = 1; sum != before; k++) {
        before = sum;
        term *= square / (4 * k * k);
        sum += term;
    }
    return sum;
}

/* The window is neither normalised nor cut off here. A series needs a function that is smooth. */
static double windowed_sinc(const sqw_lowpass *lowpass, double t)
{
    const double x = lowpass->cutoff * t, place = t / lowpass->half_width;
    const double sinc = x == 0 ? 1 : sin_pi(x) / (pi * x);
    if (lowpass->is_kaiser)
        return sinc * bessel_i0(lowpass->beta * lowpass->beta * (1 - place * place));
    return sinc * (1 + sin_pi(place + 0.5)) / 2;
}

/* The sum of the filter's values at steps of 1/resolution, times that step. */
static double summed_area(const sqw_lowpass *lowpass, double resolution)
{
    double side = 0;
    for (int64_t ticks = (int64_t)(lowpass->half_width * resolution); ticks > 0; ticks--)
        side += windowed_sinc(lowpass, (double)ticks / resolution);
    return (2 * side + windowed_sinc(lowpass, 0)) / resolution;
}

/* The same, without millions of terms. For a filter that ends at a zero, the sum is the trapezoidal
 * rule, whose error goes as the square of the step. So Richardson extrapolation finds it. */
static double area_of(const sqw_lowpass *lowpass, double resolution)
{
    const double finest = 1024, ratio = finest / resolution;
    if (resolution <= finest)
        return summed_area(lowpass, resolution);
    const double fine = summed_area(lowpass, finest), coarse = summed_area(lowpass, finest / 2);
    return fine + (fine - coarse) * (1 - ratio * ratio) / 3;
}

/* The factor that gives windowed_sinc a gain of 1 in its passband. */
static double gain_of(const sqw_polyphase *filter, const sqw_lowpass *lowpass)
{
    const double resolution = (double)sqw_max(filter->up, filter->down);
    const double area = lowpass->unit_mean ? area_of(lowpass, resolution)
                                           : windowed_sinc(lowpass, 0) / lowpass->cutoff;
    return (double)filter->up / resolution / area;
}

/* The filter has no frequency above the sinc's plus the window's. If that turns through 2a radians
 * over the phases, term d of a series is at most 2 (a/2)^d / d! of the filter's peak. */
static int count_terms(const sqw_lowpass *lowpass, double span, sqw_dtype precision)
{
    const double window = (lowpass->is_kaiser ? lowpass->beta : pi) / lowpass->half_width;
    const double a = (pi * lowpass->cutoff + window) * span / 2;
    const double tolerance = precision == SQW_FLOAT64 ? 0x1p-53 : 0x1p-24;
    int terms = 0;
    for (double bound = 2; bound > tolerance && terms < SQW_MAX_TERMS; bound *= a / 2 / terms)
        terms++;
    return terms;
}

/* Interpolates each tap at the Chebyshev nodes. */
static sqw_status fit_series(sqw_polyphase *filter, const sqw_lowpass *lowpass, double gain,
                             sqw_dtype precision)
{
    const double resolution = (double)sqw_max(filter->up, filter->down);
    const int terms = count_terms(lowpass, (double)(filter->up - 1) / resolution, precision);
    const int64_t size = (int64_t)sqw_dtype_size(precision);
    filter->taps = 2 * filter->reach / filter->up + 1;
    filter->terms = terms;
    filter->margin = sqw_inputs_under(filter, SQW_MAX_PANEL) - filter->taps + SQW_MAX_PANEL;
    filter->stride = filter->taps + filter->margin;
    filter->series = sqw_alloc_zeroed(filter->margin + terms * filter->stride, (size_t)size);
    if (!filter->series)
        return SQW_OUT_OF_MEMORY;

    double cosines[4 * SQW_MAX_TERMS] = {0};
    for (int k = 0; k < 4 * terms; k++)
        cosines[k] = sqw_root(k, 4 * (int64_t)terms).re;
    for (int64_t m = 0; m < filter->taps; m++) {
        double values[SQW_MAX_TERMS];
        for (int k = 0; k < terms; k++) {
            const double phase = (cosines[2 * k + 1] + 1) / 2 * (double)(filter->up - 1);
            const double ticks = (double)(m * filter->up - filter->reach) + phase;
            values[k] = windowed_sinc(lowpass, ticks / resolution);
        }
        for (int d = 0; d < terms; d++) {
            double sum = 0;
            for (int k = 0; k < terms; k++)
                sum += values[k] * cosines[d * (2 * k + 1) % (4 * terms)];
            const int64_t at = filter->margin + d * filter->stride + m;
            sqw_write_scalar((char *)filter->series + at * size, precision,
                             (d ? 2 : 1) * sum * gain / terms);
        }
    }
    return SQW_OK;
}

sqw_status sqw_polyphase_init(sqw_polyphase *filter, sqw_polyphase *transpose,
                              const sqw_lowpass *lowpass, int64_t from, int64_t to,
                              sqw_dtype precision)
{
    const int64_t common = sqw_gcd(from, to), up = to / common, down = from / common;
    const int64_t reach = (int64_t)(lowpass->half_width * (double)sqw_max(up, down));
    *filter = (sqw_polyphase){.up = up, .down = down, .reach = reach};
    *transpose = (sqw_polyphase){.up = down, .down = up, .reach = reach};
    const double gain = gain_of(filter, lowpass);
    SQW_TRY(fit_series(filter, lowpass, gain, precision));
    return fit_series(transpose, lowpass, gain, precision);
}

void sqw_polyphase_release(sqw_polyphase *filter)
{
    sqw_free(filter->series);
}
