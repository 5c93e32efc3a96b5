/* Every entry has a path and a span that runs forward, and no id leads out of the output folder. */
#include "formats/list.h"
#include "formats/text.h"
#include "fuzz.h"

static bool pretend_exists(const char *path)
{
    return strlen(path) % 3 == 0;
}

static void check_entry(const list_entry *entry)
{
    require(entry->path[0] && entry->part.start >= 0);
    require(!entry->part.end || entry->part.end > entry->part.start);
    if (!entry->id)
        return;
    char *enclosed = format("/%s/", entry->id);
    require(!strstr(enclosed, "/../") && !strstr(enclosed, "//"));
    free(enclosed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    buffer text = {0};
    list parsed = {0};
    buffer_append(&text, (const char *)data, size);
    const list_options options = {.format = (list_format)(size % (LIST_JSONL + 1)),
                                  .is_hint = size % 7 == 0,
                                  .path_column = size % 5 ? NULL : "2",
                                  .is_file = pretend_exists};
    if (text_normalise(&text) && (size % 11 ? list_parse(text.data, &options, &parsed)
                                            : list_parse_segments(text.data, &parsed)))
        for (size_t i = 0; i < parsed.count; i++)
            check_entry(&parsed.entries[i]);
    list_free(&parsed);
    buffer_free(&text);
    return 0;
}
