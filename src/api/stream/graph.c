#include "api/stream/graph.h"

#include <math.h>

#include "api/chain/chain.h"
#include "api/shapes.h"
#include "base/memory.h"
#include "base/tensor.h"
#include "ops/activation_layer.h"
#include "ops/sequence_conv.h"

enum { LONGEST_PERIOD = 1 << 20 };

static int add_node(sqw_graph *graph, sqw_node node, sqw_edge output)
{
    graph->nodes[graph->node_count++] = node;
    graph->edges[graph->node_count] = output;
    return graph->node_count;
}

static void keep_history(sqw_edge *edge, double rows)
{
    edge->history = sqw_max(edge->history, (int64_t)fmin(ceil(rows), (double)SQW_MAX_SIZE));
}

/* How far a step's output strays from its mean rate. The rules repeat with a period that the
 * history and the stride bound, so it is enough to look at the start and at one place far from it.
 */
static void measure_stray(const sqw_problem *problem, int64_t history, sqw_edge *output)
{
    const sqw_axis_rule *rule = &problem->length;
    const int64_t period = sqw_size_sum(2 * sqw_min(history, SQW_MAX_SIZE), rule->divisor + 2);
    const int64_t starts[] = {0, SQW_MAX_SIZE / 4 / rule->multiplier};
    double lag = 0, lead = 0;
    for (int i = 0; i < SQW_COUNT(starts); i++) {
        for (int64_t n = starts[i]; n < starts[i] + sqw_min(period, LONGEST_PERIOD); n++) {
            const int64_t mean = n * rule->multiplier / rule->divisor;
            const double fraction =
                (double)(n * rule->multiplier % rule->divisor) / (double)rule->divisor;
            lag = fmax(lag, (double)(mean - problem->op->stream->ready(problem, n)) + fraction);
            lead = fmax(lead, (double)(sqw_apply_rule(rule, n) - mean) - fraction);
        }
    }
    const double rate = (double)rule->multiplier / (double)rule->divisor;
    const double unseen = period > LONGEST_PERIOD ? (double)period * rate + 1 : 0;
    output->rate *= rate;
    output->lag = output->lag * rate + lag + unseen;
    output->lead = output->lead * rate + lead + unseen;
}

/* The node that wrote an edge, if it could do more to those rows before anything reads them. */
static sqw_node *open_epilogue(sqw_graph *graph, int edge)
{
    if (!edge || graph->edges[edge].is_shared)
        return NULL;
    sqw_node *node = &graph->nodes[edge - 1];
    const bool is_conv = node->plan && node->plan->problem->op == &sqw_sequence_conv_operator;
    return is_conv && node->addend == SQW_NO_EDGE ? node : NULL;
}

static bool fuse_activation(sqw_graph *graph, const sqw_problem *step, int edge)
{
    sqw_node *node = open_epilogue(graph, edge);
    if (!node || step->op != &sqw_activation_operator || node->activation.kind != SQW_ACT_NONE ||
        ((const sqw_conv_problem *)node->plan->problem)->activation.kind != SQW_ACT_NONE)
        return false;
    node->activation = ((const sqw_activation_problem *)step)->activation;
    return true;
}

/* A residual's rows must be there before the branch's own, so its steps must keep the length. */
static bool fuse_residual(sqw_graph *graph, int residual, int edge, int first_node)
{
    sqw_node *node = open_epilogue(graph, edge);
    for (int i = first_node; node && i < edge; i++)
        if (graph->nodes[i].plan && !sqw_keeps_offsets(graph->nodes[i].plan->problem))
            return false;
    if (node)
        node->addend = residual;
    return node;
}

static sqw_status check_streamable(const sqw_problem *problem, bool rereads)
{
    const sqw_stream_rules *rules = problem->op->stream;
    if (!rules)
        return sqw_fail(SQW_UNSUPPORTED, "%s cannot be streamed", problem->op->info.name);
    if (problem->device.kind != SQW_CPU)
        return sqw_fail(SQW_UNSUPPORTED, "the plan is for %s, but streams run on the CPU",
                        sqw_device_text(problem->device).text);
    char options[128] = "";
    int passes;
    int64_t summary_bytes;
    if (rules->whole_sequence && !rereads)
        rules->whole_sequence(problem, &(sqw_writer){options, sizeof options, 0}, &passes,
                              &summary_bytes);
    return *options ? sqw_invalid("a stream cannot see the whole clip; set %s to None", options)
                    : SQW_OK;
}

bool sqw_has_only_streamable_steps(const sqw_plan *plan)
{
    const sqw_chain_problem *chain = sqw_chain_of(plan);
    for (int i = 0; chain && i < chain->count; i++)
        if (!sqw_has_only_streamable_steps(chain->steps[i]))
            return false;
    return chain || check_streamable(plan->problem, false) == SQW_OK;
}

