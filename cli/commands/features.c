/* seqwave features. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/files.h"
#include "commands/commands.h"
#include "corpus/corpus.h"
#include "corpus/settings.h"
#include "formats/text.h"

enum { MAX_SHARDS = 1000000 };

typedef struct features_args {
    arg_parser *parser;
    common_options common;
    const char *preset, *settings_path;
    buffer overrides, lists;
    const char *shard, *picture;
    bool print_settings, force;
    extract_config config;
} features_args;

static void parse_features_args(features_args *args)
{
    arg_parser *parser = args->parser;
    add_text(parser, "preset", "NAME", &args->preset,
             "whisper, kaldi, nemo, librosa, torchaudio, kaldi_mfcc, librosa_mfcc, "
             "torchaudio_mfcc, hifigan, vits or lhotse");
    add_text(parser, "settings", "FILE", &args->settings_path,
             "saved settings, in place of a preset");
    mark_input(parser);
    add_repeated(parser, "set", "KEY=VALUE", &args->overrides,
                 "override a setting; may be repeated");
    add_flag(parser, "print-settings", &args->print_settings, "print every setting, and stop");
    add_repeated(parser, "list", "FILE", &args->lists,
                 "read inputs from lines of 'path' or 'id path'");
    mark_input(parser);
    add_text(parser, "shard", "I/N", &args->shard, "take share I of N, counted from 0");
    add_flag(parser, "force", &args->force, "compute again what is up to date");
    add_text(parser, "png", "PATH", &args->picture, "draw the features too, to a file or a folder");
    add_audio_options(parser, &args->config.audio);
    parse_with_common(parser, &args->common);
    if (!args->preset == !args->settings_path)
        usage_error(parser, "features needs either --preset or --settings");
    if (args->print_settings && (parser->operand_count || args->lists.size || args->common.output))
        usage_error(parser, "--print-settings takes no input and no -o; redirect what it prints");
    if (!args->print_settings && !parser->operand_count && !args->lists.size)
        usage_error(parser, "name a recording, a folder or a --list");
}

static bool make_plan(const features_args *args, sqw_plan **plan)
{
    buffer saved = {0};
    if (args->settings_path && !text_load(args->settings_path, SETTINGS_MAX_BYTES, &saved))
        usage_error(args->parser, "%s: %s", input_name(args->settings_path), failure());
    sqw_features_options options = sqw_features_defaults();
    options.preset = args->preset;
    options.settings = saved.data;
    options.overrides = args->overrides.data;
    const sqw_status status = sqw_features_create(&options, plan);
    buffer_free(&saved);
    return check_plan(args->parser, &args->common, status, *plan);
}

/* 0 for none, and for a key that the settings' version lacks. */
static int64_t count_of(const char *settings, const char *key)
{
    return strtoll(settings_value(settings, key), NULL, 10);
}

static bool configure_extraction(extract_config *config, const sqw_plan *plan, const char *settings)
{
    sqw_features_info info = {.size = sizeof info};
    if (!succeeded(sqw_features_describe(plan, &info)))
        return false;
    config->plan = plan;
    config->time_major = info.time_major;
    config->audio.sample_rate = info.sample_rate;
    const int64_t step = count_of(settings, "stack_step"),
                  stack = count_of(settings, "stack_frames");
    config->hop_length = info.hop_length * (step ? step : stack ? stack : 1);
    config->has_bands = !count_of(settings, "n_mfcc") &&
                        info.bands == (info.n_mels ? info.n_mels : info.n_fft / 2 + 1);
    config->n_fft = config->has_bands && !info.n_mels ? info.n_fft : 0;
    const bool logarithmic = strncmp(settings_value(settings, "log"), "none\n", 5) != 0;
    config->decibels = logarithmic || !config->has_bands
                           ? 0
                           : 20 / strtod(settings_value(settings, "power"), NULL);
    if (info.dtype == SQW_BFLOAT16)
        print_notice("NumPy has no bfloat16, so the values' bits are stored as uint16");
    return true;
}

