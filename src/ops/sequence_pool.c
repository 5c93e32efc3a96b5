#include "ops/sequence_pool.h"

#include "ops/rows.h"
#include "seqwave/sequence_pool.h"

typedef sqw_sequence_pool_options options_type;

static const char *const type_names[] = {"sum", "average", "sqrt", "max", "first", "last", NULL};

static const sqw_option option_table[] = {
    {SQW_OPTION(pool_type, "how the rows are reduced"), SQW_CHOICE(type_names), SQW_REQUIRED},
    {SQW_OPTION(pad_value, "the result for an empty sequence"), SQW_REAL,
     SQW_DEFAULT(REAL, real, 0)},
};

static sqw_status init(sqw_problem *problem, void *given)
{
    sqw_pool_problem *pool = (sqw_pool_problem *)problem;
    const options_type *options = given;
    problem->input_layout.axes = SQW_AXES_TIME_MAJOR;
    problem->output_layout.axes = SQW_AXES_ONE_ROW;
    pool->type = (sqw_pool_type)sqw_index_of(options->pool_type, type_names);
    pool->pad_value = options->pad_value;
    return SQW_OK;
}

static sqw_status describe(const sqw_problem *problem, const sqw_tensor *input,
                           sqw_shape_rule *output)
{
    (void)problem;
    SQW_TRY(sqw_check_floating("input", input));
    SQW_TRY(sqw_check_rows(input));
    *output = sqw_leading_axes(input->dtype, input->offsets ? 2 : input->rank - 1);
    if (input->offsets)
        output->axes[0].input_axis = SQW_SEQUENCE_COUNT;
    output->axes[output->rank - 1].input_axis = input->rank - 1;
    return SQW_OK;
}

const sqw_operator sqw_sequence_pool_operator = {
    .info = {"sequence_pool", "Reduce each sequence of rows to one row", SQW_REDUCES},
    .table = {option_table, SQW_COUNT(option_table), sizeof(options_type),
              SQW_SIZE_THROUGH(options_type, pad_value)},
    .problem_size = sizeof(sqw_pool_problem),
    .init = init,
    .describe = describe,
};
