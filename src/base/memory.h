/* The library's only source of host memory, and a way to cut a block of it into arrays. */
#ifndef SQW_BASE_MEMORY_H
#define SQW_BASE_MEMORY_H

#include <stddef.h>

#include "base/fences.h"
#include "base/sizes.h"

/* Aligned to a cache line, and not NULL for a count of 0. NULL leaves a message, and calls for
 * SQW_OUT_OF_MEMORY. */
void *sqw_alloc(int64_t count, size_t size);
void *sqw_alloc_zeroed(int64_t count, size_t size);
void sqw_free(void *memory);

/* Cuts arrays from a workspace. With a NULL base it only measures, so one function can both size
 * a layout and apply it. */
typedef struct sqw_arena {
    char *base;
    int64_t used;
} sqw_arena;

static inline void *sqw_arena_take(sqw_arena *arena, int64_t count, size_t size)
{
    const int64_t bytes = sqw_size_product(count, (int64_t)size);
    const int64_t room = sqw_round_up(bytes, SQW_CACHE_LINE) + SQW_FENCE_AFTER(bytes);
    char *array = NULL;
    if (arena->base) {
        array = arena->base + arena->used;
        SQW_CLEAR_FENCES(array, bytes);
        SQW_SET_FENCE(array + bytes, room - bytes);
    }
    arena->used = sqw_size_sum(arena->used, room);
    return array;
}

#endif
