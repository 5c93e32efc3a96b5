/* The arithmetic of features on one frame, for every back end. Include a definition of `vec` first.
 * `stride` is the distance between a frame's values: 1 on the CPU, where a frame is a lane. */
#ifndef SQW_MATH_FEATURES_H
#define SQW_MATH_FEATURES_H

#include "math/elementary.h"
#include "math/feature_recipe.h"
#include "math/fft.h"

enum { MEAN_PARTIALS = 8, MAX_BANDS_AT_ONCE = 4 };

/* Sample k goes to partial sum k % MEAN_PARTIALS; then these are added in a fixed tree. */
SQW_INLINE vec mean_of_partials(const vec partial[MEAN_PARTIALS], int count)
{
    const vec low = (partial[0] + partial[1]) + (partial[2] + partial[3]);
    const vec high = (partial[4] + partial[5]) + (partial[6] + partial[7]);
    return (low + high) / vset((real)count);
}

SQW_INLINE vec frame_mean(const vec *samples, ptrdiff_t stride, int count)
{
    vec partial[MEAN_PARTIALS];
    UNROLL
    for (int i = 0; i < MEAN_PARTIALS; i++)
        partial[i] = vset(0);
    for (int k = 0; k < count; k += MEAN_PARTIALS) {
        UNROLL
        for (int i = 0; i < MEAN_PARTIALS; i++)
            if (k + i < count)
                partial[i] = partial[i] + samples[(k + i) * stride];
    }
    return mean_of_partials(partial, count);
}

SQW_INLINE bool preprocesses_frames(const sqw_recipe *recipe)
{
    return recipe->dither != 0 || recipe->remove_dc || recipe->preemphasis != 0 || recipe->energy;
}

/* Applies pre-emphasis and the window. Both samples have had the mean taken away. For a frame's
 * first sample, `previous` is that sample itself. */
SQW_INLINE vec preprocessed_sample(vec sample, vec previous, real preemphasis, real window)
{
    return vfnma(vset(preemphasis), previous, sample) * vset(window);
}

SQW_INLINE vec squared_magnitude(cvec bin)
{
    return vfma(bin.re, bin.re, bin.im * bin.im);
}

SQW_INLINE bool keeps_squares(const sqw_recipe *recipe)
{
    return recipe->power == 2 && recipe->magnitude_epsilon == 0;
}

/* The recipe's power of a bin, from its squared magnitude. */
SQW_INLINE vec raised(vec square, real epsilon, real power)
{
    const vec sum = square + vset(epsilon);
    return power == 2 ? sum : power == 1 ? vsqrt(sum) : vexp(vlog(sum) * vset(power / 2));
}

/* The energies of `count` <= MAX_BANDS_AT_ONCE bands. They go side by side as far as the shortest
 * reaches, and each is summed in the order of its bins. */
SQW_INLINE void band_energies(const vec *power, ptrdiff_t stride, const sqw_band *bands, int count,
                              const real *all_weights, vec *energies)
{
    const vec *bins[MAX_BANDS_AT_ONCE];
    const real *weights[MAX_BANDS_AT_ONCE];
    vec sums[MAX_BANDS_AT_ONCE];
    int shortest = bands[0].count;
    UNROLL
    for (int i = 0; i < count; i++) {
        bins[i] = power + bands[i].first * stride;
        weights[i] = all_weights + bands[i].offset;
        sums[i] = bins[i][0] * vset(weights[i][0]);
        shortest = bands[i].count < shortest ? bands[i].count : shortest;
    }
    for (int k = 1; k < shortest; k++) {
        UNROLL
        for (int i = 0; i < count; i++)
            sums[i] = vfma(bins[i][k * stride], vset(weights[i][k]), sums[i]);
    }
    UNROLL
    for (int i = 0; i < count; i++) {
        for (int k = shortest; k < bands[i].count; k++)
            sums[i] = vfma(bins[i][k * stride], vset(weights[i][k]), sums[i]);
        energies[i] = sums[i];
    }
}

SQW_INLINE vec band_energy(const vec *power, ptrdiff_t stride, sqw_band band, const real *weights)
{
    vec energy;
    band_energies(power, stride, &band, 1, weights, &energy);
    return energy;
}

/* The recipe's logarithm in the working precision, to be made once outside a loop. */
typedef struct compression {
    log_base base;
    real offset, floor, shift, scale;
} compression;

SQW_INLINE compression compression_of(const sqw_recipe *recipe)
{
    const sqw_logarithm kind = recipe->logarithm;
    const compression c = {
        kind == SQW_LN      ? base_e()
        : kind == SQW_LOG10 ? base_10()
                            : base_decibel(),
        (real)recipe->offset,
        (real)recipe->floor,
        (real)recipe->shift,
        (real)recipe->scale,
    };
    return c;
}

SQW_INLINE vec compressed(vec energy, compression c)
{
    const vec guarded = vat_least(energy + vset(c.offset), vset(c.floor));
    return (vlog_to_base(guarded, c.base) + vset(c.shift)) * vset(c.scale);
}

/* The same bits in fewer operations, if c.floor is at least SMALLEST_NORMAL: the first of these,
 * and then the second. */
SQW_INLINE log_argument reduced_energy(vec energy, compression c)
{
    return reduce_for_log(vat_least(energy + vset(c.offset), vset(c.floor)), vset(0));
}

SQW_INLINE vec compressed_from_reduced(log_argument energy, compression c)
{
    return (log_of_reduced(energy, c.base) + vset(c.shift)) * vset(c.scale);
}

/* The gradient of the energy, from that of the compressed value. */
SQW_INLINE vec compressed_backward(vec gradient, vec energy, compression c)
{
    const vec shifted = energy + vset(c.offset);
    return vselect(vless(shifted, vset(c.floor)), vset(0),
                   gradient * vset(c.scale * c.base.per_neper) / shifted);
}

/* The gradient of a bin, from that of `value`, its power. Silence has none. */
SQW_INLINE cvec power_backward(vec gradient, cvec bin, vec value, real epsilon, real power)
{
    if (power == 2)
        return cscale(bin, gradient + gradient);
    const vec slope =
        power == 1 ? gradient / value
                   : gradient * vset(power) * (value / (squared_magnitude(bin) + vset(epsilon)));
    return cscale(bin, vselect(vequal(value, vset(0)), vset(0), slope));
}

#endif
