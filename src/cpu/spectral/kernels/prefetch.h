/* Software prefetching, spread over the computation of a block.
 *
 * A block reads and writes too many rows for a hardware prefetcher to follow, and prefetching
 * them all at once would stall. So a block first queues the cache lines that the next block will
 * need, and each of its loops prefetches a few of them as it goes. */
#ifndef SQW_CPU_SPECTRAL_KERNELS_PREFETCH_H
#define SQW_CPU_SPECTRAL_KERNELS_PREFETCH_H

#include "base/sizes.h"
#include "cpu/simd/simd.h"

enum {
    MAX_PREFETCH_RANGES = 4,
    MAX_PREFETCH_LINES = 4096, /* more would be evicted from the L2 cache before their use */
};

/* Addresses are integers because they may lie outside any array. */
typedef struct prefetch_range {
    uintptr_t address, stride;
    int32_t lines;
} prefetch_range;

typedef struct prefetch_queue {
    prefetch_range current, waiting[MAX_PREFETCH_RANGES];
    int count;
    int32_t lines;
} prefetch_queue;

SQW_INLINE void prefetch_init(prefetch_queue *queue)
{
    queue->count = queue->lines = queue->current.lines = 0;
}

SQW_INLINE void prefetch_push(prefetch_queue *queue, const void *base, int64_t offset,
                              int64_t stride, int64_t lines)
{
    if (lines <= 0 || queue->lines + lines > MAX_PREFETCH_LINES ||
        queue->count == MAX_PREFETCH_RANGES)
        return;
    if (queue->current.lines > 0)
        queue->waiting[queue->count++] = queue->current;
    queue->current =
        (prefetch_range){(uintptr_t)base + (uintptr_t)offset, (uintptr_t)stride, (int32_t)lines};
    queue->lines += (int32_t)lines;
}

SQW_INLINE void prefetch_push_bytes(prefetch_queue *queue, const void *base, int64_t offset,
                                    int64_t bytes)
{
    prefetch_push(queue, base, offset, SQW_CACHE_LINE, sqw_ceil_div(bytes, SQW_CACHE_LINE));
}

/* Prefetches the lines that fall due while a loop goes through so many points. A block moves
 * little more memory than its points fill, in four loops or more, so each loop takes a quarter of
 * that. The rate is fixed because one that varies costs mispredicted branches. */
SQW_INLINE void prefetch_step(prefetch_queue *queue, int points)
{
    prefetch_range *range = &queue->current;
    if (range->lines <= 0)
        return;
    const int lines = (int)sqw_ceil_div(points * 2 * (int64_t)sizeof(vec), 4 * SQW_CACHE_LINE);
    UNROLL
    for (int i = 0; i < lines; i++, range->address += range->stride)
        __builtin_prefetch((const void *)range->address, 0, 2); // NOLINT(performance-no-int-to-ptr)
    if (__builtin_expect((range->lines -= lines) <= 0 && queue->count, 0))
        *range = queue->waiting[--queue->count];
}

#endif
