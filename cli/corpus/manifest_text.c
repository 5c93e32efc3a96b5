#include "corpus/manifest_text.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/interrupt.h"
#include "corpus/settings.h"
#include "formats/json.h"
#include "seqwave/runtime.h"

enum {
    FORMAT_VERSION = 1,
    MAX_ROW_BYTES = 4 << 20, /* the longest paths that a command line can carry, all escaped */
    MAX_HEADER_BYTES = SETTINGS_MAX_BYTES + MAX_ROW_BYTES,
};

static const char format_name[] = "seqwave-manifest";

static const struct {
    const char *key;
    size_t offset;
} integer_fields[] = {
    {"frames", offsetof(manifest_row, result.frames)},
    {"samples", offsetof(manifest_row, result.samples)},
    {"source_rate", offsetof(manifest_row, result.format.source_rate)},
    {"source_channels", offsetof(manifest_row, result.format.source_channels)},
    {"input_bytes", offsetof(manifest_row, input_stamp.bytes)},
    {"input_mtime_ns", offsetof(manifest_row, input_stamp.modified)},
    {"output_bytes", offsetof(manifest_row, output_stamp.bytes)},
    {"output_mtime_ns", offsetof(manifest_row, output_stamp.modified)},
};

void manifest_put_header(buffer *text, const manifest *self)
{
    json_put_string(text, "format", format_name);
    json_put_integer(text, "version", FORMAT_VERSION);
    json_put_string(text, "seqwave", sqw_version());
    json_put_string(text, "reading", self->reading);
    json_put_string(text, "resampler", self->resampler);
    json_put_string(text, "settings", self->settings);
    json_end(text);
}

void manifest_put_row(buffer *text, const manifest_row *row)
{
    json_put_string(text, "output", row->output);
    json_put_string(text, "input", row->input);
    if (row->error)
        json_put_string(text, "error", row->error);
    if (row->error && row->output_stamp.modified) {
        json_put_string(text, "owner", row->owner);
        json_put_integer(text, "output_mtime_ns", row->output_stamp.modified);
    }
    if (!row->error && row->result.warning)
        json_put_string(text, "warning", row->result.warning);
    if (!span_is_whole(row->part)) {
        json_put_integer(text, "start_ns", row->part.start);
        json_put_integer(text, "end_ns", row->part.end);
    }
    for (size_t i = 0; !row->error && i < COUNT_OF(integer_fields); i++)
        json_put_integer(text, integer_fields[i].key,
                         *(const int64_t *)((const char *)row + integer_fields[i].offset));
    json_end(text);
}

manifest_row *manifest_append_row(manifest_row **rows, size_t *count, manifest_row row)
{
    row.owner = format("%s", row.owner && *row.owner ? row.owner : row.input);
    row.output = format("%s", row.output);
    row.input = format("%s", row.input);
    row.error = row.error && *row.error ? format("%s", row.error) : NULL;
    const char *warning = row.result.warning;
    row.result.warning = warning && *warning ? format("%s", warning) : NULL;
    row.serial = *count;
    *rows = grow_by_one(*rows, *count, sizeof row);
    (*rows)[*count] = row;
    return &(*rows)[(*count)++];
}

static void load_row(manifest *self, const json_object *object, bool current)
{
    const manifest_row borrowed = {
        .output = (char *)json_string(object, "output"),
        .input = (char *)json_string(object, "input"),
        .error = (char *)json_string(object, "error"),
        .owner = (char *)json_string(object, "owner"),
        .part = {json_integer(object, "start_ns"), json_integer(object, "end_ns"), 0},
        .result.warning = json_string(object, "warning"),
        .current = current,
    };
    manifest_row *row = manifest_append_row(&self->earlier, &self->earlier_count, borrowed);
    for (size_t i = 0; i < COUNT_OF(integer_fields); i++)
        *(int64_t *)((char *)row + integer_fields[i].offset) =
            json_integer(object, integer_fields[i].key);
}

static bool load_header(const manifest *self, const json_object *object, bool *current)
{
    if (json_integer(object, "version") != FORMAT_VERSION)
        return fail("its format version is '%s', and this release reads %d",
                    json_string(object, "version"), FORMAT_VERSION);
    const char *resampler = json_string(object, "resampler");
    *current = strcmp(json_string(object, "reading"), self->reading) == 0 &&
               strcmp(*resampler ? resampler : "soxr", self->resampler) == 0 &&
               settings_equivalent(json_string(object, "settings"), self->settings);
    return true;
}

/* Adds to `line` until it ends or has more than `limit` bytes. */
static bool read_more(FILE *file, size_t limit, buffer *line)
{
    for (;; line->size++) {
        if (line->size >= line->capacity && !buffer_reserve(line, line->size + 1))
            return false;
        const int c = line->size > limit ? EOF : getc_unlocked(file);
        if (c == EOF || c == '\n')
            break;
        line->data[line->size] = (char)c;
    }
    line->data[line->size] = '\0';
    return !ferror(file) || fail_errno("cannot read it");
}

static bool read_line(FILE *file, size_t number, buffer *line)
{
    line->size = 0;
    if (!read_more(file, MAX_ROW_BYTES, line))
        return false;
    if (line->size <= MAX_ROW_BYTES)
        return true;
    const size_t limit = strstr(line->data, format_name) ? MAX_HEADER_BYTES : MAX_ROW_BYTES;
    return read_more(file, limit, line) &&
           (line->size <= limit ||
            fail("line %zu is longer than the limit of %zu bytes", number, limit));
}

bool manifest_load(manifest *self, const char *path, bool needs_header)
{
    FILE *file = fopen(path, "r");
    if (!file)
        return errno == ENOENT || fail_errno("cannot open %s", path);
    buffer line = {0};
    json_object object = {0};
    bool ok = true, current = false;
    for (size_t number = 1; ok; number++) {
        ok = may_continue() && read_line(file, number, &line);
        if (!ok || (feof(file) && !line.size))
            break;
        const bool parsed = json_parse(line.data, &object);
        if (parsed && strcmp(json_string(&object, "format"), format_name) == 0)
            ok = load_header(self, &object, &current);
        else if (needs_header && number == 1)
            ok = fail("seqwave did not write it; move it, or choose another folder");
        else if (parsed && *json_string(&object, "output"))
            load_row(self, &object, current);
    }
    buffer_free(&line);
    buffer_free(&object.strings);
    fclose(file);
    return ok || blame(path);
}
