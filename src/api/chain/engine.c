/* The engine of chains and sums. One that can be streamed runs its whole input as streams. Any
 * other runs a step at a time, with each stretch of streamable steps as one. */
#include <math.h>
#include <stdio.h>

#include "api/chain/stepwise.h"
#include "api/stream/executor.h"
#include "api/workspace.h"

typedef struct chain_state {
    sqw_graph graph; /* for its usual rows; without nodes if it cannot be streamed */
    sqw_plan **stages;
    int stage_count;
} chain_state;

static sqw_status join_streamable_steps(const sqw_plan *whole, chain_state *state)
{
    const sqw_chain_problem *chain = sqw_chain_of(whole);
    state->stages = sqw_alloc(chain->count, sizeof(sqw_plan *));
    if (!state->stages)
        return SQW_OUT_OF_MEMORY;
    const bool joins = !sqw_has_only_streamable_steps(whole);
    for (int first = 0, end; first < chain->count; first = end) {
        for (end = first;
             joins && end < chain->count && sqw_has_only_streamable_steps(chain->steps[end]);)
            end++;
        sqw_plan **stage = &state->stages[state->stage_count];
        const sqw_status status = end - first > 1
                                      ? sqw_chain_create(chain->steps + first, end - first, stage)
                                      : SQW_UNSUPPORTED;
        if (status == SQW_OUT_OF_MEMORY)
            return status;
        /* Steps that take several types need not fit in the one that they assume on their own. */
        if (status != SQW_OK) {
            *stage = sqw_share_plan(chain->steps[first]);
            end = first + 1;
        }
        state->stage_count++;
    }
    return SQW_OK;
}

static sqw_status prepare(const sqw_problem *problem, void *memory)
{
    const sqw_plan whole = {.problem = (sqw_problem *)problem};
    chain_state *state = memory;
    const sqw_tensor one_channel = sqw_matrix(NULL, SQW_FLOAT32, 0, 1);
    const sqw_status status = sqw_make_graph(
        &whole, problem->traits & SQW_ANY_WIDTH ? &one_channel : NULL, false, &state->graph);
    if (status == SQW_OUT_OF_MEMORY)
        return status;
    if (status != SQW_OK)
        sqw_free_graph(&state->graph);
    return sqw_chain_of(&whole)->is_sum ? SQW_OK : join_streamable_steps(&whole, state);
}

static void release(void *memory)
{
    chain_state *state = memory;
    sqw_free_graph(&state->graph);
    for (int i = 0; i < state->stage_count; i++)
        sqw_plan_destroy(state->stages[i]);
    sqw_free(state->stages);
}

static int64_t latency(const sqw_graph *graph)
{
    if (!graph->node_count)
        return -1;
    const sqw_edge *output = sqw_output_edge(graph);
    return (int64_t)fmin(ceil(output->lag / output->rate - 1e-6), (double)SQW_MAX_SIZE);
}

static void name_kernel(const sqw_problem *problem, const void *state, char *text, size_t capacity)
{
    (void)problem;
    const sqw_graph *graph = &((const chain_state *)state)->graph;
    if (graph->node_count)
        (void)snprintf(text, capacity, "%d kernel%s on blocks of rows, latency %" PRId64,
                       graph->node_count, graph->node_count > 1 ? "s" : "", latency(graph));
    else
        (void)snprintf(text, capacity, "one step at a time");
}

static int time_axis(const sqw_job *job)
{
    return sqw_outer_rank((const sqw_chain_problem *)job->problem, job->args.input);
}

static bool runs_as_streams(const sqw_job *job)
{
    const sqw_graph *graph = &((const chain_state *)job->state)->graph;
    const sqw_tensor rows = sqw_rows_like(job->args.input, time_axis(job));
    return graph->node_count && sqw_check_graph_input(graph, "input", &rows) == SQW_OK;
}

static sqw_executor take_executor(sqw_arena *arena, const sqw_job *job, const sqw_graph *graph)
{
    const sqw_batch input = sqw_time_first(job->args.input, time_axis(job));
    sqw_executor executor = sqw_take_executor(arena, graph, input.sequences, input.rows, true);
    executor.job = job;
    executor.input = input;
    return executor;
}

