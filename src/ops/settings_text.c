#include "ops/settings_text.h"

#include <errno.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/options.h"
#include "seqwave/tensor.h"

enum { LONGEST_WORD = 63 };

/* Part of a line, without the blanks around it. */
typedef struct slice {
    const char *start, *end;
} slice;

static const char cut_mark[] = "...";

typedef struct word {
    char text[LONGEST_WORD + sizeof cut_mark];
} word;

static slice trimmed(const char *start, const char *end)
{
    while (start < end && strchr(" \t\r", *start))
        start++;
    while (end > start && strchr(" \t\r", end[-1]))
        end--;
    return (slice){start, end};
}

/* One that is too long ends in dots, and so matches no name and no number. */
static word word_of(slice part)
{
    word copy = {""};
    const int64_t length = part.end - part.start;
    memcpy(copy.text, part.start, (size_t)sqw_min(length, LONGEST_WORD));
    if (length > LONGEST_WORD)
        memcpy(copy.text + LONGEST_WORD, cut_mark, sizeof cut_mark);
    return copy;
}

static sqw_status check_not_cut(const char *name, const char *text)
{
    if (strlen(text) == LONGEST_WORD + strlen(cut_mark))
        return sqw_invalid("%s is \"%s\", but a number may have at most %d characters", name, text,
                           LONGEST_WORD);
    return SQW_OK;
}

static sqw_status parse_real(const char *name, const char *text, double *value)
{
    SQW_TRY(check_not_cut(name, text));
    char *end;
    *value = strtod(text, &end);
    if (end == text || *end)
        return sqw_fail(SQW_INVALID_TYPE, "%s is \"%s\", but must be a number", name, text);
    return SQW_OK;
}

static sqw_status parse_integer(const char *name, const char *text, int64_t *value)
{
    SQW_TRY(check_not_cut(name, text));
    char *end;
    errno = 0;
    *value = strtoll(text, &end, 10);
    const size_t zeros = *end == '.' ? 1 + strspn(end + 1, "0") : 0; /* as in librosa's power=2.0 */
    if (end == text || end[zeros])
        return sqw_fail(SQW_INVALID_TYPE, "%s is \"%s\", but must be an integer", name, text);
    if (errno)
        return sqw_invalid("%s is %s, which does not fit in 64 bits", name, text);
    return SQW_OK;
}

sqw_status sqw_resize_numbers(sqw_numbers *numbers, int64_t count)
{
    sqw_free(numbers->values);
    *numbers = (sqw_numbers){count ? sqw_alloc(count, sizeof(double)) : NULL, count};
    return count && !numbers->values ? SQW_OUT_OF_MEMORY : SQW_OK;
}

static sqw_status parse_numbers(const char *name, slice list, int64_t limit, sqw_numbers *numbers)
{
    int64_t count = 1;
    for (const char *c = list.start; c < list.end; c++)
        count += *c == ',';
    if (count > limit)
        return sqw_invalid("%s has %" PRId64 " values, but may have at most %" PRId64, name, count,
                           limit);
    SQW_TRY(sqw_resize_numbers(numbers, count));
    for (int64_t i = 0; i < count; i++) {
        const char *comma = memchr(list.start, ',', (size_t)(list.end - list.start));
        const slice item = trimmed(list.start, comma ? comma : list.end);
        SQW_TRY(parse_real(name, word_of(item).text, &numbers->values[i]));
        list.start = comma ? comma + 1 : list.end;
    }
    return SQW_OK;
}

