#include "commands/recordings.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "corpus/corpus.h"
#include "formats/ark.h"

enum { MAX_SHARDS = 1000000 };

void add_recording_options(recording_args *args)
{
    arg_parser *parser = args->parser;
    add_repeated(parser, "list", "FILE", &args->lists, "read inputs from a list or a table");
    mark_input(parser);
    add_text(parser, "list-format", "NAME", &args->list_format,
             "paths, scp, csv, tsv or jsonl; default: by the list's name or its lines");
    add_text(parser, "path-column", "NAME", &args->list.path_column,
             "default: path, audio_filepath, wav or file; a number if there is no header");
    add_text(parser, "id-column", "NAME", &args->list.id_column, "names the outputs; default: id");
    add_text(parser, "root", "FOLDER", &args->list.root, "where a list's relative paths start");
    add_text(parser, "segments", "FILE", &args->segments,
             "cut recordings by lines of 'segment recording start end'");
    mark_input(parser);
    add_text(parser, "shard", "I/N", &args->shard, "take share I of N, counted from 0");
    add_flag(parser, "force", &args->force, "compute again what is up to date");
    add_audio_options(parser, &args->config.audio);
}

bool is_single_file(const recording_args *args)
{
    const char *target = args->common->output;
    return args->parser->operand_count == 1 && !args->lists.size && !args->shard &&
           !args->segments && !ark_is_specifier(target) && !is_folder(args->parser->operands[0]) &&
           !is_folder(target) && !ends_with(target, "/");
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

static void resolve_list_options(recording_args *args)
{
    list_options *options = &args->list;
    if (!args->lists.size &&
        (args->list_format || options->path_column || options->id_column || options->root))
        usage_error(args->parser,
                    "--list-format, --path-column, --id-column and --root need --list");
    if (args->list_format &&
        (options->format = list_format_named(args->list_format)) == LIST_UNKNOWN)
        usage_error(args->parser, "--list-format is '%s'; it must be paths, scp, csv, tsv or jsonl",
                    args->list_format);
}

static bool collect_inputs(recording_args *args, input_set *inputs)
{
    const arg_parser *parser = args->parser;
    for (size_t i = 0; i < parser->operand_count; i++)
        if (is_standard_stream(parser->operands[i]))
            usage_error(parser, "standard input must be the only input, and -o a file");
    bool ok = inputs_add_paths(inputs, parser->operands, parser->operand_count);
    char *lists = format("%s", args->lists.size ? args->lists.data : ""), *rest = lists;
    for (const char *each; ok && rest && *(each = strsep(&rest, "\n"));)
        ok = inputs_add_list(inputs, each, args->list);
    free(lists);
    if (inputs->search.ignored)
        print_notice("files without an audio extension, passed over: %zu", inputs->search.ignored);
    if (inputs->search.repeated)
        print_notice("further ways to the same file or folder, passed over: %zu",
                     inputs->search.repeated);
    return ok && inputs_name(inputs) &&
           (!args->segments || inputs_cut_segments(inputs, args->segments));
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
static void protect_inputs(const recording_args *args, const input_set *inputs, const char *folder)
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
        char *paths[] = {folder ? format("%s/%s", folder, item->name) : NULL,
                         args->picture ? picture_path_of(args->picture, item->name) : NULL};
        for (size_t p = 0; p < COUNT_OF(paths); p++) {
            if (!paths[p])
                continue;
            protect_option_files(args->parser, paths[p]);
            if (count && identify(paths[p], &id) && bsearch(&id, ids, count, sizeof id, by_id))
                usage_error(args->parser, "%s is an input, and would be overwritten", paths[p]);
            free(paths[p]);
        }
    }
    free(ids);
}

static void protect_from_archive(const arg_parser *parser, const input_set *inputs,
                                 const char *path)
{
    protect_option_files(parser, path);
    for (size_t i = 0; access(path, F_OK) == 0 && i < inputs->count; i++)
        protect_input(parser, path, inputs->items[i].path);
}

static void parse_archive(const recording_args *args, char **ark, char **scp)
{
    const arg_parser *parser = args->parser;
    if (!ark_parse_specifier(args->common->output, ark, scp))
        exit_with_usage(parser);
    if (args->config.wav_rate)
        usage_error(parser, "--sample-rate is for WAV files, not for an archive");
    if (is_standard_stream(*ark) && (*scp || isatty(STDOUT_FILENO)))
        usage_error(parser, "ark:- needs a pipe or a redirection, and can have no scp");
    if (is_folder(*ark) || (*scp && (is_folder(*scp) || same_destination(*ark, *scp))))
        usage_error(parser, "the archive and its scp must be files, and not the same one");
}

static int run_corpus(recording_args *args, const char *settings)
{
    int64_t index = 0, count = 1;
    if (args->shard)
        parse_shard(args, &index, &count);
    const char *extension = args->config.wav_rate ? ".wav" : ".npy";
    const char *folder = ark_is_specifier(args->common->output) ? NULL : args->common->output;
    char *ark = NULL, *scp = NULL;
    if (!folder)
        parse_archive(args, &ark, &scp);
    require_folder(args->parser, folder, extension);
    require_folder(args->parser, args->picture, ".png");
    resolve_audio_options(args->parser, &args->config.audio, NULL);

    char manifest_name[64] = "manifest.jsonl";
    if (count > 1)
        snprintf(manifest_name, sizeof manifest_name, "manifest-%" PRId64 "-of-%" PRId64 ".jsonl",
                 index, count);
    const corpus_options options = {
        .folder = folder,
        .ark = ark,
        .scp = scp,
        .picture_folder = args->picture,
        .manifest_name = manifest_name,
        .settings = settings,
        .threads = args->common->threads ? args->common->threads : sqw_get_num_threads(),
        .force = args->force,
    };
    input_set inputs = {.extension = extension,
                        .search = {.raw = args->config.audio.raw.encoding != NULL,
                                   .excluded = args->config.wav_rate ? folder : NULL}};
    int status = exit_status(collect_inputs(args, &inputs));
    if (status == EXIT_SUCCESS) {
        protect_inputs(args, &inputs, folder);
        if (ark)
            protect_from_archive(args->parser, &inputs, ark);
        if (scp)
            protect_from_archive(args->parser, &inputs, scp);
        inputs_keep_shard(&inputs, index, count);
        if (!corpus_run(&args->config, &inputs, &options) || inputs.search.unreadable)
            status = EXIT_FAILURE;
    }
    inputs_free(&inputs);
    free(ark);
    free(scp);
    return status;
}

int process_recordings(recording_args *args, const char *settings)
{
    const char *target = args->common->output;
    resolve_list_options(args);
    if (ends_with(target, ".ark") && !ark_is_specifier(target) && !is_folder(target))
        usage_error(args->parser, "for Kaldi's archive, write -o ark:%s, or ark,scp: and two files",
                    target);
    return is_single_file(args) ? run_single(args) : run_corpus(args, settings);
}
