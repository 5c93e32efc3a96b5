/* Making plans, and what they say about themselves. */
#include "api/plan.h"

#include "api/kept_options.h"
#include "base/float_mode.h"
#include "base/memory.h"
#include "base/tensor.h"
#include "seqwave/runtime.h"

static sqw_status read_request(const sqw_option_table *table, sqw_request request,
                               sqw_common_options *options)
{
    if (!request.by_key)
        return sqw_options_from_struct(table, request.options, options);
    SQW_TRY(sqw_check_range("count", request.count, 0, INT32_MAX));
    if (request.count && !request.values)
        return sqw_invalid("values is NULL");
    SQW_TRY(sqw_options_from_values(table, request.values, request.count, options));
    options->device = request.device;
    return SQW_OK;
}

static sqw_status choose_engine(const sqw_registration *entry, sqw_device device,
                                const sqw_engine **engine)
{
    SQW_TRY(sqw_check_range("device.kind", device.kind, SQW_CPU, SQW_CUDA));
    SQW_TRY(sqw_check_range("device.index", device.index, 0, INT32_MAX));
    *engine = device.kind == SQW_CPU ? entry->cpu : entry->cuda;
    if (*engine)
        return SQW_OK;
    if (sqw_has_cuda())
        return sqw_fail(SQW_UNSUPPORTED, "the device is %s, but %s runs only on the CPU",
                        sqw_device_text(device).text, entry->op->info.name);
    return sqw_fail(SQW_UNSUPPORTED, "the device is %s, but seqwave was built without CUDA",
                    sqw_device_text(device).text);
}

static void print_plan(const sqw_plan *plan, const void *options, sqw_writer *out)
{
    const sqw_problem *problem = plan->problem;
    sqw_write(out, "%s(", problem->op->info.name);
    if (problem->op->print)
        problem->op->print(problem, out);
    else
        sqw_print_options(&problem->op->table, options, out);

    char kernel[160] = "";
    if (plan->engine->name_kernel)
        plan->engine->name_kernel(problem, plan->state, kernel, sizeof kernel);
    sqw_write(out, ")\non %s%s%s", sqw_device_text(problem->device).text, *kernel ? ": " : "",
              kernel);
}

/* This is done now, because the options point to memory that the caller may free. */
static sqw_status write_text(sqw_plan *plan, const void *options)
{
    sqw_number_format previous;
    SQW_TRY(sqw_enter_plain_numbers(&previous));
    sqw_writer counted = {0};
    print_plan(plan, options, &counted);
    plan->text = sqw_alloc((int64_t)counted.used + 1, 1);
    if (plan->text)
        print_plan(plan, options, &(sqw_writer){plan->text, counted.used + 1, 0});
    sqw_leave_plain_numbers(previous);
    return plan->text ? SQW_OK : SQW_OUT_OF_MEMORY;
}

/* `options` has room for two structs: one for `init` to resolve, and one as it was given. */
static sqw_status fill_plan(sqw_plan *plan, const sqw_registration *entry, sqw_request request,
                            sqw_common_options *options)
{
    const sqw_operator *op = entry->op;
    SQW_TRY(read_request(&op->table, request, options));
    SQW_TRY(sqw_check_options(&op->table, options));

    sqw_problem *problem = plan->problem = sqw_alloc_zeroed(1, op->problem_size);
    if (!problem)
        return SQW_OUT_OF_MEMORY;
    problem->op = op;
    problem->device = options->device;
    problem->traits = op->info.traits;
    problem->length = (sqw_axis_rule){0, 1, 0, 1};
    const void *given = memcpy((char *)options + op->table.size, options, op->table.size);
    SQW_TRY(op->init(problem, options));
    SQW_TRY(sqw_keep_options(plan, given, options));

    SQW_TRY(choose_engine(entry, problem->device, &plan->engine));
    plan->state = sqw_alloc_zeroed(1, plan->engine->state_size);
    if (!plan->state)
        return SQW_OUT_OF_MEMORY;
    if (plan->engine->prepare)
        SQW_TRY(plan->engine->prepare(problem, plan->state));
    return write_text(plan, options);
}

sqw_status sqw_make_plan(const sqw_registration *entry, sqw_request request, sqw_plan **plan)
{
    sqw_plan *made = sqw_alloc_zeroed(1, sizeof *made);
    sqw_common_options *options = made ? sqw_alloc(2, entry->op->table.size) : NULL;
    const uint64_t mode = sqw_enter_float_mode();
    const sqw_status status =
        options ? fill_plan(made, entry, request, options) : SQW_OUT_OF_MEMORY;
    sqw_leave_float_mode(mode);
    sqw_free(options);
    if (status == SQW_OK)
        *plan = made;
    else
        sqw_plan_destroy(made);
    return status;
}

void sqw_plan_destroy(sqw_plan *plan)
{
    if (!plan || atomic_fetch_sub(&plan->other_owners, 1) > 0)
        return;
    if (plan->state && plan->engine->release)
        plan->engine->release(plan->state);
    if (plan->problem && plan->problem->op->release)
        plan->problem->op->release(plan->problem);
    sqw_free(plan->text);
    sqw_free(plan->values);
    sqw_free(plan->state);
    sqw_free(plan->problem);
    sqw_free(plan);
}

const sqw_operator_info *sqw_plan_operator(const sqw_plan *plan)
{
    return plan ? &plan->problem->op->info : NULL;
}

uint32_t sqw_plan_traits(const sqw_plan *plan)
{
    return plan ? plan->problem->traits : 0;
}

const char *sqw_plan_text(const sqw_plan *plan)
{
    return plan ? plan->text : "";
}

const char *sqw_plan_warning(const sqw_plan *plan, int index)
{
    return plan && index >= 0 && index < plan->problem->warning_count
               ? plan->problem->warnings[index]
               : NULL;
}

const char *sqw_input_warning(const sqw_plan *plan, const sqw_tensor *input)
{
    static _Thread_local char text[2 * SQW_WARNING_BYTES];
    sqw_writer out = {text, sizeof text, 0};
    if (plan && plan->problem->op->doubt_input && sqw_check_tensor("input", input) == SQW_OK)
        plan->problem->op->doubt_input(plan->problem, input, &out);
    return out.used ? text : NULL;
}
