#include "commands/parser.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "commands/help.h"

/* What getopt_long returns for an operand, and for the long names of option 0. */
enum { OPERAND = 1, FIRST_LONG_CODE = 256 };

static char dashed(char c)
{
    return (char)(c == '_' ? '-' : c);
}

static void make_dashed(char *name, size_t length)
{
    for (size_t i = 0; i < length; i++)
        name[i] = dashed(name[i]);
}

bool name_matches(const char *name, const char *word, size_t length)
{
    size_t same = 0;
    while (same < length && dashed(name[same]) == dashed(word[same]))
        same++;
    return same == length && !name[same];
}

static cli_option *last_option(const arg_parser *parser)
{
    return &parser->options[parser->option_count - 1];
}

static cli_option *add(arg_parser *parser, const char *name, const char *value_name,
                       const char *help)
{
    parser->options = grow_by_one(parser->options, parser->option_count++, sizeof(cli_option));
    cli_option *added = last_option(parser);
    *added = (cli_option){
        .name = format("%s", name), .value_name = value_name, .help = format("%s", help)};
    make_dashed(added->name, strlen(name));
    return added;
}

void add_flag(arg_parser *parser, const char *name, bool *value, const char *help)
{
    add(parser, name, NULL, help)->flag = value;
}

void add_bounded(arg_parser *parser, const char *name, int64_t *value, int64_t min, int64_t max,
                 const char *help)
{
    cli_option *added = add(parser, name, "N", help);
    added->integer = value;
    added->min = min;
    added->max = max;
}

void add_integer(arg_parser *parser, const char *name, int64_t *value, const char *help)
{
    add_bounded(parser, name, value, -INT64_MAX, INT64_MAX, help); /* INT64_MIN is SQW_AUTO */
}

void add_real(arg_parser *parser, const char *name, double *value, const char *help)
{
    add(parser, name, "X", help)->real = value;
}

void add_text(arg_parser *parser, const char *name, const char *value_name, const char **value,
              const char *help)
{
    add(parser, name, value_name, help)->text = value;
}

void add_repeated(arg_parser *parser, const char *name, const char *value_name, buffer *value,
                  const char *help)
{
    add(parser, name, value_name, help)->repeated = value;
}

void add_alias(arg_parser *parser, const char *alias)
{
    last_option(parser)->alias = alias;
}

void mark_required(arg_parser *parser)
{
    last_option(parser)->required = true;
}

void mark_input(arg_parser *parser)
{
    last_option(parser)->names_input = true;
}

void parser_free(arg_parser *parser)
{
    for (size_t i = 0; i < parser->option_count; i++) {
        free(parser->options[i].name);
        free(parser->options[i].help);
    }
    free(parser->options);
}

bool was_given(const arg_parser *parser, const char *name)
{
    for (size_t i = 0; i < parser->option_count; i++)
        if (name_matches(parser->options[i].name, name, strlen(name)))
            return parser->options[i].given;
    return false;
}

void exit_with_usage(const arg_parser *parser)
{
    print_error("%s", failure());
    fprintf(stderr, "Try 'seqwave %s --help'.\n", parser->command->name);
    exit(EXIT_USAGE);
}

static bool set_flag(const cli_option *option, const char *value)
{
    *option->flag = strcasecmp(value, "true") == 0 || strcmp(value, "1") == 0;
    return *option->flag || strcasecmp(value, "false") == 0 || strcmp(value, "0") == 0 ||
           fail("it must be true or false");
}

static bool set_integer(const cli_option *option, const char *value)
{
    char *end;
    errno = 0;
    const int64_t number = *option->integer = strtoll(value, &end, 10);
    if (!errno && !*end && number >= option->min && number <= option->max)
        return true;
    if (option->max == INT64_MAX)
        return fail("it must be an integer of 64 bits");
    return fail("it must be an integer from %" PRId64 " to %" PRId64, option->min, option->max);
}

static bool set_value(const cli_option *option, const char *value)
{
    if (option->flag)
        return set_flag(option, value);
    if (option->integer)
        return set_integer(option, value);
    if (option->real) {
        char *end;
        *option->real = strtod(value, &end);
        return !*end || fail("it must be a number");
    }
    if (option->repeated) {
        buffer_add(option->repeated, value);
        buffer_add(option->repeated, "\n");
    } else {
        *option->text = value;
    }
    return true;
}

