#include "ops/sequence_norm.h"

#include <float.h>

#include "base/memory.h"
#include "ops/parameters.h"
#include "ops/rows.h"
#include "seqwave/sequence_norm.h"

typedef sqw_sequence_norm_options options_type;

static const char *const kind_names[] = {"layer", "instance", NULL};

static const sqw_option option_table[] = {
    {SQW_OPTION(kind, "layer is over a row's channels, instance over a sequence's rows"),
     SQW_CHOICE(kind_names), SQW_REQUIRED},
    {SQW_OPTION(weight, "[K], which multiplies the result"),
     SQW_ARRAY("weight", SQW_OPTION_NULLABLE | SQW_TRAINED)},
    {SQW_OPTION(bias, "[K], which is then added"),
     SQW_ARRAY("bias", SQW_OPTION_NULLABLE | SQW_TRAINED)},
    {SQW_OPTION(epsilon, "is added to the variance"), SQW_REAL, SQW_DEFAULT(REAL, real, 1e-5)},
    {SQW_OPTION(channels, "K; unless given, that of the arrays, or any"),
     SQW_INTEGER(1, SQW_MAX_SIZE), SQW_NULLABLE},
};

static const sqw_norm_problem *norm_of(const sqw_problem *problem)
{
    return (const sqw_norm_problem *)problem;
}

static bool has_array(const sqw_norm_problem *norm)
{
    return norm->weight.data || norm->bias.data;
}

static sqw_status keep_arrays(sqw_norm_problem *norm, options_type *options)
{
    const char *name = options->weight ? "weight" : "bias";
    const sqw_tensor *first = options->weight ? options->weight : options->bias;
    SQW_TRY(sqw_check_float32_or_64(name, first));
    if (first->rank != 1 || !first->shape[0])
        return sqw_invalid("%s has shape %s, but must be [channels], and not empty", name,
                           sqw_shape_text(first).text);
    if (options->channels == SQW_AUTO)
        options->channels = first->shape[0];
    norm->weight = norm->bias = sqw_vector(NULL, first->dtype, options->channels);
    SQW_TRY(sqw_keep_array("weight", &norm->weight, options->weight));
    SQW_TRY(sqw_keep_array("bias", &norm->bias, options->bias));
    options->weight = options->weight ? &norm->weight : NULL;
    options->bias = options->bias ? &norm->bias : NULL;
    return SQW_OK;
}

static sqw_status init(sqw_problem *problem, void *given)
{
    sqw_norm_problem *norm = (sqw_norm_problem *)problem;
    options_type *options = given;
    if (!(options->epsilon >= 0 && options->epsilon <= FLT_MAX))
        return sqw_invalid("epsilon is %g, but must be from 0 to %g", options->epsilon, FLT_MAX);
    if (options->weight || options->bias)
        SQW_TRY(keep_arrays(norm, options));
    problem->input_layout.axes = problem->output_layout.axes = SQW_AXES_TIME_MAJOR;
    norm->kind = (sqw_norm_kind)sqw_index_of(options->kind, kind_names);
    norm->epsilon = options->epsilon;
    norm->channels = options->channels;
    if (norm->channels == SQW_AUTO)
        problem->traits |= SQW_ANY_WIDTH;
    return SQW_OK;
}

static void release(sqw_problem *problem)
{
    sqw_free(norm_of(problem)->weight.data);
    sqw_free(norm_of(problem)->bias.data);
}

static sqw_status describe(const sqw_problem *problem, const sqw_tensor *input,
                           sqw_shape_rule *output)
{
    const sqw_norm_problem *norm = norm_of(problem);
    if (has_array(norm) && input->dtype != norm->weight.dtype)
        return sqw_fail(SQW_INVALID_TYPE, "input is %s, but must be %s like the %s",
                        sqw_dtype_name(input->dtype), sqw_dtype_name(norm->weight.dtype),
                        norm->weight.data ? "weight" : "bias");
    if (input->rank == 1 && norm->kind == SQW_NORM_LAYER)
        return sqw_invalid("input has shape %s, but kind=layer needs rows of channels",
                           sqw_shape_text(input).text);
    return sqw_describe_any_rows(input, norm->channels, output);
}

static sqw_status check(const sqw_problem *problem, const sqw_args *args)
{
    (void)problem;
    const sqw_tensor *input = args->input;
    const sqw_tensor row =
        sqw_vector(NULL, input->dtype, input->rank > 1 ? input->shape[input->rank - 1] : 1);
    SQW_TRY(sqw_check_optional("weight", args->weight, &row));
    SQW_TRY(sqw_check_optional("bias", args->bias, &row));
    SQW_TRY(sqw_check_optional("grad_weight", args->grad_weight, &row));
    return sqw_check_optional("grad_bias", args->grad_bias, &row);
}

static sqw_status open_stream(const sqw_problem *problem, sqw_tensor *chunk, int64_t *history)
{
    const sqw_norm_problem *norm = norm_of(problem);
    if (norm->kind == SQW_NORM_INSTANCE)
        return sqw_invalid(
            "kind is instance, which needs the whole sequence, and so cannot be streamed");
    *history = 0;
    return sqw_open_any_rows(problem, has_array(norm) ? norm->weight.dtype : SQW_FLOAT32,
                             norm->channels, chunk);
}

static const sqw_stream_rules stream_rules = {
    .open = open_stream,
    .ready = sqw_all_rows_are_ready,
    .first_needed = sqw_no_earlier_row_is_needed,
};

const sqw_operator sqw_sequence_norm_operator = {
    .info = {"sequence_norm", "Normalise each row, or each channel of a sequence", SQW_STREAMS},
    .table = {option_table, SQW_COUNT(option_table), sizeof(options_type),
              SQW_SIZE_THROUGH(options_type, channels)},
    .problem_size = sizeof(sqw_norm_problem),
    .keeps_shape = true,
    .init = init,
    .release = release,
    .describe = describe,
    .check = check,
    .stream = &stream_rules,
};
