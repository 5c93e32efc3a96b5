/* Dither: Gaussian noise that depends only on the seed, the frame's number in its clip, and the
 * place in the frame. As in Kaldi, frames that overlap do not share it. Include a definition of
 * `vec` first. */
#ifndef SQW_MATH_DITHER_H
#define SQW_MATH_DITHER_H

#include "math/elementary.h"

/* Where a frame's two sequences of uniform numbers start. */
typedef struct dither_key {
    uint32_t radius, angle;
} dither_key;

/* SplitMix64's mixing function. */
SQW_INLINE uint64_t mixed(uint64_t x)
{
    x = (x ^ x >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    x = (x ^ x >> 27) * UINT64_C(0x94D049BB133111EB);
    return x ^ x >> 31;
}

SQW_INLINE dither_key dither_key_of(uint64_t seed, int64_t frame)
{
    const uint64_t bits = mixed(mixed(seed) + (uint64_t)(frame + 1) * UINT64_C(0x9E3779B97F4A7C15));
    const dither_key key = {(uint32_t)bits, (uint32_t)(bits >> 32)};
    return key;
}

/* Number i of a sequence in (0, 1), by MurmurHash3's mixing function. It has 24 bits, so it is the
 * same in either precision. */
SQW_INLINE real dither_uniform(uint32_t start, int32_t i)
{
    uint32_t x = start + (uint32_t)i * 0x9E3779B9U;
    x = (x ^ x >> 16) * 0x85EBCA6BU;
    x = (x ^ x >> 13) * 0xC2B2AE35U;
    return (real)(int32_t)(x >> 8 | 1) * (real)0x1p-24;
}

/* Box and Muller's transform. Numbers i of the two sequences give noise 2i and 2i + 1. */
SQW_INLINE void normal_pair(vec for_radius, vec for_angle, vec pair[2])
{
    const vec radius =
        vsqrt(log_of_reduced(reduce_for_log(for_radius, vset(0)), base_e()) * vset(-2));
    vsincos_pi(vfms(for_angle, vset(2), vset(1)), &pair[1], &pair[0]);
    pair[0] = pair[0] * radius;
    pair[1] = pair[1] * radius;
}

/* Sample k gets noise k + 1. If the clip has had a pre-emphasis, so does the noise. */
SQW_INLINE vec with_dither(vec sample, vec noise, vec previous_noise, real deviation,
                           real preemphasis)
{
    return vfma(vfnma(vset(preemphasis), previous_noise, noise), vset(deviation), sample);
}

#endif
