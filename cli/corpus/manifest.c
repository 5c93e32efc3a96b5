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

bool stamp_holds(const char *path, stamp state)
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

static bool is_another_record(const manifest *record, const char *name)
{
    return (fnmatch("manifest*.jsonl", name, 0) == 0 &&
            strcmp(name, strrchr(record->path, '/') + 1) != 0) ||
           (fnmatch(".manifest*.jsonl.journal", name, 0) == 0 &&
            strcmp(name, strrchr(record->journal_path, '/') + 1) != 0);
}

/* Shards keep their own manifests, but share the folder's names. */
static void load_others(manifest *record)
{
    manifest all = {.settings = record->settings, .reading = record->reading};
    DIR *listing = opendir(record->folder);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (!is_another_record(record, entry->d_name))
            continue;
        char *path = format("%s/%s", record->folder, entry->d_name);
        manifest_load(&all, path, entry->d_name[0] != '.'); /* a foreign file gives no rows */
        free(path);
    }
    closedir(listing);
    for (size_t i = 0; i < all.earlier_count; i++)
        all.earlier[i].serial = (size_t)all.earlier[i].output_stamp.modified;
    record->others = all.earlier;
    record->other_count = keep_latest(all.earlier, all.earlier_count);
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

static bool lock_journal(manifest *record)
{
    if (!make_parents(record->journal_path))
        return false;
    record->journal = open(record->journal_path, O_WRONLY | O_CREAT | O_APPEND, 0666);
    if (record->journal < 0)
        return fail_errno("cannot write in %s", record->folder);
    /* Some cluster file systems have no locks, and must work all the same. */
    return flock(record->journal, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK ||
           fail("another run is writing %s", record->path);
}

static bool write_to_journal(const manifest *record, buffer *text)
{
    const bool ok = write_all(record->journal, text->data, text->size, record->journal_path);
    buffer_free(text);
    return ok;
}

bool manifest_open(manifest *record, const char *folder, const char *name, const char *settings,
                   const audio_options *reading)
{
    *record = (manifest){
        .folder = folder,
        .path = format("%s/%s", folder, name),
        .journal_path = format("%s/.%s.journal", folder, name),
        .settings = settings,
        .reading = describe_reading(reading),
        .journal = -1,
    };
    if (!lock_journal(record))
        return false;
    record->resumed = lseek(record->journal, 0, SEEK_END) != 0;
    if (!manifest_load(record, record->path, true) ||
        !manifest_load(record, record->journal_path, false)) {
        if (!record->resumed)
            unlink(record->journal_path);
        return false;
    }
    record->earlier_count = keep_latest(record->earlier, record->earlier_count);
    load_others(record);

    buffer text = {0};
    buffer_add(&text, "\n"); /* ends a line that was cut short */
    manifest_put_header(&text, record);
    return write_to_journal(record, &text);
}

static const manifest_row *find_row(const manifest_row *rows, size_t count, const char *output_name)
{
    const manifest_row key = {.output = (char *)output_name};
    return count ? bsearch(&key, rows, count, sizeof key, by_output) : NULL;
}

const manifest_row *manifest_find(const manifest *record, const char *output_name)
{
    return find_row(record->earlier, record->earlier_count, output_name);
}

const manifest_row *manifest_find_owner(const manifest *record, const char *output_name)
{
    const manifest_row *own = manifest_find(record, output_name);
    const manifest_row *other = find_row(record->others, record->other_count, output_name);
    return !own || (other && other->output_stamp.modified > own->output_stamp.modified) ? other
                                                                                        : own;
}

bool manifest_add(manifest *record, const manifest_row *row)
{
    buffer text = {0};
    manifest_put_row(&text, manifest_append_row(&record->added, &record->added_count, *row));
    return write_to_journal(record, &text);
}

/* An output that is out of date keeps a row, so that its owner is not forgotten. */
static void put_earlier_row(buffer *text, const manifest *record, manifest_row row)
{
    char *path = format("%s/%s", record->folder, row.output);
    if (!row.error && !(row.current && stamp_holds(path, row.output_stamp)))
        row.error = (char *)"its output was made with other settings, or has changed";
    if (!row.superseded && (!row.error || access(path, F_OK) == 0))
        manifest_put_row(text, &row);
    free(path);
}

static bool write_rows(const manifest *record, output *file)
{
    const manifest_row *earlier = record->earlier, *added = record->added;
    buffer text = {0};
    manifest_put_header(&text, record);
    int64_t position = 0;
    bool ok = true;
    for (size_t e = 0, a = 0; ok && (e < record->earlier_count || a < record->added_count);) {
        int order = e < record->earlier_count ? -1 : 1;
        if (e < record->earlier_count && a < record->added_count)
            order = by_output(&earlier[e], &added[a]);
        if (order >= 0)
            manifest_put_row(&text, &added[a++]);
        else
            put_earlier_row(&text, record, earlier[e]);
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

/* A run with other settings that did nothing must not put the earlier rows out of date. */
static bool is_worth_saving(const manifest *record)
{
    return record->added_count || record->resumed || !record->earlier_count ||
           record->earlier[0].current;
}

bool manifest_save(manifest *record)
{
    record->added_count = keep_latest(record->added, record->added_count);
    output file;
    if (is_worth_saving(record) &&
        (!output_open(&file, record->path) || !output_close(&file, write_rows(record, &file))))
        return false;
    unlink(record->journal_path);
    return true;
}

void manifest_free(manifest *record)
{
    if (record->journal >= 0)
        close(record->journal);
    for (size_t i = 0; i < record->earlier_count; i++)
        free_row(&record->earlier[i]);
    for (size_t i = 0; i < record->added_count; i++)
        free_row(&record->added[i]);
    for (size_t i = 0; i < record->other_count; i++)
        free_row(&record->others[i]);
    free(record->others);
    free(record->earlier);
    free(record->added);
    free(record->path);
    free(record->journal_path);
    free(record->reading);
}
