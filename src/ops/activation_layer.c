#include "ops/activation_layer.h"

#include "ops/activations.h"
#include "ops/rows.h"
#include "seqwave/activation.h"

typedef sqw_activation_options options_type;

static const sqw_option option_table[] = {
    {SQW_OPTION(act, "the activation"), SQW_CHOICE(sqw_activation_names), SQW_REQUIRED},
    {SQW_OPTION(act_param, "in place of the activation's constant"), SQW_REAL, SQW_NULLABLE},
    {SQW_OPTION(channels, "the width of a row; unless given, any"), SQW_INTEGER(1, SQW_MAX_SIZE),
     SQW_NULLABLE},
};

static const sqw_activation_problem *layer_of(const sqw_problem *problem)
{
    return (const sqw_activation_problem *)problem;
}

static sqw_status init(sqw_problem *problem, void *given)
{
    sqw_activation_problem *layer = (sqw_activation_problem *)problem;
    const options_type *options = given;
    problem->input_layout.axes = problem->output_layout.axes = SQW_AXES_TIME_MAJOR;
    layer->channels = options->channels;
    if (layer->channels == SQW_AUTO)
        problem->traits |= SQW_ANY_WIDTH;
    return sqw_read_activation(options->act, options->act_param, &layer->activation);
}

static sqw_status describe(const sqw_problem *problem, const sqw_tensor *input,
                           sqw_shape_rule *output)
{
    if (input->rank == 1 && sqw_needs_whole_rows(layer_of(problem)->activation))
        return sqw_invalid("input has shape %s, but softmax and log_softmax need rows of channels",
                           sqw_shape_text(input).text);
    return sqw_describe_any_rows(input, layer_of(problem)->channels, output);
}

static sqw_status open_stream(const sqw_problem *problem, sqw_tensor *chunk, int64_t *history)
{
    *history = 0;
    return sqw_open_any_rows(problem, SQW_FLOAT32, layer_of(problem)->channels, chunk);
}

static const sqw_stream_rules stream_rules = {
    .open = open_stream,
    .ready = sqw_all_rows_are_ready,
    .first_needed = sqw_no_earlier_row_is_needed,
};

const sqw_operator sqw_activation_operator = {
    .info = {"activation", "Apply an activation to rows [..., T, K], or to samples [T]",
             SQW_STREAMS},
    .table = {option_table, SQW_COUNT(option_table), sizeof(options_type),
              SQW_SIZE_THROUGH(options_type, channels)},
    .problem_size = sizeof(sqw_activation_problem),
    .keeps_shape = true,
    .init = init,
    .describe = describe,
    .stream = &stream_rules,
};
