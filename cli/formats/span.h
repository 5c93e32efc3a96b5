/* A stretch of a recording. Times are whole nanoseconds, so that a manifest keeps them exactly. */
#ifndef SEQWAVE_CLI_SPAN_H
#define SEQWAVE_CLI_SPAN_H

#include <stdbool.h>
#include <stdint.h>

enum { NANOSECONDS = 1000000000, SPAN_MAX_SECONDS = 1000000000 };

/* An end of 0 is the recording's own, so all zeros is the whole recording. */
typedef struct span {
    int64_t start, end;
    int64_t rounding; /* of the end: a recording that is longer by less is read to its own */
} span;

static inline bool span_is_whole(span part)
{
    return !part.start && !part.end;
}

static inline bool span_equal(span a, span b)
{
    return a.start == b.start && a.end == b.end;
}

/* Reads a decimal number of seconds. A failure calls it the `name` of `line`. */
bool span_parse_time(const char *text, const char *name, uint64_t line, int64_t *time);

/* How much such a number may have lost by rounding: its last digit's value, but 10 ms at most. */
int64_t span_rounding(const char *text);

/* The nearest sample. */
int64_t span_sample_at(int64_t time, int64_t sample_rate);

#endif
