/* Running plans, forward and backward. */
#include "api/job.h"
#include "api/shapes.h"
#include "api/workspace.h"
#include "base/float_mode.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/tensor.h"
#include "seqwave/runtime.h"

static const sqw_pass *pass_of(const sqw_plan *plan, sqw_direction direction)
{
    return direction == SQW_FORWARD ? &plan->engine->forward : &plan->engine->backward;
}

static int thread_limit(const sqw_job *job)
{
    if (job->problem->device.kind != SQW_CPU)
        return 1;
    return job->args.threads ? (int)job->args.threads : sqw_get_num_threads();
}

static sqw_status workspace_size(const sqw_plan *plan, const sqw_args *args,
                                 sqw_direction direction, size_t *bytes)
{
    SQW_REQUIRE(bytes);
    sqw_job job;
    SQW_TRY(sqw_job_open(plan, args, direction, &job));
    return sqw_workspace_bytes(pass_of(plan, direction)->scratch(&job), thread_limit(&job), bytes);
}

sqw_status sqw_workspace_size(const sqw_plan *plan, const sqw_args *args, size_t *bytes)
{
    return workspace_size(plan, args, SQW_FORWARD, bytes);
}

sqw_status sqw_backward_workspace_size(const sqw_plan *plan, const sqw_args *args, size_t *bytes)
{
    return workspace_size(plan, args, SQW_BACKWARD, bytes);
}

static bool has_work(const sqw_args *args, sqw_direction direction)
{
    if (direction == SQW_FORWARD)
        return sqw_element_count(args->output) > 0;
    return (args->grad_input && sqw_element_count(args->grad_input)) || args->grad_weight ||
           args->grad_bias || args->grad_padding_data;
}

static sqw_status run(const sqw_plan *plan, const sqw_args *args, sqw_direction direction)
{
    sqw_job job;
    SQW_TRY(sqw_job_open(plan, args, direction, &job));
    SQW_TRY(sqw_job_check_memory(&job, direction));
    if (!has_work(&job.args, direction))
        return SQW_OK;

    const sqw_pass *pass = pass_of(plan, direction);
    const sqw_scratch scratch = pass->scratch(&job);
    job.threads = sqw_useful_threads(thread_limit(&job), scratch.cycles);

    void *memory = job.args.workspace, *own = NULL;
    size_t bytes = job.args.workspace_size;
    if (!memory && job.problem->device.kind == SQW_CPU) {
        SQW_TRY(sqw_workspace_bytes(scratch, job.threads, &bytes));
        memory = own = bytes ? sqw_alloc((int64_t)bytes, 1) : NULL;
        if (bytes && !own)
            return SQW_OUT_OF_MEMORY;
    }
    sqw_status status = sqw_attach_workspace(&job, scratch, memory, bytes);
    if (status == SQW_OK) {
        const uint64_t mode = sqw_enter_float_mode();
        status = pass->run(&job);
        sqw_leave_float_mode(mode);
        SQW_CLEAR_FENCES(memory, memory ? bytes : 0);
    }
    sqw_free(own);
    return status;
}

sqw_status sqw_run(const sqw_plan *plan, const sqw_args *args)
{
    return run(plan, args, SQW_FORWARD);
}

sqw_status sqw_backward(const sqw_plan *plan, const sqw_args *args)
{
    return run(plan, args, SQW_BACKWARD);
}

static sqw_status allocate_and_run(const sqw_plan *plan, const sqw_tensor *input, int threads,
                                   sqw_tensor *result)
{
    result->data = sqw_alloc(sqw_element_count(result), sqw_dtype_size(result->dtype));
    if (!result->data)
        return SQW_OUT_OF_MEMORY;
    if (sqw_gives_ragged(plan->problem, input)) {
        int64_t *offsets = sqw_alloc(input->sequences + 1, sizeof *offsets);
        if (!offsets)
            return SQW_OUT_OF_MEMORY;
        result->offsets = offsets;
        SQW_TRY(sqw_output_offsets(plan, input, offsets));
    }
    sqw_args args = sqw_args_defaults();
    args.input = input;
    args.output = result;
    args.threads = threads;
    return sqw_run(plan, &args);
}

sqw_status sqw_apply_on_threads(const sqw_plan *plan, const sqw_tensor *input, int threads,
                                sqw_tensor *output)
{
    SQW_REQUIRE(output);
    sqw_tensor result;
    SQW_TRY(sqw_output_shape(plan, input, &result));
    if (result.device.kind != SQW_CPU)
        return sqw_fail(SQW_UNSUPPORTED, "sqw_apply allocates host memory; on %s use sqw_run",
                        sqw_device_text(result.device).text);
    const sqw_status status = allocate_and_run(plan, input, threads, &result);
    if (status == SQW_OK)
        *output = result;
    else
        sqw_tensor_free(&result);
    return status;
}

sqw_status sqw_apply(const sqw_plan *plan, const sqw_tensor *input, sqw_tensor *output)
{
    return sqw_apply_on_threads(plan, input, 0, output);
}

void sqw_tensor_free(sqw_tensor *tensor)
{
    if (!tensor)
        return;
    sqw_free(tensor->data);
    sqw_free((void *)tensor->offsets);
    *tensor = (sqw_tensor){0};
}
