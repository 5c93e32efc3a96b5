/* The operators chain and sum: which steps fit together, and the shapes that they give. */
#include "api/chain/chain.h"

#include <math.h>
#include <stdio.h>

#include "api/shapes.h"
#include "base/memory.h"
#include "base/tensor.h"

typedef struct options_type {
    size_t size;
    sqw_device device;
    sqw_plan *const *steps;
    int count;
    double scale;
} options_type;

static const sqw_option sum_options[] = {
    {SQW_OPTION(scale, "multiplies the sum"), SQW_REAL, SQW_DEFAULT(REAL, real, 1)},
};

static const sqw_operator chain_operator, sum_operator;

static const sqw_chain_problem *chain_of(const sqw_problem *problem)
{
    return (const sqw_chain_problem *)problem;
}

const sqw_chain_problem *sqw_chain_of(const sqw_plan *plan)
{
    const sqw_operator *op = plan->problem->op;
    return op == &chain_operator || op == &sum_operator ? chain_of(plan->problem) : NULL;
}

static const char *list_name(const sqw_chain_problem *chain)
{
    return chain->is_sum ? "branches" : "steps";
}

sqw_status sqw_blame_step(const sqw_chain_problem *chain, int index, sqw_status status)
{
    if (status != SQW_OK)
        sqw_prefix_error("%s[%d] (%s): ", list_name(chain), index,
                         chain->steps[index]->problem->op->info.name);
    return status;
}

sqw_tensor sqw_rows_like(const sqw_tensor *tensor, int outer_rank)
{
    sqw_tensor rows =
        sqw_dense(NULL, tensor->dtype, tensor->rank - outer_rank, tensor->shape + outer_rank);
    rows.shape[0] = 0;
    return rows;
}

int sqw_outer_rank(const sqw_chain_problem *chain, const sqw_tensor *input)
{
    /* An activation before a resampler, say, takes both samples and rows of one channel. */
    const bool has_channels = !chain->takes_samples ||
                              (!chain->starts_with_samples && input->shape[input->rank - 1] == 1);
    return input->offsets ? 0 : (int)sqw_max(input->rank - 1 - has_channels, 0);
}

sqw_status sqw_fit_step(const sqw_plan *step, sqw_tensor *input, sqw_tensor *output)
{
    const sqw_problem *problem = step->problem;
    if (!sqw_chain_of(step)) {
        const bool wants_samples = problem->input_layout.axes == SQW_AXES_SAMPLES;
        if (wants_samples && input->rank == 2 && input->shape[1] == 1) {
            input->rank = 1;
        } else if (!wants_samples && input->rank == 1 &&
                   sqw_describe_rows(problem, input, output) != SQW_OK) {
            input->rank = 2;
            input->shape[1] = input->strides[1] = 1;
        }
    }
    SQW_TRY(sqw_describe_rows(problem, input, output));
    if (output->rank > 2)
        return sqw_invalid("it gives %s, but a chain passes on only samples or rows; for a "
                           "spectrum, set return_complex",
                           sqw_shape_text(output).text);
    return SQW_OK;
}

static int64_t width(const sqw_tensor *rows)
{
    return rows->rank > 1 ? rows->shape[1] : 1;
}

static sqw_status fit_branch(const sqw_plan *branch, sqw_tensor input, sqw_tensor *first)
{
    sqw_tensor output;
    SQW_TRY(sqw_fit_step(branch, &input, &output));
    SQW_TRY(sqw_check_float32_or_64("its result", &output));
    if (!first->rank)
        *first = output;
    if (output.dtype != first->dtype || width(&output) != width(first))
        return sqw_invalid("it gives %s rows of %" PRId64
                           ", but the first branch gives %s rows of %" PRId64,
                           sqw_dtype_name(output.dtype), width(&output),
                           sqw_dtype_name(first->dtype), width(first));
    return SQW_OK;
}

/* What the steps from `first` on make of rows like `input`. */
static sqw_status fit_steps(const sqw_chain_problem *chain, int first, sqw_tensor input,
                            sqw_tensor *output)
{
    *output = chain->is_sum ? (sqw_tensor){0} : input;
    for (int i = first; i < chain->count; i++) {
        if (!chain->is_sum)
            input = *output;
        SQW_TRY(sqw_blame_step(chain, i,
                               chain->is_sum ? fit_branch(chain->steps[i], input, output)
                                             : sqw_fit_step(chain->steps[i], &input, output)));
    }
    return SQW_OK;
}

/* What a step says of its input before it has seen any. */
typedef struct step_input {
    bool keeps_shape, takes_samples;
    sqw_tensor rows; /* of rank 0 if it does not tell */
} step_input;

