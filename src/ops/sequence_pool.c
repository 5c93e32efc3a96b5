#include "ops/sequence_pool.h"

#include "ops/rows.h"
#include "seqwave/sequence_pool.h"

typedef sqw_sequence_pool_options options_type;

static const char *const type_names[] = {"sum",   "average", "sqrt", "max",
                                         "first", "last",    "std",  NULL};

static const sqw_option option_table[] = {
    {SQW_OPTION(pool_type, "how the rows are reduced"), SQW_CHOICE(type_names), SQW_REQUIRED},
    {SQW_OPTION(pad_value, "the result for an empty sequence"), SQW_REAL,
     SQW_DEFAULT(REAL, real, 0)},
};

static sqw_status init(sqw_problem *problem, void *given)
{
    sqw_pool_problem *pool = (sqw_pool_problem *)problem;
    const options_type *options = given;
    problem->input_layout.axes = problem->output_layout.axes = SQW_AXES_WHOLE;
    pool->type = (sqw_pool_type)sqw_index_of(options->pool_type, type_names);
    pool->pad_value = options->pad_value;
    return SQW_OK;
}

static sqw_status describe(const sqw_problem *problem, const sqw_tensor *input,
                           sqw_shape_rule *output)
{
    (void)problem;
    SQW_TRY(sqw_check_floating("input", input));
    if (input->offsets) {
        *output = sqw_leading_axes(input->dtype, input->rank);
        output->axes[0].input_axis = SQW_SEQUENCE_COUNT;
        return SQW_OK;
    }
    SQW_TRY(sqw_check_rows(input));
    *output = sqw_leading_axes(input->dtype, input->rank - 1);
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

static int64_t byte_stride(const sqw_tensor *tensor, int axis)
{
    return tensor && axis >= 0 ? tensor->strides[axis] * (int64_t)sqw_dtype_size(tensor->dtype) : 0;
}

/* Joins an axis of the input to one of the output. -1 is for a tensor that lacks it. */
static sqw_pool_axis join_axes(const sqw_tensor *const *tensors, int64_t size, int input_axis,
                               int output_axis)
{
    sqw_pool_axis axis = {.size = size};
    for (int i = 0; i < SQW_POOL_OPERANDS; i++)
        axis.strides[i] = byte_stride(tensors[i], i == SQW_POOL_OUTPUT ? output_axis : input_axis);
    return axis;
}

sqw_pool_geometry sqw_pool_geometry_of(const sqw_job *job)
{
    const sqw_args *args = &job->args;
    const sqw_tensor *input = args->input;
    const sqw_tensor *const tensors[SQW_POOL_OPERANDS] = {
        input, args->grad_output ? args->grad_output : args->output, args->grad_input};
    const bool ragged = input->offsets;
    const int time = ragged ? 0 : input->rank - 2;
    sqw_pool_geometry geometry = {
        .time = join_axes(tensors, input->shape[time], time, -1),
        .batch = ragged ? join_axes(tensors, input->sequences, -1, 0)
                        : join_axes(tensors, time ? input->shape[0] : 1, time - 1, time - 1),
        .columns = 1,
    };
    for (int i = 0; i < SQW_POOL_OPERANDS; i++)
        geometry.data[i] = tensors[i] ? tensors[i]->data : NULL;
    for (int axis = time + 1; axis < input->rank; axis++) {
        geometry.axes[geometry.rank++] =
            join_axes(tensors, input->shape[axis], axis, ragged ? axis : axis - 1);
        geometry.columns *= input->shape[axis];
    }
    if (!geometry.rank)
        geometry.axes[geometry.rank++].size = 1;
    return geometry;
}
