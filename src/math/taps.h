/* Which rows of a sequence a convolution reads. Tap j of output row t reads position
 * t*stride + start + j*dilation, which may lie before the sequence or after it. */
#ifndef SQW_MATH_TAPS_H
#define SQW_MATH_TAPS_H

#include <stdbool.h>

#include "base/sizes.h"

typedef struct sqw_taps {
    int64_t count, stride, dilation;
    int64_t start, end; /* padding_start and padding_end */
} sqw_taps;

/* The positions from a row's first tap to its last. */
SQW_INLINE int64_t sqw_taps_span(const sqw_taps *taps)
{
    return (taps->count - 1) * taps->dilation + 1;
}

SQW_INLINE int64_t sqw_tap_position(const sqw_taps *taps, int64_t row, int64_t tap)
{
    return row * taps->stride + taps->start + tap * taps->dilation;
}

/* The output row whose tap reads a position, or -1 if none of the sequence's `rows` does. */
SQW_INLINE int64_t sqw_tap_reader(const sqw_taps *taps, int64_t position, int64_t tap, int64_t rows)
{
    const int64_t distance = position - sqw_tap_position(taps, 0, tap);
    const int64_t row = taps->stride > 1 ? distance / taps->stride : distance;
    return distance >= 0 && row * taps->stride == distance && row < rows ? row : -1;
}

/* How many of 0, step, 2*step, ... are below `limit`. Most steps are 1, and division is slow. */
SQW_INLINE int64_t sqw_steps_below(int64_t limit, int64_t step)
{
    return sqw_max(step > 1 ? sqw_ceil_div(limit, step) : limit, 0);
}

/* The output rows that read only positions below `limit`. */
SQW_INLINE int64_t sqw_rows_below(const sqw_taps *taps, int64_t limit)
{
    return sqw_steps_below(limit - sqw_tap_position(taps, 0, taps->count - 1), taps->stride);
}

SQW_INLINE int64_t sqw_output_rows(const sqw_taps *taps, int64_t length)
{
    return length ? sqw_rows_below(taps, length + taps->end) : 0;
}

SQW_INLINE bool sqw_keeps_lengths(const sqw_taps *taps)
{
    return taps->stride == 1 && taps->end == sqw_tap_position(taps, 0, taps->count - 1);
}

/* padding_data holds the rows before a sequence, then those after it. */
SQW_INLINE int64_t sqw_padding_before(const sqw_taps *taps)
{
    return sqw_max(-taps->start, 0);
}

SQW_INLINE int64_t sqw_padding_rows(const sqw_taps *taps)
{
    return sqw_padding_before(taps) + sqw_max(taps->end, 0);
}

/* The row of padding_data for a position outside a sequence of `length` rows, and the inverse. */
SQW_INLINE int64_t sqw_padding_row(const sqw_taps *taps, int64_t position, int64_t length)
{
    return sqw_padding_before(taps) + (position < 0 ? position : position - length);
}

SQW_INLINE int64_t sqw_padding_position(const sqw_taps *taps, int64_t row, int64_t length)
{
    const int64_t position = row - sqw_padding_before(taps);
    return position < 0 ? position : position + length;
}

#endif
