#include "corpus/corpus.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/files.h"
#include "base/interrupt.h"
#include "corpus/manifest.h"

enum { FORMATS_ANNOUNCED = 64, STACK_BYTES = 8 << 20 };

typedef struct run {
    const recipe *how;
    const input_set *inputs;
    const corpus_options *options;
    manifest record;
    atomic_size_t next;
    atomic_bool stopped; /* nothing more can be written */

    pthread_mutex_t lock; /* guards adding to the manifest, and all that follows */
    size_t written, skipped, failed;
    bool refused;
    double audio_seconds;
    audio_format announced[FORMATS_ANNOUNCED];
    size_t announced_count;
} run;

typedef enum outcome { WRITTEN, SKIPPED, FAILED, REFUSED } outcome;

typedef struct task {
    const input_file *item;
    char *output_path;
    char *picture_path; /* or NULL */
} task;

static bool is_finished(const task *file, const manifest_row *earlier)
{
    stamp picture;
    return earlier->current && !earlier->error && strcmp(earlier->input, file->item->path) == 0 &&
           stamp_holds(file->item->path, earlier->input_stamp) &&
           stamp_holds(file->output_path, earlier->output_stamp) &&
           (!file->picture_path || (stamp_of(file->picture_path, &picture) &&
                                    picture.modified >= earlier->output_stamp.modified));
}

/* An id may be pointed at another file, and a corpus may move; otherwise a name has one owner. */
static bool belongs_to_another(const task *file, const manifest_row *earlier)
{
    return !file->item->has_id && strcmp(earlier->owner, file->item->path) != 0 &&
           access(earlier->owner, F_OK) == 0 && !same_file(earlier->owner, file->item->path) &&
           access(file->output_path, F_OK) == 0;
}

static outcome process(const run *all, extractor *worker, const task *file, manifest_row *row)
{
    const manifest_row *earlier = manifest_find(&all->record, file->item->name);
    const manifest_row *claim = manifest_find_owner(&all->record, file->item->name);
    if (earlier && !all->options->force && is_finished(file, earlier))
        return SKIPPED;
    if (claim && !all->options->force && belongs_to_another(file, claim)) {
        record_failure("%s holds the features of %s; choose another folder, or add --force",
                       file->output_path, claim->owner);
        return REFUSED;
    }
    /* Stamped first, so that a change during the reading is noticed next time. */
    stamp_of(file->item->path, &row->input_stamp);
    if (!extract(worker, file->item->path, file->output_path, file->picture_path, &row->result)) {
        if (claim && access(file->output_path, F_OK) == 0) {
            row->owner = claim->owner;
            row->output_stamp = claim->output_stamp;
        }
        return FAILED;
    }
    stamp_of(file->output_path, &row->output_stamp);
    return WRITTEN;
}

/* As the user would write it. */
static const char *shown_path(const run *all, const char *path)
{
    const size_t length = strlen(all->inputs->working_folder);
    const bool inside =
        strncmp(path, all->inputs->working_folder, length) == 0 && path[length] == '/';
    return inside ? path + length + 1 : path;
}

static void announce_once(run *all, const char *name, const audio_format *found)
{
    for (size_t i = 0; i < all->announced_count; i++)
        if (memcmp(&all->announced[i], found, sizeof *found) == 0)
            return;
    if (all->announced_count < FORMATS_ANNOUNCED) {
        all->announced[all->announced_count++] = *found;
        audio_announce(name, found, &all->how->audio, ", as are other files like it");
    }
}

static void account(run *all, outcome end, manifest_row *row)
{
    const char *name = shown_path(all, row->input);
    if (end == SKIPPED) {
        all->skipped++;
    } else if (end == WRITTEN) {
        all->written++;
        all->audio_seconds += (double)row->result.samples / (double)row->result.format.sample_rate;
        announce_once(all, name, &row->result.format);
    } else {
        all->failed++;
        all->refused |= end == REFUSED;
        row->error = (char *)failure();
        complain("%s: %s", name, failure());
        if (failure_is_full_disk())
            all->stopped = true;
    }
    if ((end == WRITTEN || end == FAILED) && !manifest_add(&all->record, row) && !all->stopped) {
        complain("%s", failure());
        all->stopped = true;
    }

    const size_t done = all->written + all->skipped + all->failed;
    char label[64];
    snprintf(label, sizeof label, "%zu of %zu files", done, all->inputs->count);
    progress_show((double)done / (double)all->inputs->count, label);
}

