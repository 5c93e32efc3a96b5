/* Lists of recordings: plain paths, Kaldi's wav.scp and segments, CSV, TSV and JSON lines. */
#ifndef SEQWAVE_CLI_LIST_H
#define SEQWAVE_CLI_LIST_H

#include <stdbool.h>
#include <stddef.h>

#include "formats/span.h"

enum { LIST_MAX_LINE = 8192, LIST_MAX_BYTES = 1 << 30 };

typedef enum list_format {
    LIST_UNKNOWN,
    LIST_PATHS,
    LIST_SCP,
    LIST_CSV,
    LIST_TSV,
    LIST_JSONL
} list_format;

/* LIST_UNKNOWN if the name is none of --list-format's, or the extension tells nothing. */
list_format list_format_named(const char *name);
list_format list_format_of(const char *path);

typedef struct list_options {
    list_format format;
    bool is_hint;                        /* the format is only what the file's name suggests */
    const char *path_column, *id_column; /* a name, a number from 1, or NULL for the usual names */
    const char *root;                    /* where relative paths start, or NULL */
    bool (*is_file)(const char *path);
} list_options;

typedef struct list_entry {
    char *id;   /* NULL if the line has none; or else a relative path that stays inside a folder */
    char *path; /* as it is written; in a segments file, the recording's id */
    span part;
    size_t line;
} list_entry;

typedef struct list {
    list_format format;
    list_entry *entries;
    size_t count;
    char unread_column[32]; /* one that seems to end the recordings, or empty */
} list;

/* Both take normalised text, and overwrite it. Free the list after a failure too. */
bool list_parse(char *text, const list_options *options, list *parsed);
bool list_parse_segments(char *text, list *parsed);
void list_free(list *parsed);

/* An entry's path from the working folder, for the caller to free. */
char *list_resolve(const list_options *options, const char *path);

/* For the parsers. This copies the entry's strings, and refuses an id that is not safe. */
bool list_add(list *parsed, list_entry entry);

#endif
