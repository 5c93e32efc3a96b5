/* Lists of recordings: on each line a path, or an id and a path as in Kaldi's wav.scp. */
#ifndef SEQWAVE_CLI_LIST_H
#define SEQWAVE_CLI_LIST_H

#include <stdbool.h>
#include <stddef.h>

enum { LIST_MAX_LINE = 8192, LIST_MAX_BYTES = 1 << 30 };

typedef struct list_entry {
    char *id; /* NULL if the line has none; or else a relative path that stays inside a folder */
    char *path;
    size_t line;
} list_entry;

typedef struct list {
    list_entry *entries; /* for the caller to free, after a failure too */
    size_t count;
} list;

/* Cuts normalised text into entries that point into it. "a b.wav" may be a path or an id and a
 * path, so `exists` is asked which file is there. */
bool list_parse(char *text, bool (*exists)(const char *path), list *parsed);

#endif