char *picture_path_of(const char *picture_folder, const char *name)
{
    return format("%s/%.*s.png", picture_folder, (int)(strlen(name) - strlen(".npy")), name);
}

static void *work(void *shared)
{
    run *all = shared;
    const corpus_options *options = all->options;
    extractor worker = {.how = all->how};
    for (size_t i; !interrupted() && !all->stopped && (i = all->next++) < all->inputs->count;) {
        const input_file *item = &all->inputs->items[i];
        task file = {.item = item, .output_path = format("%s/%s", options->folder, item->name)};
        if (options->picture_folder)
            file.picture_path = picture_path_of(options->picture_folder, item->name);
        manifest_row row = {.output = item->name, .input = item->path};
        const outcome end = process(all, &worker, &file, &row);
        pthread_mutex_lock(&all->lock);
        if (end != FAILED || !interrupted())
            account(all, end, &row);
        pthread_mutex_unlock(&all->lock);
        free(file.output_path);
        free(file.picture_path);
    }
    extractor_free(&worker);
    return NULL;
}

/* No more than there are files, nor than can keep an input, an output and a spare open. */
static size_t thread_count(const run *all)
{
    size_t count = (size_t)all->options->threads;
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0 && count > files.rlim_cur / 4)
        count = files.rlim_cur / 4;
    return count < all->inputs->count ? count : all->inputs->count;
}

/* The caller works too, so the run goes on with however many threads can be started. */
static void work_in_parallel(run *all)
{
    const size_t wanted = thread_count(all);
    pthread_t *helpers = zeroed(wanted * sizeof(pthread_t));
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    size_t started = 0;
    while (started + 1 < wanted && pthread_create(&helpers[started], &attributes, work, all) == 0)
        started++;
    work(all);
    while (started)
        pthread_join(helpers[--started], NULL);
    pthread_attr_destroy(&attributes);
    free(helpers);
}

static int by_path(const void *first, const void *second)
{
    return strcmp(((const input_file *)first)->path, ((const input_file *)second)->path);
}

static int by_path_and_name(const void *first, const void *second)
{
    const input_file *a = first, *b = second;
    const int order = by_path(a, b);
    return order ? order : strcmp(a->name, b->name);
}

/* Names change when the corpus gains a folder or a namesake, and an input may then be another
 * shard's. Ids are the user's, who may give one file several. */
static void supersede_renamed(manifest *record, const input_set *inputs)
{
    const size_t count = inputs->count + inputs->set_aside, size = sizeof(input_file);
    input_file *sorted = memcpy(zeroed(count * size), inputs->items, count * size);
    qsort(sorted, count, size, by_path_and_name);
    for (size_t i = 0; i < record->earlier_count; i++) {
        manifest_row *row = &record->earlier[i];
        const input_file key = {.path = row->owner, .name = row->output};
        const input_file *now = bsearch(&key, sorted, count, size, by_path);
        row->superseded =
            now && !now->has_id && !bsearch(&key, sorted, count, size, by_path_and_name);
    }
    free(sorted);
}

bool corpus_run(const recipe *how, const input_set *inputs, const corpus_options *options)
{
    run all = {.how = how, .inputs = inputs, .options = options, .lock = PTHREAD_MUTEX_INITIALIZER};
    const double start = seconds_now();
    const bool opened = manifest_open(&all.record, options->folder, options->manifest_name,
                                      options->settings, &how->audio);
    if (opened)
        work_in_parallel(&all);
    const size_t left = inputs->count - all.written - all.skipped - all.failed;
    if (opened && !left && !all.refused)
        supersede_renamed(&all.record, inputs);
    const bool saved = opened && manifest_save(&all.record);
    progress_hide();
    if (!saved)
        complain("%s", failure());
    manifest_free(&all.record);

    if (opened)
        notice("%zu written (%.1f s of audio in %.1f s), %zu up to date, %zu failed", all.written,
               all.audio_seconds, seconds_now() - start, all.skipped, all.failed);
    if (opened && left)
        complain("stopped with %zu of %zu files left; run the command again to resume", left,
                 inputs->count);
    return saved && all.written + all.skipped == inputs->count;
}
