/* A file that appears under its name only when it is whole. It is written beside its target under
 * a hidden name and renamed; for "-", a pipe or a device it is held back and then copied. */
#ifndef SEQWAVE_CLI_OUTPUT_H
#define SEQWAVE_CLI_OUTPUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct output {
    const char *path;
    char *target;    /* `path` with a symbolic link followed; NULL if it is to be copied */
    char *temporary; /* likewise NULL then */
    int descriptor;
} output;

/* Creates missing folders too. `path` must outlive the output. */
bool output_open(output *file, const char *path);

bool output_write(output *file, const void *data, size_t bytes, int64_t position);

/* Publishes the file if `complete`, or else removes it. Returns whether it was published. */
bool output_close(output *file, bool complete);

#endif
