/* seqwave run, which applies a saved chain. */
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

#include "audio/container.h"
#include "base/files.h"
#include "commands/batch.h"
#include "commands/recordings.h"
#include "corpus/folders.h"
#include "formats/wav.h"

typedef struct run_args {
    batch_args batch;
    recording_args recordings;
    const char *chain_path;
} run_args;

static void parse_run_args(run_args *args)
{
    arg_parser *parser = args->batch.parser;
    extract_config *config = &args->recordings.config;
    add_recording_options(&args->recordings);
    add_bounded(parser, "input-rate", &config->audio.sample_rate, 1, INT_MAX,
                "resample recordings to this, for a chain that names no rate");
    add_bounded(parser, "sample-rate", &config->wav_rate, 1, WAV_MAX_RATE,
                "write WAV with this rate, and not .npy");
    batch_add_offsets(&args->batch, true);
    parse_with_common(parser, &args->batch.common);

    const char *target = args->batch.common.output;
    if (parser->operand_count < (args->recordings.lists.size ? 1 : 2))
        usage_error(parser,
                    "name a saved chain, and then a recording, a .npy, a folder or a --list");
    args->chain_path = *parser->operands++;
    parser->operand_count--;
    if (!target)
        usage_error(parser, "name the output with -o");
    protect_input(parser, target, args->chain_path);
    if (args->batch.output_offsets_path)
        protect_input(parser, args->batch.output_offsets_path, args->chain_path);
    if (ends_with(target, ".wav") && !config->wav_rate)
        usage_error(parser, "a WAV file needs the result's --sample-rate");
    if (!is_folder(target) && !has_extension_among(target, "wav,wave") &&
        has_extension_among(target, CONTAINER_EXTENSIONS))
        usage_error(parser, "%s cannot be written; the result is a .npy or a .wav", target);
    if (ends_with(target, ".npy") && config->wav_rate)
        usage_error(parser,
                    "--sample-rate is for a WAV result; a recording's rate is --input-rate");
}

/* C can save any plan, so this makes a chain of it. `*text` receives the file's text, which has
 * every option and each array's checksum. */
static bool load_chain(const char *path, sqw_plan **chain, char **text)
{
    buffer file = {0};
    sqw_plan *saved = NULL;
    sqw_chain_info info = {.size = sizeof info};
    bool ok = read_file(path, SQW_MAX_CHAIN_BYTES, &file) &&
              succeeded(sqw_chain_read(file.data, file.size, &saved));
    if (ok && sqw_chain_describe(saved, &info) == SQW_OK) {
        *chain = saved;
    } else {
        ok = ok && succeeded(sqw_chain_create(&saved, 1, chain));
        sqw_plan_destroy(saved);
    }
    if (ok)
        *text = format("%s", file.data);
    buffer_free(&file);
    return ok || blame(input_name(path));
}

static int run_on_array(run_args *args, const sqw_plan *chain, const sqw_chain_info *info)
{
    batch_args *batch = &args->batch;
    if (has_audio_options(&args->recordings.config.audio))
        usage_error(batch->parser,
                    "--input-rate, --channel, --resampler and --raw go with audio, not .npy");
    batch_require_files(batch);
    batch->wav_rate = args->recordings.config.wav_rate;
    batch->row_rank = info->output.rank;
    return exit_status(batch_load(batch) && batch_apply(batch, chain));
}

static int run_on_recordings(run_args *args, const sqw_plan *chain, const sqw_chain_info *info,
                             const char *text)
{
    const arg_parser *parser = args->batch.parser;
    extract_config *config = &args->recordings.config;
    int64_t *rate = &config->audio.sample_rate;
    if (args->batch.offsets_text || args->batch.output_offsets_path)
        usage_error(parser, "offsets go with a .npy input, not with audio");
    const sqw_tensor no_clips =
        sqw_ragged(sqw_vector(NULL, SQW_FLOAT32, 0), 0, (const int64_t[]){0});
    sqw_tensor result;
    if (sqw_output_shape(chain, &no_clips, &result) != SQW_OK)
        usage_error(parser, "the chain takes no recordings: %s", sqw_last_error());
    if (config->wav_rate && !wav_check(&result, 0))
        exit_with_usage(parser);
    if (*rate && info->input_rate && *rate != info->input_rate)
        usage_error(parser, "--input-rate is %" PRId64 ", but the chain takes %" PRId64 " Hz",
                    *rate, info->input_rate);
    if (!*rate && !(*rate = info->input_rate))
        print_notice("the chain names no sample rate, so recordings keep their own; if it needs "
                     "one, give --input-rate");

    config->plan = chain;
    config->time_major = true;
    config->needs_whole_clip = info->latency < 0 || !info->input.rank;
    char *settings =
        format("%sinput_rate=%" PRId64 "\nwav_rate=%" PRId64 "\n", text, *rate, config->wav_rate);
    const int status = process_recordings(&args->recordings, settings);
    free(settings);
    return status;
}

static int run_chain(run_args *args, const sqw_plan *chain, const char *text)
{
    const arg_parser *parser = args->batch.parser;
    const extract_config *config = &args->recordings.config;
    sqw_chain_info info = {.size = sizeof info};
    bool is_array = false;
    if (!check_plan(parser, &args->batch.common, sqw_chain_describe(chain, &info), chain) ||
        (parser->operand_count && !holds_array(parser->operands[0], &config->audio, &is_array)))
        return exit_status(false);
    if (config->wav_rate && sqw_plan_traits(chain) & SQW_REDUCES)
        usage_error(parser, "the chain pools its rows, so its result is no WAV file");
    if (config->wav_rate && info.output_rate && config->wav_rate != info.output_rate)
        print_notice("warning: --sample-rate is %" PRId64 ", but the chain gives %" PRId64 " Hz",
                     config->wav_rate, info.output_rate);
    if (is_array && !is_single_file(&args->recordings))
        usage_error(parser, "a .npy must be the only input, and -o a file");
    return is_array ? run_on_array(args, chain, &info)
                    : run_on_recordings(args, chain, &info, text);
}

static int run(arg_parser *parser)
{
    run_args args = {.batch.parser = parser};
    args.recordings = (recording_args){.parser = parser, .common = &args.batch.common};
    parse_run_args(&args);
    sqw_plan *chain = NULL;
    char *text = NULL;
    const int status = load_chain(args.chain_path, &chain, &text) ? run_chain(&args, chain, text)
                                                                  : exit_status(false);
    free(text);
    sqw_plan_destroy(chain);
    batch_free(&args.batch);
    buffer_free(&args.recordings.lists);
    return status;
}

const command run_command = {
    .name = "run",
    .summary = "Run a saved chain on a recording, a corpus or a .npy",
    .usage = "CHAIN INPUT... -o OUT [OPTION]...",
    .example = "seqwave run net.chain talk.wav -o rows.npy\n"
               "  seqwave run vocoder.chain mels.npy --sample-rate 22050 -o speech.wav",
    .run = run,
};
