/* A plan on many recordings, into a folder or an archive: in parallel, and going on past bad files.
 * In a folder it skips what is done. */
#ifndef SEQWAVE_CLI_CORPUS_H
#define SEQWAVE_CLI_CORPUS_H

#include "corpus/extract.h"
#include "corpus/inputs.h"

typedef struct corpus_options {
    const char *folder;         /* or NULL for an archive */
    const char *ark, *scp;      /* the second may be NULL */
    const char *picture_folder; /* or NULL */
    const char *manifest_name;
    const char *settings;
    int64_t threads;
    bool force; /* compute everything, and replace the outputs of other inputs */
} corpus_options;

/* Where the picture of the output `name` goes, for the caller to free. */
char *picture_path_of(const char *picture_folder, const char *name);

/* Prints its own failures and a summary. Returns whether every input now has its output. */
bool corpus_run(const extract_config *config, const input_set *inputs,
                const corpus_options *options);

#endif
