/* The record of an output folder, in JSON Lines: a header with the settings, then a row for each
 * output. During a run, rows go to a journal beside it, so that even a killed run can be resumed;
 * the manifest itself is only ever replaced whole. */
#ifndef SEQWAVE_CLI_MANIFEST_H
#define SEQWAVE_CLI_MANIFEST_H

#include "corpus/extract.h"

/* Enough of a file's state to notice that it changed. */
typedef struct stamp {
    int64_t bytes;
    int64_t modified; /* nanoseconds since 1970 */
} stamp;

bool stamp_of(const char *path, stamp *state);
bool stamp_matches(const char *path, stamp state);

typedef struct manifest_row {
    char *output; /* relative to the folder */
    char *input;
    char *error; /* NULL for a finished file */
    char *owner; /* the input that the output was made from; may differ after a failure */
    span part;
    extract_result result;
    stamp input_stamp, output_stamp;
    bool current;    /* made with this run's settings */
    bool superseded; /* its input now has another output, so it is not saved */
    size_t serial;
} manifest_row;

typedef struct manifest {
    const char *folder;
    char *path, *journal_path;
    const char *settings, *resampler;
    char *reading; /* the audio options, as text */
    int journal;
    bool resumed;          /* the journal has a killed run's lines */
    manifest_row *earlier; /* sorted by output */
    size_t earlier_count;
    manifest_row *others; /* from the folder's other manifests, sorted likewise */
    size_t other_count;
    manifest_row *added;
    size_t added_count;
} manifest;

/* Takes the lock on folder/name and loads what earlier runs left. Free it after a failure too. */
bool manifest_open(manifest *self, const char *folder, const char *name, const char *settings,
                   const audio_options *reading);

/* The latest row from an earlier run, or NULL. Any thread may call this at any time. */
const manifest_row *manifest_find(const manifest *self, const char *output_name);

/* The most recent row for the output among all of the folder's manifests, or NULL. */
const manifest_row *manifest_find_owner(const manifest *self, const char *output_name);

/* Copies the row. One thread at a time. */
bool manifest_add(manifest *self, const manifest_row *row);

/* Writes the added rows, and the earlier ones whose output exists. Nothing can be added later. */
bool manifest_save(manifest *self);
void manifest_free(manifest *self);

#endif
