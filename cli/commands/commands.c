#include "commands/commands.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "formats/ark.h"

void parse_with_common(arg_parser *parser, common_options *common)
{
    add_text(parser, "output", "PATH", &common->output, "where to write; - is standard output");
    add_alias(parser, "o");
    add_bounded(parser, "threads", &common->threads, 0, SQW_MAX_THREADS,
                "default, and for 0: OMP_NUM_THREADS, or the usable cores");
    add_alias(parser, "j");
    add_flag(parser, "quiet", &common->quiet, "print only errors");
    add_alias(parser, "q");
    add_flag(parser, "print-plan", &common->print_plan,
             "show the options and the kernel in use on standard error");
    parse_args(parser);
    sqw_set_num_threads((int)common->threads);
    set_quiet(common->quiet);
}

static const char *written_file(const char *path)
{
    return is_standard_stream(path) ? "/dev/stdout" : path;
}

void protect_input(const arg_parser *parser, const char *path, const char *input)
{
    if (same_file(written_file(path), is_standard_stream(input) ? "/dev/stdin" : input))
        usage_error(parser, "%s is an input, and would be overwritten", path);
}

void protect_option_files(const arg_parser *parser, const char *path)
{
    for (const cli_option *each = parser->options; each < parser->options + parser->option_count;
         each++) {
        if (!each->names_input || !each->given)
            continue;
        if (each->repeated) {
            char *copy = format("%s", each->repeated->data);
            for (char *rest = copy; rest;)
                protect_input(parser, path, strsep(&rest, "\n"));
            free(copy);
        } else if (*each->text &&
                   (strcmp(each->value_name, "FILE") == 0 || ends_with(*each->text, ".npy"))) {
            protect_input(parser, path, *each->text);
        }
    }
}

static void require_output(const arg_parser *parser, const char *path)
{
    if (!path)
        usage_error(parser, "name the output with -o");
    if (ark_is_specifier(path) || ends_with(path, ".ark"))
        usage_error(parser, "only features and run write Kaldi's archives, and only of recordings, "
                            "as -o ark:FILE or -o ark,scp:FILE,FILE");
    if (is_standard_stream(path) && isatty(STDOUT_FILENO))
        usage_error(parser, "standard output is a terminal; redirect it, or name a file");
    protect_input(parser, path, parser->operands[0]);
    protect_option_files(parser, path);
    if (is_folder(path) || ends_with(path, "/"))
        usage_error(parser, "%s is a folder; name a file", path);
}

const char *require_one_input(const arg_parser *parser, const common_options *common)
{
    if (parser->operand_count != 1)
        usage_error(parser, "%s takes one input, not %zu", parser->command->name,
                    parser->operand_count);
    require_output(parser, common->output);
    return parser->operands[0];
}

void require_second_output(const arg_parser *parser, const char *option_name, const char *path,
                           const common_options *common)
{
    if (!path)
        return;
    require_output(parser, path);
    if (same_destination(written_file(path), written_file(common->output)))
        usage_error(parser, "%s and --output name the same file", option_name);
}

void add_audio_options(arg_parser *parser, audio_options *options)
{
    *options = (audio_options){.channel = AUDIO_MIX};
    add_bounded(parser, "channel", &options->channel, 0, AUDIO_MAX_CHANNELS - 1,
                "take this channel, from 0; default: the mean of all");
    add_text(parser, "resampler", "NAME", &options->resampler,
             "soxr, which is the default, hq, torchaudio or scipy");
    add_text(parser, "raw", "ENCODING", &options->raw.encoding,
             "bare samples: s16le, s24le, f32le, u8, mulaw, ...");
    add_bounded(parser, "raw-rate", &options->raw.rate, 1, INT_MAX,
                "their rate in Hz; default: the sample rate in use");
    add_bounded(parser, "raw-channels", &options->raw.channels, 1, AUDIO_MAX_CHANNELS,
                "their channels, interleaved; default: 1");
}

static void resolve_resampler(const arg_parser *parser, const char **name)
{
    if (*name && strcmp(*name, "soxr") == 0)
        *name = NULL;
    if (*name && strcmp(*name, "hq") != 0 && strcmp(*name, "torchaudio") != 0 &&
        strcmp(*name, "scipy") != 0)
        usage_error(parser, "--resampler is '%s'; it must be soxr, hq, torchaudio or scipy", *name);
}

bool has_audio_options(const audio_options *options)
{
    return options->sample_rate || options->channel != AUDIO_MIX || options->resampler ||
           options->raw.encoding;
}

void resolve_audio_options(const arg_parser *parser, audio_options *options, const char *input)
{
    raw_format *raw = &options->raw;
    resolve_resampler(parser, &options->resampler);
    if (input && is_standard_stream(input) && isatty(STDIN_FILENO))
        usage_error(parser, "standard input is a terminal; pipe audio in, or name a file");
    if (!raw->encoding) {
        if (raw->rate || raw->channels)
            usage_error(parser, "--raw-rate and --raw-channels need --raw");
        return;
    }
    if (!raw_encoding_check(raw->encoding))
        exit_with_usage(parser);
    raw->channels = raw->channels ? raw->channels : 1;
    raw->rate = raw->rate ? raw->rate : options->sample_rate;
    if (raw->rate == 0 || raw->rate > INT_MAX)
        usage_error(parser, "--raw needs --raw-rate here");
}

bool check_plan(const arg_parser *parser, const common_options *common, sqw_status status,
                const sqw_plan *plan)
{
    if (status == SQW_INVALID_VALUE || status == SQW_INVALID_TYPE)
        usage_error(parser, "%s", sqw_last_error());
    if (!succeeded(status))
        return false;
    for (int i = 0; sqw_plan_warning(plan, i); i++)
        print_notice("warning: %s", sqw_plan_warning(plan, i));
    if (common->print_plan) {
        const char *text = sqw_plan_text(plan);
        fprintf(stderr, "%s%s", text, ends_with(text, "\n") ? "" : "\n");
    }
    return true;
}

int exit_status(bool ok)
{
    if (!ok)
        print_error("%s", failure());
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
