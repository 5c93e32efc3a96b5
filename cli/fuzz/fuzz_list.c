/* Every entry has a path of one line, and no id leads out of the output folder. */
#include "formats/list.h"
#include "formats/text.h"
#include "fuzz.h"

static bool pretend_exists(const char *path)
{
    return strlen(path) % 3 == 0;
}

static void check_entry(const list_entry *entry)
{
    require(entry->path[0] && !strpbrk(entry->path, "\r\n"));
    if (!entry->id)
        return;
    char *enclosed = format("/%s/", entry->id);
    require(!strstr(enclosed, "/../") && !strstr(enclosed, "//") && !strpbrk(enclosed, " \t"));
    free(enclosed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    buffer text = {0};
    list parsed = {0};
    buffer_append(&text, (const char *)data, size);
    if (text_normalise(&text) && list_parse(text.data, pretend_exists, &parsed))
        for (size_t i = 0; i < parsed.count; i++)
            check_entry(&parsed.entries[i]);
    free(parsed.entries);
    buffer_free(&text);
    return 0;
}
