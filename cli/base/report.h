/* Failures and messages. A function that fails records the reason and returns false or NULL.
 * A caller that knows which file was involved prints it. */
#ifndef SEQWAVE_CLI_REPORT_H
#define SEQWAVE_CLI_REPORT_H

#include <stdbool.h>

#include "seqwave/status.h"

#define PRINTF_LIKE __attribute__((format(printf, 1, 2)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

enum { EXIT_USAGE = 2 };

PRINTF_LIKE void record_failure(const char *pattern, ...);
PRINTF_LIKE void record_system_failure(const char *pattern, ...); /* appends errno's text */
#define fail(...) (record_failure(__VA_ARGS__), false)
#define fail_errno(...) (record_system_failure(__VA_ARGS__), false)

/* This thread's latest failure. */
const char *failure(void);
bool failure_is_full_disk(void);

static inline bool succeeded(sqw_status status)
{
    return status == SQW_OK || fail("%s", sqw_last_error());
}

/* Puts "subject: " before the latest failure. */
static inline bool blame(const char *subject)
{
    return fail("%s: %s", subject, failure());
}

/* Both print one line on standard error; `set_quiet` silences notices and the progress bar. */
PRINTF_LIKE void print_error(const char *pattern, ...);
PRINTF_LIKE void print_notice(const char *pattern, ...);
void set_quiet(bool quiet);

/* Draws a bar if standard error is a terminal, at most ten times a second. */
void progress_show(double fraction, const char *label);
void progress_hide(void);

/* Hides the bar before the process dies. It does not wait for a thread that is printing. */
void progress_abandon(void);

/* On a monotonic clock. */
double seconds_now(void);

#endif
