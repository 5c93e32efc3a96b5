#include "corpus/corpus.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/files.h"
#include "base/interrupt.h"
#include "corpus/archive.h"
#include "corpus/manifest.h"

enum { MAX_FORMATS_REPORTED = 64, STACK_BYTES = 8 << 20 };

typedef struct corpus_state {
    const extract_config *config;
    const input_set *inputs;
    const corpus_options *options;
    manifest manifest;
    archive archive;
    const input_file **queue; /* with each recording's segments together, in the order of starts */
    atomic_size_t next, threads_started;
    atomic_bool stopped; /* nothing more can be written */

    pthread_mutex_t lock; /* guards adding to the manifest, and all that follows */
    size_t written, skipped, failed;
    bool refused;
    double audio_seconds;
    audio_format reported[MAX_FORMATS_REPORTED];
    size_t reported_count;
} corpus_state;

typedef enum outcome { WRITTEN, SKIPPED, FAILED, REFUSED } outcome;

typedef struct task {
    const input_file *item;
    clip *input;
    char *output_path;  /* NULL for an archive */
    char *picture_path; /* or NULL */
} task;

static bool is_finished(const task *file, const manifest_row *earlier)
{
    stamp picture;
    return earlier->current && !earlier->error && strcmp(earlier->input, file->item->path) == 0 &&
           span_equal(earlier->part, file->item->part) &&
           stamp_matches(file->item->path, earlier->input_stamp) &&
           stamp_matches(file->output_path, earlier->output_stamp) &&
           (!file->picture_path || (stamp_of(file->picture_path, &picture) &&
                                    picture.modified >= earlier->output_stamp.modified));
}

/* Whether the output was made from a different file that still exists. An output named by an id is
 * exempt, since the user may point the id at a new file. */
static bool belongs_to_another(const task *file, const manifest_row *earlier)
{
    return !file->item->has_id && strcmp(earlier->owner, file->item->path) != 0 &&
           access(earlier->owner, F_OK) == 0 && !same_file(earlier->owner, file->item->path) &&
           access(file->output_path, F_OK) == 0;
}

static outcome add_to_archive(const corpus_state *corpus, extractor *worker, const task *file,
                              manifest_row *row)
{
    archive_entry *entry = &corpus->archive.entries[file->item - corpus->inputs->items];
    entry->start = worker->spool->end;
    if (!extract(worker, file->input, file->item->part, NULL, file->picture_path, &row->result))
        return FAILED;
    entry->source = worker->spool;
    entry->end = worker->spool->end;
    return WRITTEN;
}

static outcome add_to_folder(const corpus_state *corpus, extractor *worker, const task *file,
                             manifest_row *row)
{
    const manifest_row *earlier = manifest_find(&corpus->manifest, file->item->name);
    const manifest_row *owner_row = manifest_find_owner(&corpus->manifest, file->item->name);
    if (earlier && !corpus->options->force && is_finished(file, earlier))
        return SKIPPED;
    if (owner_row && !corpus->options->force && belongs_to_another(file, owner_row)) {
        record_failure("%s holds the features of %s; choose another folder, or add --force",
                       file->output_path, owner_row->owner);
        return REFUSED;
    }
    /* The input is stamped before it is read, so that the next run notices a change meanwhile. */
    stamp_of(file->item->path, &row->input_stamp);
    if (!extract(worker, file->input, file->item->part, file->output_path, file->picture_path,
                 &row->result)) {
        if (owner_row && access(file->output_path, F_OK) == 0) {
            row->owner = owner_row->owner;
            row->output_stamp = owner_row->output_stamp;
        }
        return FAILED;
    }
    stamp_of(file->output_path, &row->output_stamp);
    return WRITTEN;
}

/* The path relative to the working folder, if it lies inside. */
static const char *shown_path(const corpus_state *corpus, const char *path)
{
    const size_t length = strlen(corpus->inputs->working_folder);
    const bool inside =
        strncmp(path, corpus->inputs->working_folder, length) == 0 && path[length] == '/';
    return inside ? path + length + 1 : path;
}

