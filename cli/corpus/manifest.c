#include "corpus/manifest.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/output.h"
#include "corpus/manifest_text.h"

#ifdef __APPLE__
#define st_mtim st_mtimespec
#endif

enum { FLUSH_BYTES = 1 << 20 };

bool stamp_of(const char *path, stamp *state)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    const uint64_t nanoseconds =
        (uint64_t)status.st_mtim.tv_sec * 1000000000 + (uint64_t)status.st_mtim.tv_nsec;
    *state = (stamp){.bytes = status.st_size, .modified = (int64_t)nanoseconds};
    return true;
}

bool stamp_matches(const char *path, stamp state)
{
    stamp now;
    return stamp_of(path, &now) && now.bytes == state.bytes && now.modified == state.modified;
}

static int by_output(const void *first, const void *second)
{
    return strcmp(((const manifest_row *)first)->output, ((const manifest_row *)second)->output);
}

static int by_output_and_age(const void *first, const void *second)
{
    const manifest_row *a = first, *b = second;
    const int order = by_output(a, b);
    return order ? order : (a->serial > b->serial) - (a->serial < b->serial);
}

static void free_row(manifest_row *row)
{
    free(row->output);
    free(row->input);
    free(row->error);
    free(row->owner);
    free((char *)row->result.warning);
}

/* Sorts, and returns how many rows are left when only the latest for each output stays. */
static size_t keep_latest(manifest_row *rows, size_t count)
{
    if (count)
        qsort(rows, count, sizeof *rows, by_output_and_age);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (i + 1 < count && by_output(&rows[i], &rows[i + 1]) == 0)
            free_row(&rows[i]);
        else
            rows[kept++] = rows[i];
    }
    return kept;
}

static bool is_another_manifest(const manifest *self, const char *name)
{
    return (fnmatch("manifest*.jsonl", name, 0) == 0 &&
            strcmp(name, strrchr(self->path, '/') + 1) != 0) ||
           (fnmatch(".manifest*.jsonl.journal", name, 0) == 0 &&
            strcmp(name, strrchr(self->journal_path, '/') + 1) != 0);
}

/* Loads the manifests of other shards, whose outputs are in the same folder. */
static void load_others(manifest *self)
{
    manifest all = {
        .settings = self->settings, .resampler = self->resampler, .reading = self->reading};
    DIR *listing = opendir(self->folder);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (!is_another_manifest(self, entry->d_name))
            continue;
        char *path = format("%s/%s", self->folder, entry->d_name);
        manifest_load(&all, path, entry->d_name[0] != '.'); /* a foreign file gives no rows */
        free(path);
    }
    closedir(listing);
    for (size_t i = 0; i < all.earlier_count; i++)
        all.earlier[i].serial = (size_t)all.earlier[i].output_stamp.modified;
    self->others = all.earlier;
    self->other_count = keep_latest(all.earlier, all.earlier_count);
}

static char *describe_reading(const audio_options *options)
{
    char channel[32] = "mix";
    if (options->channel != AUDIO_MIX)
        snprintf(channel, sizeof channel, "%" PRId64, options->channel);
    const raw_format *raw = &options->raw;
    return raw->encoding ? format("channel=%s raw=%s raw_rate=%" PRId64 " raw_channels=%" PRId64,
                                  channel, raw->encoding, raw->rate, raw->channels)
                         : format("channel=%s", channel);
}

