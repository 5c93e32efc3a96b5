#include "ops/sequence_conv.h"

#include "base/memory.h"
#include "ops/activations.h"
#include "ops/parameters.h"
#include "ops/rows.h"
#include "ops/transform.h"
#include "seqwave/sequence_conv.h"

typedef sqw_sequence_conv_options options_type;

static const sqw_option option_table[] = {
    {SQW_OPTION(weight, "[F, K/groups, N], or Paddle's [F*K/groups, N]"),
     SQW_ARRAY("weight", SQW_OPTION_REQUIRED | SQW_TRAINED)},
    {SQW_OPTION(bias, "[N]"), SQW_ARRAY("bias", SQW_OPTION_NULLABLE | SQW_TRAINED)},
    {SQW_OPTION(padding_data, "rows to read outside a sequence in place of zeros"),
     SQW_ARRAY("padding_data", SQW_OPTION_NULLABLE | SQW_TRAINED)},
    {SQW_OPTION(channels, "K, which a weight of rank 2 does not tell"),
     SQW_INTEGER(1, SQW_MAX_SIZE), SQW_NULLABLE},
    {SQW_OPTION(padding_start, "the first tap's row; unless given, -(span/2)"),
     SQW_INTEGER(-SQW_MAX_SIZE, SQW_MAX_SIZE), SQW_NULLABLE},
    {SQW_OPTION(padding_end, "rows past the end; unless given, start + span - 1"),
     SQW_INTEGER(-SQW_MAX_SIZE, SQW_MAX_SIZE), SQW_NULLABLE},
    {SQW_OPTION(act, "the activation"), SQW_CHOICE(sqw_activation_names), SQW_NULLABLE},
    {SQW_OPTION(act_param, "in place of the activation's constant"), SQW_REAL, SQW_NULLABLE},
    {SQW_OPTION(stride, "input rows from one output row to the next"), SQW_INTEGER(1, SQW_MAX_SIZE),
     SQW_DEFAULT(INTEGER, integer, 1)},
    {SQW_OPTION(dilation, "rows from one tap to the next"), SQW_INTEGER(1, SQW_MAX_SIZE),
     SQW_DEFAULT(INTEGER, integer, 1)},
    {SQW_OPTION(groups, "independent groups of channels and filters"), SQW_INTEGER(1, SQW_MAX_SIZE),
     SQW_DEFAULT(INTEGER, integer, 1)},
    {SQW_OPTION(algorithm, "fast uses fewer multiplications, and rounds differently"),
     SQW_CHOICE(SQW_NAMES("direct", "fast")), SQW_DEFAULT(TEXT, text, "direct")},
    {SQW_OPTION(pad_mode, "what is read outside a sequence"), SQW_CHOICE(sqw_pad_mode_names),
     SQW_DEFAULT(TEXT, text, "constant")},
};

static const sqw_conv_problem *conv_of(const sqw_problem *problem)
{
    return (const sqw_conv_problem *)problem;
}

sqw_tensor sqw_conv1d_weight(sqw_tensor weight)
{
    sqw_tensor view = weight;
    for (int axis = 0; weight.rank == 3 && axis < 3; axis++) {
        view.shape[axis] = weight.shape[2 - axis];
        view.strides[axis] = weight.strides[2 - axis];
    }
    return view;
}

sqw_tensor sqw_weight_by_taps(const sqw_conv_problem *problem, const sqw_tensor *weight)
{
    if (weight->rank == 3)
        return *weight;
    sqw_tensor view = problem->weight;
    view.data = weight->data;
    view.device = weight->device;
    view.strides[0] = weight->strides[0] * view.shape[1];
    view.strides[1] = weight->strides[0];
    view.strides[2] = weight->strides[1];
    return view;
}

static sqw_status read_channels(sqw_conv_problem *conv, const options_type *options)
{
    const sqw_tensor *weight = options->weight;
    conv->channels = options->channels;
    if (conv->channels == SQW_AUTO) {
        if (weight->rank == 2)
            return sqw_invalid("weight has shape %s, which needs `channels` to tell taps from "
                               "channels; or give it as [taps, channels/groups, filters]",
                               sqw_shape_text(weight).text);
        conv->channels = sqw_size_product(weight->shape[1], conv->groups);
    }
    SQW_TRY(sqw_check_range("channels", conv->channels, 1, SQW_MAX_SIZE));
    SQW_TRY(sqw_check_divisible("channels", conv->channels, conv->groups));

    const int64_t per_group = conv->channels / conv->groups;
    if (weight->rank == 2 ? weight->shape[0] % per_group != 0 : weight->shape[1] != per_group)
        return sqw_invalid("weight has shape %s, but with %" PRId64 " channels and groups=%" PRId64
                           " must be [taps, %" PRId64 ", filters] or [taps*%" PRId64 ", filters]",
                           sqw_shape_text(weight).text, conv->channels, conv->groups, per_group,
                           per_group);
    return SQW_OK;
}

