/* Reading a clip's samples as its frames see them, in the working precision. */
#ifndef SQW_MATH_SAMPLES_H
#define SQW_MATH_SAMPLES_H

#include "base/batch.h"
#include "math/framing.h"
#include "math/real.h"

typedef struct clip {
    const char *data; /* sample `origin` */
    int64_t origin, stride, part_stride;
    int64_t stored; /* samples from here to `length` are appended zeros */
    int64_t length;
    sqw_dtype dtype;
    sqw_pad_mode pad_mode;
    real preemphasis;
} clip;

/* The sequence of `given` samples that lies at `data`. */
SQW_INLINE clip clip_at(const sqw_batch *batch, const sqw_framing *framing, const char *data,
                        int64_t given)
{
    const int64_t length = sqw_padded_length(framing, given);
    const clip c = {
        data,
        batch->origin,
        batch->row_stride,
        batch->part_stride,
        sqw_min(given, length),
        length,
        batch->dtype,
        framing->pad_mode,
        (real)framing->preemphasis,
    };
    return c;
}

SQW_INLINE clip clip_of(const sqw_batch *batch, const sqw_framing *framing, int64_t sequence)
{
    const int64_t given = sqw_length(batch, sequence);
    const int64_t origin = sqw_origin(batch, sequence);
    clip c = clip_at(batch, framing, given ? sqw_row(batch, sequence, origin) : batch->data, given);
    c.origin = origin;
    return c;
}

SQW_INLINE const char *sample_address(const clip *c, int64_t index)
{
    return c->data + (index - c->origin) * c->stride;
}

SQW_INLINE real read_real(const void *at, sqw_dtype dtype)
{
    if (dtype == SQW_INT16)
        return (real) * (const int16_t *)at * (real)0x1p-15;
    return dtype == SQW_FLOAT32 ? (real) * (const float *)at : (real) * (const double *)at;
}

SQW_INLINE real stored_sample(const clip *c, int64_t index, int part)
{
    if (index >= c->stored)
        return 0;
    return read_real(sample_address(c, index) + part * c->part_stride, c->dtype);
}

/* Not fused, so that a plain loop over samples gives the same bits. */
SQW_INLINE real emphasised(real sample, real previous, real coefficient)
{
    return sample - coefficient * previous;
}

/* The real (part 0) or imaginary part of the sample at any index. */
SQW_INLINE real padded_sample(const clip *c, int64_t index, int part)
{
    index = c->length ? sqw_fold(index, c->length, c->pad_mode) : -1;
    if (index < 0)
        return 0;
    const real sample = stored_sample(c, index, part);
    if (c->preemphasis == 0 || index == 0)
        return sample;
    return emphasised(sample, stored_sample(c, index - 1, part), c->preemphasis);
}

#endif
