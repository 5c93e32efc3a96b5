/* A copy for rows that follow one another in memory. Unlike memcpy it costs no call, and it
 * fetches ahead past the end of its row, into the rows that come next. */
#ifndef SQW_CPU_COPY_H
#define SQW_CPU_COPY_H

#include <string.h>

#include "base/sizes.h"

SQW_INLINE void sqw_copy_ends(char *to, const char *from, int64_t bytes, int64_t piece)
{
    memcpy(to, from, (size_t)piece);
    memcpy(to + (bytes - piece), from + (bytes - piece), (size_t)piece);
}

/* bytes > 0. Pieces overlap, so that each has a constant size. */
SQW_INLINE void sqw_copy(char *to, const char *from, int64_t bytes)
{
    enum { VECTOR = 16, STEP = 2 * VECTOR, AHEAD = 2048 };
    if (bytes > STEP) {
        memcpy(to, from, VECTOR);
        const int64_t aligned = VECTOR - (int64_t)((uintptr_t)to % VECTOR);
        for (int64_t at = aligned; at < bytes - STEP; at += STEP) {
            __builtin_prefetch(to + at + AHEAD, 1);
            __builtin_prefetch(from + at + AHEAD);
            memcpy(to + at, from + at, STEP);
        }
        memcpy(to + (bytes - STEP), from + (bytes - STEP), STEP);
    } else if (bytes >= VECTOR) {
        sqw_copy_ends(to, from, bytes, VECTOR);
    } else if (bytes >= 8) {
        sqw_copy_ends(to, from, bytes, 8);
    } else if (bytes >= 4) {
        sqw_copy_ends(to, from, bytes, 4);
    } else if (bytes >= 2) {
        sqw_copy_ends(to, from, bytes, 2);
    } else {
        *to = *from;
    }
}

#endif
