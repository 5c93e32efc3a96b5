/* The text of --help. */
#ifndef SEQWAVE_CLI_HELP_H
#define SEQWAVE_CLI_HELP_H

#include "commands/parser.h"

/* Prints the command's usage, options and example on standard output. */
void print_help(const arg_parser *parser);

#endif
