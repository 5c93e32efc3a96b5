#include "ops/operator.h"

#include <stdarg.h>
#include <stdio.h>

void sqw_warn(sqw_problem *problem, const char *format, ...)
{
    if (problem->warning_count == SQW_MAX_WARNINGS)
        return;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(problem->warnings[problem->warning_count++], SQW_WARNING_BYTES, format,
                    arguments);
    va_end(arguments);
}

sqw_shape_rule sqw_leading_axes(sqw_dtype dtype, int32_t rank)
{
    sqw_shape_rule rule = {.dtype = dtype, .rank = rank};
    for (int32_t axis = 0; axis < rank; axis++)
        rule.axes[axis] = (sqw_axis_rule){axis, 1, 0, 1};
    return rule;
}

void sqw_append_fixed_axis(sqw_shape_rule *rule, int64_t size)
{
    rule->axes[rule->rank++] = (sqw_axis_rule){SQW_FIXED_SIZE, 0, size, 1};
}

void sqw_append_time_axis(sqw_shape_rule *rule, const sqw_problem *problem, int32_t input_axis)
{
    sqw_axis_rule *axis = &rule->axes[rule->rank++];
    *axis = problem->length;
    if (axis->input_axis != SQW_FIXED_SIZE)
        axis->input_axis = input_axis;
}
