/* The bytes of a recording, readable at any position and any number of times. A pipe is first
 * copied to a scratch file. */
#ifndef SEQWAVE_CLI_SOURCE_H
#define SEQWAVE_CLI_SOURCE_H

#include <stdbool.h>
#include <stdint.h>

typedef struct source {
    int descriptor;
    int64_t size;
    int error; /* errno of a failed read, or 0 */
    /* Headers are read a few bytes at a time; the cache saves a system call for each. */
    int64_t cache_start, cache_size;
    unsigned char cache[1 << 16];
} source;

bool source_open(source *bytes, const char *path);
void source_close(source *bytes);

/* Returns fewer than `count` bytes only at the end, or on setting `error`. */
int64_t source_read(source *bytes, int64_t position, void *to, int64_t count);

#endif
