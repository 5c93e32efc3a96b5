/* Memory and strings. Samples and arrays go in buffers, whose growth may fail like any other step;
 * running out of memory for names and records ends the process. */
#ifndef SEQWAVE_CLI_MEMORY_H
#define SEQWAVE_CLI_MEMORY_H

#include <stddef.h>

#include "base/report.h"

typedef struct buffer {
    char *data;
    size_t size;
    size_t capacity;
} buffer;

/* Makes room for `bytes` in all, and keeps the contents. */
bool buffer_reserve(buffer *memory, size_t bytes);
void buffer_free(buffer *memory);

/* Appends text, and keeps a NUL after it. */
void buffer_append(buffer *text, const char *bytes, size_t count);
void buffer_add(buffer *text, const char *string);

/* Returns an array of `count` items that only this function has grown, with room for one more. */
void *grow_by_one(void *items, size_t count, size_t item_size);

void *zeroed(size_t bytes);
PRINTF_LIKE char *format(const char *pattern, ...);

/* In any letter case. */
bool ends_with(const char *text, const char *ending);

#endif
