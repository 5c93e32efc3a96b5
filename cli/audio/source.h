/* The bytes of a recording, readable at any position and any number of times. A pipe is first
 * copied to a scratch file. */
#ifndef SEQWAVE_CLI_SOURCE_H
#define SEQWAVE_CLI_SOURCE_H

#include <stdbool.h>
#include <stdint.h>

typedef struct source {
    int descriptor;
    int64_t size;
    int64_t start, position; /* a decoder's file begins at `start`, and it counts from there */
    int error;               /* errno of a failed read, or 0 */
    /* Headers are read a few bytes at a time; the cache saves a system call for each. */
    int64_t cache_start, cache_size;
    unsigned char cache[1 << 16];
} source;

bool source_open(source *bytes, const char *path);
void source_close(source *bytes);

/* Returns fewer than `count` bytes only at the end, or on setting `error`. */
int64_t source_read(source *bytes, int64_t position, void *to, int64_t count);

/* The file as a decoder sees it. Both behave as read and lseek do. */
int64_t source_next(source *bytes, void *to, int64_t count);
int64_t source_seek(source *bytes, int64_t offset, int whence);

/* Fails if any read has failed. */
bool source_check(const source *bytes);

#endif
