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
    array lengths; /* one for each sequence of the result, or one for all */
} batch_args;

/* Adds the operator's own options to the parser. */
void batch_init(batch_args *batch, arg_parser *parser);

/* Adds the options that every operator has, and parses. Exits on wrong usage. */
void batch_parse(batch_args *batch);

/* Reads the input and the options' files. Exits on wrong usage. */
bool batch_load(batch_args *batch);

/* Creates the plan, runs it and saves the result. */
bool batch_run(const batch_args *batch);

void batch_free(batch_args *batch);

#endif
