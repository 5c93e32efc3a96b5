#include "ops/sequence_conv_transpose.h"

#include "base/memory.h"
#include "ops/activations.h"
#include "ops/parameters.h"
#include "ops/rows.h"
#include "seqwave/sequence_conv_transpose.h"

#define MAX_STEP (INT64_C(1) << 20)
#define MAX_PADDING (INT64_C(1) << 40)

/* Winograd's method makes an upsampling layer's weight four times as large. Past this many numbers,
 * reading that costs about what the method saves, and much more in a stream. */
enum { MAX_WINOGRAD_WEIGHTS = 1 << 18 };

typedef sqw_sequence_conv_transpose_options options_type;

static const sqw_option option_table[] = {
    {SQW_OPTION(weight, "[F, K/groups, N]"),
     SQW_ARRAY("weight", SQW_OPTION_REQUIRED | SQW_TRAINED)},
    {SQW_OPTION(bias, "[N]"), SQW_ARRAY("bias", SQW_OPTION_NULLABLE | SQW_TRAINED)},
    {SQW_OPTION(stride, "output rows for each input row"), SQW_INTEGER(1, MAX_STEP),
     SQW_DEFAULT(INTEGER, integer, 1)},
    {SQW_OPTION(padding, "rows to cut from each end of the result"), SQW_INTEGER(0, MAX_PADDING),
     SQW_DEFAULT(INTEGER, integer, 0)},
    {SQW_OPTION(output_padding, "rows to add at the end"), SQW_INTEGER(0, MAX_STEP),
     SQW_DEFAULT(INTEGER, integer, 0)},
    {SQW_OPTION(dilation, "rows from one tap to the next"), SQW_INTEGER(1, MAX_STEP),
     SQW_DEFAULT(INTEGER, integer, 1)},
    {SQW_OPTION(groups, "independent groups of channels and filters"), SQW_INTEGER(1, SQW_MAX_SIZE),
     SQW_DEFAULT(INTEGER, integer, 1)},
    {SQW_OPTION(act, "the activation"), SQW_CHOICE(sqw_activation_names), SQW_NULLABLE},
    {SQW_OPTION(act_param, "in place of the activation's constant"), SQW_REAL, SQW_NULLABLE},
    {SQW_OPTION(algorithm, "fast uses fewer multiplications, and rounds differently"),
     SQW_CHOICE(SQW_NAMES("direct", "fast")), SQW_DEFAULT(TEXT, text, "direct")},
    {SQW_OPTION(padding_end, "rows to cut from the end, in place of padding"),
     SQW_INTEGER(0, MAX_PADDING), SQW_NULLABLE},
};

static const sqw_transpose_problem *conv_of(const sqw_problem *problem)
{
    return (const sqw_transpose_problem *)problem;
}

static sqw_status read_sizes(sqw_transpose_problem *conv, const options_type *options)
{
    const sqw_tensor *weight = options->weight;
    SQW_TRY(sqw_check_float32_or_64("weight", weight));
    if (weight->offsets)
        return sqw_invalid("weight is ragged, but must be dense");
    if (weight->rank != 3 || !sqw_element_count(weight))
        return sqw_invalid("weight has shape %s, but must be [taps, channels/groups, filters], and "
                           "not empty",
                           sqw_shape_text(weight).text);
    SQW_TRY(sqw_check_range("the number of taps", weight->shape[0], 1, SQW_MAX_TAPS));
    if (options->output_padding >= sqw_max(options->stride, options->dilation))
        return sqw_invalid("output_padding is %" PRId64
                           ", but must be less than the stride, %" PRId64
                           ", or the dilation, %" PRId64,
                           options->output_padding, options->stride, options->dilation);
    conv->groups = options->groups;
    conv->filters = weight->shape[2];
    SQW_TRY(sqw_check_divisible("filters", conv->filters, conv->groups));
    conv->channels = weight->shape[1] * conv->groups;
    conv->taps = (sqw_taps){weight->shape[0], options->stride, options->dilation, -options->padding,
                            options->padding_end - options->output_padding};
    return SQW_OK;
}

/* The rows of a result that a further input row would reach. If it is negative, the last rows are
 * cut wherever the input ends, and a stream must hold them back. */
static int64_t tail_rows(const sqw_taps *taps)
{
    return sqw_taps_span(taps) - taps->stride - taps->end;
}

static void merge_phases(sqw_transpose_problem *conv)
{
    const sqw_taps *taps = &conv->taps;
    /* A stream returns whole results, which must not delay any row. */
    conv->merges_phases =
        taps->stride == 1 || (taps->count % taps->stride == 0 && taps->dilation == 1 &&
                              conv->groups == 1 && tail_rows(taps) >= 0);
    if (!conv->merges_phases)
        return;
    const int64_t count = taps->count / taps->stride, padding = -taps->start;
    conv->merged_taps = (sqw_taps){.count = count,
                                   .stride = 1,
                                   .dilation = taps->dilation,
                                   .start = padding / taps->stride - (count - 1) * taps->dilation};
    conv->first_row = -(padding % taps->stride);
    if (conv->is_fast)
        conv->winograd = sqw_choose_winograd(&conv->merged_taps, conv->channels / conv->groups,
                                             taps->stride * conv->filters / conv->groups);
}

