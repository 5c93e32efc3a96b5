/* The arithmetic of features over a whole clip, for every back end. It is in float64, on values
 * of the working precision, and every sum runs in the order of the frames. */
#ifndef SQW_MATH_CLIP_STATISTICS_H
#define SQW_MATH_CLIP_STATISTICS_H

#include <math.h>

#include "base/compiler.h"
#include "math/feature_recipe.h"

/* A NaN on either side survives. */
SQW_INLINE double sqw_higher(double a, double b)
{
    return a < b || b != b ? b : a;
}

/* The least value that a clip with this peak keeps; round it to the working precision. */
SQW_INLINE double sqw_range_floor(const sqw_recipe *recipe, double peak)
{
    return recipe->limits_range ? peak * recipe->peak_ratio - recipe->peak_drop : -(double)INFINITY;
}

/* One column's sums, taken about its first value so that squaring loses nothing. */
typedef struct sqw_moments {
    double first, sum, squares;
} sqw_moments;

SQW_INLINE void sqw_add_moment(sqw_moments *moments, double value)
{
    const double deviation = value - moments->first;
    moments->sum += deviation;
    moments->squares += deviation * deviation;
}

/* A value is normalised as (value - mean) * factor. */
typedef struct sqw_normaliser {
    double mean, deviation, factor;
} sqw_normaliser;

SQW_INLINE sqw_normaliser sqw_normaliser_of(sqw_moments moments, int64_t frames, double epsilon)
{
    const double shift = moments.sum / (double)frames;
    const double spread = sqw_higher(moments.squares - moments.sum * shift, 0);
    const double deviation = frames > 1 ? sqrt(spread / (double)(frames - 1)) : 0;
    const sqw_normaliser normaliser = {moments.first + shift, deviation, 1 / (deviation + epsilon)};
    return normaliser;
}

/* The gradient of a value, from that of the normalised value and two sums over the column: of the
 * gradients, and of gradient * (value - mean). */
SQW_INLINE double sqw_normalised_backward(double gradient, double value, sqw_normaliser n,
                                          int64_t frames, double sum, double correlation)
{
    const double through_deviation =
        n.deviation == 0 ? 0 : correlation * n.factor / ((double)(frames - 1) * n.deviation);
    return (gradient - sum / (double)frames - (value - n.mean) * through_deviation) * n.factor;
}

#endif
