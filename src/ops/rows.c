#include "ops/rows.h"

sqw_status sqw_describe_convolution(const sqw_problem *problem, sqw_dtype dtype, int64_t channels,
                                    int64_t filters, const sqw_tensor *input,
                                    sqw_shape_rule *output)
{
    if (input->dtype != dtype)
        return sqw_fail(SQW_INVALID_TYPE, "input is %s, but must be %s like the weight",
                        sqw_dtype_name(input->dtype), sqw_dtype_name(dtype));
    SQW_TRY(sqw_check_rows(input));
    const int time = input->rank - 2;
    if (input->shape[time + 1] != channels)
        return sqw_invalid("input has shape %s, but the weight takes %" PRId64
                           " channels, on the last axis",
                           sqw_shape_text(input).text, channels);
    *output = sqw_leading_axes(dtype, time);
    sqw_append_time_axis(output, problem, time);
    sqw_append_fixed_axis(output, filters);
    return SQW_OK;
}

sqw_status sqw_describe_any_rows(const sqw_tensor *input, int64_t channels, sqw_shape_rule *output)
{
    SQW_TRY(sqw_check_float32_or_64("input", input));
    if (input->rank < 1 || (input->offsets && input->rank > 2))
        return sqw_invalid("input has shape %s, but must be %s", sqw_shape_text(input).text,
                           input->offsets ? "[rows, channels] or [rows]"
                                          : "[..., time, channels] or [time]");
    const int64_t width = input->rank > 1 ? input->shape[input->rank - 1] : 1;
    if (!width)
        return sqw_invalid("input has shape %s, but must have a channel, on the last axis",
                           sqw_shape_text(input).text);
    if (channels != SQW_AUTO && width != channels)
        return sqw_invalid("input has shape %s, but must be rows of %" PRId64 " channels",
                           sqw_shape_text(input).text, channels);
    *output = sqw_leading_axes(input->dtype, input->rank);
    return SQW_OK;
}

sqw_status sqw_open_any_rows(const sqw_problem *problem, sqw_dtype dtype, int64_t channels,
                             sqw_tensor *chunk)
{
    if (chunk->rank)
        return SQW_OK;
    if (channels == SQW_AUTO)
        return sqw_invalid("a stream of %s must know the width of its rows; give `channels`",
                           problem->op->info.name);
    *chunk = sqw_matrix(NULL, dtype, 0, channels);
    return SQW_OK;
}

int64_t sqw_all_rows_are_ready(const sqw_problem *problem, int64_t seen)
{
    (void)problem;
    return seen;
}

int64_t sqw_no_earlier_row_is_needed(const sqw_problem *problem, int64_t done, int64_t seen)
{
    (void)problem, (void)seen;
    return done;
}
