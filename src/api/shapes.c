#include "api/shapes.h"

#include "api/plan.h"
#include "base/tensor.h"

/* Adds up the output rows of a ragged input, and writes the offsets on the way if asked. */
static sqw_status count_all_rows(const sqw_problem *problem, const sqw_tensor *input,
                                 int64_t *offsets, int64_t *total)
{
    if (sqw_keeps_offsets(problem)) {
        if (offsets)
            memmove(offsets, input->offsets, (size_t)(input->sequences + 1) * sizeof *offsets);
        *total = input->shape[0];
        return SQW_OK;
    }
    *total = 0;
    for (int64_t s = 0; s < input->sequences; s++) {
        int64_t rows;
        SQW_TRY(sqw_count_rows(problem, s, input->offsets[s + 1] - input->offsets[s], &rows));
        if (offsets)
            offsets[s] = *total;
        *total = sqw_size_sum(*total, rows);
    }
    if (offsets)
        offsets[input->sequences] = *total;
    return SQW_OK;
}

sqw_status sqw_evaluate_shape(const sqw_problem *problem, const sqw_shape_rule *rule,
                              const sqw_tensor *input, int64_t rows, sqw_tensor *output)
{
    sqw_tensor result = {.dtype = rule->dtype, .rank = rule->rank, .device = problem->device};
    for (int axis = 0; axis < rule->rank; axis++) {
        const int32_t from = rule->axes[axis].input_axis;
        result.shape[axis] =
            sqw_apply_rule(&rule->axes[axis], from < 0 ? input->sequences : input->shape[from]);
    }
    if (sqw_gives_ragged(problem, input))
        result.shape[0] = rows;
    sqw_make_contiguous(&result);
    SQW_TRY(sqw_check_tensor("the result", &result));
    *output = result;
    return SQW_OK;
}

sqw_status sqw_describe_rows(const sqw_problem *problem, const sqw_tensor *input,
                             sqw_tensor *output)
{
    const int64_t offsets[] = {0, input->shape[0]};
    const sqw_tensor sequence = sqw_ragged(*input, 1, offsets);
    sqw_shape_rule rule;
    SQW_TRY(problem->op->describe(problem, &sequence, &rule));
    SQW_TRY(sqw_evaluate_shape(problem, &rule, &sequence, 0, output));
    output->shape[0] = 0;
    return SQW_OK;
}

static sqw_status describe(const sqw_problem *problem, const sqw_tensor *input,
                           sqw_shape_rule *rule)
{
    if (input->offsets && problem->insists_on_time_minor)
        return sqw_invalid("time_major is false, but a ragged batch always has frames as rows");
    return problem->op->describe(problem, input, rule);
}

sqw_status sqw_describe_output(const sqw_problem *problem, const sqw_tensor *input,
                               sqw_tensor *output)
{
    sqw_shape_rule rule;
    SQW_TRY(describe(problem, input, &rule));
    const int64_t sequences = sqw_gives_ragged(problem, input) ? input->sequences : 0;
    int64_t rows = 0;
    if (sequences)
        SQW_TRY(count_all_rows(problem, input, NULL, &rows));
    SQW_TRY(sqw_evaluate_shape(problem, &rule, input, rows, output));
    output->sequences = sequences;
    return SQW_OK;
}

sqw_status sqw_output_rules(const sqw_plan *plan, const sqw_tensor *input,
                            sqw_axis_rule rules[SQW_MAX_RANK])
{
    SQW_REQUIRE(plan);
    SQW_REQUIRE(rules);
    if (plan->problem->op->count_rows)
        return sqw_fail(SQW_UNSUPPORTED, "no rule gives the length of a %s's result",
                        plan->problem->op->info.name);
    SQW_TRY(sqw_check_tensor("input", input));
    sqw_shape_rule rule;
    SQW_TRY(describe(plan->problem, input, &rule));
    memcpy(rules, rule.axes, (size_t)rule.rank * sizeof *rules);
    return SQW_OK;
}

sqw_status sqw_output_shape(const sqw_plan *plan, const sqw_tensor *input, sqw_tensor *output)
{
    SQW_REQUIRE(plan);
    SQW_REQUIRE(output);
    SQW_TRY(sqw_check_tensor("input", input));
    return sqw_describe_output(plan->problem, input, output);
}

sqw_status sqw_output_offsets(const sqw_plan *plan, const sqw_tensor *input, int64_t *offsets)
{
    SQW_REQUIRE(offsets);
    sqw_tensor output;
    SQW_TRY(sqw_output_shape(plan, input, &output));
    if (!sqw_gives_ragged(plan->problem, input))
        return sqw_invalid("the result of %s on this input is dense, and has no offsets",
                           plan->problem->op->info.name);
    return count_all_rows(plan->problem, input, offsets, &output.shape[0]);
}
