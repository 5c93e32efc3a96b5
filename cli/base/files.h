/* Helpers for files and paths. The path "-" is standard input or output. */
#ifndef SEQWAVE_CLI_FILES_H
#define SEQWAVE_CLI_FILES_H

#include <stdint.h>

#include "base/memory.h"

bool is_standard_stream(const char *path);
const char *input_name(const char *path); /* for messages */
bool is_folder(const char *path);
bool same_file(const char *first, const char *second);

/* Whether writing to the two paths would write the same file. Neither needs to exist yet. */
bool same_destination(const char *first, const char *second);

/* Both return a descriptor, or -1. A scratch file is an unlinked file in $TMPDIR. */
int open_input(const char *path);
int open_scratch(void);

/* Adds to `contents` until the input ends or it holds `limit` bytes, and puts a NUL after them. */
bool read_up_to(int descriptor, size_t limit, buffer *contents);

/* Reads a whole file into `contents`. A file of more than `limit` bytes is refused. */
bool read_file(const char *path, size_t limit, buffer *contents);

/* Reads exactly `bytes` of a temporary file. */
bool read_back(int descriptor, void *to, size_t bytes, int64_t position);

/* `name` is the destination, for messages. Both write at the descriptor's position. */
bool write_all(int descriptor, const void *data, size_t bytes, const char *name);
bool copy_rest(int from, int to, const char *name);

/* Creates the folders that lead to `path`. */
bool make_parents(const char *path);

#endif
