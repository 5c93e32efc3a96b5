#include "reference/sequence_norm.h"

#include <math.h>

void reference_normalise(long double *values, long double *gradient, int64_t count, int64_t stride,
                         long double epsilon)
{
    const int64_t end = count * stride;
    long double sum = 0, squares = 0, level = 0, slope = 0;
    for (int64_t i = 0; i < end; i += stride)
        sum += values[i];
    for (int64_t i = 0; i < end; i += stride) {
        values[i] -= sum / count;
        squares += values[i] * values[i];
    }
    const long double deviation = sqrtl(squares / count + epsilon);
    for (int64_t i = 0; i < end; i += stride) {
        values[i] /= deviation;
        level += gradient[i] / count;
        slope += gradient[i] * values[i] / count;
    }
    for (int64_t i = 0; i < end; i += stride)
        gradient[i] = (gradient[i] - level - values[i] * slope) / deviation;
}
