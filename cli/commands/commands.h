/* The commands, and the options that several of them share. */
#ifndef SEQWAVE_CLI_COMMANDS_H
#define SEQWAVE_CLI_COMMANDS_H

#include "audio/audio.h"
#include "commands/parser.h"
#include "formats/arrays.h"
#include "seqwave/seqwave.h"

extern const command features_command, run_command;

/* The command that runs `op` on a .npy file. */
command operator_command(const sqw_operator_info *op);

/* The two operators whose commands do more than their tables say. */
int run_conv(arg_parser *parser);
int run_stft(arg_parser *parser);

typedef struct common_options {
    const char *output;
    int64_t threads; /* 0 for the library's default */
    bool quiet, print_plan;
} common_options;

/* Adds the common options, parses, and applies --threads and --quiet. */
void parse_with_common(arg_parser *parser, common_options *common);

/* Exits with wrong usage unless there is one input, and an output that can take the result. */
const char *require_one_input(const arg_parser *parser, const common_options *common);

/* These exit with wrong usage if writing `path` would replace `input`, or a file of an option. */
void protect_input(const arg_parser *parser, const char *path, const char *input);
void protect_option_files(const arg_parser *parser, const char *path);

/* Checks an optional second output, such as --png, in the same way, and that it is not the same
 * file as --output. `path` is NULL if the option was not given. */
void require_second_output(const arg_parser *parser, const char *option_name, const char *path,
                           const common_options *common);

void add_audio_options(arg_parser *parser, audio_options *options);
bool has_audio_options(const audio_options *options);

/* Call this once `sample_rate` is known. Exits on wrong usage. */
void resolve_audio_options(const arg_parser *parser, audio_options *options, const char *input);

/* Takes the outcome of creating a plan. Exits with wrong usage if the library refused an option.
 * Otherwise prints the plan's warnings, and the plan itself for --print-plan. */
bool check_plan(const arg_parser *parser, const common_options *common, sqw_status status,
                const sqw_plan *plan);

/* Prints the latest failure unless `ok`. */
int exit_status(bool ok);

#endif
