#include "reference/sequence_pool.h"

#include <math.h>
#include <string.h>

static int64_t first_maximum(const long double *values, int64_t length, int64_t stride)
{
    int64_t best = 0;
    for (int64_t i = 1; i < length && !isnan(values[best * stride]); i++)
        if (isnan(values[i * stride]) || values[i * stride] > values[best * stride])
            best = i;
    return best;
}

static long double deviation(const long double *values, int64_t length, int64_t stride,
                             long double *shares)
{
    long double sum = 0, squares = 0;
    for (int64_t i = 0; i < length; i++)
        sum += values[i * stride];
    for (int64_t i = 0; i < length; i++)
        squares += (values[i * stride] - sum / length) * (values[i * stride] - sum / length);
    const long double result = sqrtl(squares / length);
    for (int64_t i = 0; i < length; i++)
        shares[i * stride] =
            result == 0 ? 0 : (values[i * stride] - sum / length) / length / result;
    return result;
}

long double reference_pool(const char *type, const long double *values, int64_t length,
                           int64_t stride, long double *shares)
{
    if (strcmp(type, "std") == 0)
        return deviation(values, length, stride, shares);
    int64_t chosen = -1;
    long double share = 1, result = 0;
    if (strcmp(type, "average") == 0)
        share = 1 / (long double)length;
    else if (strcmp(type, "sqrt") == 0)
        share = 1 / sqrtl((long double)length);
    else if (strcmp(type, "max") == 0)
        chosen = first_maximum(values, length, stride);
    else if (strcmp(type, "first") == 0)
        chosen = 0;
    else if (strcmp(type, "last") == 0)
        chosen = length - 1;

    for (int64_t i = 0; i < length; i++) {
        shares[i * stride] = chosen < 0 || i == chosen ? share : 0;
        if (shares[i * stride] != 0)
            result += share * values[i * stride];
    }
    return result;
}
