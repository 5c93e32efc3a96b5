#include "formats/json.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { STRAY_BYTES = 0xDC00 };

static const char escaped[] = "\"\\\b\f\n\r\t", escape_letters[] = "\"\\bfnrt";

/* The length of the UTF-8 character at `c`, or 0 if there is none. */
static size_t utf8_length(const unsigned char *c)
{
    static const unsigned long smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    if (c[0] < 0x80)
        return 1;
    if (c[0] < 0xC0 || c[0] >= 0xF8)
        return 0;
    const size_t length = 2 + (c[0] >= 0xE0) + (c[0] >= 0xF0);
    unsigned long point = c[0] & 0x7FU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((c[i] & 0xC0) != 0x80)
            return 0;
        point = point << 6 | (c[i] & 0x3F);
    }
    const bool surrogate = point >= 0xD800 && point < 0xE000;
    return point < smallest[length] || point > 0x10FFFF || surrogate ? 0 : length;
}

static void put_key(buffer *text, const char *key)
{
    buffer_add(text, !text->size || text->data[text->size - 1] == '\n' ? "{\"" : ", \"");
    buffer_add(text, key);
    buffer_add(text, "\": ");
}

void json_put_string(buffer *text, const char *key, const char *value)
{
    put_key(text, key);
    buffer_add(text, "\"");
    while (*value) {
        const unsigned char *c = (const unsigned char *)value;
        const size_t length = utf8_length(c);
        const char *special = strchr(escaped, *value);
        if (special) {
            buffer_add(text, "\\");
            buffer_append(text, &escape_letters[special - escaped], 1);
        } else if (*c < ' ' || !length) {
            char escape[8];
            snprintf(escape, sizeof escape, "\\u%04x", length ? *c : STRAY_BYTES + *c);
            buffer_add(text, escape);
        } else {
            buffer_append(text, value, length);
        }
        value += length ? length : 1;
    }
    buffer_add(text, "\"");
}

void json_put_integer(buffer *text, const char *key, int64_t value)
{
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRId64, value);
    put_key(text, key);
    buffer_add(text, digits);
}

void json_end(buffer *text)
{
    buffer_add(text, "}\n");
}

static bool skip(const char **at, char token)
{
    *at += strspn(*at, " \t\r\n");
    if (**at != token)
        return false;
    ++*at;
    return true;
}

/* Reads "\uXXXX"; 0 if that does not come next. */
static unsigned long read_unit(const char **at)
{
    char digits[5] = {0};
    if (strncmp(*at, "\\u", 2) != 0 || strspn(*at + 2, "0123456789abcdefABCDEF") < 4)
        return 0;
    memcpy(digits, *at + 2, 4);
    *at += 6;
    return strtoul(digits, NULL, 16);
}

static void append_utf8(buffer *text, unsigned long code_point)
{
    static const unsigned char leads[] = {0x00, 0xC0, 0xE0, 0xF0};
    const size_t tail = (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
    unsigned char bytes[4];
    for (size_t i = tail; i > 0; i--, code_point >>= 6)
        bytes[i] = 0x80 | (code_point & 0x3F);
    bytes[0] = leads[tail] | code_point;
    buffer_append(text, (const char *)bytes, tail + 1);
}

static bool read_escape(const char **at, buffer *to)
{
    const char letter = (*at)[1], *known = letter ? strchr(escape_letters, letter) : NULL;
    if (known || letter == '/') {
        buffer_append(to, known ? &escaped[known - escape_letters] : "/", 1);
        *at += 2;
        return true;
    }
    const unsigned long unit = read_unit(at);
    const char byte = (char)(unit & 0xFF);
    if (unit >= 0xD800 && unit < 0xDC00)
        append_utf8(to, 0x10000 + ((unit - 0xD800) << 10) + (read_unit(at) & 0x3FF));
    else if (unit >= STRAY_BYTES + 0x80 && unit <= STRAY_BYTES + 0xFF)
        buffer_append(to, &byte, 1);
    else
        append_utf8(to, unit);
    return unit != 0;
}

/* The length of the array or object at `start`, or 0 if it does not close. */
static size_t nested_length(const char *start)
{
    size_t depth = 0;
    bool quoted = false;
    for (const char *at = start; *at; at++) {
        if (*at == '\\' && at[1])
            at++;
        else if (*at == '"')
            quoted = !quoted;
        else if (!quoted && strchr("[{", *at))
            depth++;
        else if (!quoted && strchr("]}", *at) && --depth == 0)
            return (size_t)(at + 1 - start);
    }
    return 0;
}

/* Appends a string's contents, or any other value as it is written, and a NUL. */
static bool read_value(const char **at, buffer *to)
{
    const bool quoted = skip(at, '"');
    if (!quoted && (**at == '[' || **at == '{')) {
        const size_t length = nested_length(*at);
        buffer_append(to, *at, length);
        buffer_append(to, "", 1);
        *at += length;
        return length > 0;
    }
    if (!quoted && strncmp(*at, "null", 4) == 0)
        *at += 4;
    for (;;) {
        const size_t length = strcspn(*at, quoted ? "\"\\" : " \t,}");
        buffer_append(to, *at, length);
        *at += length;
        if (**at != '\\')
            break;
        if (!read_escape(at, to))
            return false;
    }
    buffer_append(to, "", 1);
    return !quoted || skip(at, '"');
}

bool json_parse(const char *line, json_object *object)
{
    buffer *strings = &object->strings;
    strings->size = object->count = 0;
    if (!skip(&line, '{'))
        return false;
    do {
        if (!read_value(&line, strings) || !skip(&line, ':') || !read_value(&line, strings))
            return false;
        object->count++;
    } while (skip(&line, ','));
    return skip(&line, '}') && skip(&line, '\0');
}

const char *json_string(const json_object *object, const char *key)
{
    const char *name = object->strings.data;
    for (size_t i = 0; i < object->count; i++) {
        const char *value = name + strlen(name) + 1;
        if (strcmp(name, key) == 0)
            return value;
        name = value + strlen(value) + 1;
    }
    return "";
}

int64_t json_integer(const json_object *object, const char *key)
{
    return strtoll(json_string(object, key), NULL, 10);
}
