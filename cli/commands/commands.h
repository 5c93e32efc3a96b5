/* The commands, and the options that several of them share. */
#ifndef SEQWAVE_CLI_COMMANDS_H
#define SEQWAVE_CLI_COMMANDS_H

#include "audio/audio.h"
#include "commands/parser.h"
#include "formats/arrays.h"
#include "seqwave/seqwave.h"

extern const command features_command, stft_command, istft_command, pad_command, conv_command,
    pool_command;

typedef struct common_options {
    const char *output;
    int64_t threads; /* 0 for the library's default */
    bool quiet;
} common_options;

/* Adds the common options, parses, and applies --threads and --quiet. */
void parse_with_common(parser *line, char **words, common_options *common);

/* Exits with wrong usage unless there is one input, and an output that can take the result. */
const char *only_input(const parser *line, const common_options *common);

/* These exit with wrong usage if writing `path` would replace `input`, or a file of an option. */
void protect_input(const parser *line, const char *path, const char *input);
void protect_option_files(const parser *line, const char *path);

/* Exits with wrong usage if `path`, which `option_name` gave or left NULL, cannot be written beside
 * the output of the only input. */
void require_second_output(const parser *line, const char *option_name, const char *path,
                           const common_options *common);

void add_audio_options(parser *line, audio_options *reading);

/* Call this once `sample_rate` is known. Exits on wrong usage. */
void settle_audio_options(const parser *line, audio_options *reading, const char *input);

/* For the status of making a plan: exits with wrong usage if the library refused an option. */
bool plan_made(const parser *line, sqw_status status);

/* Prints the latest failure unless `ok`. */
int exit_status(bool ok);

#endif
