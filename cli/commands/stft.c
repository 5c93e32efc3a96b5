/* seqwave stft, which takes a recording as well as an array. */
#include <limits.h>

#include "commands/batch.h"
#include "corpus/extract.h"

/* The output axis that follows the number of samples holds the frames, one for each hop. */
static bool find_framing(extract_config *config, const sqw_tensor *samples)
{
    sqw_axis_rule rules[SQW_MAX_RANK];
    if (!succeeded(sqw_output_rules(config->plan, samples, rules)))
        return false;
    config->time_major = rules[0].input_axis == 0;
    const sqw_axis_rule *frames = &rules[config->time_major ? 0 : 1];
    config->hop_length = frames->divisor / frames->multiplier;
    return true;
}

static int run_on_audio(batch_args *batch, extract_config *config, const char *picture)
{
    const arg_parser *parser = batch->parser;
    if (batch->offsets_text || batch->output_offsets_path)
        usage_error(parser, "offsets go with a .npy input, not with audio");
    resolve_audio_options(parser, &config->audio, batch->input_path);

    const sqw_tensor samples = sqw_vector(NULL, SQW_FLOAT32, SQW_MAX_N_FFT);
    sqw_plan *plan = NULL;
    if (!operator_options_load(&batch->options, parser, &samples) ||
        !operator_options_create_plan(&batch->options, parser, &batch->common, &plan))
        return exit_status(false);
    config->plan = plan;
    config->n_fft = operator_options_find(&batch->options, "n_fft")->value.integer;
    const int status =
        find_framing(config, &samples)
            ? extract_single(config, batch->input_path, batch->common.output, picture)
            : exit_status(false);
    sqw_plan_destroy(plan);
    return status;
}

static int run_on_input(batch_args *batch, extract_config *config, const char *picture)
{
    const audio_options *reading = &config->audio;
    bool is_array;
    if (!holds_array(batch->input_path, reading, &is_array))
        return exit_status(false);
    if (!is_array)
        return run_on_audio(batch, config, picture);
    if (picture || has_audio_options(reading))
        usage_error(
            batch->parser,
            "--png, --sample-rate, --channel, --resampler and --raw go with audio, not .npy");
    return exit_status(batch_load(batch) && batch_run(batch));
}

int run_stft(arg_parser *parser)
{
    batch_args batch;
    extract_config config = {.decibels = 20};
    const char *picture = NULL;
    batch_init(&batch, parser);
    add_text(parser, "png", "FILE", &picture, "draw the spectrogram too");
    add_audio_options(parser, &config.audio);
    add_bounded(parser, "sample-rate", &config.audio.sample_rate, 1, INT_MAX,
                "resample to this rate; default: the file's own");
    batch_parse(&batch);
    require_second_output(parser, "--png", picture, &batch.common);
    const int status = run_on_input(&batch, &config, picture);
    batch_free(&batch);
    return status;
}
