/* Puts a plan through every verb, and aborts if a promise is broken. */
#ifndef FUZZ_EXERCISE_H
#define FUZZ_EXERCISE_H

#include "seqwave/plan.h"

#define REQUIRE(condition) require(condition, #condition)
void require(bool condition, const char *text);

/* `args` brings the input, which may be malformed, and any arrays for the run. */
void exercise(const sqw_plan *plan, sqw_args args);

#endif
