/* Making plans, and asking them about shapes. */
#include "api/plan.h"

#include "base/float_mode.h"
#include "base/memory.h"
#include "base/options.h"
#include "base/tensor.h"

static sqw_status choose_engine(sqw_device device, const sqw_engine *cpu, const sqw_engine *cuda,
                                const sqw_engine **engine)
{
    SQW_TRY(sqw_check_range("device.kind", device.kind, SQW_CPU, SQW_CUDA));
    SQW_TRY(sqw_check_range("device.index", device.index, 0, INT32_MAX));
    *engine = device.kind == SQW_CPU ? cpu : cuda;
    if (!*engine)
        return sqw_fail(SQW_UNSUPPORTED, "the device is %s, but seqwave was built without CUDA",
                        sqw_device_text(device).text);
    return SQW_OK;
}

static sqw_status fill_plan(sqw_plan *plan, const sqw_operator *op, const sqw_engine *cpu,
                            const sqw_engine *cuda, const void *options)
{
    plan->problem = sqw_alloc_zeroed(1, op->problem_size);
    if (!plan->problem)
        return SQW_OUT_OF_MEMORY;
    plan->problem->op = op;
    SQW_TRY(op->init(plan->problem, options));
    SQW_TRY(choose_engine(plan->problem->device, cpu, cuda, &plan->engine));
    plan->state = sqw_alloc_zeroed(1, plan->engine->state_size);
    if (!plan->state)
        return SQW_OUT_OF_MEMORY;
    return plan->engine->prepare ? plan->engine->prepare(plan->problem, plan->state) : SQW_OK;
}

sqw_status sqw_plan_create(const sqw_operator *op, const sqw_engine *cpu, const sqw_engine *cuda,
                           const void *options, sqw_plan **plan)
{
    SQW_REQUIRE(plan);
    *plan = sqw_alloc_zeroed(1, sizeof **plan);
    if (!*plan)
        return SQW_OUT_OF_MEMORY;
    const uint64_t mode = sqw_enter_float_mode();
    const sqw_status status = fill_plan(*plan, op, cpu, cuda, options);
    sqw_leave_float_mode(mode);
    if (status != SQW_OK) {
        sqw_plan_destroy(*plan);
        *plan = NULL;
    }
    return status;
}

void sqw_plan_destroy(sqw_plan *plan)
{
    if (!plan)
        return;
    if (plan->state && plan->engine->release)
        plan->engine->release(plan->state);
    if (plan->problem && plan->problem->op->release)
        plan->problem->op->release(plan->problem);
    sqw_free(plan->state);
    sqw_free(plan->problem);
    sqw_free(plan);
}

/* Adds up the output rows of a ragged input, and writes the offsets on the way if asked. */
static sqw_status count_all_rows(const sqw_problem *problem, const sqw_tensor *input,
                                 int64_t *offsets, int64_t *total)
{
    *total = 0;
    for (int64_t s = 0; s < input->sequences; s++) {
        int64_t rows;
        SQW_TRY(
            problem->op->count_rows(problem, s, input->offsets[s + 1] - input->offsets[s], &rows));
        if (offsets)
            offsets[s] = *total;
        *total = sqw_size_sum(*total, rows);
    }
    if (offsets)
        offsets[input->sequences] = *total;
    return SQW_OK;
}

sqw_status sqw_describe_output(const sqw_problem *problem, const sqw_tensor *input,
                               sqw_tensor *output)
{
    if (input->offsets && problem->insists_on_time_minor)
        return sqw_invalid("time_major is false, but a ragged batch always has frames as rows");
    sqw_tensor result = {.device = problem->device};
    SQW_TRY(problem->op->describe(problem, input, &result));
    const bool ragged = input->offsets && problem->op->count_rows;
    if (ragged)
        SQW_TRY(count_all_rows(problem, input, NULL, &result.shape[0]));
    sqw_make_contiguous(&result);
    SQW_TRY(sqw_check_tensor("the result", &result));
    result.sequences = ragged ? input->sequences : 0;
    *output = result;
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
    if (!input->offsets || !plan->problem->op->count_rows)
        return sqw_invalid("the result of %s on this input is dense, and has no offsets",
                           plan->problem->op->name);
    return count_all_rows(plan->problem, input, offsets, &output.shape[0]);
}
