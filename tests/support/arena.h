/* Owns what a test makes, until the test ends. A sweep releases each case's share itself. */
#ifndef SUPPORT_ARENA_H
#define SUPPORT_ARENA_H

#include <stdint.h>

#include "seqwave/plan.h"

/* Every byte of fresh guarded memory. It is a NaN in each floating type. */
enum { POISON = 0xFF };

/* Zeroed memory. */
void *arena_array(int64_t count, size_t size);

/* Poisoned memory between two pages that cannot be touched. It lies against one of them, chosen
 * at random, so it is aligned only as far as `bytes` is. */
void *arena_guarded(size_t bytes);

/* Returns `plan`, which the arena will destroy. */
sqw_plan *arena_plan(sqw_plan *plan);

/* Has the arena call destroy(object, size). */
void arena_defer(void (*destroy)(void *object, size_t size), void *object, size_t size);

/* release_to frees all that was made since arena_mark. */
int64_t arena_mark(void);
void release_to(int64_t mark);
void release_all(void);

#endif
