#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char message[768];

const char *sqw_last_error(void)
{
    return message;
}

void sqw_set_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
}

void sqw_prefix_error(const char *format, ...)
{
    char prefix[256];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(prefix, sizeof prefix, format, arguments);
    va_end(arguments);
    const size_t length = strlen(prefix);
    memmove(message + length, message, sizeof message - length - 1);
    memcpy(message, prefix, length); // NOLINT(bugprone-not-null-terminated-result): text follows
}
