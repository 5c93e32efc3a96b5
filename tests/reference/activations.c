#include "reference/activations.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

typedef struct point {
    long double value, slope;
} point;

static bool is(reference_activation act, const char *name)
{
    return act.name && strcmp(act.name, name) == 0;
}

static long double constant_or(reference_activation act, long double usual)
{
    return act.constant ? *act.constant : usual;
}

static long double logistic(long double x)
{
    return 1 / (1 + expl(-x));
}

/* Near zero, from Lambert's continued fraction tanh(x) = x/(1 + x^2/(3 + x^2/(5 + ...))). */
static long double x_less_tanh(long double x)
{
    if (fabsl(x) > 1)
        return x - tanhl(x);
    long double rest = 0;
    for (int odd = 31; odd >= 3; odd -= 2)
        rest = x * x / (odd + rest);
    return x * rest / (1 + rest);
}

static point clipped_line(long double value, long double slope, long double top)
{
    return value <= 0 ? (point){0, 0} : value >= top ? (point){top, 0} : (point){value, slope};
}

static point scaled_tanh(long double x, long double height, long double rate)
{
    return (point){height * tanhl(rate * x), height * rate / coshl(rate * x) / coshl(rate * x)};
}

static point evaluate(reference_activation act, long double x)
{
    const point same = {x, 1}, flat = {0, 0};
    if (!act.name)
        return same;
    if (is(act, "relu"))
        return x > 0 ? same : flat;
    if (is(act, "relu6"))
        return clipped_line(x, 1, constant_or(act, 6));
    if (is(act, "leaky_relu"))
        return x >= 0 ? same : (point){x * constant_or(act, 0.02L), constant_or(act, 0.02L)};
    if (is(act, "elu"))
        return x >= 0 ? same
                      : (point){constant_or(act, 1) * expm1l(x), constant_or(act, 1) * expl(x)};
    if (is(act, "sigmoid"))
        return (point){logistic(x), logistic(x) * logistic(-x)};
    if (is(act, "hard_sigmoid"))
        return clipped_line(x * constant_or(act, 0.2L) + 0.5L, constant_or(act, 0.2L), 1);
    if (is(act, "tanh"))
        return scaled_tanh(x, 1, 1);
    if (is(act, "stanh"))
        return scaled_tanh(x, 1.7159L, constant_or(act, 0.67L));
    if (is(act, "gelu")) {
        const long double below = erfcl(-x / sqrtl(2)) / 2;
        return (point){x * below, below + x * expl(-x * x / 2) / sqrtl(2 * acosl(-1))};
    }
    if (is(act, "silu") || is(act, "swish"))
        return (point){x * logistic(x), logistic(x) * (1 + x * logistic(-x))};
    if (is(act, "hard_swish"))
        return x <= -3 ? flat : x >= 3 ? same : (point){x * (x + 3) / 6, x / 3 + 0.5L};
    if (is(act, "softplus")) {
        const long double beta = constant_or(act, 1);
        return beta * x > 20 ? same : (point){log1pl(expl(beta * x)) / beta, logistic(beta * x)};
    }
    if (is(act, "softsign"))
        return (point){x / (1 + fabsl(x)), 1 / (1 + fabsl(x)) / (1 + fabsl(x))};
    if (is(act, "exp"))
        return (point){expl(x), expl(x)};
    if (is(act, "tanh_shrink"))
        return (point){x_less_tanh(x), tanhl(x) * tanhl(x)};
    if (is(act, "hard_shrink"))
        return fabsl(x) > constant_or(act, 0.5L) ? same : flat;
    if (is(act, "softshrink")) {
        const long double excess = fabsl(x) - constant_or(act, 0.5L);
        return excess > 0 ? (point){copysignl(excess, x), 1} : flat;
    }
    if (is(act, "thresholded_relu"))
        return x > constant_or(act, 1) ? same : flat;
    if (is(act, "mish")) {
        const point outer = scaled_tanh(x > 100 ? x : log1pl(expl(x)), 1, 1);
        return (point){x * outer.value, outer.value + x * outer.slope * logistic(x)};
    }
    if (is(act, "selu")) {
        const long double scale = 1.0507009873554804934193L, alpha = 1.6732632423543772848170L;
        return x > 0 ? (point){scale * x, scale}
                     : (point){scale * alpha * expm1l(x), scale * alpha * expl(x)};
    }
    if (is(act, "celu")) {
        const long double alpha = constant_or(act, 1);
        return x >= 0 ? same : (point){alpha * expm1l(x / alpha), expl(x / alpha)};
    }
    if (is(act, "logsigmoid"))
        return (point){fminl(x, 0) - log1pl(expl(-fabsl(x))), logistic(-x)};
    if (is(act, "db")) {
        const long double least = constant_or(act, 1e-10L);
        return (point){10 * log10l(fmaxl(x, least)), x < least ? 0 : 10 / logl(10) / x};
    }
    return (point){NAN, NAN};
}

static long double log_sum_exp(const long double *row, int64_t count)
{
    long double most = row[0], sum = 0;
    for (int64_t i = 0; i < count; i++)
        most = fmaxl(most, row[i]);
    for (int64_t i = 0; i < count; i++)
        sum += expl(row[i] - most);
    return most + logl(sum);
}

void reference_activate(reference_activation act, long double *row, int64_t count)
{
    const bool softmax = is(act, "softmax"), log_softmax = is(act, "log_softmax");
    const long double level = softmax || log_softmax ? log_sum_exp(row, count) : 0;
    for (int64_t i = 0; i < count; i++)
        row[i] = softmax       ? expl(row[i] - level)
                 : log_softmax ? row[i] - level
                               : evaluate(act, row[i]).value;
}

void reference_pull_back(reference_activation act, const long double *arguments,
                         long double *gradient, int64_t count)
{
    if (!is(act, "softmax") && !is(act, "log_softmax")) {
        for (int64_t i = 0; i < count; i++)
            gradient[i] *= evaluate(act, arguments[i]).slope;
        return;
    }
    const long double level = log_sum_exp(arguments, count);
    if (is(act, "log_softmax")) {
        long double sum = 0;
        for (int64_t i = 0; i < count; i++)
            sum += gradient[i];
        for (int64_t i = 0; i < count; i++)
            gradient[i] -= expl(arguments[i] - level) * sum;
        return;
    }
    long double mean = 0;
    for (int64_t i = 0; i < count; i++)
        mean += expl(arguments[i] - level) * gradient[i];
    for (int64_t i = 0; i < count; i++)
        gradient[i] = expl(arguments[i] - level) * (gradient[i] - mean);
}
