/* Runs any operator on a dense or ragged batch, from one .npy file to another. A command calls
 * these functions in order, and may add its own steps between them. */
#ifndef SEQWAVE_CLI_BATCH_H
#define SEQWAVE_CLI_BATCH_H

#include "commands/operator_options.h"

typedef struct batch_args {
    arg_parser *parser;
    common_options common;
    operator_options options;
    const char *input_path, *offsets_text, *lengths_text, *output_offsets_path;
    array input, offsets;
    array lengths;    /* one for each sequence of the result, or one for all */
    int64_t wav_rate; /* 0 to write .npy */
    int row_rank;     /* for WAV: the result's axes from time on, or 0 if that is not known */
} batch_args;

/* Adds the operator's own options to the parser. */
void batch_init(batch_args *batch, arg_parser *parser);

/* Adds the options that every operator has, and parses. Exits on wrong usage. */
void batch_parse(batch_args *batch);

/* Two parts of batch_parse, for a command that has no operator. */
void batch_add_offsets(batch_args *batch, bool for_output);
void batch_require_files(batch_args *batch);

/* Reads the input and the options' files. Exits on wrong usage. */
bool batch_load(batch_args *batch);

/* Runs a plan and saves the result. batch_run creates the operator's plan for that. */
bool batch_apply(const batch_args *batch, const sqw_plan *plan);
bool batch_run(const batch_args *batch);

void batch_free(batch_args *batch);

/* Tells a .npy from a recording by its name, or on standard input by its content. */
bool holds_array(const char *input, const audio_options *reading, bool *is_array);

#endif
