/* The inverse STFT divides each sample by its envelope: the sum, frame by frame, of the squared
 * window values that fell on it. Include a definition of `vec` first. */
#ifndef SQW_MATH_ENVELOPE_H
#define SQW_MATH_ENVELOPE_H

#include "math/framing.h"
#include "math/real.h"

#define SQW_SMALLEST_ENVELOPE 1e-11

/* `squares` has a value for each of a sample's `parts`. */
SQW_INLINE real envelope_at(const sqw_framing *framing, const real *squares, int parts,
                            int64_t sample, int64_t frames)
{
    real sum = 0;
    const int64_t end = sqw_end_frame_over(framing, sample + 1, frames);
    for (int64_t m = sqw_first_frame_over(framing, sample); m < end; m++)
        sum += squares[(sample - framing->start - m * framing->hop) * parts];
    return sum;
}

/* The division is a product with the reciprocal, which many samples share. A negative one stands
 * for an envelope that is too small. */
SQW_INLINE vec envelope_reciprocal(vec envelope)
{
    return vselect(vless(envelope, vset((real)SQW_SMALLEST_ENVELOPE)), vset(-1),
                   vset(1) / envelope);
}

SQW_INLINE vec times_reciprocal(vec value, vec reciprocal)
{
    return vselect(vless(reciprocal, vset(0)), vset(0), value * reciprocal);
}

SQW_INLINE vec divided_by_envelope(vec value, vec envelope)
{
    return times_reciprocal(value, envelope_reciprocal(envelope));
}

#endif
