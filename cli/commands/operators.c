/* seqwave pad, conv and pool. */
#include <inttypes.h>

#include "commands/batch.h"

static void read_paddings(const parser *line, const char *text, sqw_mirror_pad_options *options)
{
    array paddings = {0};
    if (!array_load_integers(&paddings, text))
        usage_error(line, "--paddings: %s", failure());
    const int64_t count = paddings.tensor.shape[0];
    const bool fits = count == 2 * options->rank;
    if (fits)
        memcpy(options->paddings, paddings.tensor.data, paddings.memory.size);
    array_free(&paddings);
    if (!fits)
        usage_error(line, "--paddings has %" PRId64 " values; the input's %d axes need two each",
                    count, options->rank);
}

static int run_pad(const command *self, char **words)
{
    sqw_mirror_pad_options options = sqw_mirror_pad_defaults();
    const char *paddings = NULL;
    batch_job job = {0};
    parser line = {.about = self};
    add_text(&line, "paddings", "LIST", &paddings, "before and after, for each axis: 1,1,2,2");
    mark_input(&line);
    add_text(&line, "mode", "NAME", &options.mode, "reflect (default) or symmetric");
    add_flag(&line, "repeat", &options.repeat, "keep folding if a pad is longer than its axis");
    add_batch_options(&line, &job, true);
    parse_with_common(&line, words, &job.common);
    if (!paddings)
        usage_error(&line, "pad needs --paddings");

    if (!batch_load(&line, &job))
        return batch_finish(&job, false);
    options.rank = job.input.tensor.rank;
    read_paddings(&line, paddings, &options);
    return batch_finish(&job, plan_made(&line, sqw_mirror_pad_create(&options, &job.plan)));
}

const command pad_command = {
    .name = "pad",
    .summary = "Pad an array with its own mirror image",
    .usage = "IN.npy --paddings LIST -o OUT.npy [OPTION]...",
    .example = "seqwave pad matrix.npy --paddings 1,1,2,2 --mode symmetric -o padded.npy",
    .run = run_pad,
};

static int run_conv(const command *self, char **words)
{
    sqw_sequence_conv_options options = sqw_sequence_conv_defaults();
    const char *weight_path = NULL, *bias_path = NULL, *padding_path = NULL;
    double act_param = 0;
    bool conv1d = false;
    batch_job job = {0};
    parser line = {.about = self};
    add_text(&line, "weight", "FILE", &weight_path,
             "[F, K/groups, N], or Paddle's [F*K/groups, N]");
    mark_input(&line);
    add_flag(&line, "conv1d", &conv1d, "the weight is torch.nn.Conv1d's [N, K/groups, F]");
    add_text(&line, "bias", "FILE", &bias_path, "[N]");
    mark_input(&line);
    add_integer(&line, "padding-start", &options.padding_start,
                "the first tap's row; default: -(span/2)");
    add_integer(&line, "padding-end", &options.padding_end,
                "rows past the end; default: start + span - 1");
    add_text(&line, "padding-data", "FILE", &padding_path, "rows to read there in place of zeros");
    mark_input(&line);
    add_integer(&line, "stride", &options.stride, "default: 1");
    add_integer(&line, "dilation", &options.dilation, "default: 1");
    add_integer(&line, "groups", &options.groups, "default: 1");
    add_text(&line, "act", "NAME", &options.act, "relu, gelu, tanh, softmax, ...; default: none");
    add_real(&line, "act-param", &act_param, "in place of the activation's constant");
    add_batch_options(&line, &job, true);
    parse_with_common(&line, words, &job.common);
    if (!weight_path)
        usage_error(&line, "conv needs --weight");

    array weight = {0}, bias = {0}, padding = {0};
    bool ready = batch_load(&line, &job) && array_load(&weight, weight_path) &&
                 array_load(&bias, bias_path) && array_load(&padding, padding_path);
    if (ready) {
        if (conv1d && weight.tensor.rank != 3)
            usage_error(&line, "--conv1d needs a weight with 3 axes, not %d", weight.tensor.rank);
        const sqw_tensor taps = conv1d ? sqw_conv1d_weight(weight.tensor) : weight.tensor;
        const sqw_tensor *input = &job.input.tensor;
        options.weight = &taps;
        options.bias = array_or_null(&bias);
        options.padding_data = array_or_null(&padding);
        options.channels = taps.rank == 2 ? input->shape[input->rank - 1] : SQW_AUTO;
        options.act_param = was_given(&line, "act-param") ? &act_param : NULL;
        ready = plan_made(&line, sqw_sequence_conv_create(&options, &job.plan));
    }
    array_free(&weight);
    array_free(&bias);
    array_free(&padding);
    return batch_finish(&job, ready);
}

const command conv_command = {
    .name = "conv",
    .summary = "Convolve each sequence of rows: [T, K], [B, T, K], or ragged [M, K]",
    .usage = "IN.npy --weight FILE -o OUT.npy [OPTION]...",
    .example = "seqwave conv rows.npy --offsets 0,3,4 --weight weight.npy --act relu -o out.npy",
    .run = run_conv,
};

static int run_pool(const command *self, char **words)
{
    sqw_sequence_pool_options options = sqw_sequence_pool_defaults();
    batch_job job = {0};
    parser line = {.about = self};
    add_text(&line, "pool-type", "NAME", &options.pool_type,
             "sum, average, sqrt, max, first or last");
    add_real(&line, "pad-value", &options.pad_value,
             "the result for an empty sequence; default: 0");
    add_batch_options(&line, &job, false);
    parse_with_common(&line, words, &job.common);
    if (!options.pool_type)
        usage_error(&line, "pool needs --pool-type");
    const bool ready =
        plan_made(&line, sqw_sequence_pool_create(&options, &job.plan)) && batch_load(&line, &job);
    return batch_finish(&job, ready);
}

const command pool_command = {
    .name = "pool",
    .summary = "Reduce each sequence of rows to one row",
    .usage = "IN.npy --pool-type NAME -o OUT.npy [OPTION]...",
    .example = "seqwave pool rows.npy --offsets 0,3,4 --pool-type average -o means.npy",
    .run = run_pool,
};
