#include "formats/list.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "formats/table.h"
#include "formats/text.h"

static const char blanks[] = " \t";

list_format list_format_named(const char *name)
{
    static const char *const names[] = {"", "paths", "scp", "csv", "tsv", "jsonl"};
    for (list_format each = LIST_PATHS; each <= LIST_JSONL; each++)
        if (strcasecmp(name, names[each]) == 0)
            return each;
    return LIST_UNKNOWN;
}

list_format list_format_of(const char *path)
{
    const char *dot = strrchr(path, '.');
    if (ends_with(path, ".json") || ends_with(path, ".ndjson")) /* NeMo's lines are in a .json */
        return LIST_JSONL;
    return dot ? list_format_named(dot + 1) : LIST_UNKNOWN;
}

char *list_resolve(const list_options *options, const char *path)
{
    return options->root && path[0] != '/' ? format("%s/%s", options->root, path)
                                           : format("%s", path);
}

static bool exists(const list_options *options, const char *path)
{
    char *resolved = list_resolve(options, path);
    const bool found = options->is_file(resolved);
    free(resolved);
    return found;
}

static bool is_safe_id(const char *id)
{
    for (;; id++) {
        const size_t length = strcspn(id, "/\n");
        if ((length <= 2 && strspn(id, ".") == length) || id[length] == '\n')
            return false;
        id += length;
        if (!*id)
            return true;
    }
}

bool list_add(list *parsed, list_entry entry)
{
    if (entry.id && !is_safe_id(entry.id))
        return fail("line %zu has the id '%s', which cannot name a file in the output folder",
                    entry.line, entry.id);
    entry.id = entry.id ? format("%s", entry.id) : NULL;
    entry.path = format("%s", entry.path);
    parsed->entries = grow_by_one(parsed->entries, parsed->count, sizeof entry);
    parsed->entries[parsed->count++] = entry;
    return true;
}

void list_free(list *parsed)
{
    for (size_t i = 0; i < parsed->count; i++) {
        free(parsed->entries[i].id);
        free(parsed->entries[i].path);
    }
    free(parsed->entries);
}

static bool is_quoted(const char *text)
{
    const size_t length = strlen(text);
    return length > 2 && strchr("\"'", text[0]) && strchr(text + 1, text[0]) == text + length - 1;
}

static char *unquote(char *text)
{
    if (!is_quoted(text))
        return text;
    text[strlen(text) - 1] = '\0';
    return text + 1;
}

/* What follows the first word, or NULL if the line cannot be an id and a path. */
static char *after_id(char *line)
{
    char *rest = line + strcspn(line, blanks);
    return *rest && line[0] != '/' && !is_quoted(line) ? rest + strspn(rest, blanks) : NULL;
}

static bool cut_line(char **text, size_t number, char **line)
{
    const size_t length = strcspn(*text, "\n");
    *line = text_trim(text_cut_line(text));
    return length <= LIST_MAX_LINE ||
           fail("line %zu has %zu bytes; the limit is %d", number, length, LIST_MAX_LINE);
}

/* Gives each line as a path that points into the text. */
static bool split_lines(char *text, const list_options *options, list *lines)
{
    for (size_t number = 1; *text; number++) {
        char *line;
        if (!cut_line(&text, number, &line))
            return false;
        if (!*line || (*line == '#' && !exists(options, line)))
            continue;
        if (ends_with(line, "|"))
            return fail("line %zu is a command, and commands are not run; name the audio file",
                        number);
        lines->entries = grow_by_one(lines->entries, lines->count, sizeof(list_entry));
        lines->entries[lines->count++] = (list_entry){.path = line, .line = number};
    }
    return true;
}

/* Decides once for the whole list whether lines start with an id. Deciding line by line would read
 * a missing "my talk.wav" as the id "my" and the path "talk.wav". */
static bool guess_format(const list *lines, const list_options *options, list_format *guess)
{
    size_t with_id = 0, without = 0, plain_line = 0;
    for (size_t i = 0; i < lines->count; i++) {
        const list_entry *entry = &lines->entries[i];
        const char *rest = after_id(entry->path);
        if (!rest || exists(options, entry->path)) {
            if (without++ == 0)
                plain_line = entry->line;
        } else if (is_quoted(rest) || exists(options, rest)) {
            with_id++;
        }
    }
    *guess = without ? LIST_PATHS : LIST_SCP;
    return !without || with_id <= without ||
           fail("line %zu is a path alone, and others have an id; give every line an id, or none",
                plain_line);
}

