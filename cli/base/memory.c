#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static void *or_exit(void *memory)
{
    if (!memory) {
        print_error("out of memory");
        _Exit(EXIT_FAILURE);
    }
    return memory;
}

bool buffer_reserve(buffer *memory, size_t bytes)
{
    if (memory->data && bytes <= memory->capacity)
        return true;
    const size_t grown = memory->capacity + memory->capacity / 2 + 64;
    const size_t capacity = bytes > grown ? bytes : grown;
    char *data = realloc(memory->data, capacity);
    if (!data)
        return fail("cannot allocate %zu bytes", capacity);
    memory->data = data;
    memory->capacity = capacity;
    return true;
}

void buffer_free(buffer *memory)
{
    free(memory->data);
    *memory = (buffer){0};
}

void buffer_append(buffer *text, const char *bytes, size_t count)
{
    char *data = or_exit(buffer_reserve(text, text->size + count + 1) ? text->data : NULL);
    memcpy(data + text->size, bytes, count);
    text->size += count;
    data[text->size] = '\0';
}

void buffer_add(buffer *text, const char *string)
{
    buffer_append(text, string, strlen(string));
}

void *grow_by_one(void *items, size_t count, size_t item_size)
{
    const bool full = (count & (count - 1)) == 0; /* capacities are powers of two */
    return full ? or_exit(realloc(items, (count ? 2 * count : 1) * item_size)) : items;
}

void *zeroed(size_t bytes)
{
    return or_exit(calloc(1, bytes ? bytes : 1));
}

char *format(const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    const size_t bytes = (size_t)vsnprintf(NULL, 0, pattern, arguments) + 1;
    va_end(arguments);
    char *text = zeroed(bytes);
    va_start(arguments, pattern);
    vsnprintf(text, bytes, pattern, arguments);
    va_end(arguments);
    return text;
}

bool ends_with(const char *text, const char *suffix)
{
    const size_t length = strlen(text), tail = strlen(suffix);
    return length >= tail && strcasecmp(text + length - tail, suffix) == 0;
}
