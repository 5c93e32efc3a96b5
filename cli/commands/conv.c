/* seqwave conv, which takes weights as torch and Paddle store them. */
#include "commands/batch.h"

static void adapt_weight(const batch_args *batch, bool conv1d)
{
    sqw_tensor *weight = &operator_options_find(&batch->options, "weight")->contents.tensor;
    if (conv1d && weight->rank != 3)
        usage_error(batch->parser, "--conv1d needs a weight with 3 axes, not %d", weight->rank);
    if (conv1d)
        *weight = sqw_conv1d_weight(*weight);

    /* Paddle's matrix does not say how many channels it is for, but the input does. */
    operator_option *channels = operator_options_find(&batch->options, "channels");
    if (weight->rank == 2 && !channels->is_set) {
        channels->value.integer = batch->input.tensor.shape[batch->input.tensor.rank - 1];
        channels->is_set = true;
    }
}

int run_conv(arg_parser *parser)
{
    batch_args batch;
    bool conv1d = false;
    batch_init(&batch, parser);
    add_flag(parser, "conv1d", &conv1d, "the weight is torch.nn.Conv1d's [N, K/groups, F]");
    batch_parse(&batch);
    const bool loaded = batch_load(&batch);
    if (loaded)
        adapt_weight(&batch, conv1d);
    const int status = exit_status(loaded && batch_run(&batch));
    batch_free(&batch);
    return status;
}
