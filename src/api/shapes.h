/* Applying an operator's shape rule. The inputs here are known to be well-formed. */
#ifndef SQW_API_SHAPES_H
#define SQW_API_SHAPES_H

#include "ops/operator.h"

static inline bool sqw_gives_ragged(const sqw_problem *problem, const sqw_tensor *input)
{
    return input->offsets && !(problem->traits & SQW_REDUCES);
}

/* The output rows for one ragged or streamed sequence, unless its length is refused. */
sqw_status sqw_count_rows(const sqw_problem *problem, int64_t sequence, int64_t length,
                          int64_t *rows);

/* The contiguous tensor that a rule gives for an input. A ragged one has `rows` rows in all. */
sqw_status sqw_evaluate_shape(const sqw_problem *problem, const sqw_shape_rule *rule,
                              const sqw_tensor *input, int64_t rows, sqw_tensor *output);

/* As sqw_output_shape. */
sqw_status sqw_describe_output(const sqw_problem *problem, const sqw_tensor *input,
                               sqw_tensor *output);

#endif
