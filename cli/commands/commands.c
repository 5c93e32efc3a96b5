#include "commands/commands.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"

void parse_with_common(parser *line, char **words, common_options *common)
{
    add_text(line, "output|o", "PATH", &common->output, "where to write; - is standard output");
    add_bounded(line, "threads|j", &common->threads, 0, SQW_MAX_THREADS,
                "default, and for 0: OMP_NUM_THREADS, or all cores");
    add_flag(line, "quiet|q", &common->quiet, "print only errors");
    parse(line, words);
    sqw_set_num_threads((int)common->threads);
    set_quiet(common->quiet);
}

static const char *written_file(const char *path)
{
    return is_standard_stream(path) ? "/dev/stdout" : path;
}

void protect_input(const parser *line, const char *path, const char *input)
{
    if (same_file(written_file(path), is_standard_stream(input) ? "/dev/stdin" : input))
        usage_error(line, "%s is an input, and would be overwritten", path);
}

void protect_option_files(const parser *line, const char *path)
{
    for (const option *each = line->options; each < line->options + line->option_count; each++) {
        if (!each->names_input || !each->given)
            continue;
        if (each->lines) {
            char *copy = format("%s", each->lines->data);
            for (char *rest = copy; rest;)
                protect_input(line, path, strsep(&rest, "\n"));
            free(copy);
        } else if (*each->text &&
                   (strcmp(each->value_name, "FILE") == 0 || ends_with(*each->text, ".npy"))) {
            protect_input(line, path, *each->text);
        }
    }
}

static void require_output(const parser *line, const char *path)
{
    if (!path)
        usage_error(line, "name the output with -o");
    if (is_standard_stream(path) && isatty(STDOUT_FILENO))
        usage_error(line, "standard output is a terminal; redirect it, or name a file");
    protect_input(line, path, line->operands[0]);
    protect_option_files(line, path);
    if (is_folder(path) || ends_with(path, "/"))
        usage_error(line, "%s is a folder; name a file", path);
}

const char *only_input(const parser *line, const common_options *common)
{
    if (line->operand_count != 1)
        usage_error(line, "%s takes one input, not %zu", line->about->name, line->operand_count);
    require_output(line, common->output);
    return line->operands[0];
}

void require_second_output(const parser *line, const char *option_name, const char *path,
                           const common_options *common)
{
    if (!path)
        return;
    require_output(line, path);
    if (same_place(written_file(path), written_file(common->output)))
        usage_error(line, "%s and --output name the same file", option_name);
}

void add_audio_options(parser *line, audio_options *reading)
{
    *reading = (audio_options){.channel = AUDIO_MIX};
    add_bounded(line, "channel", &reading->channel, 0, AUDIO_MAX_CHANNELS - 1,
                "take this channel, from 0; default: the mean of all");
    add_text(line, "raw", "ENCODING", &reading->raw.encoding,
             "bare samples: s16le, s24le, f32le, u8, mulaw, ...");
    add_bounded(line, "raw-rate", &reading->raw.rate, 1, INT_MAX,
                "their rate in Hz; default: the sample rate in use");
    add_bounded(line, "raw-channels", &reading->raw.channels, 1, AUDIO_MAX_CHANNELS,
                "their channels, interleaved; default: 1");
}

void settle_audio_options(const parser *line, audio_options *reading, const char *input)
{
    raw_format *raw = &reading->raw;
    if (input && is_standard_stream(input) && isatty(STDIN_FILENO))
        usage_error(line, "standard input is a terminal; pipe audio in, or name a file");
    if (!raw->encoding) {
        if (raw->rate || raw->channels)
            usage_error(line, "--raw-rate and --raw-channels need --raw");
        return;
    }
    if (!raw_encoding_check(raw->encoding))
        exit_with_usage(line);
    raw->channels = raw->channels ? raw->channels : 1;
    raw->rate = raw->rate ? raw->rate : reading->sample_rate;
    if (raw->rate == 0 || raw->rate > INT_MAX)
        usage_error(line, "--raw needs --raw-rate here");
}

bool plan_made(const parser *line, sqw_status status)
{
    if (status == SQW_INVALID_VALUE || status == SQW_INVALID_TYPE)
        usage_error(line, "%s", sqw_last_error());
    return succeeded(status);
}

int exit_status(bool ok)
{
    if (!ok)
        complain("%s", failure());
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
