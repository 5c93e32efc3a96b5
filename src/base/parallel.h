/* The library's threads. */
#ifndef SQW_BASE_PARALLEL_H
#define SQW_BASE_PARALLEL_H

#include <stdint.h>

/* Works on items `first` to `end` - 1. `thread` picks the per-thread scratch. */
typedef void sqw_task(const void *context, int64_t first, int64_t end, int thread);

/* Covers items 0 to count - 1 with tasks that start at multiples of `grain`, on at most `threads`
 * threads, in the default floating-point mode. Results must not depend on where tasks are cut. */
void sqw_parallel_for(int threads, int64_t count, int64_t grain, sqw_task *task,
                      const void *context);

/* How many of `threads` pay for waking up, on a job of about this many cycles. */
int sqw_useful_threads(int threads, double cycles);

#endif
