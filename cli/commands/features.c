/* seqwave features. */
#include <stdio.h>
#include <stdlib.h>

#include "base/files.h"
#include "commands/recordings.h"
#include "corpus/settings.h"
#include "formats/text.h"

typedef struct features_args {
    arg_parser *parser;
    common_options common;
    const char *preset, *settings_path;
    buffer overrides;
    bool print_settings;
    recording_args recordings;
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
    add_text(parser, "png", "PATH", &args->recordings.picture,
             "draw the features too, to a file or a folder");
    add_recording_options(&args->recordings);
    parse_with_common(parser, &args->common);
    if (!args->preset == !args->settings_path)
        usage_error(parser, "features needs either --preset or --settings");
    const bool has_inputs = parser->operand_count || args->recordings.lists.size;
    if (args->print_settings && (has_inputs || args->common.output))
        usage_error(parser, "--print-settings takes no input and no -o; redirect what it prints");
    if (!args->print_settings && !has_inputs)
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

static int run_with_plan(features_args *args, const sqw_plan *plan, const char *settings)
{
    if (args->print_settings) {
        fputs(settings, stdout);
        return EXIT_SUCCESS;
    }
    if (!args->common.output)
        usage_error(args->parser, "name the output with -o");
    if (!configure_extraction(&args->recordings.config, plan, settings))
        return exit_status(false);
    return process_recordings(&args->recordings, settings);
}

static int run_features(arg_parser *parser)
{
    features_args args = {.parser = parser};
    args.recordings = (recording_args){.parser = parser, .common = &args.common};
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
    buffer_free(&args.recordings.lists);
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