/* Every name and alias, and their "no-" forms, for getopt_long. An entry of option i has the code
 * FIRST_LONG_CODE + i. Only the "no-" forms take no argument. */
static struct option *long_options(const arg_parser *parser)
{
    struct option *table = zeroed((4 * parser->option_count + 1) * sizeof *table), *next = table;
    for (size_t i = 0; i < parser->option_count; i++) {
        const cli_option *option = &parser->options[i];
        const char *names[] = {option->name, option->alias};
        const int code = FIRST_LONG_CODE + (int)i;
        const int argument = option->flag ? optional_argument : required_argument;
        for (size_t n = 0; n < COUNT_OF(names) && names[n]; n++) {
            *next++ = (struct option){format("%s", names[n]), argument, NULL, code};
            if (option->flag)
                *next++ = (struct option){format("no-%s", names[n]), no_argument, NULL, code};
        }
    }
    return table;
}

/* "-" returns operands in order, even with POSIXLY_CORRECT, and ":" reports a missing value. */
static char *short_options(const struct option *table)
{
    buffer letters = {0};
    buffer_add(&letters, "-:");
    for (; table->name; table++)
        if (strlen(table->name) == 1) {
            buffer_add(&letters, table->name);
            buffer_add(&letters, table->has_arg == optional_argument ? "::" : ":");
        }
    return letters.data;
}

static const struct option *find_entry(const struct option *table, const char *name, size_t length)
{
    for (; table->name; table++)
        if (name_matches(table->name, name, length))
            return table;
    return NULL;
}

/* Reads the option at argv[optind]. The name is looked up first, because getopt_long would accept
 * an abbreviation, and a later release's new option could make that ambiguous. */
static void parse_option(arg_parser *parser, const struct option *table, const char *letters)
{
    char *word = parser->argv[optind], *name = word + (word[1] == '-' ? 2 : 1);
    size_t length = strcspn(name, "=");
    const struct option *entry = find_entry(table, name, length);
    const bool is_joined = !entry && word[1] != '-' && name[0] != 'h'; /* as in -j4 */
    if (is_joined && (entry = find_entry(table, name, 1)))
        length = 1;
    const int shown = (int)(name + length - word);
    if (!entry)
        usage_error(parser, "%s has no option %.*s", parser->command->name, shown, word);

    make_dashed(name, length);
    /* getopt_long_only also takes a long name after one dash. */
    const int code = (is_joined ? getopt_long : getopt_long_only)(parser->argc, parser->argv,
                                                                  letters, table, NULL);
    if (code == '?')
        usage_error(parser, "%.*s takes no value", shown, word);
    if (code == ':' || (optarg && !*optarg))
        usage_error(parser, "%.*s needs a value", shown, word);

    const char *implied = entry->has_arg == no_argument ? "false" : "true";
    const char *value = optarg ? optarg : implied;
    cli_option *option = &parser->options[entry->val - FIRST_LONG_CODE];
    if (!set_value(option, value))
        usage_error(parser, "%.*s is '%s'; %s", shown, word, value, failure());
    option->given = true;
}

static bool is_option(const char *word)
{
    return word && word[0] == '-' && word[1] && strcmp(word, "--") != 0;
}

void parse_args(arg_parser *parser)
{
    static bool help;
    add_flag(parser, "help", &help, "show this text");
    add_alias(parser, "h");
    struct option *table = long_options(parser);
    char *letters = short_options(table);

    parser->operands = parser->argv + 1; /* they overwrite words that have been read */
    while (!help) {
        if (is_option(parser->argv[optind]))
            parse_option(parser, table, letters);
        else if (getopt_long(parser->argc, parser->argv, letters, table, NULL) == OPERAND)
            parser->operands[parser->operand_count++] = optarg;
        else
            break;
    }
    while (optind < parser->argc) /* after "--" */
        parser->operands[parser->operand_count++] = parser->argv[optind++];

    for (const struct option *entry = table; entry->name; entry++)
        free((char *)entry->name);
    free(table);
    free(letters);
    if (help) {
        print_help(parser);
        exit(EXIT_SUCCESS);
    }
    for (size_t i = 0; i < parser->option_count; i++)
        if (parser->options[i].required && !parser->options[i].given)
            usage_error(parser, "%s needs --%s", parser->command->name, parser->options[i].name);
}
