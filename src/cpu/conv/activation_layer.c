/* The operator `activation` on the CPU. It has the convolution's kernels, and so its bits. */
#include "ops/activation_layer.h"

#include <stdio.h>

#include "cpu/conv/activate.h"
#include "cpu/engines.h"

typedef struct activation_state {
    sqw_conv_kernels float32, float64;
} activation_state;

static sqw_status prepare(const sqw_problem *problem, void *memory)
{
    (void)problem;
    activation_state *state = memory;
    SQW_TRY(sqw_choose_conv_kernels(SQW_FLOAT32, &state->float32));
    return sqw_choose_conv_kernels(SQW_FLOAT64, &state->float64);
}

static void name_kernel(const sqw_problem *problem, const void *state, char *text, size_t capacity)
{
    (void)problem;
    (void)snprintf(text, capacity, "one pass, %s",
                   sqw_tier_name(((const activation_state *)state)->float32.tier));
}

static const sqw_conv_kernels *kernels_of(const sqw_job *job)
{
    const activation_state *state = job->state;
    return job->input.dtype == SQW_FLOAT64 ? &state->float64 : &state->float32;
}

static sqw_activation activation_of(const sqw_job *job)
{
    return ((const sqw_activation_problem *)job->problem)->activation;
}

static sqw_scratch scratch(const sqw_job *job)
{
    return (sqw_scratch){.per_thread = sqw_activate_bytes(kernels_of(job), job->input.columns),
                         .cycles = (double)job->input.rows * (double)job->input.columns};
}

static sqw_status forward(const sqw_job *job)
{
    sqw_activate(job, kernels_of(job), activation_of(job), &job->output, &job->input);
    return SQW_OK;
}

static sqw_status backward(const sqw_job *job)
{
    sqw_activate_backward(job, kernels_of(job), activation_of(job), &job->grad_input, &job->input,
                          false);
    return SQW_OK;
}

const sqw_engine sqw_cpu_activation = {
    .state_size = sizeof(activation_state),
    .prepare = prepare,
    .forward = {scratch, forward},
    .backward = {scratch, backward},
    .name_kernel = name_kernel,
};