static sqw_status read_sizes(sqw_conv_problem *conv, const options_type *options)
{
    const sqw_tensor *weight = options->weight;
    SQW_TRY(sqw_check_floating("weight", weight));
    if (weight->offsets)
        return sqw_invalid("weight is ragged, but must be dense");
    if (weight->rank < 2 || weight->rank > 3 || !sqw_element_count(weight))
        return sqw_invalid("weight has shape %s, but must be [taps, channels/groups, filters] or "
                           "[taps*channels/groups, filters], and not empty",
                           sqw_shape_text(weight).text);
    conv->dtype = weight->dtype;
    conv->groups = options->groups;
    conv->filters = weight->shape[weight->rank - 1];
    SQW_TRY(read_channels(conv, options));
    conv->taps.count = weight->shape[0] / (weight->rank == 2 ? conv->channels / conv->groups : 1);
    return sqw_check_divisible("filters", conv->filters, conv->groups);
}

static sqw_status read_taps(sqw_taps *taps, const options_type *options)
{
    if (taps->count > SQW_MAX_TAPS)
        return sqw_invalid("weight has %" PRId64 " taps, but may have at most %d", taps->count,
                           SQW_MAX_TAPS);
    if (options->dilation > SQW_MAX_SIZE / taps->count)
        return sqw_invalid("dilation is %" PRId64 " with %" PRId64
                           " taps, but their product may be at most 2^56",
                           options->dilation, taps->count);
    taps->stride = options->stride;
    taps->dilation = options->dilation;
    const int64_t span = sqw_taps_span(taps);
    taps->start = options->padding_start == SQW_AUTO ? -(span / 2) : options->padding_start;
    taps->end = options->padding_end == SQW_AUTO ? taps->start + span - 1 : options->padding_end;
    return SQW_OK;
}

static sqw_status check_zero_padding(const char *name, const sqw_conv_problem *conv,
                                     const sqw_tensor *given)
{
    if (given && conv->pad_mode != SQW_PAD_CONSTANT)
        return sqw_invalid("%s is given, so pad_mode must be constant, but it is %s", name,
                           sqw_pad_mode_names[conv->pad_mode]);
    return SQW_OK;
}

static sqw_status read_modes(sqw_conv_problem *conv, const options_type *options)
{
    conv->pad_mode = (sqw_pad_mode)sqw_index_of(options->pad_mode, sqw_pad_mode_names);
    conv->is_fast = sqw_same_word(options->algorithm, "fast");
    if (conv->is_fast)
        conv->winograd = sqw_choose_winograd(&conv->taps, conv->channels / conv->groups,
                                             conv->filters / conv->groups);
    if (conv->base.device.kind == SQW_CUDA && (conv->is_fast || conv->pad_mode != SQW_PAD_CONSTANT))
        return sqw_fail(SQW_UNSUPPORTED, "%s=%s is not available on CUDA",
                        conv->is_fast ? "algorithm" : "pad_mode",
                        conv->is_fast ? "fast" : sqw_pad_mode_names[conv->pad_mode]);
    return check_zero_padding("padding_data", conv, options->padding_data);
}

static sqw_status init(sqw_problem *problem, void *given)
{
    sqw_conv_problem *conv = (sqw_conv_problem *)problem;
    options_type *options = given;
    const sqw_taps *taps = &conv->taps;
    SQW_TRY(read_sizes(conv, options));
    SQW_TRY(read_taps(&conv->taps, options));
    SQW_TRY(sqw_read_activation(options->act, options->act_param, &conv->activation));
    SQW_TRY(read_modes(conv, options));
    options->channels = conv->channels;
    options->padding_start = taps->start;
    options->padding_end = taps->end;

    problem->input_layout.axes = problem->output_layout.axes = SQW_AXES_TIME_MAJOR;
    problem->length.offset =
        taps->end - sqw_tap_position(taps, 0, taps->count - 1) + taps->stride - 1;
    problem->length.divisor = taps->stride;
    if (options->act) /* the slopes of most activations follow from their results */
        problem->traits |= SQW_BACKWARD_USES_OUTPUT;

    const int64_t shape[] = {conv->taps.count, conv->channels / conv->groups, conv->filters};
    conv->weight = sqw_dense(NULL, conv->dtype, 3, shape);
    conv->bias = sqw_vector(NULL, conv->dtype, conv->filters);
    conv->padding_data =
        sqw_matrix(NULL, conv->dtype, sqw_padding_rows(&conv->taps), conv->channels);
    const sqw_tensor weight = sqw_weight_by_taps(conv, options->weight);
    SQW_TRY(sqw_keep_array("weight", &conv->weight, weight.data ? &weight : NULL));
    options->weight = &conv->weight;
    SQW_TRY(sqw_keep_array("bias", &conv->bias, options->bias));
    return sqw_keep_array("padding_data", &conv->padding_data, options->padding_data);
}

