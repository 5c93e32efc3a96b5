/* A corpus's results as Kaldi's ark and scp, sorted by key. Results come in any order, so each
 * thread collects its own in a spool, and they are copied into the archive at the end. */
#ifndef SEQWAVE_CLI_ARCHIVE_H
#define SEQWAVE_CLI_ARCHIVE_H

#include "corpus/extract.h"
#include "corpus/inputs.h"

typedef struct archive_entry {
    char *key;
    const spool *source; /* NULL while it has no result */
    int64_t start, end;
} archive_entry;

typedef struct archive {
    output ark, scp;
    bool has_ark, has_scp;
    archive_entry *entries; /* one for each input */
    size_t count;
    spool *spools; /* one for each thread */
    size_t spool_count;
} archive;

/* `scp_path` may be NULL. Close it after a failure too. */
bool archive_open(archive *self, const char *ark_path, const char *scp_path,
                  const input_set *inputs, size_t threads);

/* Publishes both files if `complete`, or else neither. Returns whether it did. */
bool archive_close(archive *self, bool complete);

#endif
