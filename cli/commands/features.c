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

typedef struct request {
    parser line;
    common_options common;
    const char *preset, *settings_path;
    buffer overrides, lists;
    const char *shard, *picture;
    bool print_settings, force;
    recipe how;
} request;

static void parse_request(request *asked, char **words)
{
    parser *line = &asked->line;
    add_text(line, "preset", "NAME", &asked->preset, "whisper, kaldi, nemo, librosa or torchaudio");
    add_text(line, "settings", "FILE", &asked->settings_path,
             "saved settings, in place of a preset");
    mark_input(line);
    add_lines(line, "set", "KEY=VALUE", &asked->overrides, "override a setting; may be repeated");
    add_flag(line, "print-settings", &asked->print_settings, "print every setting, and stop");
    add_lines(line, "list", "FILE", &asked->lists, "read inputs from lines of 'path' or 'id path'");
    mark_input(line);
    add_text(line, "shard", "I/N", &asked->shard, "take share I of N, counted from 0");
    add_flag(line, "force", &asked->force, "compute again what is up to date");
    add_text(line, "png", "PATH", &asked->picture, "draw the features too, to a file or a folder");
    add_audio_options(line, &asked->how.audio);
    parse_with_common(line, words, &asked->common);
    if (!asked->preset == !asked->settings_path)
        usage_error(line, "features needs either --preset or --settings");
    if (asked->print_settings && (line->operand_count || asked->lists.size || asked->common.output))
        usage_error(line, "--print-settings takes no input and no -o; redirect what it prints");
    if (!asked->print_settings && !line->operand_count && !asked->lists.size)
        usage_error(line, "name a recording, a folder or a --list");
}

static bool make_plan(const request *asked, sqw_plan **plan)
{
    buffer saved = {0};
    if (asked->settings_path && !text_load(asked->settings_path, SETTINGS_MAX_BYTES, &saved))
        usage_error(&asked->line, "%s: %s", input_name(asked->settings_path), failure());
    sqw_features_options options = sqw_features_defaults();
    options.preset = asked->preset;
    options.settings = saved.data;
    options.overrides = asked->overrides.data;
    const sqw_status status = sqw_features_create(&options, plan);
    buffer_free(&saved);
    return plan_made(&asked->line, status);
}

static bool complete_recipe(recipe *how, const sqw_plan *plan, const char *settings)
{
    sqw_features_info info = {.size = sizeof info};
    if (!succeeded(sqw_features_describe(plan, &info)))
        return false;
    how->plan = plan;
    how->time_major = info.time_major;
    how->audio.sample_rate = info.sample_rate;
    how->hop_length = info.hop_length;
    how->n_fft = strtod(settings_value(settings, "n_mels"), NULL) > 0 ? 0 : info.n_fft;
    const bool logarithmic = strncmp(settings_value(settings, "log"), "none\n", 5) != 0;
    how->decibels = logarithmic ? 0 : 20 / strtod(settings_value(settings, "power"), NULL);
    if (info.dtype == SQW_BFLOAT16)
        notice("NumPy has no bfloat16, so the values' bits are stored as uint16");
    return true;
}

static bool is_single(const request *asked)
{
    const char *output = asked->common.output;
    return asked->line.operand_count == 1 && !asked->lists.size && !asked->shard &&
           !is_folder(asked->line.operands[0]) && !is_folder(output) && !ends_with(output, "/");
}

static int run_single(request *asked)
{
    const char *input = only_input(&asked->line, &asked->common);
    require_second_output(&asked->line, "--png", asked->picture, &asked->common);
    settle_audio_options(&asked->line, &asked->how.audio, input);
    return extract_alone(&asked->how, input, asked->common.output, asked->picture);
}

static void parse_shard(const request *asked, int64_t *index, int64_t *count)
{
    char *slash, *end = NULL;
    *index = strtoll(asked->shard, &slash, 10);
    if (slash != asked->shard && *slash == '/')
        *count = strtoll(slash + 1, &end, 10);
    if (!end || *end || *index < 0 || *index >= *count || *count > MAX_SHARDS)
        usage_error(&asked->line, "--shard is '%s'; it must be I/N with 0 <= I < N <= %d",
                    asked->shard, MAX_SHARDS);
}

