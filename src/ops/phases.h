/* Polyphase decomposition of a convolution's transpose, which is also its input's gradient.
 *
 * An input row is read only by taps that are a period apart, and the rows that share such a set of
 * taps, or phase, are a stride apart. For those rows the transpose is a convolution of stride 1
 * with the phase's taps reversed. */
#ifndef SQW_OPS_PHASES_H
#define SQW_OPS_PHASES_H

#include "math/taps.h"

static inline int64_t sqw_tap_period(const sqw_taps *taps)
{
    return taps->stride / sqw_gcd(taps->stride, taps->dilation);
}

static inline int64_t sqw_phase_count(const sqw_taps *taps)
{
    return sqw_min(sqw_tap_period(taps), taps->count);
}

static inline sqw_taps sqw_phase_taps(const sqw_taps *taps, int64_t phase)
{
    const int64_t count = sqw_ceil_div(taps->count - phase, sqw_tap_period(taps));
    const int64_t dilation = taps->dilation / sqw_gcd(taps->stride, taps->dilation);
    return (sqw_taps){
        .count = count, .stride = 1, .dilation = dilation, .start = -(count - 1) * dilation};
}

#endif
