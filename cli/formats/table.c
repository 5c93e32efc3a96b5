#include "formats/table.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "formats/csv.h"
#include "formats/json.h"
#include "formats/text.h"

/* A start has no unit that can be trusted, so it is only checked to be 0. */
typedef enum role { PATH, ID, OFFSET, DURATION, START, ROLES } role;

static const char *const role_names[ROLES] = {"path", "id", "offset", "duration", "start"};

/* Whether a column's name, up to any of `separators`, is one of `words`, which end with NULL. */
static bool is_named(const char *column, const char *separators, const char *const *words)
{
    const size_t length = strcspn(column, separators);
    while (*words && (strlen(*words) != length || strncasecmp(column, *words, length) != 0))
        words++;
    return *words;
}

#define BEFORE_A_UNIT "_ (" /* as in start_sec or end (s) */

static bool has_role(const char *column, role wanted, const list_options *options)
{
    static const char *const paths[] = {"path", "audio_filepath", "wav", "file", NULL};
    const char *const chosen[ROLES] = {[PATH] = options->path_column, [ID] = options->id_column};
    static const char *const starts[] = {"start", "begin", NULL};
    if (wanted == START)
        return is_named(column, BEFORE_A_UNIT, starts);
    if (wanted == PATH && !chosen[PATH])
        return is_named(column, "", paths);
    return strcasecmp(column, chosen[wanted] ? chosen[wanted] : role_names[wanted]) == 0;
}

/* Where each role is among the columns. */
typedef struct columns {
    const char *names[ROLES]; /* NULL for a role that no column has */
    size_t indices[ROLES];
} columns;

static bool take_column(columns *found, const char *name, size_t index, size_t line,
                        const list_options *options, list *parsed)
{
    /* Corpora give these in seconds, milliseconds or samples, so they cannot be trusted. */
    static const char *const ends[] = {"end", "stop", NULL};
    if (!*parsed->unread_column && is_named(name, BEFORE_A_UNIT, ends))
        (void)snprintf(parsed->unread_column, sizeof parsed->unread_column, "%s", name);
    for (role each = PATH; each < ROLES; each++) {
        if (!has_role(name, each, options) || (each == START && found->names[START]))
            continue;
        if (found->names[each])
            return fail("line %zu has both '%s' and '%s' for the %s; %s", line, found->names[each],
                        name, role_names[each],
                        strcasecmp(name, found->names[each]) ? "choose one with --path-column"
                                                             : "rename one");
        found->names[each] = name;
        found->indices[each] = index;
    }
    return true;
}

static bool check_columns(const columns *found, size_t line, const list_options *options)
{
    if (!found->names[PATH] && !options->path_column)
        return fail("line %zu names no column path, audio_filepath, wav or file; give "
                    "--path-column with another name, or with a number if there is no header",
                    line);
    if (!found->names[PATH] || (options->id_column && !found->names[ID]))
        return fail("line %zu names no column '%s'", line,
                    found->names[PATH] ? options->id_column : options->path_column);
    return true;
}

/* A value is NULL where there is no such column. */
static bool add_row(list *parsed, const char *const values[ROLES], size_t line)
{
    list_entry entry = {.id = (char *)values[ID], .path = (char *)values[PATH], .line = line};
    if (!entry.path || !*entry.path)
        return fail("line %zu has no path", line);
    if (values[START] && values[START][strspn(values[START], "0.:")] && !values[OFFSET])
        return fail("line %zu starts at %s, in no known unit; give the columns 'offset' and "
                    "'duration' in seconds, or rename that column to read from the beginning",
                    line, values[START]);
    if (values[OFFSET] && *values[OFFSET] &&
        !span_parse_time(values[OFFSET], "offset", line, &entry.part.start))
        return false;
    if (values[DURATION] && *values[DURATION]) {
        if (!span_parse_time(values[DURATION], "duration", line, &entry.part.end))
            return false;
        if (!entry.part.end)
            return fail("line %zu has a duration of 0; leave it out to read to the end", line);
        entry.part.end += entry.part.start;
        if (!entry.part.start) /* it is often just the recording's length */
            entry.part.rounding = span_rounding(values[DURATION]);
    }
    return list_add(parsed, entry);
}

/* Reads the first record that is neither empty nor a comment. */
static bool read_header(csv_reader *reader, const list_options *options, list *parsed,
                        columns *found)
{
    *found = (columns){0};
    do {
        if (!csv_read(reader))
            return false;
    } while (*reader->next &&
             (!reader->filled || (reader->filled == 1 && *reader->cells.data == '#')));
    const char *name = reader->cells.data;
    for (size_t i = 0; i < reader->count; i++, name += strlen(name) + 1)
        if (!take_column(found, name, i, reader->line, options, parsed))
            return false;
    return true;
}

