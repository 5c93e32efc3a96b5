/* Times a call that the caller repeats: for (timer t = {0}; timer_continues(&t);) call(); */
#ifndef CHECKASM_TIMER_H
#define CHECKASM_TIMER_H

#include <stdbool.h>
#include <stdint.h>

typedef struct timer {
    int64_t batch, calls_left;
    int samples;
    double start;
    double best; /* seconds per call, in the fastest batch */
} timer;

bool timer_continues(timer *t);

#endif