static step_input input_of(const sqw_plan *step)
{
    const sqw_chain_problem *chain = sqw_chain_of(step);
    if (chain)
        return (step_input){chain->keeps_shape, chain->takes_samples, chain->input};
    const sqw_problem *problem = step->problem;
    step_input input = {
        problem->op->keeps_shape, problem->input_layout.axes == SQW_AXES_SAMPLES, {0}};
    int64_t history;
    if (problem->op->stream && problem->op->stream->open(problem, &input.rows, &history) != SQW_OK)
        input.rows.rank = 0;
    return input;
}

static bool starts_with_samples(const sqw_plan *step)
{
    const sqw_chain_problem *chain = sqw_chain_of(step);
    return chain ? chain->starts_with_samples : input_of(step).takes_samples;
}

static bool needs_channels(const sqw_plan *step)
{
    const sqw_chain_problem *chain = sqw_chain_of(step);
    for (int i = 0; chain && i < chain->count; i++)
        if (needs_channels(chain->steps[i]))
            return true;
    const sqw_tensor samples[] = {sqw_vector(NULL, SQW_FLOAT32, 0),
                                  sqw_vector(NULL, SQW_FLOAT64, 0)};
    sqw_tensor unused;
    return !chain && sqw_describe_rows(step->problem, &samples[0], &unused) != SQW_OK &&
           sqw_describe_rows(step->problem, &samples[1], &unused) != SQW_OK;
}

/* Looks past the steps that leave samples as samples. */
static void infer_layout(sqw_chain_problem *chain)
{
    chain->starts_with_samples = chain->count > 0;
    for (int i = 0; i < (chain->is_sum ? chain->count : sqw_min(chain->count, 1)); i++)
        chain->starts_with_samples &= starts_with_samples(chain->steps[i]);
    for (int i = 0; i < chain->count && !chain->takes_samples; i++) {
        const step_input input = input_of(chain->steps[i]);
        chain->takes_samples = input.takes_samples;
        if (!chain->is_sum && (!input.keeps_shape || needs_channels(chain->steps[i])))
            break;
    }
}

/* The first step that knows its input tells the chain's, unless an earlier one changes the shape.
 * In any case the steps can be checked from there on. */
static sqw_status infer_input(sqw_chain_problem *chain)
{
    bool sees_input = true;
    for (int i = 0; i < chain->count; i++) {
        step_input input = input_of(chain->steps[i]);
        if (!input.rows.rank) {
            sees_input &= input.keeps_shape || chain->is_sum;
            continue;
        }
        sqw_status status = fit_steps(chain, sees_input ? 0 : i, input.rows, &chain->output);
        if (status == SQW_INVALID_TYPE && input.rows.dtype == SQW_FLOAT32) {
            /* That step may take both types, where another takes one. */
            input.rows.dtype = SQW_FLOAT64;
            if (fit_steps(chain, sees_input ? 0 : i, input.rows, &chain->output) == SQW_OK)
                status = SQW_OK;
            else if (!input.keeps_shape) { /* for the first message */
                input.rows.dtype = SQW_FLOAT32;
                status = fit_steps(chain, sees_input ? 0 : i, input.rows, &chain->output);
            }
        }
        if (sees_input)
            chain->input = input.rows;
        return status;
    }
    if (chain->keeps_shape)
        chain->base.traits |= SQW_ANY_WIDTH;
    return SQW_OK;
}

static double ratio_of(const sqw_plan *step)
{
    const sqw_chain_problem *chain = sqw_chain_of(step);
    const sqw_axis_rule *rule = &step->problem->length;
    if (chain)
        return chain->ratio;
    return rule->input_axis == SQW_FIXED_SIZE ? 0
                                              : (double)rule->multiplier / (double)rule->divisor;
}

/* 0 unless it is a whole number of hertz. */
static int64_t whole_rate(double rate)
{
    return rate < 1e15 && fabs(rate - round(rate)) < 1e-6 ? llround(rate) : 0;
}

/* The first step that names its rate tells the chain's. A change of speed gives a later step
 * another rate on purpose, so that is only a warning. */
