/* The words of a command line. A command declares its options, and they make its --help too.
 *
 * A name is written "hop-length", or "hop-length|hop" with a second spelling, where one letter
 * means a short option. Users may write underscores for dashes, and "--name=value". */
#ifndef SEQWAVE_CLI_PARSER_H
#define SEQWAVE_CLI_PARSER_H

#include <stdint.h>

#include "base/memory.h"

enum { MAX_OPTIONS = 32 };

typedef struct command {
    const char *name;
    const char *summary;
    const char *usage; /* what follows the name */
    const char *example;
    int (*run)(const struct command *self, char **words);
} command;

typedef struct option {
    const char *name;
    const char *value_name; /* NULL for a switch: --name, --no-name, --name=true or =false */
    const char *help;
    /* One of these receives the value. */
    bool *flag;
    int64_t *integer; /* from `least` to `most`; 1 or 0 for a switch */
    double *real;
    const char **text;
    buffer *lines; /* gathers every use of the option */
    int64_t least, most;
    bool names_input; /* of a file that is read */
    bool given;
} option;

typedef struct parser {
    const command *about;
    option options[MAX_OPTIONS];
    size_t option_count;
    char **operands;
    size_t operand_count;
} parser;

void add_flag(parser *line, const char *name, bool *value, const char *help);
void add_flag_or_auto(parser *line, const char *name, int64_t *value, const char *help);
void add_integer(parser *line, const char *name, int64_t *value, const char *help);
void add_bounded(parser *line, const char *name, int64_t *value, int64_t least, int64_t most,
                 const char *help);
void add_real(parser *line, const char *name, double *value, const char *help);
void add_text(parser *line, const char *name, const char *value_name, const char **value,
              const char *help);
void add_lines(parser *line, const char *name, const char *value_name, buffer *value,
               const char *help);

/* Says that the option added last names files to read: always if its value is a FILE, and otherwise
 * if that ends in .npy. */
void mark_input(parser *line);

/* `words` ends with NULL, and is reused for the operands. Exits on --help and on wrong usage. */
void parse(parser *line, char **words);

bool was_given(const parser *line, const char *name);

/* Prints the latest failure and where to find help, and exits with EXIT_USAGE. */
_Noreturn void exit_with_usage(const parser *line);
#define usage_error(line, ...) (record_failure(__VA_ARGS__), exit_with_usage(line))

#endif
