/* seqwave stft and istft. */
#include <limits.h>
#include <unistd.h>

#include "base/files.h"
#include "commands/batch.h"
#include "corpus/extract.h"

/* Both transforms have these options, under the same names. */
static void add_frame_options(parser *line, sqw_stft_options *options)
{
    add_integer(line, "n-fft", &options->n_fft, "the size of the transform");
    add_integer(line, "hop-length|hop", &options->hop_length, "default: n_fft/4");
    add_integer(line, "win-length", &options->win_length, "default: the window's length, or n_fft");
    add_text(line, "window", "NAME", &options->window,
             "rectangular (default), hann, ... or a .npy file");
    mark_input(line);
    add_text(line, "window-align", "NAME", &options->window_align, "center (default) or left");
    add_flag(line, "center", &options->center, "frames start at sample 0, with no padding");
    add_flag(line, "normalized", &options->normalized, "the spectrum is divided by sqrt(n_fft)");
    add_flag_or_auto(line, "onesided", &options->onesided,
                     "n_fft/2 + 1 bins (default); --no-onesided for all");
    add_flag_or_auto(line, "time-major", &options->time_major,
                     "[frames, bins] in place of [bins, frames]");
}

static void require_n_fft(const parser *line)
{
    if (!was_given(line, "n-fft"))
        usage_error(line, "%s needs --n-fft", line->about->name);
}

static bool load_window(sqw_stft_options *options, array *window)
{
    if (!options->window || !ends_with(options->window, ".npy"))
        return true;
    const bool ok = array_load(window, options->window);
    options->window = NULL;
    options->window_values = &window->tensor;
    return ok;
}

static int transform_audio(const parser *line, batch_job *job, const sqw_stft_options *options,
                           recipe *how, const char *picture)
{
    const char *input = only_input(line, &job->common);
    if (job->offsets_text || job->output_offsets_path)
        usage_error(line, "offsets go with a .npy input, not with audio");
    settle_audio_options(line, &how->audio, input);
    if (!plan_made(line, sqw_stft_create(options, &job->plan)))
        return exit_status(false);

    how->plan = job->plan;
    how->time_major = options->time_major == 1;
    how->n_fft = options->n_fft;
    how->hop_length = options->hop_length;
    if (how->hop_length == SQW_AUTO)
        how->hop_length = options->n_fft < 4 ? 1 : options->n_fft / 4;
    const int status = extract_alone(how, input, job->common.output, picture);
    sqw_plan_destroy(job->plan);
    return status;
}

static int transform_array(const parser *line, batch_job *job, sqw_stft_options *options)
{
    if (!batch_load(line, job))
        return batch_finish(job, false);
    options->dtype = job->input.tensor.dtype;
    return batch_finish(job, plan_made(line, sqw_stft_create(options, &job->plan)));
}

/* A pipe can be read only once, so its copy takes its place. */
static bool peek_standard_input(bool *is_array)
{
    static const char magic[] = "\x93NUMPY";
    char start[sizeof magic] = "";
    source bytes;
    if (!source_open(&bytes, "-"))
        return blame(input_name("-"));
    source_read(&bytes, 0, start, sizeof start - 1);
    *is_array = strcmp(start, magic) == 0;
    const bool ok =
        (dup2(bytes.descriptor, STDIN_FILENO) >= 0 && lseek(STDIN_FILENO, 0, SEEK_SET) == 0) ||
        fail_errno("cannot read standard input");
    source_close(&bytes);
    return ok;
}

static int run_stft(const command *self, char **words)
{
    sqw_stft_options options = sqw_stft_defaults();
    recipe how = {.decibels = 20};
    const char *picture = NULL;
    batch_job job = {0};
    parser line = {.about = self};
    add_frame_options(&line, &options);
    add_text(&line, "pad-mode", "NAME", &options.pad_mode,
             "reflect (default), symmetric, constant, replicate");
    add_flag(&line, "return-complex", &options.return_complex, "reals, with a last axis of 2");
    add_text(&line, "png", "FILE", &picture, "draw the spectrogram too");
    add_audio_options(&line, &how.audio);
    add_bounded(&line, "sample-rate", &how.audio.sample_rate, 1, INT_MAX,
                "resample to this rate; default: the file's own");
    add_batch_options(&line, &job, true);
    parse_with_common(&line, words, &job.common);

    const char *input = only_input(&line, &job.common);
    require_second_output(&line, "--png", picture, &job.common);
    require_second_output(&line, "--output-offsets", job.output_offsets_path, &job.common);
    require_n_fft(&line);
    bool is_array = ends_with(input, ".npy");
    if (is_standard_stream(input) && !how.audio.raw.encoding && !isatty(STDIN_FILENO) &&
        !peek_standard_input(&is_array))
        return exit_status(false);
    if (is_array && (picture || how.audio.sample_rate || how.audio.channel != AUDIO_MIX ||
                     how.audio.raw.encoding))
        usage_error(&line, "--png, --sample-rate, --channel and --raw go with audio, not .npy");
    array window = {0};
    int status;
    if (!load_window(&options, &window))
        status = exit_status(false);
    else if (is_array)
        status = transform_array(&line, &job, &options);
    else
        status = transform_audio(&line, &job, &options, &how, picture);
    array_free(&window);
    return status;
}

const command stft_command = {
    .name = "stft",
    .summary = "Compute the short-time Fourier transform of a recording or a .npy array",
    .usage = "INPUT --n-fft N -o OUT.npy [OPTION]...",
    .example =
        "seqwave stft talk.wav --n-fft 400 --hop 160 --window hann -o spec.npy --png spec.png",
    .run = run_stft,
};

static int run_istft(const command *self, char **words)
{
    sqw_stft_options frames = sqw_stft_defaults();
    sqw_istft_options options = sqw_istft_defaults();
    const char *lengths = NULL;
    batch_job job = {0};
    parser line = {.about = self};
    add_frame_options(&line, &frames);
    add_text(&line, "length", "LIST", &lengths, "samples to give: one number, or one per clip");
    mark_input(&line);
    add_flag(&line, "return-complex", &options.return_complex,
             "complex samples, from a two-sided spectrum");
    add_batch_options(&line, &job, true);
    parse_with_common(&line, words, &job.common);
    require_n_fft(&line);
    if (!array_load_integers(&job.lengths, lengths))
        usage_error(&line, "--length: %s", failure());

    array window = {0};
    bool ready = batch_load(&line, &job) && load_window(&frames, &window);
    options.dtype = job.input.tensor.dtype;
    options.center = frames.center;
    options.normalized = frames.normalized;
    options.n_fft = frames.n_fft;
    options.hop_length = frames.hop_length;
    options.win_length = frames.win_length;
    options.onesided = frames.onesided;
    options.time_major = frames.time_major;
    options.window = frames.window;
    options.window_values = frames.window_values;
    options.window_align = frames.window_align;
    ready = ready && plan_made(&line, sqw_istft_create(&options, &job.plan));
    array_free(&window);
    return batch_finish(&job, ready);
}

const command istft_command = {
    .name = "istft",
    .summary = "Turn a spectrum back into samples",
    .usage = "IN.npy --n-fft N -o OUT.npy [OPTION]...",
    .example = "seqwave istft spec.npy --n-fft 400 --hop 160 --window hann -o samples.npy",
    .run = run_istft,
};