static sqw_status init(sqw_problem *problem, void *given)
{
    sqw_transpose_problem *conv = (sqw_transpose_problem *)problem;
    options_type *options = given;
    if (options->padding_end == SQW_AUTO)
        options->padding_end = options->padding;
    SQW_TRY(read_sizes(conv, options));
    SQW_TRY(sqw_read_activation(options->act, options->act_param, &conv->activation));
    conv->is_fast =
        sqw_same_word(options->algorithm, "fast") &&
        (options->stride == 1 || sqw_element_count(options->weight) <= MAX_WINOGRAD_WEIGHTS);
    merge_phases(conv);

    problem->input_layout.axes = problem->output_layout.axes = SQW_AXES_TIME_MAJOR;
    problem->length.multiplier = conv->taps.stride;
    problem->length.offset = conv->taps.start + tail_rows(&conv->taps);
    if (options->act && sqw_slope_takes_result(conv->activation))
        problem->traits |= SQW_BACKWARD_USES_OUTPUT;

    const sqw_tensor *weight = options->weight;
    conv->weight = sqw_dense(NULL, weight->dtype, 3, weight->shape);
    conv->bias = sqw_vector(NULL, weight->dtype, conv->filters);
    SQW_TRY(sqw_keep_array("weight", &conv->weight, weight->data ? weight : NULL));
    SQW_TRY(sqw_keep_array("bias", &conv->bias, options->bias));
    options->weight = &conv->weight;
    options->bias = options->bias ? &conv->bias : NULL;
    return SQW_OK;
}

static void release(sqw_problem *problem)
{
    sqw_free(conv_of(problem)->weight.data);
    sqw_free(conv_of(problem)->bias.data);
}

static sqw_status describe(const sqw_problem *problem, const sqw_tensor *input,
                           sqw_shape_rule *output)
{
    const sqw_transpose_problem *conv = conv_of(problem);
    return sqw_describe_convolution(problem, conv->weight.dtype, conv->channels, conv->filters,
                                    input, output);
}

static sqw_status check(const sqw_problem *problem, const sqw_args *args)
{
    const sqw_transpose_problem *conv = conv_of(problem);
    if (!args->weight && !conv->weight.data)
        return sqw_invalid("weight is NULL, but the plan was made without the weight's data");
    SQW_TRY(sqw_check_optional("weight", args->weight, &conv->weight));
    SQW_TRY(sqw_check_optional("bias", args->bias, &conv->bias));
    SQW_TRY(sqw_check_optional("grad_weight", args->grad_weight, &conv->weight));
    return sqw_check_optional("grad_bias", args->grad_bias, &conv->bias);
}

static sqw_status open_stream(const sqw_problem *problem, sqw_tensor *chunk, int64_t *history)
{
    const sqw_transpose_problem *conv = conv_of(problem);
    const sqw_taps *taps = &conv->taps;
    if (!conv->weight.data)
        return sqw_invalid("a stream needs the weight, but the plan was made without its data");
    *chunk = sqw_matrix(NULL, conv->weight.dtype, 0, conv->channels);
    *history = sqw_ceil_div(sqw_taps_span(taps) + sqw_max(-tail_rows(taps), 0), taps->stride) +
               sqw_tile_period(&conv->winograd);
    return SQW_OK;
}

static int64_t ready(const sqw_problem *problem, int64_t seen)
{
    const sqw_transpose_problem *conv = conv_of(problem);
    const int64_t stride = conv->taps.stride;
    int64_t rows = sqw_apply_rule(&problem->length, seen) - sqw_max(tail_rows(&conv->taps), 0);
    if (rows > 0 && conv->winograd.m)
        rows -= (rows - conv->first_row) % (stride * sqw_tile_period(&conv->winograd));
    return sqw_max(rows, 0);
}

static int64_t first_needed(const sqw_problem *problem, int64_t done, int64_t seen)
{
    (void)seen;
    return sqw_rows_below(&conv_of(problem)->taps, done);
}

static const sqw_stream_rules stream_rules = {
    .open = open_stream,
    .ready = ready,
    .first_needed = first_needed,
};

const sqw_operator sqw_sequence_conv_transpose_operator = {
    .info = {"sequence_conv_transpose",
             "Upsample each sequence of rows by a transposed convolution", SQW_STREAMS},
    .table = {option_table, SQW_COUNT(option_table), sizeof(options_type),
              SQW_SIZE_THROUGH(options_type, padding_end)},
    .problem_size = sizeof(sqw_transpose_problem),
    .init = init,
    .release = release,
    .describe = describe,
    .check = check,
    .stream = &stream_rules,
};
