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

/* What every band of a clip with this peak loses; round it to the working precision. */
SQW_INLINE double sqw_reference_level(const sqw_recipe *recipe, double peak)
{
    return recipe->counts_from_peak ? peak - recipe->shift * recipe->scale : 0;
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

/* A value is normalised as (value - centre) * factor. */
typedef struct sqw_normaliser {
    double centre, factor;
} sqw_normaliser;

/* A column's normaliser, and what its gradient needs besides. */
typedef struct sqw_statistics {
    sqw_normaliser normaliser;
    double mean, deviation;
} sqw_statistics;

/* With no epsilon, a constant column becomes zeros. */
SQW_INLINE sqw_statistics sqw_statistics_of(const sqw_recipe *recipe, sqw_moments moments,
                                            int64_t frames)
{
    const double shift = moments.sum / (double)frames, mean = moments.first + shift;
    sqw_statistics statistics = {{recipe->subtracts_mean ? mean : 0, 1}, mean, 0};
    if (recipe->divides_by_deviation) {
        const double spread = sqw_higher(moments.squares - moments.sum * shift, 0);
        const double variance = frames > 1 ? spread / (double)(frames - recipe->ddof) : 0;
        statistics.deviation = sqrt(variance + recipe->variance_epsilon);
        const double divisor = statistics.deviation + recipe->epsilon;
        statistics.normaliser.factor = divisor == 0 ? 0 : 1 / divisor;
    }
    return statistics;
}

/* The gradient of a value, from that of the normalised value and two sums over the column: of the
 * gradients, and of gradient * (value - centre). */
SQW_INLINE double sqw_normalised_backward(const sqw_recipe *recipe, double gradient, double value,
                                          sqw_statistics s, int64_t frames, double sum,
                                          double correlation)
{
    const double through_mean = recipe->subtracts_mean ? sum / (double)frames : 0;
    const double through_deviation =
        s.deviation == 0 || frames == 1
            ? 0
            : correlation * s.normaliser.factor / ((double)(frames - recipe->ddof) * s.deviation);
    return (gradient - through_mean - (value - s.mean) * through_deviation) * s.normaliser.factor;
}

#endif
