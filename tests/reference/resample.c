#include "reference/resample.h"

#include <math.h>

#include "support/arena.h"

#define PI 3.141592653589793238462643383279502884L

/* A windowed sinc between two rates. Time counts samples at the lower one. */
typedef struct stage {
    int64_t from, to;
    double cutoff, half_width;
    double beta; /* negative for Hann's window */
    bool unit_mean;
} stage;

/* Samples `first` to `end` - 1 of a signal. */
typedef struct signal_part {
    long double *samples;
    int64_t first, end;
} signal_part;

static long double bessel_i0(long double x)
{
    long double sum = 1, term = 1;
    for (int k = 1; term > sum * 1e-21L; k++)
        sum += term *= x * x / (4 * k * k);
    return sum;
}

static long double windowed_sinc(const stage *s, long double t)
{
    const long double angle = PI * s->cutoff * t, place = t / s->half_width;
    const long double sinc = t == 0 ? 1 : sinl(angle) / angle;
    if (s->beta < 0)
        return sinc * powl(cosl(PI * place / 2), 2);
    return sinc * bessel_i0(s->beta * sqrtl(fmaxl(1 - place * place, 0)));
}

static int64_t gcd(int64_t a, int64_t b)
{
    return b ? gcd(b, a % b) : a;
}

/* Adds the stage's product with x to y, or its transpose's product with y to x. */
static void run_stage(const stage *s, signal_part x, signal_part y, bool transposed)
{
    const int64_t up = s->to / gcd(s->from, s->to), down = s->from / gcd(s->from, s->to);
    const int64_t ticks = up > down ? up : down, reach = (int64_t)(s->half_width * (double)ticks);
    long double gain = s->cutoff * (long double)up / (long double)ticks / windowed_sinc(s, 0);
    if (s->unit_mean) {
        long double sum = 0;
        for (int64_t n = -reach; n <= reach; n++)
            sum += windowed_sinc(s, (long double)n / (long double)ticks);
        gain = (long double)up / sum;
    }
    for (int64_t j = y.first; j < y.end; j++) {
        for (int64_t i = x.first; i < x.end; i++) {
            const int64_t n = j * down - i * up;
            if (n < -reach || n > reach)
                continue;
            const long double tap = gain * windowed_sinc(s, (long double)n / (long double)ticks);
            if (transposed)
                x.samples[i - x.first] += tap * y.samples[j - y.first];
            else
                y.samples[j - y.first] += tap * x.samples[i - x.first];
        }
    }
}

/* Returns how many stages there are. */
static int list_stages(const sqw_resample_options *options, stage stages[2])
{
    const int64_t from = options->orig_rate, to = options->new_rate;
    if (!strcmp(options->method, "scipy")) {
        stages[0] = (stage){from, to, 1, 10, 5, true};
        return 1;
    }
    if (!strcmp(options->method, "torchaudio")) {
        const int64_t width = options->lowpass_filter_width;
        const double rolloff = options->rolloff ? *options->rolloff : 0.99;
        const double beta = options->beta ? *options->beta : 14.769656459379492;
        const bool kaiser = options->resampling_method && strstr(options->resampling_method, "kai");
        stages[0] = (stage){from,
                            to,
                            rolloff,
                            (double)(width == SQW_AUTO ? 6 : width) / rolloff,
                            kaiser ? beta : -1,
                            false};
        return 1;
    }
    stages[0] = stages[1] = (stage){from, to, 0.9497, 80, 12.6, false};
    if (from < 2 * to && to < 2 * from)
        return 1;
    const int64_t middle = 5 * (from < to ? from : to);
    stages[0].from = 4 * from, stages[0].to = stages[1].from = middle, stages[1].to = 4 * to;
    stages[from < to].cutoff = 0.955, stages[from < to].half_width = 16.5;
    return 2;
}

int64_t reference_resampled_length(const sqw_resample_options *options, int64_t length)
{
    return (length * options->new_rate + options->orig_rate - 1) / options->orig_rate;
}

static void run(const sqw_resample_options *options, int64_t length, long double *input,
                long double *output, bool transposed)
{
    const signal_part x = {input, 0, length};
    const signal_part y = {output, 0, reference_resampled_length(options, length)};
    stage stages[2];
    if (options->orig_rate == options->new_rate) {
        for (int64_t i = 0; i < length; i++)
            (transposed ? input : output)[i] += (transposed ? output : input)[i];
    } else if (list_stages(options, stages) == 1) {
        run_stage(stages, x, y, transposed);
    } else {
        enum { TAIL = 102 }; /* the longer filter's half width, at the middle rate */
        const int64_t end = length * stages[0].to / stages[0].from + TAIL;
        const signal_part middle = {arena_array(TAIL + end, sizeof *input), -TAIL, end};
        for (int step = 0; step < 2; step++) {
            const int s = transposed ? 1 - step : step;
            run_stage(&stages[s], s ? middle : x, s ? y : middle, transposed);
        }
    }
}

void reference_resample(const sqw_resample_options *options, int64_t length, const long double *x,
                        long double *y)
{
    run(options, length, (long double *)x, y, false);
}

void reference_resample_gradient(const sqw_resample_options *options, int64_t length,
                                 const long double *grad_y, long double *grad_x)
{
    run(options, length, grad_x, (long double *)grad_y, true);
}