static bool is_single(const features_args *args)
{
    const char *output = args->common.output;
    return args->parser->operand_count == 1 && !args->lists.size && !args->shard &&
           !is_folder(args->parser->operands[0]) && !is_folder(output) && !ends_with(output, "/");
}

static int run_single(features_args *args)
{
    const char *input = require_one_input(args->parser, &args->common);
    require_second_output(args->parser, "--png", args->picture, &args->common);
    resolve_audio_options(args->parser, &args->config.audio, input);
    return extract_single(&args->config, input, args->common.output, args->picture);
}

static void parse_shard(const features_args *args, int64_t *index, int64_t *count)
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

static bool collect_inputs(features_args *args, input_set *inputs)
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

/* Refuses to overwrite an input. Only inputs that end in .npy or .png need to be compared. */
static void protect_inputs(const features_args *args, const input_set *inputs)
{
    size_t *candidates = NULL, count = 0;
    for (size_t i = 0; i < inputs->count; i++)
        if (ends_with(inputs->items[i].path, ".npy") || ends_with(inputs->items[i].path, ".png")) {
            candidates = grow_by_one(candidates, count, sizeof *candidates);
            candidates[count++] = i;
        }
    for (size_t i = 0; i < inputs->count; i++) {
        const char *name = inputs->items[i].name;
        char *paths[] = {format("%s/%s", args->common.output, name),
                         args->picture ? picture_path_of(args->picture, name) : NULL};
        for (size_t p = 0; p < COUNT_OF(paths) && paths[p]; p++) {
            protect_option_files(args->parser, paths[p]);
            for (size_t r = 0; r < count; r++)
                protect_input(args->parser, paths[p], inputs->items[candidates[r]].path);
            free(paths[p]);
        }
    }
    free(candidates);
}

static int run_corpus(features_args *args, const char *settings)
{
    int64_t index = 0, count = 1;
    if (args->shard)
        parse_shard(args, &index, &count);
    require_folder(args->parser, args->common.output, ".npy");
    require_folder(args->parser, args->picture, ".png");
    resolve_audio_options(args->parser, &args->config.audio, NULL);

    char manifest_name[64] = "manifest.jsonl";
    if (count > 1)
        snprintf(manifest_name, sizeof manifest_name, "manifest-%" PRId64 "-of-%" PRId64 ".jsonl",
                 index, count);
    const corpus_options options = {
        .folder = args->common.output,
        .picture_folder = args->picture,
        .manifest_name = manifest_name,
        .settings = settings,
        .threads = args->common.threads ? args->common.threads : sqw_get_num_threads(),
        .force = args->force,
    };
    input_set inputs = {.raw = args->config.audio.raw.encoding != NULL};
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

static int run_with_plan(features_args *args, const sqw_plan *plan, const char *settings)
{
    if (args->print_settings) {
        fputs(settings, stdout);
        return EXIT_SUCCESS;
    }
    if (!args->common.output)
        usage_error(args->parser, "name the output with -o");
    if (!configure_extraction(&args->config, plan, settings))
        return exit_status(false);
    return is_single(args) ? run_single(args) : run_corpus(args, settings);
}

static int run_features(arg_parser *parser)
{
    features_args args = {.parser = parser};
    parse_features_args(&args);
    sqw_plan *plan = NULL;
    int status = exit_status(make_plan(&args, &plan));
    if (status == EXIT_SUCCESS) {
        char *settings = settings_of(plan);
        status = run_with_plan(&args, plan, settings);
        free(settings);
    }
    sqw_plan_destroy(plan);
    buffer_free(&args.overrides);
    buffer_free(&args.lists);
    return status;
}

const command features_command = {
    .name = "features",
    .summary = "Compute a model's features of one recording, or of a corpus into a folder",
    .usage = "--preset NAME INPUT... -o OUT [OPTION]...",
    .example = "seqwave features --preset whisper talk.wav -o talk.npy --png talk.png\n"
               "  seqwave features --preset kaldi --set n_mels=80 recordings/ -o features/",
    .run = run_features,
};
