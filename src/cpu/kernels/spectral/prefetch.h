/* Keeping memory busy while the FFT computes.
 *
 * No hardware prefetcher follows the many rows that a block reads and writes, and asking for them
 * all at once only stalls. So the steps before the FFT note the cache lines that they will want
 * next, and its butterflies ask for a few each. */
#ifndef SQW_CPU_KERNELS_SPECTRAL_PREFETCH_H
#define SQW_CPU_KERNELS_SPECTRAL_PREFETCH_H

#include "base/sizes.h"

enum {
    MAX_WISHES = 4,
    MOST_WISHED_LINES = 4096, /* more would not stay in the second-level cache until their use */
};

/* Addresses are integers because they may lie outside any array. */
typedef struct wish {
    uintptr_t address, stride;
    int32_t lines;
} wish;

typedef struct wish_list {
    wish wishes[MAX_WISHES];
    int count;
    int32_t lines;
} wish_list;

SQW_INLINE void wish_for(wish_list *list, const void *base, int64_t offset, int64_t stride,
                         int64_t lines)
{
    if (lines <= 0 || list->lines + lines > MOST_WISHED_LINES || list->count == MAX_WISHES)
        return;
    list->wishes[list->count++] =
        (wish){(uintptr_t)base + (uintptr_t)offset, (uintptr_t)stride, (int32_t)lines};
    list->lines += (int32_t)lines;
}

SQW_INLINE void wish_for_bytes(wish_list *list, const void *base, int64_t offset, int64_t bytes)
{
    wish_for(list, base, offset, SQW_CACHE_LINE, sqw_ceil_div(bytes, SQW_CACHE_LINE));
}

/* `current` is the wish being served, which the caller keeps in registers. */
SQW_INLINE void fetch_some(wish_list *list, wish *current, int lines)
{
    if (current->lines <= 0) {
        if (!list->count)
            return;
        *current = list->wishes[--list->count];
    }
    current->lines -= lines;
    do {
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        __builtin_prefetch((const void *)current->address, 0, 2);
        current->address += current->stride;
    } while (--lines > 0);
}

#endif
