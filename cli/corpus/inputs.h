/* The recordings of a corpus, from files, folders and lists, each with an output name of its own.
 */
#ifndef SEQWAVE_CLI_INPUTS_H
#define SEQWAVE_CLI_INPUTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct input_file {
    char *path; /* absolute */
    char *name; /* of its output, relative to the output folder */
    bool has_id;
} input_file;

/* Set the first two fields, and leave the rest zero. */
typedef struct input_set {
    const char *extension; /* of the outputs */
    bool raw;              /* search folders for bare samples, not for audio files */
    input_file *items;
    size_t count;
    size_t other_shards; /* further items after the first `count`, which other shards process */
    size_t ignored;      /* files in folders that have no audio extension */
    size_t unreadable;   /* folders that could not be searched; each has been reported */
    char *working_folder;
    char *root; /* the deepest folder that holds all inputs without an id; it ends in a slash */
} input_set;

bool inputs_add_path(input_set *set, const char *path);
bool inputs_add_list(input_set *set, const char *list_path);

/* Drops repeats, names the outputs and sorts by name. Fails if two would have the same name. */
bool inputs_name(input_set *set);

/* Keeps one of `count` shares. An input's share depends on its name alone. */
void inputs_keep_shard(input_set *set, int64_t index, int64_t count);

void inputs_free(input_set *set);

#endif