static sqw_status set_scalar(const sqw_key *k, void *field, const char *text)
{
    const bool is_none = k->none && sqw_same_word(text, "none");
    if (is_none)
        text = k->none;
    const bool is_auto = k->may_be_auto && sqw_same_word(text, "auto");

    if (k->kind == SQW_KEY_REAL) {
        double *value = field;
        SQW_TRY(parse_real(k->name, is_auto ? "nan" : text, value));
        if (!is_none && !is_auto && !(*value >= k->low && *value <= k->high))
            return sqw_invalid("%s is %s, but must be from %g to %g", k->name, text, k->low,
                               k->high);
        if (*value != 0 && fabs(*value) < FLT_TRUE_MIN)
            return sqw_invalid("%s is %s, which would round to 0 in float32", k->name, text);
        return SQW_OK;
    }
    int64_t *value = field;
    if (is_auto) {
        *value = SQW_AUTO;
    } else if (k->kind == SQW_KEY_SWITCH && (!strcmp(text, "0") || !strcmp(text, "1"))) {
        *value = *text - '0';
    } else if (k->choices) {
        int index;
        if (sqw_choose(k->name, text, k->choices, &index) != SQW_OK)
            return k->kind == SQW_KEY_SWITCH ? SQW_INVALID_TYPE : SQW_INVALID_VALUE;
        *value = index;
    } else {
        SQW_TRY(parse_integer(k->name, text, value));
        if (!is_none)
            SQW_TRY(sqw_check_range(k->name, *value, (int64_t)k->low, (int64_t)k->high));
    }
    return SQW_OK;
}

static sqw_status set_value(void *settings, const sqw_key *k, slice value)
{
    const word text = word_of(value);
    if (k->most_numbers) {
        sqw_numbers *numbers = (sqw_numbers *)((char *)settings + k->numbers_offset);
        const bool is_list = k->kind == SQW_KEY_NUMBERS
                                 ? !sqw_same_word(text.text, "none")
                                 : text.text[0] && strchr("+-.0123456789", text.text[0]);
        if (is_list)
            return parse_numbers(k->name, value, k->most_numbers, numbers);
        SQW_TRY(sqw_resize_numbers(numbers, 0));
    }
    return k->kind == SQW_KEY_NUMBERS ? SQW_OK
                                      : set_scalar(k, (char *)settings + k->offset, text.text);
}

static sqw_status find_key(const sqw_settings_format *format, const char *name, int *index)
{
    const char *names[SQW_MAX_KEYS + 1] = {0}, *suggestion = NULL;
    for (int i = 0; i < format->key_count; i++) {
        const sqw_key *k = &format->keys[i];
        if (sqw_same_word(name, k->name)) {
            *index = i;
            return SQW_OK;
        }
        names[i] = k->name;
        if (k->synonyms && sqw_index_of(name, k->synonyms) >= 0)
            suggestion = k->name;
    }
    return sqw_refuse_key(name, names, suggestion);
}

static sqw_status read_version(const sqw_settings_format *format, const char *name,
                               const char *value, int64_t *version)
{
    if (!sqw_same_word(name, "version"))
        return sqw_invalid("saved settings start with \"%s\", but must start with version=", name);
    SQW_TRY(parse_integer("the settings' version", value, version));
    if (*version < 1 || *version > format->version)
        return sqw_invalid("the settings have version %" PRId64
                           ", but this release reads version %d%s",
                           *version, format->version, format->version > 1 ? " and earlier" : "");
    return SQW_OK;
}

/* Gives saved settings the keys that came after their version, and insists on the others. */
static sqw_status complete(const sqw_settings_format *format, void *settings, int64_t version,
                           uint64_t given)
{
    for (int i = 0; i < format->key_count; i++) {
        const sqw_key *k = &format->keys[i];
        if (given >> i & 1)
            continue;
        if (!version || k->since <= version)
            return sqw_invalid("the saved settings lack %s; were they cut short?",
                               version ? k->name : "a version");
        SQW_TRY(set_value(settings, k, (slice){k->earlier, k->earlier + strlen(k->earlier)}));
    }
    return SQW_OK;
}

sqw_status sqw_default_later_keys(const sqw_settings_format *format, void *settings)
{
    uint64_t first_keys = 0;
    for (int i = 0; i < format->key_count; i++)
        first_keys |= (uint64_t)!format->keys[i].since << i;
    return complete(format, settings, 1, first_keys);
}

