/* Counting and failing allocations, in programs that link seqwave_watched_heap. */
#ifndef SUPPORT_HEAP_H
#define SUPPORT_HEAP_H

#include <stdbool.h>
#include <stdint.h>

typedef struct heap_watch {
    bool watching;
    int64_t requests, failing_request, live;
} heap_watch;

extern heap_watch heap;

/* Counts from now on. Requests are numbered from 1, so with 0 none fails. */
void watch_heap(int64_t failing_request);

/* `attempt` must fail without a leak whichever of its allocations fails, and else succeed. */
void fail_each_allocation(bool (*attempt)(const void *context), const void *context);

#endif
