#include "commands/commands.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"

void parse_with_common(parser *line, char **words, common_options *common)
{
    add_text(line, "output|o", "PATH", &common->output, "where to write; - is standard output");
    add_bounded(line, "threads|j", &common->threads, 1, SQW_MAX_THREADS,
                "default: OMP_NUM_THREADS, or all cores");
    add_flag(line, "quiet|q", &common->quiet, "print only errors");
    parse(line, words);
    sqw_set_num_threads((int)common->threads);
    set_quiet(common->quiet);
}

void require_output(const parser *line, const char *path, const char *input)
{
    if (!path)
        usage_error(line, "name the output with -o");
    if (is_standard_stream(path) && isatty(STDOUT_FILENO))
        usage_error(line, "standard output is a terminal; redirect it, or name a file");
    if (same_file(path, input))
        usage_error(line, "%s is the input, and would be overwritten", path);
    if (is_folder(path) || ends_with(path, "/"))
        usage_error(line, "%s is a folder; name a file", path);
}

const char *only_input(const parser *line, const common_options *common)
{
    if (line->operand_count != 1)
        usage_error(line, "%s takes one input, not %zu", line->about->name, line->operand_count);
    require_output(line, common->output, line->operands[0]);
    return line->operands[0];
}

void require_picture(const parser *line, const char *path, const common_options *common)
{
    if (!path)
        return;
    require_output(line, path, line->operands[0]);
    if (strcmp(path, common->output) == 0)
        usage_error(line, "--png and --output name the same file");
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