static void release(sqw_problem *problem)
{
    sqw_free(conv_of(problem)->weight.data);
    sqw_free(conv_of(problem)->bias.data);
    sqw_free(conv_of(problem)->padding_data.data);
}

static sqw_status describe(const sqw_problem *problem, const sqw_tensor *input,
                           sqw_shape_rule *output)
{
    const sqw_conv_problem *conv = conv_of(problem);
    return sqw_describe_convolution(problem, conv->dtype, conv->channels, conv->filters, input,
                                    output);
}

static sqw_status check_like(const char *name, const sqw_tensor *given, const sqw_tensor *own)
{
    if (!given)
        return SQW_OK;
    if (own->rank == 3 && given->rank == 2) {
        const sqw_tensor flat =
            sqw_matrix(NULL, own->dtype, own->shape[0] * own->shape[1], own->shape[2]);
        return sqw_check_shape(name, given, &flat);
    }
    return sqw_check_shape(name, given, own);
}

static sqw_status check(const sqw_problem *problem, const sqw_args *args)
{
    const sqw_conv_problem *conv = conv_of(problem);
    if (!args->weight && !conv->weight.data)
        return sqw_invalid("weight is NULL, but the plan was made without the weight's data");
    SQW_TRY(check_zero_padding("padding_data", conv, args->padding_data));
    SQW_TRY(check_zero_padding("grad_padding_data", conv, args->grad_padding_data));
    SQW_TRY(check_like("weight", args->weight, &conv->weight));
    SQW_TRY(check_like("bias", args->bias, &conv->bias));
    SQW_TRY(check_like("padding_data", args->padding_data, &conv->padding_data));
    SQW_TRY(check_like("grad_weight", args->grad_weight, &conv->weight));
    SQW_TRY(check_like("grad_bias", args->grad_bias, &conv->bias));
    return check_like("grad_padding_data", args->grad_padding_data, &conv->padding_data);
}

/* A negative padding_end removes the last rows, wherever the input ends, so they must wait. */
static int64_t rows_held_back(const sqw_taps *taps)
{
    return sqw_max(-taps->end, 0);
}

static bool mirrors(const sqw_conv_problem *conv)
{
    return conv->pad_mode != SQW_PAD_CONSTANT;
}

static sqw_status open_stream(const sqw_problem *problem, sqw_tensor *chunk, int64_t *history)
{
    const sqw_conv_problem *conv = conv_of(problem);
    if (!conv->weight.data)
        return sqw_invalid("a stream needs the weight, but the plan was made without its data");
    *chunk = sqw_matrix(NULL, conv->dtype, 0, conv->channels);
    const sqw_taps *taps = &conv->taps;
    const int64_t rest_of_period =
        sqw_size_product(sqw_tile_period(&conv->winograd) - 1, taps->stride);
    const int64_t mirrored = mirrors(conv) ? sqw_padding_rows(taps) + 2 : 0;
    *history = sqw_taps_span(taps) - 1 + rows_held_back(taps) + rest_of_period + mirrored;
    return SQW_OK;
}

static int64_t ready(const sqw_problem *problem, int64_t seen)
{
    const sqw_conv_problem *conv = conv_of(problem);
    const sqw_taps *taps = &conv->taps;
    /* The first tap of the first row is the furthest that the mirror at the start reaches. */
    if (!seen ||
        (taps->start < 0 && sqw_fold(taps->start, 2 * SQW_MAX_SIZE, conv->pad_mode) >= seen))
        return 0;
    const int64_t rows = sqw_rows_below(taps, seen - rows_held_back(taps));
    return conv->winograd.m ? rows - rows % sqw_tile_period(&conv->winograd) : rows;
}

static int64_t first_needed(const sqw_problem *problem, int64_t done, int64_t seen)
{
    const sqw_conv_problem *conv = conv_of(problem);
    const int64_t position = sqw_tap_position(&conv->taps, done, 0);
    return mirrors(conv) ? sqw_min(position, seen - 1 - sqw_max(conv->taps.end, 0)) : position;
}

static const sqw_stream_rules stream_rules = {
    .open = open_stream,
    .ready = ready,
    .first_needed = first_needed,
};

const sqw_operator sqw_sequence_conv_operator = {
    .info = {"sequence_conv", "Convolve each sequence of rows: [T, K], [B, T, K], or ragged [M, K]",
             SQW_STREAMS},
    .table = {option_table, SQW_COUNT(option_table), sizeof(options_type),
              SQW_SIZE_THROUGH(options_type, act_param)},
    .problem_size = sizeof(sqw_conv_problem),
    .init = init,
    .release = release,
    .describe = describe,
    .check = check,
    .stream = &stream_rules,
};
