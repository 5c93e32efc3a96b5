/* Memory and strings. buffer_reserve, which allocates for samples and arrays, reports a failure.
 * The other functions allocate little, and end the process if memory runs out. */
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

/* Makes room for one more item after `count`. `items` is NULL or came from this function. */
void *grow_by_one(void *items, size_t count, size_t item_size);

void *zeroed(size_t bytes);
PRINTF_LIKE char *format(const char *pattern, ...);

/* Ignores letter case. */
bool ends_with(const char *text, const char *suffix);

#endif
