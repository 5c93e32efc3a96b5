#include "formats/list.h"

#include <string.h>

#include "base/memory.h"

static const char blanks[] = " \t";

static char *trim(char *line)
{
    line += strspn(line, blanks);
    for (size_t length = strlen(line); length && strchr(blanks, line[length - 1]);)
        line[--length] = '\0';
    return line;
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

static void split_off_id(list_entry *entry)
{
    entry->id = entry->path;
    entry->path = after_id(entry->id);
    entry->id[strcspn(entry->id, blanks)] = '\0';
}

static bool is_safe_id(const char *id)
{
    for (;; id++) {
        const size_t length = strcspn(id, "/");
        if (length <= 2 && strspn(id, ".") == length)
            return false;
        id += length;
        if (!*id)
            return true;
    }
}

static bool split_lines(char *text, bool (*exists)(const char *path), list *parsed)
{
    for (size_t number = 1; *text; number++) {
        char *line = text;
        text += strcspn(text, "\n");
        if (text - line > LIST_MAX_LINE)
            return fail("line %zu has %td bytes; the limit is %d", number, text - line,
                        LIST_MAX_LINE);
        if (*text)
            *text++ = '\0';
        line = trim(line);
        if (!*line || (*line == '#' && !exists(line)))
            continue;
        if (ends_with(line, "|"))
            return fail("line %zu is a command, and commands are not run; name the audio file",
                        number);
        parsed->entries = grow_by_one(parsed->entries, parsed->count, sizeof(list_entry));
        parsed->entries[parsed->count++] = (list_entry){.path = line, .line = number};
    }
    return true;
}

/* Decides once for the whole list whether lines start with an id. Deciding line by line would read
 * a missing "my talk.wav" as the id "my" and the path "talk.wav". */
static bool find_ids(bool (*exists)(const char *path), list *parsed)
{
    size_t with_id = 0, without = 0, plain_line = 0;
    for (size_t i = 0; i < parsed->count; i++) {
        const list_entry *entry = &parsed->entries[i];
        const char *rest = after_id(entry->path);
        if (!rest || exists(entry->path)) {
            if (without++ == 0)
                plain_line = entry->line;
        } else if (is_quoted(rest) || exists(rest)) {
            with_id++;
        }
    }
    if (without)
        return with_id <= without ||
               fail("line %zu is a path alone, and others have an id; give every line an id, "
                    "or none",
                    plain_line);
    for (size_t i = 0; i < parsed->count; i++)
        split_off_id(&parsed->entries[i]);
    return true;
}

bool list_parse(char *text, bool (*exists)(const char *path), list *parsed)
{
    *parsed = (list){0};
    if (!split_lines(text, exists, parsed) || !find_ids(exists, parsed))
        return false;
    for (size_t i = 0; i < parsed->count; i++) {
        list_entry *entry = &parsed->entries[i];
        entry->path = unquote(entry->path);
        if (entry->id && !is_safe_id(entry->id))
            return fail("line %zu has the id '%s', which cannot name a file in the output folder",
                        entry->line, entry->id);
    }
    return true;
}
