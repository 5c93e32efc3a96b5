/* Which samples each frame of a clip reads. */
#ifndef SQW_MATH_FRAMING_H
#define SQW_MATH_FRAMING_H

#include "math/mirror.h"

/* Frame m reads win_length samples from m*hop + start, padded by pad_mode where they lie outside
 * the clip. They go at index `left` of n_fft zeros. */
typedef struct sqw_framing {
    int64_t n_fft, hop, win_length, left, start;
    int64_t slack;  /* a clip that is not empty has (length + slack) / hop frames */
    int64_t pad_to; /* if not 0, every clip is first cut, or filled with zeros, to this length */
    sqw_pad_mode pad_mode;
    double preemphasis; /* x[i] - preemphasis*x[i-1] replaces x[i] for i > 0, before folding */
} sqw_framing;

SQW_INLINE int64_t sqw_padded_length(const sqw_framing *framing, int64_t length)
{
    return framing->pad_to ? framing->pad_to : length;
}

SQW_INLINE int64_t sqw_frame_count(const sqw_framing *framing, int64_t length)
{
    length = sqw_padded_length(framing, length);
    return length ? sqw_max(length + framing->slack, 0) / framing->hop : 0;
}

/* The most samples that frames read before a clip's start, and past its end. */
SQW_INLINE int64_t sqw_reach_before(const sqw_framing *framing)
{
    return sqw_max(-framing->start, 0);
}

SQW_INLINE int64_t sqw_reach_after(const sqw_framing *framing)
{
    return sqw_max(framing->slack - framing->hop + framing->start + framing->win_length, 0);
}

/* The frames that touch samples [from, to) are those from sqw_first_frame_over to
 * sqw_end_frame_over - 1. The clip has `frames` frames. */
SQW_INLINE int64_t sqw_first_frame_over(const sqw_framing *framing, int64_t from)
{
    return sqw_max(sqw_floor_div(from - framing->start - framing->win_length, framing->hop) + 1, 0);
}

SQW_INLINE int64_t sqw_end_frame_over(const sqw_framing *framing, int64_t to, int64_t frames)
{
    return sqw_min(sqw_ceil_div(to - framing->start, framing->hop), frames);
}

/* Whether frames from m on read nothing but the zeros that pad_to appended to `length` samples. */
SQW_INLINE int sqw_only_zeros_from(const sqw_framing *framing, int64_t m, int64_t length)
{
    const int64_t lowest =
        sqw_min(m * framing->hop + framing->start, framing->pad_to - 1 - sqw_reach_after(framing));
    return framing->pad_to && (!length || lowest >= length + (framing->preemphasis != 0));
}

#endif
