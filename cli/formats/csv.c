#include "formats/csv.h"

#include <string.h>

/* Lists with tabs or bars, such as Common Voice's and LJ Speech's, leave the quotes of their
 * sentences as they are. There a quote never takes in a separator or another line. */
static bool has_loose_quotes(char separator)
{
    return separator == '\t' || separator == '|';
}

/* The quote that closes the cell which `open` starts, or NULL. */
static const char *closing_quote(const char *open, char separator)
{
    const char stops[] = {'"', has_loose_quotes(separator) ? '\n' : '\0', separator, '\0'};
    const char *at = strpbrk(open + 1, stops);
    while (at && at[0] == '"' && at[1] == '"')
        at = strpbrk(at + 2, stops);
    if (!at || *at != '"')
        return NULL;
    const char after = at[1 + strspn(at + 1, " ")];
    return after == separator || after == '\n' || !after ? at : NULL;
}

static bool read_cell(csv_reader *reader)
{
    const char stops[] = {reader->separator, '\n', '\0'};
    const char *at = reader->next + strspn(reader->next, " ");
    const char *close = *at == '"' ? closing_quote(at, reader->separator) : NULL;
    if (*at == '"' && !close && !has_loose_quotes(reader->separator))
        return fail("line %zu has a quote that does not close at the end of its cell",
                    reader->lines_read + 1);
    if (close) {
        for (at++; at < close; at += *at == '"' ? 2 : 1) {
            reader->lines_read += *at == '\n';
            buffer_append(&reader->cells, at, 1);
        }
        reader->next = close + strcspn(close, stops);
        return true;
    }
    size_t length = strcspn(at, stops);
    reader->next = at + length;
    while (length && strchr(" \t", at[length - 1]))
        length--;
    buffer_append(&reader->cells, at, length);
    return true;
}

bool csv_read(csv_reader *reader)
{
    reader->line = reader->lines_read + 1;
    reader->cells.size = reader->count = reader->filled = 0;
    do {
        const size_t start = reader->cells.size;
        if (!read_cell(reader))
            return false;
        reader->count++;
        if (reader->cells.size > start)
            reader->filled = reader->count;
        buffer_append(&reader->cells, "", 1);
    } while (*reader->next && *reader->next++ != '\n');
    reader->lines_read++;
    return true;
}

const char *csv_cell(const csv_reader *reader, size_t index)
{
    if (index >= reader->count)
        return "";
    const char *cell = reader->cells.data;
    while (index--)
        cell += strlen(cell) + 1;
    return cell;
}
