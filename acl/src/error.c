#include "error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char message[1024];

const char *aclGetRecentErrMsg(void)
{
    return message;
}

void sqw_acl_set_message(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
}

static void append(const char *text, size_t length)
{
    const size_t used = strlen(message);
    (void)snprintf(message + used, sizeof message - used, "%.*s", (int)length, text);
}

void sqw_acl_extend_message(const char *text)
{
    append(text, strlen(text));
}

static const char *ascend_name(const char *word, size_t length)
{
    static const char *const names[][2] = {
        {"input", "self"},           {"output", "out"},           {"n_fft", "nFft"},
        {"hop_length", "hopLength"}, {"win_length", "winLength"},
    };
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (strlen(names[i][0]) == length && memcmp(names[i][0], word, length) == 0)
            return names[i][1];
    return NULL;
}

void sqw_acl_adopt_message(void)
{
    message[0] = '\0';
    for (const char *text = sqw_last_error(); *text;) {
        const size_t word = strspn(text, "abcdefghijklmnopqrstuvwxyz_"), length = word ? word : 1;
        const char *name = ascend_name(text, length);
        append(name ? name : text, name ? strlen(name) : length);
        text += length;
    }
}