static void follow_rates(sqw_chain_problem *chain)
{
    double rate = 0, ratio = 1; /* of a step's input: in hertz, and over the chain's input */
    for (int i = 0; i < chain->count; i++) {
        const sqw_problem *step = chain->steps[i]->problem;
        if (step->input_rate && rate && whole_rate(rate) != step->input_rate)
            sqw_warn(&chain->base,
                     "%s[%d] (%s) takes %" PRId64 " Hz, but is given %g Hz; resample to its rate, "
                     "unless you mean to change the speed",
                     list_name(chain), i, step->op->info.name, step->input_rate, rate);
        if (step->input_rate && !rate && ratio)
            chain->base.input_rate = whole_rate((double)step->input_rate / ratio);
        if (step->input_rate)
            rate = (double)step->input_rate;
        if (!chain->is_sum || i == chain->count - 1) {
            rate *= ratio_of(chain->steps[i]);
            ratio *= ratio_of(chain->steps[i]);
        }
    }
    chain->ratio = ratio;
    chain->output_rate = whole_rate(rate);
}

static sqw_status check_step(const sqw_chain_problem *chain, int index)
{
    const sqw_problem *step = chain->steps[index]->problem;
    if (step->device.kind != SQW_CPU)
        return sqw_fail(SQW_UNSUPPORTED, "it is for %s, but a chain runs only on the CPU",
                        sqw_device_text(step->device).text);
    if (step->insists_on_time_minor)
        return sqw_invalid("time_major is false, but in a chain time comes first");
    if (step->traits & SQW_REDUCES && (chain->is_sum || index < chain->count - 1))
        return sqw_invalid("it leaves one row of each sequence, so it can only end a chain");
    return SQW_OK;
}

static sqw_status take_step(sqw_chain_problem *chain, sqw_plan *step)
{
    if (!step)
        return sqw_invalid("%s[%d] is NULL", list_name(chain), chain->count);
    chain->steps[chain->count++] = sqw_share_plan(step);
    const sqw_chain_problem *nested = sqw_chain_of(step);
    chain->all_steps += 1 + (nested ? nested->all_steps : 0);
    chain->depth = (int)sqw_max(chain->depth, 1 + (nested ? nested->depth : 0));
    SQW_TRY(sqw_check_range("the number of steps", chain->all_steps, 0, SQW_MAX_CHAIN_STEPS));
    return sqw_check_range("the depth of nested chains", chain->depth, 0, SQW_MAX_CHAIN_DEPTH);
}

static sqw_status init(sqw_problem *problem, void *given)
{
    sqw_chain_problem *chain = (sqw_chain_problem *)problem;
    const options_type *options = given;
    chain->is_sum = problem->op == &sum_operator;
    chain->scale = options->scale;
    chain->depth = 1;
    SQW_TRY(sqw_check_range(chain->is_sum ? "the number of branches" : "the number of steps",
                            options->count, chain->is_sum, SQW_MAX_CHAIN_STEPS));
    if (options->count && !options->steps)
        return sqw_invalid("%s is NULL", list_name(chain));
    if (!isfinite((float)chain->scale))
        return sqw_invalid("scale is %g, but must be finite", chain->scale);
    chain->steps = sqw_alloc(options->count, sizeof(sqw_plan *));
    if (!chain->steps)
        return SQW_OUT_OF_MEMORY;
    for (int i = 0; i < options->count; i++)
        SQW_TRY(take_step(chain, options->steps[i]));
    chain->keeps_shape = true;
    for (int i = 0; i < chain->count; i++) {
        SQW_TRY(sqw_blame_step(chain, i, check_step(chain, i)));
        chain->keeps_shape &= input_of(chain->steps[i]).keeps_shape;
        problem->traits |= chain->steps[i]->problem->traits & SQW_REDUCES;
    }
    follow_rates(chain);
    infer_layout(chain);
    return infer_input(chain);
}

static void release(sqw_problem *problem)
{
    for (int i = 0; i < chain_of(problem)->count; i++)
        sqw_plan_destroy(chain_of(problem)->steps[i]);
    sqw_free(chain_of(problem)->steps);
}

static void print(const sqw_problem *problem, sqw_writer *out)
{
    const sqw_chain_problem *chain = chain_of(problem);
    if (chain->scale != 1) {
        sqw_write(out, "scale=");
        sqw_write_real(out, chain->scale);
    }
    for (int i = 0; i < chain->count; i++) {
        sqw_write(out, "\n  %d: ", i);
        sqw_write_indented(out, chain->steps[i]->text, "     ");
    }
    sqw_write(out, "%s", chain->count ? "\n" : "");
}

static sqw_status count_rows(const sqw_problem *problem, int64_t sequence, int64_t length,
                             int64_t *rows)
{
    const sqw_chain_problem *chain = chain_of(problem);
    *rows = length;
    for (int i = 0; i < chain->count; i++) {
        int64_t given;
        sqw_status status = sqw_count_rows(chain->steps[i]->problem, sequence,
                                           chain->is_sum ? length : *rows, &given);
        if (status == SQW_OK && given > SQW_MAX_SIZE)
            status = sqw_invalid("it would give over 2^56 rows");
        if (status == SQW_OK && chain->is_sum && i && given != *rows)
            status = sqw_invalid("it gives %" PRId64 " rows for the %" PRId64
                                 " of sequence %" PRId64 ", but the first branch gives %" PRId64,
                                 given, length, sequence, *rows);
        SQW_TRY(sqw_blame_step(chain, i, status));
        *rows = given;
    }
    return SQW_OK;
}

