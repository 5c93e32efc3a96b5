#include "commands/recordings.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/files.h"
#include "corpus/corpus.h"

enum { MAX_SHARDS = 1000000 };

void add_recording_options(recording_args *args)
{
    arg_parser *parser = args->parser;
    add_repeated(parser, "list", "FILE", &args->lists,
                 "read inputs from lines of 'path' or 'id path'");
    mark_input(parser);
    add_text(parser, "shard", "I/N", &args->shard, "take share I of N, counted from 0");
    add_flag(parser, "force", &args->force, "compute again what is up to date");
    add_audio_options(parser, &args->config.audio);
}

bool is_single_file(const recording_args *args)
{
    const char *output = args->common->output;
    return args->parser->operand_count == 1 && !args->lists.size && !args->shard &&
           !is_folder(args->parser->operands[0]) && !is_folder(output) && !ends_with(output, "/");
}

static int run_single(recording_args *args)
{
    const char *input = require_one_input(args->parser, args->common);
    require_second_output(args->parser, "--png", args->picture, args->common);
    resolve_audio_options(args->parser, &args->config.audio, input);
    return extract_single(&args->config, input, args->common->output, args->picture);
}

static void parse_shard(const recording_args *args, int64_t *index, int64_t *count)
{
    char *slash, *end = NULL;
    *index = strtoll(args->shard, &slash, 10);
    if (slash != args->shard && *slash == '/')
        *count = strtoll(slash + 1, &end, 10);
    if (!end || *end || *index < 0 || *index >= *count || *count > MAX_SHARDS)
        usage_error(args->parser, "--shard is '%s'; it must be I/N with 0 <= I < N <= %d",
                    args->shard, MAX_SHARDS);
}

static void require_folder(const arg_parser *parser, const char *path, const char *file_extension)
{
    if (path && !is_folder(path) && (is_standard_stream(path) || ends_with(path, file_extension)))
        usage_error(parser, "a folder, a list or several files need a folder to write to, not %s",
                    path);
}

static bool collect_inputs(recording_args *args, input_set *inputs)
{
    for (size_t i = 0; i < args->parser->operand_count; i++) {
        if (is_standard_stream(args->parser->operands[i]))
            usage_error(args->parser, "standard input must be the only input, and -o a file");
        if (!inputs_add_path(inputs, args->parser->operands[i]))
            return false;
    }
    char *rest = args->lists.data;
    for (char *list; rest && *(list = strsep(&rest, "\n"));)
        if (!inputs_add_list(inputs, list))
            return false;
    if (inputs->ignored)
        print_notice("files without an audio extension, passed over: %zu", inputs->ignored);
    return inputs_name(inputs);
}

typedef struct file_id {
    dev_t device;
    ino_t inode;
} file_id;

static bool identify(const char *path, file_id *id)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    *id = (file_id){status.st_dev, status.st_ino};
    return true;
}

static int by_id(const void *first, const void *second)
{
    const file_id *a = first, *b = second;
    if (a->device != b->device)
        return a->device < b->device ? -1 : 1;
    return (a->inode > b->inode) - (a->inode < b->inode);
}

/* Refuses to overwrite an input. Only inputs with an output's extension need to be compared. */
static void protect_inputs(const recording_args *args, const input_set *inputs)
{
    file_id *ids = NULL, id;
    size_t count = 0;
    for (const input_file *item = inputs->items; item < inputs->items + inputs->count; item++)
        if ((ends_with(item->path, inputs->extension) || ends_with(item->path, ".png")) &&
            identify(item->path, &id)) {
            ids = grow_by_one(ids, count, sizeof id);
            ids[count++] = id;
        }
    if (count)
        qsort(ids, count, sizeof id, by_id);
    for (const input_file *item = inputs->items; item < inputs->items + inputs->count; item++) {
        char *paths[] = {format("%s/%s", args->common->output, item->name),
                         args->picture ? picture_path_of(args->picture, item->name) : NULL};
        for (size_t p = 0; p < COUNT_OF(paths) && paths[p]; p++) {
            protect_option_files(args->parser, paths[p]);
            if (count && identify(paths[p], &id) && bsearch(&id, ids, count, sizeof id, by_id))
                usage_error(args->parser, "%s is an input, and would be overwritten", paths[p]);
            free(paths[p]);
        }
    }
    free(ids);
}

static int run_corpus(recording_args *args, const char *settings)
{
    int64_t index = 0, count = 1;
    if (args->shard)
        parse_shard(args, &index, &count);
    const char *extension = args->config.wav_rate ? ".wav" : ".npy";
    require_folder(args->parser, args->common->output, extension);
    require_folder(args->parser, args->picture, ".png");
    resolve_audio_options(args->parser, &args->config.audio, NULL);

    char manifest_name[64] = "manifest.jsonl";
    if (count > 1)
        snprintf(manifest_name, sizeof manifest_name, "manifest-%" PRId64 "-of-%" PRId64 ".jsonl",
                 index, count);
    const corpus_options options = {
        .folder = args->common->output,
        .picture_folder = args->picture,
        .manifest_name = manifest_name,
        .settings = settings,
        .threads = args->common->threads ? args->common->threads : sqw_get_num_threads(),
        .force = args->force,
    };
    input_set inputs = {.raw = args->config.audio.raw.encoding != NULL, .extension = extension};
    int status = exit_status(collect_inputs(args, &inputs));
    if (status == EXIT_SUCCESS) {
        protect_inputs(args, &inputs);
        inputs_keep_shard(&inputs, index, count);
        if (!corpus_run(&args->config, &inputs, &options) || inputs.unreadable)
            status = EXIT_FAILURE;
    }
    inputs_free(&inputs);
    return status;
}

int process_recordings(recording_args *args, const char *settings)
{
    return is_single_file(args) ? run_single(args) : run_corpus(args, settings);
}
