#include "base/options.h"

#include <stdio.h>
#include <string.h>

#include "seqwave/tensor.h"

sqw_status sqw_read_options(const char *name, const void *given, void *known, size_t known_size)
{
    if (!given)
        return sqw_invalid("%s is NULL", name);
    size_t size;
    memcpy(&size, given, sizeof size);
    if (size != known_size)
        return sqw_invalid("%s.size is %zu, but this library expects %zu: start from the matching "
                           "sqw_*_defaults(), with headers no newer than the library",
                           name, size, known_size);
    memcpy(known, given, size);
    return SQW_OK;
}

sqw_status sqw_check_range(const char *name, int64_t value, int64_t low, int64_t high)
{
    if (value < low || value > high)
        return sqw_invalid("%s is %" PRId64 ", but must be from %" PRId64 " to %" PRId64, name,
                           value, low, high);
    return SQW_OK;
}

sqw_status sqw_check_switch(const char *name, int64_t value)
{
    if (value != 0 && value != 1 && value != SQW_AUTO)
        return sqw_invalid("%s is %" PRId64 ", but must be 0, 1 or SQW_AUTO", name, value);
    return SQW_OK;
}

static int lower_case(char c)
{
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

bool sqw_same_word(const char *a, const char *b)
{
    for (; lower_case(*a) == lower_case(*b); a++, b++)
        if (!*a)
            return true;
    return false;
}

sqw_status sqw_choose(const char *name, const char *value, const char *const *choices, int *index)
{
    for (int i = 0; value && choices[i]; i++) {
        if (sqw_same_word(value, choices[i])) {
            *index = i;
            return SQW_OK;
        }
    }
    char list[640] = "";
    for (size_t i = 0, used = 0; choices[i] && used < sizeof list; i++)
        used +=
            (size_t)snprintf(list + used, sizeof list - used, "%s%s", i ? ", " : "", choices[i]);
    if (!value)
        return sqw_invalid("%s is NULL, but must be one of: %s", name, list);
    return sqw_invalid("%s is \"%.40s\", but must be one of: %s", name, value, list);
}
