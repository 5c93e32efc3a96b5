/* The lines of a manifest or its journal, written and read. */
#ifndef SEQWAVE_CLI_MANIFEST_TEXT_H
#define SEQWAVE_CLI_MANIFEST_TEXT_H

#include "corpus/manifest.h"

void manifest_put_header(buffer *text, const manifest *self);
void manifest_put_row(buffer *text, const manifest_row *row);

/* Adds a file's rows to record->earlier; a missing file has none. A journal has a header for each
 * run. A line that a crash cut short is passed over. */
bool manifest_load(manifest *self, const char *path, bool needs_header);

/* Adds a copy of `row` that owns its strings. */
manifest_row *manifest_append_row(manifest_row **rows, size_t *count, manifest_row row);

#endif
