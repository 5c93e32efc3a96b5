#include "api/job.h"

#include "api/shapes.h"
#include "base/tensor.h"
#include "seqwave/runtime.h"

typedef enum role_use { UNUSED, SHAPE_ONLY, READ, WRITTEN } role_use;

typedef struct role {
    const char *name;
    const sqw_tensor *tensor;
    role_use use;
    bool ragged_allowed;
} role;

enum { ROLE_COUNT = 11 };

/* How a pass uses an array that the operator's table allows a run to bring, or its gradient. */
static role_use use_of(const sqw_job *job, const sqw_tensor *array, const char *name, uint32_t flag,
                       role_use use)
{
    const sqw_option_table *table = &job->problem->op->table;
    for (int i = 0; array && i < table->count; i++)
        if (table->options[i].info.flags & flag && !strcmp(table->options[i].info.role, name))
            return use;
    return UNUSED;
}

static void list_roles(const sqw_job *job, sqw_direction direction, role roles[ROLE_COUNT])
{
#define ARRAY(name)                                                                                \
#name, args->name, use_of(job, args->name, #name, SQW_OPTION_PER_RUN, READ), false
#define GRADIENT(name)                                                                             \
    "grad_" #name, args->grad_##name,                                                              \
        use_of(job, args->grad_##name, #name, SQW_OPTION_HAS_GRADIENT, gradient), false
    const sqw_args *args = &job->args;
    const bool backward = direction == SQW_BACKWARD, linear = job->problem->traits & SQW_IS_LINEAR;
    const role_use gradient = backward ? WRITTEN : UNUSED;
    const role all[ROLE_COUNT] = {
        {"input", args->input, backward && linear ? SHAPE_ONLY : READ, true},
        {"output", args->output, backward ? READ : WRITTEN, true},
        {ARRAY(window)},
        {ARRAY(weight)},
        {ARRAY(bias)},
        {ARRAY(padding_data)},
        {"grad_output", args->grad_output, backward ? READ : UNUSED, true},
        {"grad_input", args->grad_input, gradient, true},
        {GRADIENT(weight)},
        {GRADIENT(bias)},
        {GRADIENT(padding_data)},
    };
    memcpy(roles, all, sizeof all);
}

static sqw_status check_roles(const sqw_job *job, sqw_direction direction)
{
    role roles[ROLE_COUNT];
    list_roles(job, direction, roles);
    for (const role *r = roles; r < roles + ROLE_COUNT; r++) {
        if (!r->tensor)
            continue;
        if (r->use == UNUSED)
            return sqw_invalid("%s is given, but the %s pass of %s takes none", r->name,
                               direction == SQW_FORWARD ? "forward" : "backward",
                               job->problem->op->info.name);
        SQW_TRY(sqw_check_tensor(r->name, r->tensor));
        if (r->tensor->offsets && !r->ragged_allowed)
            return sqw_invalid("%s is ragged, but must be dense", r->name);
    }
    return SQW_OK;
}

static sqw_status check_sequences(const char *name, const sqw_tensor *tensor, bool ragged,
                                  int64_t sequences)
{
    if (!tensor->offsets == ragged)
        return sqw_invalid("%s is %s, but must be %s", name, ragged ? "dense" : "ragged",
                           ragged ? "ragged, with offsets" : "dense");
    if (ragged && tensor->sequences != sequences)
        return sqw_invalid("%s has %" PRId64 " sequences, but must have %" PRId64, name,
                           tensor->sequences, sequences);
    return SQW_OK;
}

static sqw_status check_offset(const char *name, const sqw_tensor *tensor, int64_t s,
                               int64_t expected)
{
    if (tensor->offsets[s] != expected)
        return sqw_invalid("%s: offsets[%" PRId64 "] is %" PRId64 ", but must be %" PRId64, name, s,
                           tensor->offsets[s], expected);
    return SQW_OK;
}

/* `tensor` is the output or its gradient, and may be absent. */
static sqw_status check_like_output(const char *name, const sqw_tensor *tensor,
                                    const sqw_problem *problem, const sqw_tensor *input,
                                    sqw_tensor expected)
{
    if (!tensor)
        return SQW_OK;
    const bool ragged = sqw_gives_ragged(problem, input);
    SQW_TRY(check_sequences(name, tensor, ragged, input->sequences));
    if (problem->traits & SQW_ANY_LENGTH) {
        expected.shape[expected.rank - 1] = tensor->shape[tensor->rank - 1];
        return sqw_check_shape(name, tensor, &expected);
    }
    SQW_TRY(sqw_check_shape(name, tensor, &expected));
    if (ragged && sqw_keeps_offsets(problem) &&
        !memcmp(tensor->offsets, input->offsets, (size_t)input->sequences * sizeof *input->offsets))
        return SQW_OK;
    for (int64_t s = 0; ragged && s < input->sequences; s++) {
        int64_t rows;
        SQW_TRY(sqw_count_rows(problem, s, input->offsets[s + 1] - input->offsets[s], &rows));
        SQW_TRY(check_offset(name, tensor, s + 1, tensor->offsets[s] + rows));
    }
    return SQW_OK;
}

static sqw_status check_grad_input(const sqw_tensor *gradient, const sqw_tensor *input)
{
    const sqw_dtype part = sqw_part_dtype(gradient->dtype);
    if (part != SQW_FLOAT16 && part != SQW_BFLOAT16 && part != SQW_FLOAT32 && part != SQW_FLOAT64)
        return sqw_fail(SQW_INVALID_TYPE,
                        "grad_input is %s, but only floating types have gradients",
                        sqw_dtype_name(gradient->dtype));
    SQW_TRY(check_sequences("grad_input", gradient, input->offsets, input->sequences));
    SQW_TRY(sqw_check_shape("grad_input", gradient, input));
    for (int64_t s = 0; input->offsets && s < input->sequences; s++)
        SQW_TRY(check_offset("grad_input", gradient, s, input->offsets[s]));
    return SQW_OK;
}

static void view(const sqw_tensor *tensor, sqw_layout layout, sqw_batch *batch)
{
    if (tensor && layout.axes != SQW_AXES_WHOLE)
        *batch = sqw_batch_of(tensor, layout);
}

sqw_status sqw_job_open(const sqw_plan *plan, const sqw_args *args, sqw_direction direction,
                        sqw_job *job)
{
    SQW_REQUIRE(plan);
    const sqw_problem *problem = plan->problem;
    *job = (sqw_job){.problem = problem, .state = plan->state, .args = sqw_args_defaults()};
    SQW_TRY(sqw_read_struct("args", args, SQW_SIZE_THROUGH(sqw_args, threads), &job->args,
                            sizeof job->args));
    args = &job->args;
    SQW_TRY(sqw_check_range("threads", args->threads, 0, SQW_MAX_THREADS));
    SQW_TRY(check_roles(job, direction));

    if (direction == SQW_BACKWARD) {
        SQW_REQUIRE(args->grad_output);
        if (!args->input && problem->traits & SQW_IS_LINEAR)
            job->args.input = args->grad_input;
    }
    SQW_REQUIRE(args->input);
    sqw_tensor expected;
    SQW_TRY(sqw_describe_output(problem, args->input, &expected));
    SQW_TRY(check_like_output("output", args->output, problem, args->input, expected));
    SQW_TRY(check_like_output("grad_output", args->grad_output, problem, args->input, expected));
    if (args->grad_input)
        SQW_TRY(check_grad_input(args->grad_input, args->input));
    if (problem->op->check)
        SQW_TRY(problem->op->check(problem, args));

    view(args->input, problem->input_layout, &job->input);
    view(args->output, problem->output_layout, &job->output);
    view(args->grad_input, problem->input_layout, &job->grad_input);
    view(args->grad_output, problem->output_layout, &job->grad_output);
    return SQW_OK;
}

static bool is_touched(const role *r)
{
    return r->tensor && r->use >= READ;
}

sqw_status sqw_job_check_memory(const sqw_job *job, sqw_direction direction)
{
    const sqw_args *args = &job->args;
    if (direction == SQW_FORWARD)
        SQW_REQUIRE(args->output);
    const int64_t workspace_bytes =
        args->workspace_size < (size_t)SQW_MAX_SIZE ? (int64_t)args->workspace_size : SQW_MAX_SIZE;
    const sqw_tensor workspace =
        sqw_vector(args->workspace, SQW_UINT8, args->workspace ? workspace_bytes : 0);

    role roles[ROLE_COUNT];
    list_roles(job, direction, roles);
    for (const role *r = roles; r < roles + ROLE_COUNT; r++) {
        if (!is_touched(r))
            continue;
        SQW_TRY(sqw_check_data(r->name, r->tensor, job->problem->device));
        if (sqw_tensors_overlap(r->tensor, &workspace))
            return sqw_invalid("%s overlaps the workspace", r->name);
        if (r->use == WRITTEN)
            SQW_TRY(sqw_check_writable(r->name, r->tensor));
        for (const role *earlier = roles; earlier < r; earlier++)
            if (is_touched(earlier) && (r->use == WRITTEN || earlier->use == WRITTEN) &&
                sqw_tensors_overlap(r->tensor, earlier->tensor))
                return sqw_invalid("%s overlaps %s; they must be separate memory", r->name,
                                   earlier->name);
    }
    return SQW_OK;
}