static sqw_status read_lines(const sqw_settings_format *format, void *settings, const char *text,
                             bool saved, uint64_t *given)
{
    int64_t version = 0;
    for (const char *end; *text; text = *end ? end + 1 : end) {
        end = text + strcspn(text, "\n");
        const slice line = trimmed(text, end);
        if (line.start == line.end || *line.start == '#')
            continue;
        const char *equals = memchr(line.start, '=', (size_t)(line.end - line.start));
        if (!equals)
            return sqw_invalid("the setting \"%s\" must have the form key=value",
                               word_of(line).text);
        const word name = word_of(trimmed(line.start, equals));
        const slice value = trimmed(equals + 1, line.end);
        if (saved && !version) {
            SQW_TRY(read_version(format, name.text, word_of(value).text, &version));
            continue;
        }
        int index = 0;
        SQW_TRY(find_key(format, name.text, &index));
        if (saved && !*end && memchr(value.start, ',', (size_t)(value.end - value.start)))
            return sqw_invalid("the saved settings stop inside %s; were they cut short?",
                               name.text);
        SQW_TRY(set_value(settings, &format->keys[index], value));
        *given |= UINT64_C(1) << index;
    }
    return saved ? complete(format, settings, version, *given) : SQW_OK;
}

sqw_status sqw_read_settings_text(const sqw_settings_format *format, void *settings,
                                  const char *text, bool saved, uint64_t *given)
{
    *given = 0;
    if (strnlen(text, SQW_MAX_SETTINGS_BYTES + 1) > SQW_MAX_SETTINGS_BYTES)
        return sqw_invalid("the settings are longer than the limit of %d bytes",
                           SQW_MAX_SETTINGS_BYTES);
    const char byte_order_mark[] = "\xEF\xBB\xBF";
    if (!strncmp(text, byte_order_mark, strlen(byte_order_mark)))
        text += strlen(byte_order_mark);
    sqw_number_format previous;
    SQW_TRY(sqw_enter_plain_numbers(&previous));
    const sqw_status status = read_lines(format, settings, text, saved, given);
    sqw_leave_plain_numbers(previous);
    return status;
}

static sqw_numbers numbers_of(const void *settings, const sqw_key *k)
{
    return k->most_numbers ? *(const sqw_numbers *)((const char *)settings + k->numbers_offset)
                           : (sqw_numbers){0};
}

static void write_value(sqw_writer *out, const void *settings, const sqw_key *k)
{
    const void *field = (const char *)settings + k->offset;
    const sqw_numbers numbers = numbers_of(settings, k);
    if (numbers.count) {
        for (int64_t i = 0; i < numbers.count; i++) {
            sqw_write(out, "%s", i ? "," : "");
            sqw_write_real(out, numbers.values[i]);
        }
    } else if (k->kind == SQW_KEY_NUMBERS) {
        sqw_write(out, "none");
    } else if (k->choices) {
        sqw_write(out, "%s", k->choices[*(const int64_t *)field]);
    } else {
        const double value =
            k->kind == SQW_KEY_REAL ? *(const double *)field : (double)*(const int64_t *)field;
        if (value < k->low || value > k->high)
            sqw_write(out, "none");
        else
            sqw_write_real(out, value);
    }
}

static int earliest_version(const sqw_settings_format *format, const void *settings)
{
    int version = format->version_of_values ? format->version_of_values(settings) : 1;
    for (const sqw_key *k = format->keys; k < format->keys + format->key_count; k++) {
        if (k->since <= version)
            continue;
        word value = {""};
        if (!numbers_of(settings, k).count)
            write_value(&(sqw_writer){value.text, sizeof value.text, 0}, settings, k);
        if (strcmp(value.text, k->earlier) != 0)
            version = k->since;
    }
    return version;
}

void sqw_write_settings_text(const sqw_settings_format *format, const void *settings,
                             sqw_writer *out)
{
    const int version = earliest_version(format, settings);
    sqw_write(out, "version=%d\n", version);
    for (const sqw_key *k = format->keys; k < format->keys + format->key_count; k++) {
        if (k->since > version)
            continue;
        sqw_write(out, "%s=", k->name);
        write_value(out, settings, k);
        sqw_write(out, "\n");
    }
}

void sqw_print_settings(const sqw_settings_format *format, const void *settings, sqw_writer *out)
{
    for (const sqw_key *k = format->keys; k < format->keys + format->key_count; k++) {
        sqw_write(out, "%s%s=", k == format->keys ? "" : ", ", k->name);
        if (numbers_of(settings, k).count)
            sqw_write(out, "<%" PRId64 " values>", numbers_of(settings, k).count);
        else
            write_value(out, settings, k);
    }
}