/* These append a plan that reads `*edge`, and leave its output there. */
static sqw_status append(sqw_graph *graph, const sqw_plan *plan, int *edge);

static sqw_status append_step(sqw_graph *graph, const sqw_plan *plan, int *edge)
{
    const sqw_problem *problem = plan->problem;
    sqw_edge *input = &graph->edges[*edge];
    SQW_TRY(check_streamable(problem, false));
    sqw_tensor taken = input->rows;
    sqw_edge output = {.rate = input->rate, .lag = input->lag, .lead = input->lead};
    int64_t history;
    SQW_TRY(sqw_fit_step(plan, &taken, &output.rows));
    SQW_TRY(problem->op->stream->open(problem, &taken, &history));
    if (fuse_activation(graph, problem, *edge))
        return SQW_OK;
    graph->has_exact_input |= !*edge && problem->op->keeps_shape;
    keep_history(input, (double)history);
    measure_stray(problem, history, &output);
    *edge =
        add_node(graph, (sqw_node){.plan = plan, .input = *edge, .addend = SQW_NO_EDGE}, output);
    return SQW_OK;
}

/* Leaves (a + b) * scale in `*a`. Whichever is ahead waits for the other. */
static sqw_status append_addition(sqw_graph *graph, int *a, int b, double scale)
{
    sqw_edge *first = &graph->edges[*a], *second = &graph->edges[b == SQW_NO_EDGE ? *a : b];
    SQW_TRY(sqw_check_float32_or_64("chunk", &first->rows));
    if (fabs(first->rate - second->rate) > 1e-12 * first->rate)
        return sqw_invalid("its rows come at %g times the rate of the first branch's",
                           second->rate / first->rate);
    const sqw_edge output = {.rows = first->rows,
                             .rate = first->rate,
                             .lag = fmax(first->lag, second->lag),
                             .lead = fmax(first->lead, second->lead)};
    keep_history(first, first->lead + second->lag);
    keep_history(second, second->lead + first->lag);
    graph->has_exact_input |= !*a || !b;
    *a = add_node(graph, (sqw_node){.input = *a, .addend = b, .scale = scale}, output);
    return SQW_OK;
}

static sqw_status append_sum(sqw_graph *graph, const sqw_chain_problem *sum, int *edge)
{
    const int input = *edge, first_node = graph->node_count;
    graph->edges[input].is_shared = true;
    for (int i = 0; i < sum->count; i++) {
        const double scale = i == sum->count - 1 ? sum->scale : 1;
        int branch = input;
        SQW_TRY(sqw_blame_step(sum, i, append(graph, sum->steps[i], &branch)));
        const int other = *edge == input ? branch : *edge;
        if (!i) {
            *edge = branch;
            if (scale != 1)
                SQW_TRY(append_addition(graph, edge, SQW_NO_EDGE, scale));
        } else if (scale == 1 && (*edge == input) != (branch == input) &&
                   graph->edges[other].rows.rank == graph->edges[*edge].rows.rank &&
                   fuse_residual(graph, input, other, first_node)) {
            sqw_edge *residual = &graph->edges[input];
            keep_history(residual, residual->lead + graph->edges[other].lag);
            *edge = other;
        } else {
            SQW_TRY(sqw_blame_step(sum, i, append_addition(graph, edge, branch, scale)));
        }
    }
    return SQW_OK;
}

static sqw_status append(sqw_graph *graph, const sqw_plan *plan, int *edge)
{
    const sqw_chain_problem *chain = sqw_chain_of(plan);
    if (!chain)
        return append_step(graph, plan, edge);
    if (chain->is_sum)
        return append_sum(graph, chain, edge);
    for (int i = 0; i < chain->count; i++)
        SQW_TRY(sqw_blame_step(chain, i, append(graph, chain->steps[i], edge)));
    return SQW_OK;
}

static sqw_status flatten(sqw_graph *graph, const sqw_plan *plan)
{
    const sqw_chain_problem *chain = sqw_chain_of(plan);
    sqw_tensor *input = &graph->edges[0].rows;
    /* A step that takes samples knows the best type to keep them in. */
    if (chain->input.rank && (!input->rank || chain->starts_with_samples))
        *input = chain->input;
    if (!input->rank)
        return sqw_invalid("a stream needs the width of a row, but no step tells it; give the "
                           "first step its channels");
    int edge = 0;
    SQW_TRY(append(graph, plan, &edge));
    if (!edge) /* no step does anything, so one node copies */
        SQW_TRY(append_addition(graph, &edge, SQW_NO_EDGE, 1));
    for (int i = 0; i < 2; i++)
        SQW_TRY(sqw_choose_conv_kernels(i ? SQW_FLOAT64 : SQW_FLOAT32, &graph->kernels[i]));
    return SQW_OK;
}

