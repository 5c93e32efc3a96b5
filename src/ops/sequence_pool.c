#include "ops/sequence_pool.h"

#include "base/options.h"
#include "ops/rows.h"
#include "seqwave/sequence_pool.h"

static sqw_status init(sqw_problem *problem, const void *given)
{
    static const char *const types[] = {"sum", "average", "sqrt", "max", "first", "last", NULL};
    sqw_pool_problem *pool = (sqw_pool_problem *)problem;
    sqw_sequence_pool_options options = sqw_sequence_pool_defaults();
    SQW_TRY(sqw_read_options("options", given, &options, sizeof options));
    int type;
    SQW_TRY(sqw_choose("pool_type", options.pool_type, types, &type));
    problem->device = options.device;
    problem->input_layout.axes = SQW_AXES_TIME_MAJOR;
    problem->output_layout.axes = SQW_AXES_ONE_ROW;
    pool->type = (sqw_pool_type)type;
    pool->pad_value = options.pad_value;
    return SQW_OK;
}

static sqw_status describe(const sqw_problem *problem, const sqw_tensor *input, sqw_tensor *output)
{
    (void)problem;
    SQW_TRY(sqw_check_floating("input", input));
    SQW_TRY(sqw_check_rows(input));
    output->dtype = input->dtype;
    output->rank = input->offsets ? 2 : input->rank - 1;
    output->shape[0] = input->offsets ? input->sequences : input->shape[0];
    output->shape[output->rank - 1] = input->shape[input->rank - 1];
    return SQW_OK;
}

const sqw_operator sqw_sequence_pool_operator = {
    .name = "sequence_pool",
    .problem_size = sizeof(sqw_pool_problem),
    .init = init,
    .describe = describe,
};