static bool add_line(list *parsed, list_entry entry)
{
    if (parsed->format == LIST_SCP) {
        entry.id = entry.path;
        entry.path = after_id(entry.id);
        if (!entry.path)
            return fail("line %zu must be an id and a path", entry.line);
        entry.id[strcspn(entry.id, blanks)] = '\0';
    }
    entry.path = unquote(entry.path);
    return list_add(parsed, entry);
}

static bool parse_lines(char *text, const list_options *options, list *parsed)
{
    list lines = {0};
    bool ok = split_lines(text, options, &lines) &&
              (parsed->format != LIST_UNKNOWN || guess_format(&lines, options, &parsed->format));
    for (size_t i = 0; ok && i < lines.count; i++)
        ok = add_line(parsed, lines.entries[i]);
    free(lines.entries);
    return ok;
}

static bool names_a_file(const list *parsed, const list_options *options)
{
    for (size_t i = 0; i < parsed->count; i++)
        if (exists(options, parsed->entries[i].path))
            return true;
    return parsed->count == 0;
}

static bool parse_as(char *text, const list_options *options, list *parsed)
{
    if (parsed->format == LIST_JSONL)
        return table_parse_json(text, options, parsed);
    if (parsed->format == LIST_CSV || parsed->format == LIST_TSV)
        return table_parse_separated(text, options, parsed);
    return parse_lines(text, options, parsed);
}

/* A name does not bind: a .csv with no header, or a .scp, may well hold plain paths. */
static bool parse_despite_name(const char *text, const list_options *options, list *parsed)
{
    char *copy = format("%s", text);
    list plain = {0};
    const bool ok = parse_lines(copy, options, &plain) && names_a_file(&plain, options);
    free(copy);
    if (ok)
        *parsed = plain;
    else
        list_free(&plain);
    return ok;
}

bool list_parse(char *text, const list_options *options, list *parsed)
{
    *parsed = (list){.format = options->format};
    const bool names_columns = options->path_column || options->id_column;
    if (options->is_hint && parsed->format <= LIST_SCP)
        parsed->format = LIST_UNKNOWN;
    else if (options->is_hint && !names_columns && !table_is_marked(text, options) &&
             parse_despite_name(text, options, parsed))
        return true;
    if (names_columns && parsed->format <= LIST_SCP)
        return fail("only a table has columns; add --list-format csv, tsv or jsonl");

    const bool is_guessed = parsed->format == LIST_UNKNOWN;
    if (!parse_as(text, options, parsed))
        return false;
    if (names_a_file(parsed, options))
        return true;
    const list_entry *first = parsed->entries;
    return fail("none of its paths is a file, such as '%.200s' on line %zu; --root says where "
                "relative paths start%s",
                first->path, first->line,
                is_guessed ? ", and a list that is not lines of 'path' or 'id path' needs "
                             "--list-format csv, tsv or jsonl"
                           : "");
}

static bool add_segment(list *parsed, char *line, size_t number)
{
    char *words[5], *rest;
    size_t count = 0;
    while (count < COUNT_OF(words) && (words[count] = strtok_r(count ? NULL : line, blanks, &rest)))
        count++;
    if (count != 4)
        return fail("line %zu must have four words: segment, recording, start and end", number);
    list_entry entry = {.id = words[0], .path = words[1], .line = number};
    char *after;
    const bool is_open = strtod(words[3], &after) == -1 && !*after;
    if (!span_parse_time(words[2], "start", number, &entry.part.start) ||
        (!is_open && !span_parse_time(words[3], "end", number, &entry.part.end)))
        return false;
    if (!is_open && entry.part.end <= entry.part.start)
        return fail("line %zu ends at %s, which is not after its start", number, words[3]);
    return list_add(parsed, entry);
}

bool list_parse_segments(char *text, list *parsed)
{
    *parsed = (list){0};
    for (size_t number = 1; *text; number++) {
        char *line;
        if (!cut_line(&text, number, &line) ||
            (*line && *line != '#' && !add_segment(parsed, line, number)))
            return false;
    }
    return parsed->count || fail("it holds no segments");
}
