/* An operator's options on the command line, from the library's table of them. */
#ifndef SEQWAVE_CLI_OPERATOR_OPTIONS_H
#define SEQWAVE_CLI_OPERATOR_OPTIONS_H

#include "commands/commands.h"

typedef struct operator_option {
    const sqw_option_info *info;
    sqw_value value; /* for a list or a file, `text` holds what the user wrote */
    bool flag;
    bool is_set;    /* if not, the library's default holds */
    array contents; /* of a list or a file */
} operator_option;

typedef struct operator_options {
    const sqw_operator_info *op;
    operator_option *items;
    int count;
} operator_options;

/* Adds the options of the parser's operator to it. */
void operator_options_add(operator_options *options, arg_parser *parser);

/* After parsing: reads the files that the options name, and takes the type from `input`. Exits on
 * wrong usage. */
bool operator_options_load(operator_options *options, const arg_parser *parser,
                           const sqw_tensor *input);

/* NULL if the operator has no such option. */
operator_option *operator_options_find(const operator_options *options, const char *key);

/* Exits with wrong usage if the library refuses an option. */
bool operator_options_create_plan(const operator_options *options, const arg_parser *parser,
                                  const common_options *common, sqw_plan **plan);
void operator_options_free(operator_options *options);

#endif
