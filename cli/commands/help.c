#include "commands/help.h"

#include <stdio.h>

enum { HELP_COLUMN = 28, PAGE_WIDTH = 80 };

static void print_usage(const arg_parser *parser)
{
    const char *usage = parser->command->usage;
    printf("Usage: seqwave %s", parser->command->name);
    if (usage) {
        printf("%s%s\n", *usage ? " " : "", usage);
        return;
    }
    printf(" IN.npy");
    for (size_t i = 0; i < parser->option_count; i++) {
        const cli_option *option = &parser->options[i];
        if (option->required)
            printf(" --%s%s%s", option->name, option->flag ? "" : " ",
                   option->flag ? "" : option->value_name);
    }
    printf(" -o OUT.npy [OPTION]...\n");
}

/* Prints `text` in the second column, wrapped at spaces. The cursor is at `column`. */
static void print_wrapped(const char *text, int column)
{
    for (int length; *text; text += length + (int)strspn(text + length, " ")) {
        length = (int)strcspn(text, " ");
        if (column > HELP_COLUMN && column + 1 + length > PAGE_WIDTH) {
            putchar('\n');
            column = 0;
        }
        column +=
            printf("%*s%.*s", column < HELP_COLUMN ? HELP_COLUMN - column : 1, "", length, text);
    }
    putchar('\n');
}

static void print_option(const cli_option *option)
{
    int column = printf("  --%s", option->name);
    if (option->alias)
        column += printf(", -%s%s", option->alias[1] ? "-" : "", option->alias);
    if (option->value_name)
        column += printf(" %s", option->value_name);
    print_wrapped(option->help, column);
}

void print_help(const arg_parser *parser)
{
    print_usage(parser);
    printf("\n%s.\n\nOptions:\n", parser->command->summary);
    for (size_t i = 0; i < parser->option_count; i++)
        print_option(&parser->options[i]);
    printf("\nAn option without a value is turned off by --no-name.\n");
    if (parser->command->example)
        printf("\nExample:\n  %s\n", parser->command->example);
}