/* Each step decides for itself how many threads it is worth. */
static sqw_scratch no_scratch(const sqw_job *job)
{
    (void)job;
    return (sqw_scratch){.cycles = (double)SQW_MAX_SIZE};
}

static sqw_scratch stream_scratch(const sqw_job *job, const sqw_graph *graph)
{
    sqw_scratch scratch = no_scratch(job);
    sqw_arena arena = {0};
    scratch.per_thread = take_executor(&arena, job, graph).engine_scratch.per_thread;
    scratch.shared = arena.used;
    return scratch;
}

static sqw_scratch forward_scratch(const sqw_job *job)
{
    const chain_state *state = job->state;
    return runs_as_streams(job) ? stream_scratch(job, &state->graph) : no_scratch(job);
}

static sqw_status run_as_streams(const sqw_job *job, const sqw_graph *graph)
{
    sqw_executor executor = take_executor(&(sqw_arena){job->shared, 0}, job, graph);
    const sqw_batch output = executor.output = sqw_time_first(job->args.output, time_axis(job));
    for (int64_t s = 0; s < output.sequences; s++)
        if (sqw_length(&output, s))
            SQW_TRY(
                sqw_feed_rows(&executor, (sqw_feed){.rows = {s, 0, sqw_length(&executor.input, s)},
                                                    .output = {sqw_row(&output, s, 0), 0},
                                                    .ends = true,
                                                    .length = SQW_AUTO}));
    return sqw_run_round(&executor);
}

static sqw_status run_in_own_workspace(sqw_job job, const sqw_graph *graph)
{
    const sqw_scratch scratch = stream_scratch(&job, graph);
    size_t bytes;
    SQW_TRY(sqw_workspace_bytes(scratch, job.threads, &bytes));
    void *memory = sqw_alloc((int64_t)bytes, 1);
    sqw_status status =
        memory ? sqw_attach_workspace(&job, scratch, memory, bytes) : SQW_OUT_OF_MEMORY;
    if (status == SQW_OK)
        status = run_as_streams(&job, graph);
    sqw_free(memory);
    return status;
}

static sqw_status forward(const sqw_job *job)
{
    const chain_state *state = job->state;
    if (runs_as_streams(job))
        return run_as_streams(job, &state->graph);

    /* Rows of another type or width than the usual ones need a graph of their own. */
    const sqw_plan whole = {.problem = (sqw_problem *)job->problem};
    const sqw_tensor rows = sqw_rows_like(job->args.input, time_axis(job));
    sqw_graph graph = {0};
    const bool streams = state->graph.node_count &&
                         sqw_make_graph(&whole, &rows, false, &graph) == SQW_OK &&
                         sqw_check_graph_input(&graph, "input", &rows) == SQW_OK;
    const sqw_status status = streams
                                  ? run_in_own_workspace(*job, &graph)
                                  : sqw_forward_stepwise(job, state->stages, state->stage_count);
    sqw_free_graph(&graph);
    return status;
}

const sqw_engine sqw_chain_engine = {
    .state_size = sizeof(chain_state),
    .prepare = prepare,
    .release = release,
    .forward = {forward_scratch, forward},
    .backward = {no_scratch, sqw_backward_stepwise},
    .name_kernel = name_kernel,
};

sqw_status sqw_chain_describe(const sqw_plan *plan, sqw_chain_info *info)
{
    SQW_REQUIRE(plan);
    const sqw_chain_problem *chain = sqw_chain_of(plan);
    if (!chain)
        return sqw_invalid("the plan is for %s, but must be a chain or a sum",
                           plan->problem->op->info.name);
    size_t size;
    SQW_TRY(sqw_read_struct_size("info", info, SQW_SIZE_THROUGH(sqw_chain_info, output_rate),
                                 sizeof *info, &size));
    const sqw_chain_info all = {size,
                                chain->input,
                                chain->output,
                                latency(&((const chain_state *)plan->state)->graph),
                                chain->base.input_rate,
                                chain->output_rate};
    memcpy(info, &all, size);
    return SQW_OK;
}
