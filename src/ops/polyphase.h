/* A resampler's filter, split into its phases.
 *
 * In ticks of 1/up input samples, input i lies at i*up and output j at j*down. An output reads the
 * inputs within `reach` ticks of it. Its phase is how far inside that range the first of them lies,
 * from 0 to up - 1, and decides its taps.
 *
 * Rates without a common factor have tens of thousands of phases, so the taps are not listed. Each
 * is a short Chebyshev series in the phase, as in a Farrow filter, and is exact to rounding. */
#ifndef SQW_OPS_POLYPHASE_H
#define SQW_OPS_POLYPHASE_H

#include <stdbool.h>

#include "base/sizes.h"
#include "seqwave/tensor.h"

enum {
    SQW_MAX_BETA = 40,
    SQW_MAX_TERMS = 64, /* of a series: enough for the narrowest window at that beta */
    SQW_MAX_PANEL = 32, /* neighbouring outputs whose taps a kernel evaluates together */
};

/* sinc(cutoff*t) * window(t/half_width), where t counts samples at the lower rate. */
typedef struct sqw_lowpass {
    double cutoff, half_width;
    bool is_kaiser; /* or else the window is Hann's */
    double beta;
    bool unit_mean; /* the phases are scaled to a mean gain of exactly 1, as scipy's are */
} sqw_lowpass;

typedef struct sqw_polyphase {
    int64_t up, down, reach;
    int64_t taps; /* of phase 0. Later phases may lack the last */

    /* Term d of tap m is series[margin + d*stride + m], in the plan's precision. There are `margin`
     * zeros around each term's taps, so that a panel's outputs can all read the same inputs. */
    void *series;
    int terms;
    int64_t margin, stride;
} sqw_polyphase;

/* Makes the filter from one rate to another, and its transpose. Both must be released even if this
 * fails. */
sqw_status sqw_polyphase_init(sqw_polyphase *filter, sqw_polyphase *transpose,
                              const sqw_lowpass *lowpass, int64_t from, int64_t to,
                              sqw_dtype precision);
void sqw_polyphase_release(sqw_polyphase *filter);

SQW_INLINE int64_t sqw_first_input(const sqw_polyphase *filter, int64_t output)
{
    return sqw_ceil_div(output * filter->down - filter->reach, filter->up);
}

/* The first output that reads this input or a later one. */
SQW_INLINE int64_t sqw_first_output_over(const sqw_polyphase *filter, int64_t input)
{
    return sqw_ceil_div(input * filter->up - filter->reach, filter->down);
}

/* The most inputs that `count` neighbouring outputs read. */
SQW_INLINE int64_t sqw_inputs_under(const sqw_polyphase *filter, int64_t count)
{
    return sqw_ceil_div((count - 1) * filter->down, filter->up) + filter->taps;
}

#endif
