#include "formats/text.h"

#include <string.h>

#include "base/files.h"

void append_utf8(buffer *text, unsigned long code_point)
{
    static const unsigned char leads[] = {0x00, 0xC0, 0xE0, 0xF0};
    const size_t tail = (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
    unsigned char bytes[4];
    for (size_t i = tail; i > 0; i--, code_point >>= 6)
        bytes[i] = 0x80 | (code_point & 0x3F);
    bytes[0] = leads[tail] | code_point;
    buffer_append(text, (const char *)bytes, tail + 1);
}

static bool starts_with(const buffer *text, const char *mark)
{
    return text->size >= strlen(mark) && memcmp(text->data, mark, strlen(mark)) == 0;
}

static void convert_utf16(buffer *text, bool big_endian)
{
    const unsigned char *bytes = (const unsigned char *)text->data;
    buffer converted = {0};
    unsigned long high_surrogate = 0xD800;
    for (size_t i = 0; i + 1 < text->size; i += 2) {
        const unsigned long unit = bytes[i + !big_endian] * 256UL + bytes[i + big_endian];
        if (unit >= 0xD800 && unit < 0xDC00)
            high_surrogate = unit;
        else if (unit >= 0xDC00 && unit < 0xE000)
            append_utf8(&converted, 0x10000 + ((high_surrogate - 0xD800) << 10) + unit - 0xDC00);
        else
            append_utf8(&converted, unit);
    }
    buffer_free(text);
    *text = converted;
}

bool text_normalise(buffer *text)
{
    static const char mark[] = "\xEF\xBB\xBF";
    if (starts_with(text, "\xFF\xFE") || starts_with(text, "\xFE\xFF"))
        convert_utf16(text, text->data[0] == '\xFE');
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