static sqw_status wrap(sqw_graph *graph, const sqw_plan *plan, bool rereads)
{
    const sqw_problem *problem = plan->problem;
    sqw_edge *input = &graph->edges[0], output = {0};
    SQW_TRY(check_streamable(problem, rereads));
    SQW_TRY(problem->op->stream->open(problem, &input->rows, &input->history));
    SQW_TRY(sqw_describe_rows(problem, &input->rows, &output.rows));
    if (problem->op->stream->whole_sequence)
        problem->op->stream->whole_sequence(problem, &(sqw_writer){0}, &graph->passes,
                                            &graph->summary_bytes);
    graph->has_exact_input = problem->op->keeps_shape;
    add_node(graph, (sqw_node){.plan = plan, .addend = SQW_NO_EDGE}, output);
    return SQW_OK;
}

/* An edge takes the first buffer whose earlier edges have all been read. */
static void assign_slots(sqw_graph *graph)
{
    for (int i = 0; i < graph->node_count; i++) {
        const sqw_node *node = &graph->nodes[i];
        graph->edges[node->input].last_reader = i;
        if (node->addend != SQW_NO_EDGE)
            graph->edges[node->addend].last_reader = i;
    }
    for (int e = 0; e < graph->node_count; e++) {
        uint64_t taken = 0; /* a sum at each depth keeps at most two edges waiting */
        for (int earlier = 0; earlier < e; earlier++)
            if (graph->edges[earlier].last_reader >= e - 1)
                taken |= UINT64_C(1) << graph->edges[earlier].slot;
        graph->edges[e].slot = __builtin_ctzll(~taken);
        graph->slots = (int)sqw_max(graph->slots, graph->edges[e].slot + 1);
    }
}

sqw_status sqw_make_graph(const sqw_plan *plan, const sqw_tensor *like, bool rereads,
                          sqw_graph *graph)
{
    const sqw_chain_problem *chain = sqw_chain_of(plan);
    const int most_nodes = chain ? 2 * chain->all_steps + 1 : 1;
    *graph = (sqw_graph){
        .nodes = sqw_alloc(most_nodes, sizeof *graph->nodes),
        .edges = sqw_alloc_zeroed(most_nodes + 1, sizeof *graph->edges),
        .passes = 1,
    };
    if (!graph->nodes || !graph->edges)
        return SQW_OUT_OF_MEMORY;
    graph->edges[0].rate = 1;
    if (like) {
        sqw_tensor unused;
        SQW_TRY(sqw_check_tensor("chunk", like));
        SQW_TRY(sqw_describe_rows(plan->problem, like, &unused));
        graph->edges[0].rows = sqw_rows_like(like, 0);
    }
    SQW_TRY(chain ? flatten(graph, plan) : wrap(graph, plan, rereads));
    for (int e = 0; e <= graph->node_count; e++) {
        sqw_make_contiguous(&graph->edges[e].rows);
        graph->edges[e].view = sqw_time_first(&graph->edges[e].rows, 0);
    }
    assign_slots(graph);
    return SQW_OK;
}

void sqw_free_graph(sqw_graph *graph)
{
    sqw_free(graph->nodes);
    sqw_free(graph->edges);
    *graph = (sqw_graph){0};
}

sqw_status sqw_check_graph_input(const sqw_graph *graph, const char *name, const sqw_tensor *rows)
{
    const sqw_edge *input = &graph->edges[0];
    if (!graph->has_exact_input)
        return SQW_OK;
    if (rows->dtype != input->rows.dtype)
        return sqw_fail(SQW_INVALID_TYPE, "%s is %s, but the stream takes %s", name,
                        sqw_dtype_name(rows->dtype), sqw_dtype_name(input->rows.dtype));
    if (sqw_time_first(rows, 0).columns != input->view.columns)
        return sqw_invalid("%s has shape %s, but the stream takes rows of %" PRId64, name,
                           sqw_shape_text(rows).text, input->view.columns);
    return SQW_OK;
}

const sqw_stream_rules *sqw_rules_of_pass(const sqw_plan *plan, int passes_left)
{
    const sqw_stream_rules *rules = plan->problem->op->stream;
    return passes_left && rules->earlier_passes ? rules->earlier_passes : rules;
}

int64_t sqw_node_rows(const sqw_node *node, int64_t input, int64_t addend, bool ends,
                      int passes_left)
{
    if (!node->plan)
        return node->addend == SQW_NO_EDGE ? input : sqw_min(input, addend);
    const sqw_problem *problem = node->plan->problem;
    const sqw_stream_rules *rules = sqw_rules_of_pass(node->plan, passes_left);
    if (!ends)
        return rules->ready(problem, input);
    return rules->count ? rules->count(problem, input) : sqw_apply_rule(&problem->length, input);
}