static void require_folder(const parser *line, const char *path, const char *file_extension)
{
    if (path && !is_folder(path) && (is_standard_stream(path) || ends_with(path, file_extension)))
        usage_error(line, "a folder, a list or several files need a folder to write to, not %s",
                    path);
}

static bool gather(request *asked, input_set *inputs)
{
    for (size_t i = 0; i < asked->line.operand_count; i++) {
        if (is_standard_stream(asked->line.operands[i]))
            usage_error(&asked->line, "standard input must be the only input, and -o a file");
        if (!inputs_add_path(inputs, asked->line.operands[i]))
            return false;
    }
    char *rest = asked->lists.data;
    for (char *list; rest && *(list = strsep(&rest, "\n"));)
        if (!inputs_add_list(inputs, list))
            return false;
    if (inputs->passed_over)
        notice("files without an audio extension, passed over: %zu", inputs->passed_over);
    return inputs_name(inputs);
}

/* Only a file that is named like an output can be in the way of one. */
static void protect_inputs(const request *asked, const input_set *inputs)
{
    size_t *at_risk = NULL, count = 0;
    for (size_t i = 0; i < inputs->count; i++)
        if (ends_with(inputs->items[i].path, ".npy") || ends_with(inputs->items[i].path, ".png")) {
            at_risk = grow_by_one(at_risk, count, sizeof *at_risk);
            at_risk[count++] = i;
        }
    for (size_t i = 0; i < inputs->count; i++) {
        const char *name = inputs->items[i].name;
        char *paths[] = {format("%s/%s", asked->common.output, name),
                         asked->picture ? picture_path_of(asked->picture, name) : NULL};
        for (size_t p = 0; p < COUNT_OF(paths) && paths[p]; p++) {
            protect_option_files(&asked->line, paths[p]);
            for (size_t r = 0; r < count; r++)
                protect_input(&asked->line, paths[p], inputs->items[at_risk[r]].path);
            free(paths[p]);
        }
    }
    free(at_risk);
}

static int run_corpus(request *asked, const char *settings)
{
    int64_t index = 0, count = 1;
    if (asked->shard)
        parse_shard(asked, &index, &count);
    require_folder(&asked->line, asked->common.output, ".npy");
    require_folder(&asked->line, asked->picture, ".png");
    settle_audio_options(&asked->line, &asked->how.audio, NULL);

    char manifest_name[64] = "manifest.jsonl";
    if (count > 1)
        snprintf(manifest_name, sizeof manifest_name, "manifest-%" PRId64 "-of-%" PRId64 ".jsonl",
                 index, count);
    const corpus_options options = {
        .folder = asked->common.output,
        .picture_folder = asked->picture,
        .manifest_name = manifest_name,
        .settings = settings,
        .threads = asked->common.threads ? asked->common.threads : sqw_get_num_threads(),
        .force = asked->force,
    };
    input_set inputs = {.raw = asked->how.audio.raw.encoding != NULL};
    int status = exit_status(gather(asked, &inputs));
    if (status == EXIT_SUCCESS) {
        protect_inputs(asked, &inputs);
        inputs_keep_shard(&inputs, index, count);
        if (!corpus_run(&asked->how, &inputs, &options) || inputs.unreadable)
            status = EXIT_FAILURE;
    }
    inputs_free(&inputs);
    return status;
}

static int run_with_plan(request *asked, const sqw_plan *plan, const char *settings)
{
    if (asked->print_settings) {
        fputs(settings, stdout);
        return EXIT_SUCCESS;
    }
    if (!asked->common.output)
        usage_error(&asked->line, "name the output with -o");
    if (!complete_recipe(&asked->how, plan, settings))
        return exit_status(false);
    return is_single(asked) ? run_single(asked) : run_corpus(asked, settings);
}

static int run_features(const command *self, char **words)
{
    request asked = {.line = {.about = self}};
    parse_request(&asked, words);
    sqw_plan *plan = NULL;
    int status = exit_status(make_plan(&asked, &plan));
    if (status == EXIT_SUCCESS) {
        char *settings = settings_of(plan);
        status = run_with_plan(&asked, plan, settings);
        free(settings);
    }
    sqw_plan_destroy(plan);
    buffer_free(&asked.overrides);
    buffer_free(&asked.lists);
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
