/* Which element of an axis an index outside it stands for. */
#ifndef SQW_MATH_MIRROR_H
#define SQW_MATH_MIRROR_H

#include "base/sizes.h"

typedef enum sqw_pad_mode {
    SQW_PAD_REFLECT,   /* c b | a b c | b a */
    SQW_PAD_SYMMETRIC, /* b a | a b c | c b */
    SQW_PAD_CONSTANT,  /* 0 0 | a b c | 0 0 */
    SQW_PAD_REPLICATE, /* a a | a b c | c c */
    SQW_PAD_CIRCULAR   /* b c | a b c | a b */
} sqw_pad_mode;

/* Maps any index into an axis of size > 0, mirroring as often as it takes. Returns -1 where the
 * padding is zero. */
SQW_INLINE int64_t sqw_fold(int64_t index, int64_t size, sqw_pad_mode mode)
{
    if (index >= 0 && index < size)
        return index;
    if (mode == SQW_PAD_CONSTANT)
        return -1;
    if (mode == SQW_PAD_REPLICATE || size == 1)
        return index < 0 ? 0 : size - 1;
    if (mode == SQW_PAD_CIRCULAR)
        return index - sqw_floor_div(index, size) * size;
    const int64_t doubled_edge = mode == SQW_PAD_SYMMETRIC;
    const int64_t period = 2 * (size - 1 + doubled_edge);
    if (index < 0)
        index = -index - doubled_edge;
    if (index >= period)
        index %= period;
    return index < size ? index : period - index - doubled_edge;
}

#endif
