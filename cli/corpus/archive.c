#include "corpus/archive.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"

enum { BLOCK_BYTES = 1 << 20 };

bool archive_open(archive *self, const char *ark_path, const char *scp_path,
                  const input_set *inputs, size_t threads)
{
    *self = (archive){.entries = zeroed(inputs->count * sizeof(archive_entry)),
                      .spools = zeroed(threads * sizeof(spool))};
    while (self->count < inputs->count) {
        const char *name = inputs->items[self->count].name;
        const char *key = self->entries[self->count++].key =
            format("%.*s", (int)(strlen(name) - strlen(inputs->extension)), name);
        if (strpbrk(key, " \t\n\v\f\r"))
            return fail("an archive's key cannot hold white space, as '%s' does; give ids in a "
                        "--list",
                        key);
    }
    self->has_ark = output_open(&self->ark, ark_path);
    self->has_scp = self->has_ark && scp_path && output_open(&self->scp, scp_path);
    if (!self->has_ark || (scp_path && !self->has_scp))
        return false;
    for (; self->spool_count < threads; self->spool_count++) {
        output *file = &self->spools[self->spool_count].file;
        if (!output_open(file, ark_path))
            return false;
        if (file->temporary)
            unlink(file->temporary); /* so that not even kill -9 leaves it behind */
    }
    return true;
}

static int by_key(const void *first, const void *second)
{
    return strcmp(((const archive_entry *)first)->key, ((const archive_entry *)second)->key);
}

/* Bytes on their way to the end of a file. */
typedef struct appender {
    output *file;
    int64_t written;
    buffer pending;
} appender;

static bool write_pending(appender *to, size_t at_least)
{
    const size_t size = to->pending.size;
    if (size < at_least)
        return true;
    to->pending.size = 0;
    to->written += (int64_t)size;
    return may_continue() &&
           output_write(to->file, to->pending.data, size, to->written - (int64_t)size);
}

static bool copy_entry(const archive_entry *entry, appender *ark, appender *scp)
{
    buffer_add(&ark->pending, entry->key);
    buffer_add(&ark->pending, " ");
    if (scp) {
        char *line = format("%s %s:%" PRId64 "\n", entry->key, ark->file->path,
                            ark->written + (int64_t)ark->pending.size);
        buffer_add(&scp->pending, line);
        free(line);
    }
    for (int64_t at = entry->start; at < entry->end; at += BLOCK_BYTES) {
        const size_t size = entry->end - at < BLOCK_BYTES ? (size_t)(entry->end - at) : BLOCK_BYTES;
        if (!buffer_reserve(&ark->pending, ark->pending.size + size) ||
            !read_back(entry->source->file.descriptor, ark->pending.data + ark->pending.size, size,
                       at))
            return false;
        ark->pending.size += size;
        if (!write_pending(ark, BLOCK_BYTES))
            return false;
    }
    return !scp || write_pending(scp, BLOCK_BYTES);
}

static bool copy_entries(archive *self)
{
    qsort(self->entries, self->count, sizeof(archive_entry), by_key);
    appender ark = {.file = &self->ark}, scp = {.file = &self->scp};
    bool ok = true;
    for (size_t i = 0; ok && i < self->count; i++)
        if (self->entries[i].source)
            ok = copy_entry(&self->entries[i], &ark, self->has_scp ? &scp : NULL);
    ok = ok && write_pending(&ark, 1) && write_pending(&scp, 1);
    buffer_free(&ark.pending);
    buffer_free(&scp.pending);
    return ok;
}

/* The two files cannot be renamed at once, and an old scp would misread the new archive. */
static bool remove_old_scp(const archive *self)
{
    return !self->has_scp || !self->scp.target || unlink(self->scp.target) == 0 ||
           errno == ENOENT || fail_errno("cannot replace %s", self->scp.path);
}

bool archive_close(archive *self, bool complete)
{
    complete = complete && copy_entries(self) && remove_old_scp(self);
    if (self->has_ark)
        complete = output_close(&self->ark, complete);
    if (self->has_scp)
        complete = output_close(&self->scp, complete);
    for (size_t i = 0; i < self->spool_count; i++)
        output_close(&self->spools[i].file, false);
    for (size_t i = 0; i < self->count; i++)
        free(self->entries[i].key);
    free(self->spools);
    free(self->entries);
    return complete;
}
