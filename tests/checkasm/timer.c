#include "checkasm/timer.h"

#include <time.h>

enum { SAMPLES = 20 };
static const double MIN_BATCH_SECONDS = 2e-4; /* so that reading the clock costs little */

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* Batches double until they are long enough. Noise only adds time, so the fastest one counts. */
bool timer_continues(timer *t)
{
    if (t->calls_left-- > 0)
        return true;
    const double elapsed = now() - t->start;
    if (!t->batch) {
        t->batch = 1;
    } else if (elapsed < MIN_BATCH_SECONDS) {
        t->batch *= 2;
    } else {
        const double per_call = elapsed / (double)t->batch;
        if (!t->samples || per_call < t->best)
            t->best = per_call;
        if (++t->samples == SAMPLES)
            return false;
    }
    t->calls_left = t->batch - 1;
    t->start = now();
    return true;
}
