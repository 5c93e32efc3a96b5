/* Records of cells with a separator between them, quoted as in RFC 4180. */
#ifndef SEQWAVE_CLI_CSV_H
#define SEQWAVE_CLI_CSV_H

#include "base/memory.h"

/* Set the first two fields, and leave the rest zero. */
typedef struct csv_reader {
    const char *next; /* normalised text */
    char separator;
    size_t lines_read;

    size_t line;  /* on which the latest record starts */
    buffer cells; /* each with a NUL after it, and without the spaces around it */
    size_t count;
    size_t filled; /* the cells up to the last that is not empty */
} csv_reader;

/* Reads the next record. There is one for as long as `*next` is not NUL. */
bool csv_read(csv_reader *reader);

/* "" past the last. */
const char *csv_cell(const csv_reader *reader, size_t index);

#endif