static bool lock_journal(manifest *self)
{
    if (!make_parents(self->journal_path))
        return false;
    self->journal = open(self->journal_path, O_WRONLY | O_CREAT | O_APPEND, 0666);
    if (self->journal < 0)
        return fail_errno("cannot write in %s", self->folder);
    /* Some cluster file systems have no locks, and must work all the same. */
    return flock(self->journal, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK ||
           fail("another run is writing %s", self->path);
}

static bool write_to_journal(const manifest *self, buffer *text)
{
    const bool ok = write_all(self->journal, text->data, text->size, self->journal_path);
    buffer_free(text);
    return ok;
}

bool manifest_open(manifest *self, const char *folder, const char *name, const char *settings,
                   const audio_options *reading)
{
    *self = (manifest){
        .folder = folder,
        .path = format("%s/%s", folder, name),
        .journal_path = format("%s/.%s.journal", folder, name),
        .settings = settings,
        .resampler = reading->resampler ? reading->resampler : "soxr",
        .reading = describe_reading(reading),
        .journal = -1,
    };
    if (!lock_journal(self))
        return false;
    self->resumed = lseek(self->journal, 0, SEEK_END) != 0;
    if (!manifest_load(self, self->path, true) || !manifest_load(self, self->journal_path, false)) {
        if (!self->resumed)
            unlink(self->journal_path);
        return false;
    }
    self->earlier_count = keep_latest(self->earlier, self->earlier_count);
    load_others(self);

    buffer text = {0};
    buffer_add(&text, "\n"); /* ends a line that was cut short */
    manifest_put_header(&text, self);
    return write_to_journal(self, &text);
}

static const manifest_row *find_row(const manifest_row *rows, size_t count, const char *output_name)
{
    const manifest_row key = {.output = (char *)output_name};
    return count ? bsearch(&key, rows, count, sizeof key, by_output) : NULL;
}

const manifest_row *manifest_find(const manifest *self, const char *output_name)
{
    return find_row(self->earlier, self->earlier_count, output_name);
}

const manifest_row *manifest_find_owner(const manifest *self, const char *output_name)
{
    const manifest_row *own = manifest_find(self, output_name);
    const manifest_row *other = find_row(self->others, self->other_count, output_name);
    return !own || (other && other->output_stamp.modified > own->output_stamp.modified) ? other
                                                                                        : own;
}

bool manifest_add(manifest *self, const manifest_row *row)
{
    buffer text = {0};
    manifest_put_row(&text, manifest_append_row(&self->added, &self->added_count, *row));
    return write_to_journal(self, &text);
}

/* An output that is out of date keeps its row, which records the input that it was made from. */
static void put_earlier_row(buffer *text, const manifest *self, manifest_row row)
{
    char *path = format("%s/%s", self->folder, row.output);
    if (!row.error && !(row.current && stamp_matches(path, row.output_stamp)))
        row.error = (char *)"its output was made with other settings, or has changed";
    if (!row.superseded && (!row.error || access(path, F_OK) == 0))
        manifest_put_row(text, &row);
    free(path);
}

static bool write_rows(const manifest *self, output *file)
{
    const manifest_row *earlier = self->earlier, *added = self->added;
    buffer text = {0};
    manifest_put_header(&text, self);
    int64_t position = 0;
    bool ok = true;
    for (size_t e = 0, a = 0; ok && (e < self->earlier_count || a < self->added_count);) {
        int order = e < self->earlier_count ? -1 : 1;
        if (e < self->earlier_count && a < self->added_count)
            order = by_output(&earlier[e], &added[a]);
        if (order >= 0)
            manifest_put_row(&text, &added[a++]);
        else
            put_earlier_row(&text, self, earlier[e]);
        e += order <= 0;
        if (text.size >= FLUSH_BYTES) {
            ok = output_write(file, text.data, text.size, position);
            position += (int64_t)text.size;
            text.size = 0;
        }
    }
    ok = ok && output_write(file, text.data, text.size, position);
    buffer_free(&text);
    return ok;
}

/* False if the run had other settings and wrote nothing. Saving would then mark every earlier row
 * as out of date. */
static bool is_worth_saving(const manifest *self)
{
    return self->added_count || self->resumed || !self->earlier_count || self->earlier[0].current;
}

bool manifest_save(manifest *self)
{
    self->added_count = keep_latest(self->added, self->added_count);
    output file;
    if (is_worth_saving(self) &&
        (!output_open(&file, self->path) || !output_close(&file, write_rows(self, &file))))
        return false;
    unlink(self->journal_path);
    return true;
}

void manifest_free(manifest *self)
{
    if (self->journal >= 0)
        close(self->journal);
    for (size_t i = 0; i < self->earlier_count; i++)
        free_row(&self->earlier[i]);
    for (size_t i = 0; i < self->added_count; i++)
        free_row(&self->added[i]);
    for (size_t i = 0; i < self->other_count; i++)
        free_row(&self->others[i]);
    free(self->others);
    free(self->earlier);
    free(self->added);
    free(self->path);
    free(self->journal_path);
    free(self->reading);
}
