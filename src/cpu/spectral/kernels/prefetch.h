/* Keeping memory busy while a block is computed.
 *
 * No hardware prefetcher follows the many rows that a block reads and writes, and asking for them
 * all at once only stalls. So a block first notes the cache lines that the next one will want, and
 * each of its loops asks for a few as it goes. */
#ifndef SQW_CPU_SPECTRAL_KERNELS_PREFETCH_H
#define SQW_CPU_SPECTRAL_KERNELS_PREFETCH_H

#include "base/sizes.h"
#include "math/fft_layout.h"

enum {
    MAX_WISHES = 4,
    MOST_WISHED_LINES = 4096, /* more would not stay in the second-level cache until their use */
    LINES_AT_ONCE = 8,
    WHOLE_LINE = 4096, /* paces are fractions of this */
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
    int32_t work;       /* points that the block's loops will go through, in all */
    int32_t pace, owed; /* what to ask for with each of them, and what is yet to be asked for */
} wish_list;

/* Besides the passes, one loop fills the block and one empties it. */
SQW_INLINE void start_wishing(wish_list *list, const sqw_fft *fft)
{
    list->count = list->lines = list->pace = list->owed = 0;
    list->work = fft->points * (fft->pass_count + 2);
}

SQW_INLINE void wish_for(wish_list *list, const void *base, int64_t offset, int64_t stride,
                         int64_t lines)
{
    if (lines <= 0 || list->lines + lines > MOST_WISHED_LINES || list->count == MAX_WISHES)
        return;
    list->wishes[list->count++] =
        (wish){(uintptr_t)base + (uintptr_t)offset, (uintptr_t)stride, (int32_t)lines};
    list->lines += (int32_t)lines;
    list->pace = (list->lines + list->count * LINES_AT_ONCE) * WHOLE_LINE / list->work + 1;
}

SQW_INLINE void wish_for_bytes(wish_list *list, const void *base, int64_t offset, int64_t bytes)
{
    wish_for(list, base, offset, SQW_CACHE_LINE, sqw_ceil_div(bytes, SQW_CACHE_LINE));
}

/* For a loop that is about to go through so many points. */
SQW_INLINE void fetch_some(wish_list *list, int points)
{
    int32_t owed = list->owed + list->pace * points;
    for (; owed > 0; owed -= LINES_AT_ONCE * WHOLE_LINE) {
        wish *current = &list->wishes[list->count - 1];
        UNROLL
        for (int i = 0; i < LINES_AT_ONCE; i++) // NOLINTNEXTLINE(performance-no-int-to-ptr)
            __builtin_prefetch((const void *)(current->address + i * current->stride), 0, 2);
        current->address += LINES_AT_ONCE * current->stride;
        if ((current->lines -= LINES_AT_ONCE) <= 0 && !--list->count)
            owed = list->pace = 0;
    }
    list->owed = owed;
}

#endif
