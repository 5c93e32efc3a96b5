/* What the commands `features` and `run` share: a plan on one recording, or on a corpus. */
#ifndef SEQWAVE_CLI_RECORDINGS_H
#define SEQWAVE_CLI_RECORDINGS_H

#include "commands/commands.h"
#include "corpus/extract.h"
#include "formats/list.h"

typedef struct recording_args {
    arg_parser *parser;
    const common_options *common;
    buffer lists;
    list_options list;
    const char *list_format, *segments, *shard, *picture;
    bool force;
    extract_config config;
} recording_args;

/* Adds the options of a corpus and those of audio. */
void add_recording_options(recording_args *args);

/* Whether the inputs and the output are one file each. */
bool is_single_file(const recording_args *args);

/* Returns the exit status. `settings` tell a later run whether its outputs would be the same. */
int process_recordings(recording_args *args, const char *settings);

#endif
