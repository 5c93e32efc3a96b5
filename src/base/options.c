#include "base/options.h"

#include <string.h>

#include "base/sizes.h"
#include "base/text.h"

sqw_status sqw_read_struct_size(const char *name, const void *given, size_t first_size,
                                size_t known_size, size_t *size)
{
    if (!given)
        return sqw_invalid("%s is NULL", name);
    memcpy(size, given, sizeof *size);
    if (*size < first_size || *size > known_size || *size % _Alignof(size_t))
        return sqw_invalid("%s.size is %zu, but this library expects %zu, or the size in an "
                           "earlier release: start from the matching sqw_*_defaults() or sizeof, "
                           "with headers no newer than the library",
                           name, *size, known_size);
    return SQW_OK;
}

sqw_status sqw_read_struct(const char *name, const void *given, size_t first_size, void *known,
                           size_t known_size)
{
    size_t size;
    SQW_TRY(sqw_read_struct_size(name, given, first_size, known_size, &size));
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

int sqw_index_of(const char *value, const char *const *choices)
{
    for (int i = 0; value && choices[i]; i++)
        if (sqw_same_word(value, choices[i]))
            return i;
    return -1;
}

static sqw_status refuse_choice(const char *name, const char *value, const char *const *choices)
{
    char list[640] = "";
    sqw_writer out = {list, sizeof list, 0};
    for (int i = 0; choices[i]; i++)
        sqw_write(&out, "%s%s", i ? ", " : "", choices[i]);
    if (!value)
        return sqw_invalid("%s is NULL, but must be one of: %s", name, list);
    return sqw_invalid("%s is \"%.40s\", but must be one of: %s", name, value, list);
}

sqw_status sqw_choose(const char *name, const char *value, const char *const *choices, int *index)
{
    const int found = sqw_index_of(value, choices);
    if (found < 0)
        return refuse_choice(name, value, choices);
    *index = found;
    return SQW_OK;
}

enum { LONGEST_KEY = 40 };

/* Levenshtein's distance, between the first LONGEST_KEY letters of each word. */
static int64_t edit_distance(const char *a, const char *b)
{
    const int64_t columns = (int64_t)strnlen(b, LONGEST_KEY);
    int64_t row[LONGEST_KEY + 1] = {0};
    for (int64_t j = 0; j <= columns; j++)
        row[j] = j;
    for (int64_t i = 0; i < LONGEST_KEY && a[i]; i++) {
        int64_t diagonal = row[0]++;
        for (int64_t j = 0; j < columns; j++) {
            const int64_t replaced = diagonal + (lower_case(a[i]) != lower_case(b[j]));
            diagonal = row[j + 1];
            row[j + 1] = sqw_min(replaced, sqw_min(row[j], diagonal) + 1);
        }
    }
    return row[columns];
}

static const char *nearest_key(const char *key, const char *const *keys)
{
    const char *nearest = NULL;
    int64_t least = 2 + (int64_t)strnlen(key, LONGEST_KEY) / 4;
    for (; *keys; keys++) {
        const int64_t distance = edit_distance(key, *keys);
        if (distance < least)
            least = distance, nearest = *keys;
    }
    return nearest;
}

sqw_status sqw_refuse_key(const char *key, const char *const *keys, const char *suggestion)
{
    if (key && !suggestion)
        suggestion = nearest_key(key, keys);
    if (!suggestion)
        return refuse_choice("an option's name", key, keys);
    return sqw_invalid("an option's name is \"%.40s\", which is not known; did you mean %s?", key,
                       suggestion);
}