static sqw_status check_input(const sqw_tensor *input, int outer_rank)
{
    const sqw_dtype part = sqw_part_dtype(input->dtype);
    if (part != SQW_FLOAT32 && part != SQW_FLOAT64 && part != SQW_INT16 && part != SQW_FLOAT16 &&
        part != SQW_BFLOAT16)
        return sqw_fail(SQW_INVALID_TYPE, "input is %s, but a chain takes floating types and int16",
                        sqw_dtype_name(input->dtype));
    if (input->rank - outer_rank > 2)
        return sqw_invalid("input has shape %s, but a chain takes ragged samples or rows",
                           sqw_shape_text(input).text);
    return SQW_OK;
}

static sqw_status describe(const sqw_problem *problem, const sqw_tensor *input,
                           sqw_shape_rule *output)
{
    const sqw_chain_problem *chain = chain_of(problem);
    const int time = sqw_outer_rank(chain, input);
    SQW_TRY(check_input(input, time));
    sqw_tensor rows;
    SQW_TRY(fit_steps(chain, 0, sqw_rows_like(input, time), &rows));
    if (time + rows.rank > SQW_MAX_RANK)
        return sqw_invalid("input has %d axes, so the result would have too many", input->rank);

    int64_t length = 0; /* a ragged result's rows are counted later */
    if (!input->offsets)
        SQW_TRY(count_rows(problem, 0, input->shape[time], &length));
    *output = sqw_leading_axes(rows.dtype, time);
    if (!(problem->traits & SQW_REDUCES))
        sqw_append_fixed_axis(output, length);
    else if (input->offsets)
        output->axes[output->rank++] = (sqw_axis_rule){SQW_SEQUENCE_COUNT, 1, 0, 1};
    if (rows.rank > 1 || !output->rank)
        sqw_append_fixed_axis(output, width(&rows));
    return SQW_OK;
}

static void doubt_input(const sqw_problem *problem, const sqw_tensor *input, sqw_writer *out)
{
    const sqw_chain_problem *chain = chain_of(problem);
    for (int i = 0; chain->takes_samples && sqw_outer_rank(chain, input) == input->rank - 1 &&
                    i < chain->count;
         i++) {
        const sqw_problem *step = chain->steps[i]->problem;
        if (input_of(chain->steps[i]).takes_samples) {
            if (step->op->doubt_input)
                step->op->doubt_input(step, input, out);
            return;
        }
    }
}

#define CHAIN_HOOKS                                                                                \
    .problem_size = sizeof(sqw_chain_problem), .init = init, .release = release, .print = print,   \
    .describe = describe, .count_rows = count_rows, .doubt_input = doubt_input

static const sqw_operator chain_operator = {
    .info = {"chain", "Run plans in turn", SQW_STREAMS},
    .table = {NULL, 0, sizeof(options_type), sizeof(options_type)},
    CHAIN_HOOKS,
};

static const sqw_operator sum_operator = {
    .info = {"sum", "Add the results of plans", SQW_STREAMS},
    .table = {sum_options, SQW_COUNT(sum_options), sizeof(options_type), sizeof(options_type)},
    CHAIN_HOOKS,
};

static sqw_status create(const sqw_operator *op, sqw_plan *const *steps, int count, double scale,
                         sqw_plan **plan)
{
    SQW_REQUIRE(plan);
    *plan = NULL;
    const options_type options = {sizeof options, {SQW_CPU, 0}, steps, count, scale};
    return sqw_make_plan(&(sqw_registration){op, &sqw_chain_engine, NULL},
                         (sqw_request){.options = &options}, plan);
}

sqw_status sqw_chain_create(sqw_plan *const *steps, int count, sqw_plan **plan)
{
    return create(&chain_operator, steps, count, 1, plan);
}

sqw_status sqw_sum_create(sqw_plan *const *branches, int count, double scale, sqw_plan **plan)
{
    return create(&sum_operator, branches, count, scale, plan);
}

const sqw_plan *sqw_chain_step(const sqw_plan *plan, int index)
{
    const sqw_chain_problem *chain = plan ? sqw_chain_of(plan) : NULL;
    return chain && index >= 0 && index < chain->count ? chain->steps[index] : NULL;
}
