#include "formats/text.h"

#include <iconv.h>
#include <string.h>

#include "base/files.h"

static bool starts_with(const buffer *text, const char *mark)
{
    return text->size >= strlen(mark) && memcmp(text->data, mark, strlen(mark)) == 0;
}

static bool convert_utf16(buffer *text)
{
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return fail_errno("cannot convert it from UTF-16");
    buffer utf8 = {0};
    size_t unread = text->size, room = text->size / 2 * 3; /* two bytes give at most three */
    bool ok = buffer_reserve(&utf8, room);
    char *from = text->data, *to = utf8.data;
    if (ok && iconv(converter, &from, &unread, &to, &room) == (size_t)-1)
        ok = fail("it starts as UTF-16, but is damaged or cut short at byte %zu",
                  text->size - unread);
    iconv_close(converter);
    utf8.size = ok ? (size_t)(to - utf8.data) : 0;
    buffer_free(text);
    *text = utf8;
    return ok;
}

bool text_normalise(buffer *text)
{
    static const char mark[] = "\xEF\xBB\xBF";
    if ((starts_with(text, "\xFF\xFE") || starts_with(text, "\xFE\xFF")) && !convert_utf16(text))
        return false;
    buffer_add(text, "\n");
    if (strlen(text->data) != text->size)
        return fail("it holds NUL bytes; it should be text in UTF-8");

    char *to = text->data;
    for (const char *from = text->data; *from; from++) {
        /* Files that were joined have marks at the start of later lines too. */
        if ((to == text->data || to[-1] == '\n') && strncmp(from, mark, strlen(mark)) == 0)
            from += strlen(mark) - 1;
        else if (*from != '\r')
            *to++ = *from;
        else if (from[1] != '\n')
            *to++ = '\n';
    }
    *to = '\0';
    text->size = (size_t)(to - text->data);
    return true;
}

bool text_load(const char *path, size_t limit, buffer *text)
{
    return read_file(path, limit, text) && text_normalise(text);
}

char *text_cut_line(char **text)
{
    char *line = *text, *end = line + strcspn(line, "\n");
    *text = *end ? end + 1 : end;
    *end = '\0';
    return line;
}

char *text_trim(char *line)
{
    line += strspn(line, " \t");
    for (size_t length = strlen(line); length && strchr(" \t", line[length - 1]);)
        line[--length] = '\0';
    return line;
}
