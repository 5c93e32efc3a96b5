/* A copy for rows that follow one another in memory. Unlike memcpy it costs no call, and it
 * fetches ahead past the end of its row, into the rows that come next. */
#ifndef SQW_CPU_PAD_COPY_H
#define SQW_CPU_PAD_COPY_H

#include <string.h>

#include "base/sizes.h"

SQW_INLINE void sqw_copy_ends(char *to, const char *from, int64_t bytes, int64_t piece)
{
    memcpy(to, from, (size_t)piece);
    memcpy(to + (bytes - piece), from + (bytes - piece), (size_t)piece);
}

SQW_INLINE void sqw_prefetch_ahead(const char *to, const char *from)
{
    enum { DISTANCE = 2048 };
    __builtin_prefetch(to + DISTANCE, 1);
    __builtin_prefetch(from + DISTANCE);
}

/* bytes > 0. Pieces overlap, so that each has a constant size. */
SQW_INLINE void sqw_copy(char *to, const char *from, int64_t bytes)
{
    enum { VECTOR = 16, STEP = 2 * VECTOR };
    if (bytes > STEP) {
        memcpy(to, from, VECTOR);
        int64_t at = VECTOR - (int64_t)((uintptr_t)to % VECTOR); /* aligns the stores */
        for (; at < bytes - SQW_CACHE_LINE; at += SQW_CACHE_LINE) {
            sqw_prefetch_ahead(to + at, from + at);
            memcpy(to + at, from + at, SQW_CACHE_LINE);
        }
        sqw_prefetch_ahead(to + at, from + at);
        if (at < bytes - STEP)
            memcpy(to + at, from + at, STEP);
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