static void report_conversion_once(corpus_state *corpus, const char *name,
                                   const audio_format *found)
{
    for (size_t i = 0; i < corpus->reported_count; i++)
        if (memcmp(&corpus->reported[i], found, sizeof *found) == 0)
            return;
    if (corpus->reported_count < MAX_FORMATS_REPORTED) {
        corpus->reported[corpus->reported_count++] = *found;
        audio_report_conversion(name, found, &corpus->config->audio,
                                ", as are other files like it");
    }
}

static void record_outcome(corpus_state *corpus, outcome result, manifest_row *row, bool was_warned)
{
    const char *name = shown_path(corpus, row->input);
    if (result == SKIPPED) {
        corpus->skipped++;
    } else if (result == WRITTEN) {
        corpus->written++;
        corpus->audio_seconds +=
            (double)row->result.samples / (double)row->result.format.sample_rate;
        report_conversion_once(corpus, name, &row->result.format);
        if (row->result.warning && !was_warned)
            print_notice("%s: warning: %s", name, row->result.warning);
    } else {
        corpus->failed++;
        corpus->refused |= result == REFUSED;
        row->error = (char *)failure();
        if (span_is_whole(row->part))
            print_error("%s: %s", name, failure());
        else
            print_error("%s, for %s: %s", name, row->output, failure());
        if (failure_is_full_disk())
            corpus->stopped = true;
    }
    if (corpus->options->folder && (result == WRITTEN || result == FAILED) &&
        !manifest_add(&corpus->manifest, row) && !corpus->stopped) {
        print_error("%s", failure());
        corpus->stopped = true;
    }

    const size_t done = corpus->written + corpus->skipped + corpus->failed;
    char label[64];
    snprintf(label, sizeof label, "%zu of %zu files", done, corpus->inputs->count);
    progress_show((double)done / (double)corpus->inputs->count, label);
}

char *picture_path_of(const char *picture_folder, const char *name)
{
    return format("%s/%.*s.png", picture_folder, (int)(strlen(name) - strlen(".npy")), name);
}

static bool shares_recording(const corpus_state *corpus, size_t place)
{
    return place > 0 && place < corpus->inputs->count &&
           strcmp(corpus->queue[place - 1]->path, corpus->queue[place]->path) == 0;
}

static bool is_running(const corpus_state *corpus)
{
    return !interrupted() && !corpus->stopped;
}

/* Does all the items of one recording, of which the first is at `place` in the queue. */
static void process_recording(corpus_state *corpus, extractor *worker, size_t place)
{
    const corpus_options *options = corpus->options;
    clip input = {.path = corpus->queue[place]->path,
                  .options = &corpus->config->audio,
                  .has_segments = !span_is_whole(corpus->queue[place]->part) ||
                                  shares_recording(corpus, place + 1)};
    bool was_warned = false;
    do {
        const input_file *item = corpus->queue[place];
        task file = {.item = item, .input = &input};
        if (options->folder)
            file.output_path = format("%s/%s", options->folder, item->name);
        if (options->picture_folder)
            file.picture_path = picture_path_of(options->picture_folder, item->name);
        manifest_row row = {.output = item->name, .input = item->path, .part = item->part};
        const outcome result =
            (options->folder ? add_to_folder : add_to_archive)(corpus, worker, &file, &row);
        pthread_mutex_lock(&corpus->lock);
        if (result != FAILED || !interrupted())
            record_outcome(corpus, result, &row, was_warned);
        pthread_mutex_unlock(&corpus->lock);
        was_warned |= row.result.warning != NULL;
        free(file.output_path);
        free(file.picture_path);
    } while (is_running(corpus) && shares_recording(corpus, ++place));
    clip_close(&input);
}

static void *worker_main(void *shared)
{
    corpus_state *corpus = shared;
    extractor worker = {.config = corpus->config};
    if (!corpus->options->folder)
        worker.spool = &corpus->archive.spools[corpus->threads_started++];
    for (size_t place; is_running(corpus) && (place = corpus->next++) < corpus->inputs->count;)
        if (!shares_recording(corpus, place))
            process_recording(corpus, &worker, place);
    extractor_free(&worker);
    return NULL;
}

/* At most one thread for each file. Each needs up to four descriptors, which may cap it too. */
static size_t thread_count(const corpus_state *corpus)
{
    size_t count = (size_t)corpus->options->threads;
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0 && count > files.rlim_cur / 5)
        count = files.rlim_cur / 5;
    return count < corpus->inputs->count ? count : corpus->inputs->count;
}

