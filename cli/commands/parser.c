#include "commands/parser.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { HELP_COLUMN = 28 };

static option *add(parser *line, const char *name, const char *value_name, const char *help)
{
    option *added = &line->options[line->option_count++];
    *added = (option){.name = name, .value_name = value_name, .help = help};
    return added;
}

void add_flag(parser *line, const char *name, bool *value, const char *help)
{
    add(line, name, NULL, help)->flag = value;
}

void add_flag_or_auto(parser *line, const char *name, int64_t *value, const char *help)
{
    add(line, name, NULL, help)->integer = value;
}

void add_bounded(parser *line, const char *name, int64_t *value, int64_t least, int64_t most,
                 const char *help)
{
    option *added = add(line, name, "N", help);
    added->integer = value;
    added->least = least;
    added->most = most;
}

void add_integer(parser *line, const char *name, int64_t *value, const char *help)
{
    add_bounded(line, name, value, -INT64_MAX, INT64_MAX, help); /* INT64_MIN is SQW_AUTO */
}

void add_real(parser *line, const char *name, double *value, const char *help)
{
    add(line, name, "X", help)->real = value;
}

void add_text(parser *line, const char *name, const char *value_name, const char **value,
              const char *help)
{
    add(line, name, value_name, help)->text = value;
}

void add_lines(parser *line, const char *name, const char *value_name, buffer *value,
               const char *help)
{
    add(line, name, value_name, help)->lines = value;
}

void mark_input(parser *line)
{
    line->options[line->option_count - 1].names_input = true;
}

void exit_with_usage(const parser *line)
{
    complain("%s", failure());
    fprintf(stderr, "Try 'seqwave %s --help'.\n", line->about->name);
    exit(EXIT_USAGE);
}

static _Noreturn void exit_with_help(const parser *line)
{
    const command *about = line->about;
    printf("Usage: seqwave %s%s%s\n\n%s.\n\nOptions:\n", about->name, *about->usage ? " " : "",
           about->usage, about->summary);
    for (const option *each = line->options; each < line->options + line->option_count; each++) {
        const int length = (int)strcspn(each->name, "|");
        const bool negative = each->flag && *each->flag;
        int used = printf("  --%s%.*s", negative ? "no-" : "", length, each->name);
        if (each->name[length])
            used += printf(", -%s%s", each->name[length + 2] ? "-" : "", each->name + length + 1);
        if (each->value_name)
            used += printf(" %s", each->value_name);
        printf("%*s%s\n", used < HELP_COLUMN ? HELP_COLUMN - used : 1, "", each->help);
    }
    printf("  %-*s%s\n\nExample:\n  %s\n", HELP_COLUMN - 2, "--help, -h", "show this text",
           about->example);
    exit(EXIT_SUCCESS);
}

static const option *find(const parser *line, const char *word, size_t length)
{
    for (const option *each = line->options; each < line->options + line->option_count; each++)
        for (const char *name = each->name; *name; name += *name == '|') {
            size_t same = 0;
            while (same < length && name[same] == (word[same] == '_' ? '-' : word[same]))
                same++;
            const size_t name_length = strcspn(name, "|");
            if (same == length && length == name_length)
                return each;
            name += name_length;
        }
    return NULL;
}

bool was_given(const parser *line, const char *name)
{
    const option *found = find(line, name, strlen(name));
    return found && found->given;
}

static bool set_switch(const option *found, const char *value)
{
    const bool on = strcasecmp(value, "true") == 0 || strcmp(value, "1") == 0;
    if (!on && strcasecmp(value, "false") != 0 && strcmp(value, "0") != 0)
        return fail("it must be true or false");
    if (found->flag)
        *found->flag = on;
    else
        *found->integer = on;
    return true;
}

static bool set_integer(const option *found, const char *value)
{
    char *end;
    errno = 0;
    const int64_t number = *found->integer = strtoll(value, &end, 10);
    if (!errno && !*end && number >= found->least && number <= found->most)
        return true;
    if (found->most == INT64_MAX)
        return fail("it must be an integer of 64 bits");
    return fail("it must be an integer from %" PRId64 " to %" PRId64, found->least, found->most);
}

static bool set_value(const option *found, const char *value)
{
    if (!found->value_name)
        return set_switch(found, value);
    if (found->integer)
        return set_integer(found, value);
    if (found->real) {
        char *end;
        *found->real = strtod(value, &end);
        return !*end || fail("it must be a number");
    }
    if (found->lines) {
        buffer_add(found->lines, value);
        buffer_add(found->lines, "\n");
    } else {
        *found->text = value;
    }
    return true;
}

/* Returns how many words the option took. */
static int parse_option(parser *line, char **words)
{
    const char *word = words[0], *name = word + (word[1] == '-' ? 2 : 1);
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0)
        exit_with_help(line);
    const size_t length = strcspn(name, "=");
    int shown = (int)(name - word) + (int)length;
    const char *value = name[length] ? name + length + 1 : NULL;
    const option *found = find(line, name, length);
    if (!found && !value && (strncmp(name, "no-", 3) == 0 || strncmp(name, "no_", 3) == 0)) {
        found = find(line, name + 3, length - 3);
        found = found && !found->value_name ? found : NULL;
        value = "false";
    }
    if (!found && word[1] != '-') { /* as in -j4 */
        found = find(line, name, 1);
        value = name + 1;
        shown = found ? 2 : shown;
    }
    if (!found)
        usage_error(line, "%s has no option %.*s", line->about->name, shown, word);

    const bool takes_next = !value && found->value_name;
    if (!value)
        value = takes_next ? words[1] : "true";
    if (!value || !*value)
        usage_error(line, "%.*s needs a value", shown, word);
    if (!set_value(found, value))
        usage_error(line, "%.*s is '%s'; %s", shown, word, value, failure());
    line->options[found - line->options].given = true;
    return 1 + takes_next;
}

void parse(parser *line, char **words)
{
    line->operands = words;
    for (bool options_ended = false; *words;) {
        if (options_ended || words[0][0] != '-' || !words[0][1]) {
            line->operands[line->operand_count++] = *words++;
        } else if (strcmp(*words, "--") == 0) {
            options_ended = true;
            words++;
        } else {
            words += parse_option(line, words);
        }
    }
}
