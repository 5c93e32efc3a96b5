/* The recordings of a corpus, from files, folders and lists, each with an output name of its own.
 */
#ifndef SEQWAVE_CLI_INPUTS_H
#define SEQWAVE_CLI_INPUTS_H

#include "corpus/folders.h"
#include "formats/list.h"

typedef struct input_file {
    char *path; /* absolute */
    char *name; /* of its output, relative to the output folder */
    bool has_id;
    span part;
    uint64_t shard_key; /* which a recording's segments share; 0 to go by the name */
} input_file;

/* Set the extension and the first fields of `search`, and leave the rest zero. */
typedef struct input_set {
    const char *extension; /* of the outputs */
    folder_search search;
    input_file *items;
    size_t count;
    size_t other_shards; /* further items after the first `count`, which other shards process */
    char *working_folder;
    char *root; /* the deepest folder that holds all inputs without an id; it ends in a slash */
} input_set;

bool inputs_add_paths(input_set *set, char *const *paths, size_t count);

/* With LIST_UNKNOWN for a format, the list's name or its lines decide. */
bool inputs_add_list(input_set *set, const char *list_path, list_options options);

/* Replaces the recordings, once they have names, with the segments that Kaldi's file gives. */
bool inputs_cut_segments(input_set *set, const char *segments_path);

/* Drops repeats, names the outputs and sorts by name. Fails if two would have the same name. */
bool inputs_name(input_set *set);

/* Keeps one of `count` shares. An input's share depends on its name alone. */
void inputs_keep_shard(input_set *set, int64_t index, int64_t count);

void inputs_free(input_set *set);

#endif
