/* Software prefetching, spread over the computation of a block.
 *
 * A block reads and writes too many rows for a hardware prefetcher to follow, and prefetching
 * them all at once would stall. So a block first queues the cache lines that the next block will
 * need, and each of its loops prefetches a few of them as it goes. */
#ifndef SQW_CPU_SPECTRAL_KERNELS_PREFETCH_H
#define SQW_CPU_SPECTRAL_KERNELS_PREFETCH_H

#include "base/sizes.h"
#include "math/fft_layout.h"

enum {
    MAX_PREFETCH_RANGES = 4,
    MAX_PREFETCH_LINES = 4096, /* more would be evicted from the L2 cache before their use */
    LINES_AT_ONCE = 8,
    ONE_LINE = 4096, /* `rate` and `pending` count lines in fixed point, with this unit */
};

/* Addresses are integers because they may lie outside any array. */
typedef struct prefetch_range {
    uintptr_t address, stride;
    int32_t lines;
} prefetch_range;

typedef struct prefetch_queue {
    prefetch_range ranges[MAX_PREFETCH_RANGES];
    int count;
    int32_t lines;
    int32_t work;          /* points that the block's loops will go through, in all */
    int32_t rate, pending; /* lines to prefetch per point, and lines that are due */
} prefetch_queue;

/* The loops are the FFT's passes, one that fills the block, and one that empties it. */
SQW_INLINE void prefetch_init(prefetch_queue *queue, const sqw_fft *fft)
{
    queue->count = queue->lines = queue->rate = queue->pending = 0;
    queue->work = fft->points * (fft->pass_count + 2);
}

SQW_INLINE void prefetch_push(prefetch_queue *queue, const void *base, int64_t offset,
                              int64_t stride, int64_t lines)
{
    if (lines <= 0 || queue->lines + lines > MAX_PREFETCH_LINES ||
        queue->count == MAX_PREFETCH_RANGES)
        return;
    queue->ranges[queue->count++] =
        (prefetch_range){(uintptr_t)base + (uintptr_t)offset, (uintptr_t)stride, (int32_t)lines};
    queue->lines += (int32_t)lines;
    queue->rate = (queue->lines + queue->count * LINES_AT_ONCE) * ONE_LINE / queue->work + 1;
}

SQW_INLINE void prefetch_push_bytes(prefetch_queue *queue, const void *base, int64_t offset,
                                    int64_t bytes)
{
    prefetch_push(queue, base, offset, SQW_CACHE_LINE, sqw_ceil_div(bytes, SQW_CACHE_LINE));
}

/* Prefetches the lines that fall due while a loop goes through so many points. */
SQW_INLINE void prefetch_step(prefetch_queue *queue, int points)
{
    int32_t pending = queue->pending + queue->rate * points;
    for (; pending > 0; pending -= LINES_AT_ONCE * ONE_LINE) {
        prefetch_range *current = &queue->ranges[queue->count - 1];
        UNROLL
        for (int i = 0; i < LINES_AT_ONCE; i++) // NOLINTNEXTLINE(performance-no-int-to-ptr)
            __builtin_prefetch((const void *)(current->address + i * current->stride), 0, 2);
        current->address += LINES_AT_ONCE * current->stride;
        if ((current->lines -= LINES_AT_ONCE) <= 0 && !--queue->count)
            pending = queue->rate = 0;
    }
    queue->pending = pending;
}

#endif
