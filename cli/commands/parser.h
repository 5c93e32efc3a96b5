/* Command-line parsing, on getopt_long. A command declares its options once, for both parsing and
 * --help. Users may write underscores for the dashes in a name, but may not abbreviate it. */
#ifndef SEQWAVE_CLI_PARSER_H
#define SEQWAVE_CLI_PARSER_H

#include "base/memory.h"
#include "seqwave/operator.h"

typedef struct arg_parser arg_parser;

typedef struct command {
    const char *name;
    const char *summary;
    const char *usage;           /* what follows the name; NULL to make it from required options */
    const char *example;         /* or NULL */
    const sqw_operator_info *op; /* or NULL */
    int (*run)(arg_parser *parser);
} command;

typedef struct cli_option {
    char *name;             /* with dashes */
    const char *alias;      /* a second name, or NULL; a single letter is a short option */
    const char *value_name; /* NULL for a flag: --name, --no-name, --name=true or =false */
    char *help;
    /* One of these receives the value. */
    bool *flag;
    int64_t *integer; /* from `min` to `max` */
    double *real;
    const char **text;
    buffer *repeated; /* gains a line for every use of the option */
    int64_t min, max;
    bool required;
    bool names_input; /* see mark_input */
    bool given;
} cli_option;

/* Set the first three fields, and leave the rest zero. */
struct arg_parser {
    const command *command;
    int argc;
    char **argv; /* from the command's name on */
    cli_option *options;
    size_t option_count;
    char **operands;
    size_t operand_count;
};

/* These copy `name` and `help`. */
void add_flag(arg_parser *parser, const char *name, bool *value, const char *help);
void add_integer(arg_parser *parser, const char *name, int64_t *value, const char *help);
void add_bounded(arg_parser *parser, const char *name, int64_t *value, int64_t min, int64_t max,
                 const char *help);
void add_real(arg_parser *parser, const char *name, double *value, const char *help);
void add_text(arg_parser *parser, const char *name, const char *value_name, const char **value,
              const char *help);
void add_repeated(arg_parser *parser, const char *name, const char *value_name, buffer *value,
                  const char *help);

/* These change the option that was added last. mark_input says that it names a file to read, which
 * must not be overwritten: always if its value is a FILE, and otherwise if that ends in .npy. */
void add_alias(arg_parser *parser, const char *alias);
void mark_required(arg_parser *parser);
void mark_input(arg_parser *parser);

/* Exits on --help and on wrong usage. */
void parse_args(arg_parser *parser);
void parser_free(arg_parser *parser);

bool was_given(const arg_parser *parser, const char *name);

/* Whether the first `length` bytes of `word` are `name`, taking '_' and '-' as the same. */
bool name_matches(const char *name, const char *word, size_t length);

/* Prints the latest failure and where to find help, and exits with EXIT_USAGE. */
_Noreturn void exit_with_usage(const arg_parser *parser);
#define usage_error(parser, ...) (record_failure(__VA_ARGS__), exit_with_usage(parser))

#endif
