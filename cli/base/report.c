#include "base/report.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { MESSAGE_BYTES = 8192, BAR_WIDTH = 30 };

static _Thread_local char message[MESSAGE_BYTES];
static _Thread_local int system_error;

static bool quiet_mode;
static bool bar_visible; /* this and the next are guarded by stderr's lock */
static double bar_time;

/* Formats into a copy first, since the arguments may include the previous message. */
static void record(int error, const char *pattern, va_list arguments)
{
    char draft[MESSAGE_BYTES - 256];
    vsnprintf(draft, sizeof draft, pattern, arguments);
    snprintf(message, sizeof message, "%s%s%s", draft, error ? ": " : "",
             error ? strerror(error) : "");
    system_error = error;
}

void record_failure(const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    record(0, pattern, arguments);
    va_end(arguments);
}

void record_system_failure(const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    record(errno, pattern, arguments);
    va_end(arguments);
}

const char *failure(void)
{
    return message;
}

bool failure_is_full_disk(void)
{
    return system_error == ENOSPC || system_error == EDQUOT;
}

static void print_line(const char *pattern, va_list arguments)
{
    char line[2 * MESSAGE_BYTES];
    vsnprintf(line, sizeof line, pattern, arguments);
    for (char *c = line; *c; c++) /* a file's name may hold escape sequences */
        if ((unsigned char)*c < ' ' || *c == '\x7f')
            *c = '?';
    flockfile(stderr);
    progress_hide();
    fprintf(stderr, "seqwave: %s\n", line);
    funlockfile(stderr);
}

void print_error(const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    print_line(pattern, arguments);
    va_end(arguments);
}

void print_notice(const char *pattern, ...)
{
    if (quiet_mode)
        return;
    va_list arguments;
    va_start(arguments, pattern);
    print_line(pattern, arguments);
    va_end(arguments);
}

void set_quiet(bool quiet)
{
    quiet_mode = quiet;
}

void progress_show(double fraction, const char *label)
{
    const double now = seconds_now();
    flockfile(stderr);
    if (!quiet_mode && now - bar_time >= 0.1) {
        bar_time = now;
        char bar[BAR_WIDTH + 1] = {0};
        for (int i = 0; i < BAR_WIDTH; i++)
            bar[i] = i + 1 <= fraction * BAR_WIDTH ? '#' : '.';
        bar_visible = isatty(STDERR_FILENO);
        if (bar_visible)
            fprintf(stderr, "\r[%s] %3.0f%% %s\033[K", bar, 100 * fraction, label);
    }
    funlockfile(stderr);
}

void progress_hide(void)
{
    flockfile(stderr);
    if (bar_visible)
        fputs("\r\033[K", stderr);
    bar_visible = false;
    funlockfile(stderr);
}

void progress_abandon(void)
{
    if (ftrylockfile(stderr) == 0) /* never unlocked, so that the bar is not drawn again */
        progress_hide();
}

double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
