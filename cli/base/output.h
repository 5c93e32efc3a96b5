/* A file that appears under its name only when it is whole. It is written beside its target under
 * a hidden name and renamed; for "-", a pipe or a device it is held back and then copied. */
#ifndef SEQWAVE_CLI_OUTPUT_H
#define SEQWAVE_CLI_OUTPUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/interrupt.h"

typedef struct output {
    const char *path;
    char *target;    /* `path` with a symbolic link followed; NULL if it is to be copied */
    char *temporary; /* likewise NULL then */
    int descriptor;
    tracked_file tracking;
} output;

/* Creates missing folders too. `path` must outlive the output, which must not move while it is
 * open. */
bool output_open(output *file, const char *path);

/* Fails, as a full disk does, if the file system has no room for a file of `bytes`. */
bool output_check_room(const output *file, size_t bytes);

bool output_write(output *file, const void *data, size_t bytes, int64_t position);

/* Publishes the file if `complete`, or else removes it. Returns whether it was published. */
bool output_close(output *file, bool complete);

#endif
