/* Applying an operator's shape rule. The inputs here are known to be well-formed. */
#ifndef SQW_API_SHAPES_H
#define SQW_API_SHAPES_H

#include "ops/operator.h"

static inline bool sqw_gives_ragged(const sqw_problem *problem, const sqw_tensor *input)
{
    return input->offsets && !(problem->traits & SQW_REDUCES);
}

/* The output rows for one ragged or streamed sequence, unless its length is refused. */
static inline sqw_status sqw_count_rows(const sqw_problem *problem, int64_t sequence,
                                        int64_t length, int64_t *rows)
{
    if (problem->op->count_rows)
        return problem->op->count_rows(problem, sequence, length, rows);
    if (problem->op->check_length)
        SQW_TRY(problem->op->check_length(problem, sequence, length));
    *rows = sqw_apply_rule(&problem->length, length);
    return SQW_OK;
}

/* If so, a ragged output has the input's offsets, and no sequence need be looked at. */
static inline bool sqw_keeps_offsets(const sqw_problem *problem)
{
    const sqw_axis_rule *rule = &problem->length;
    return rule->multiplier == 1 && !rule->offset && rule->divisor == 1 &&
           !problem->op->check_length && !problem->op->count_rows;
}

/* What a ragged batch of rows like `input` gives, as a dense tensor of no rows. */
sqw_status sqw_describe_rows(const sqw_problem *problem, const sqw_tensor *input,
                             sqw_tensor *output);

/* The contiguous tensor that a rule gives for an input. A ragged one has `rows` rows in all. */
sqw_status sqw_evaluate_shape(const sqw_problem *problem, const sqw_shape_rule *rule,
                              const sqw_tensor *input, int64_t rows, sqw_tensor *output);

/* As sqw_output_shape. */
sqw_status sqw_describe_output(const sqw_problem *problem, const sqw_tensor *input,
                               sqw_tensor *output);

#endif