/* Spreadsheets in many countries write a CSV with semicolons. The separator is the one with which
 * the header has a path column. 0 if there is none. */
static char find_separator(const char *text, const list_options *options)
{
    for (const char *each = options->format == LIST_TSV ? "\t" : ",;\t|"; *each; each++) {
        csv_reader reader = {.next = text, .separator = *each};
        columns found;
        read_header(&reader, options, &(list){0}, &found);
        buffer_free(&reader.cells);
        if (found.names[PATH])
            return *each;
    }
    return 0;
}

bool table_is_marked(const char *text, const list_options *options)
{
    return options->format == LIST_JSONL ? text[strspn(text, " \t\n")] == '{'
                                         : find_separator(text, options) != 0;
}

/* A cell too many or too few may have moved the others, so it is never passed over. */
static bool add_record(list *parsed, const csv_reader *record, const csv_reader *header,
                       const columns *found)
{
    if (record->filled > header->count || record->count < header->filled)
        return fail("line %zu has %zu cells, but the header has %zu", record->line, record->count,
                    header->count);
    const char *values[ROLES];
    for (role each = PATH; each < ROLES; each++)
        values[each] = found->names[each] ? csv_cell(record, found->indices[each]) : NULL;
    /* Tables that were joined repeat their header. */
    return strcmp(values[PATH], found->names[PATH]) == 0 || add_row(parsed, values, record->line);
}

/* From 1, or 0 if it is a name or NULL. */
static size_t column_number(const char *column)
{
    return column && !column[strspn(column, "0123456789")] ? strtoul(column, NULL, 10) : 0;
}

static bool parse_without_header(const char *text, const list_options *options, list *parsed)
{
    const size_t path = column_number(options->path_column), id = column_number(options->id_column);
    if (options->id_column && !id)
        return fail("--path-column is a number, so --id-column must be one too");
    csv_reader record = {.next = text, .separator = '\t'};
    if (options->format != LIST_TSV) /* the first to come, since a transcript may hold the others */
        record.separator = *(strpbrk(text, ",;\t|") ? strpbrk(text, ",;\t|") : ",");
    bool ok = true;
    while (ok && *record.next && (ok = csv_read(&record))) {
        const char *values[ROLES] = {
            [PATH] = csv_cell(&record, path - 1), [ID] = id ? csv_cell(&record, id - 1) : NULL};
        ok = !record.filled || add_row(parsed, values, record.line);
    }
    buffer_free(&record.cells);
    return ok;
}

bool table_parse_separated(const char *text, const list_options *options, list *parsed)
{
    if (column_number(options->path_column))
        return parse_without_header(text, options, parsed);
    csv_reader header = {.next = text, .separator = find_separator(text, options)};
    if (!header.separator)
        header.separator = options->format == LIST_TSV ? '\t' : ',';
    columns found;
    bool ok = read_header(&header, options, parsed, &found) &&
              check_columns(&found, header.line, options);
    csv_reader record = {
        .next = header.next, .separator = header.separator, .lines_read = header.lines_read};
    while (ok && *record.next)
        ok = csv_read(&record) && (!record.filled || add_record(parsed, &record, &header, &found));
    buffer_free(&header.cells);
    buffer_free(&record.cells);
    return ok;
}

static bool add_object(list *parsed, const json_object *object, size_t line,
                       const list_options *options)
{
    columns found = {0};
    const char *key = object->strings.data;
    for (size_t i = 0; i < object->count; i++) {
        if (!take_column(&found, key, i, line, options, parsed))
            return false;
        key += strlen(key) + 1;
        key += strlen(key) + 1;
    }
    const char *values[ROLES];
    for (role each = PATH; each < ROLES; each++)
        values[each] = found.names[each] ? json_string(object, found.names[each]) : NULL;
    return check_columns(&found, line, options) && add_row(parsed, values, line);
}

bool table_parse_json(char *text, const list_options *options, list *parsed)
{
    json_object object = {0};
    bool ok = true;
    for (size_t number = 1; ok && *text; number++) {
        const char *line = text_trim(text_cut_line(&text));
        if (*line)
            ok = json_parse(line, &object) ? add_object(parsed, &object, number, options)
                                           : fail("line %zu must be one whole JSON object", number);
    }
    buffer_free(&object.strings);
    return ok;
}