static int by_path_and_start(const void *first, const void *second)
{
    const input_file *a = *(const input_file *const *)first,
                     *b = *(const input_file *const *)second;
    const int order = strcmp(a->path, b->path);
    return order ? order : (a->part.start > b->part.start) - (a->part.start < b->part.start);
}

/* The calling thread is a worker too, so the run goes on even if no thread can be started. */
static void run_workers(corpus_state *corpus)
{
    const size_t count = corpus->inputs->count, wanted = thread_count(corpus);
    corpus->queue = zeroed(count * sizeof(input_file *));
    for (size_t i = 0; i < count; i++)
        corpus->queue[i] = &corpus->inputs->items[i];
    qsort(corpus->queue, count, sizeof(input_file *), by_path_and_start);

    pthread_t *threads = zeroed(wanted * sizeof(pthread_t));
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    size_t started = 0;
    while (started + 1 < wanted &&
           pthread_create(&threads[started], &attributes, worker_main, corpus) == 0)
        started++;
    worker_main(corpus);
    while (started)
        pthread_join(threads[--started], NULL);
    pthread_attr_destroy(&attributes);
    free(threads);
    free(corpus->queue);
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

/* Marks the rows of inputs whose output now has another name, perhaps in another shard. That
 * happens when the corpus gains a folder or a file with the same stem. Inputs with ids are left
 * alone, since one file may have several ids. */
static void supersede_renamed(manifest *self, const input_set *inputs)
{
    const size_t count = inputs->count + inputs->other_shards, size = sizeof(input_file);
    input_file *sorted = memcpy(zeroed(count * size), inputs->items, count * size);
    qsort(sorted, count, size, by_path_and_name);
    for (size_t i = 0; i < self->earlier_count; i++) {
        manifest_row *row = &self->earlier[i];
        const input_file key = {.path = row->owner, .name = row->output};
        const input_file *now = bsearch(&key, sorted, count, size, by_path);
        row->superseded =
            now && !now->has_id && !bsearch(&key, sorted, count, size, by_path_and_name);
    }
    free(sorted);
}

static size_t count_left(const corpus_state *corpus)
{
    return corpus->inputs->count - corpus->written - corpus->skipped - corpus->failed;
}

/* These two return whether the results were saved. */
static bool fill_folder(corpus_state *corpus, bool *opened)
{
    const corpus_options *options = corpus->options;
    allow_grace_period();
    *opened = manifest_open(&corpus->manifest, options->folder, options->manifest_name,
                            options->settings, &corpus->config->audio);
    if (*opened)
        run_workers(corpus);
    if (*opened && !count_left(corpus) && !corpus->refused)
        supersede_renamed(&corpus->manifest, corpus->inputs);
    const bool saved = *opened && manifest_save(&corpus->manifest);
    manifest_free(&corpus->manifest);
    return saved;
}

static bool fill_archive(corpus_state *corpus, bool *opened)
{
    const size_t threads = thread_count(corpus);
    bool ok = archive_open(&corpus->archive, corpus->options->ark, corpus->options->scp,
                           corpus->inputs, threads ? threads : 1);
    if (ok) {
        run_workers(corpus);
        ok = (!count_left(corpus) && (corpus->written || !corpus->failed)) ||
             fail("%s was not written", corpus->options->ark);
    }
    return *opened = archive_close(&corpus->archive, ok);
}

bool corpus_run(const extract_config *config, const input_set *inputs,
                const corpus_options *options)
{
    corpus_state corpus = {
        .config = config, .inputs = inputs, .options = options, .lock = PTHREAD_MUTEX_INITIALIZER};
    const double start = seconds_now();
    bool opened;
    const bool saved = (options->folder ? fill_folder : fill_archive)(&corpus, &opened);
    const size_t left = count_left(&corpus);
    progress_hide();
    if (!saved)
        print_error("%s", failure());
    if (opened)
        print_notice("%zu written (%.1f s of audio in %.1f s), %zu up to date, %zu failed",
                     corpus.written, corpus.audio_seconds, seconds_now() - start, corpus.skipped,
                     corpus.failed);
    if (opened && left)
        print_error("stopped with %zu of %zu files left; run the command again to resume", left,
                    inputs->count);
    return saved && corpus.written + corpus.skipped == inputs->count;
}
