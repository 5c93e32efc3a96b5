#include "api/stream/executor.h"

#include <assert.h>
#include <math.h>

#include "api/workspace.h"
#include "base/parallel.h"

/* A round's new rows on its largest edge. Fewer would not pay for reading a network's weights. The
 * fuzzers make it small. */
#ifndef ROUND_BYTES
#define ROUND_BYTES (1 << 20)
#endif

enum { MOST_FEEDS = 256 };
enum { INPUT, ADDEND, OUTPUT, OPERANDS };

static int64_t whole_rows(double rows)
{
    return (int64_t)fmin(ceil(rows), (double)SQW_MAX_SIZE);
}

/* The rows that a stream may hold in a round, beyond those that its new input accounts for. */
static int64_t extra_rows(const sqw_edge *edge)
{
    return sqw_size_sum(edge->history, whole_rows(edge->lag + edge->lead + 1));
}

/* With room to append, so that a long history is moved only now and then. */
static int64_t history_capacity(const sqw_edge *edge)
{
    return sqw_size_product(edge->history, 2);
}

static void size_rounds(sqw_executor *executor, int64_t sequences, int64_t rows)
{
    const sqw_graph *graph = executor->graph;
    double bytes_per_row = 1;
    int64_t extra_bytes = 1;
    for (const sqw_edge *edge = graph->edges; edge < sqw_output_edge(graph); edge++) {
        bytes_per_row = fmax(bytes_per_row, edge->rate * (double)edge->view.row_stride);
        extra_bytes =
            sqw_max(extra_bytes, sqw_size_product(extra_rows(edge), edge->view.row_stride));
    }
    /* One step alone has only its own weights to pay for. */
    const int64_t bytes = graph->node_count > 1 || sequences > 1 ? ROUND_BYTES : ROUND_BYTES / 4;
    executor->most_rows = sqw_clamp(whole_rows((double)bytes / bytes_per_row), 1, sqw_max(rows, 1));
    executor->most_feeds = sqw_clamp(sqw_min(2 * bytes / extra_bytes, sequences), 1, MOST_FEEDS);
    for (const sqw_edge *edge = graph->edges; edge < sqw_output_edge(graph); edge++) {
        const int64_t held = sqw_size_sum(whole_rows((double)executor->most_rows * edge->rate),
                                          sqw_size_product(extra_rows(edge), executor->most_feeds));
        executor->slot_bytes =
            sqw_max(executor->slot_bytes, sqw_size_product(held, edge->view.row_stride));
    }
    executor->slot_bytes = sqw_round_up(executor->slot_bytes, SQW_CACHE_LINE);
}

static void size_engines(sqw_executor *executor)
{
    const sqw_graph *graph = executor->graph;
    sqw_scratch *most = &executor->engine_scratch;
    for (int i = 0; i < graph->node_count; i++) {
        const sqw_plan *plan = graph->nodes[i].plan;
        if (!plan)
            continue;
        const sqw_job job = {.problem = plan->problem,
                             .state = plan->state,
                             .input = graph->edges[graph->nodes[i].input].view,
                             .threads = 1,
                             .is_multipass = graph->passes > 1};
        const sqw_scratch scratch = plan->engine->forward.scratch(&job);
        most->shared = sqw_max(most->shared, scratch.shared);
        most->per_thread = sqw_max(most->per_thread, scratch.per_thread);
    }
}

static void place_histories(sqw_executor *executor, sqw_arena *arena)
{
    const sqw_graph *graph = executor->graph;
    executor->history_offsets = sqw_arena_take(arena, graph->node_count, sizeof(int64_t));
    for (int e = 0; e < graph->node_count; e++) {
        const sqw_edge *edge = &graph->edges[e];
        if (executor->history_offsets)
            executor->history_offsets[e] = executor->history_bytes;
        const int64_t bytes = sqw_size_product(history_capacity(edge), edge->view.row_stride);
        executor->history_bytes =
            sqw_size_sum(executor->history_bytes, sqw_round_up(bytes, SQW_CACHE_LINE));
    }
}

static sqw_held_rows *take_edges(sqw_arena *arena, const sqw_executor *executor)
{
    return sqw_arena_take(arena, executor->graph->node_count + 1, sizeof(sqw_held_rows));
}

sqw_stream sqw_take_stream(sqw_arena *arena, const sqw_executor *executor)
{
    sqw_stream stream = {.edges = take_edges(arena, executor)};
    stream.history = sqw_arena_take(arena, executor->history_bytes, 1);
    return stream;
}

sqw_executor sqw_take_executor(sqw_arena *arena, const sqw_graph *graph, int64_t sequences,
                               int64_t rows, bool whole)
{
    sqw_executor executor = {.graph = graph};
    size_rounds(&executor, sequences, rows);
    size_engines(&executor);
    place_histories(&executor, arena);
    const int64_t feeds = executor.most_feeds;
    executor.feeds = sqw_arena_take(arena, feeds, sizeof *executor.feeds);
    executor.pieces = sqw_arena_take(arena, OPERANDS * feeds, sizeof *executor.pieces);
    executor.offsets = sqw_arena_take(arena, OPERANDS * (feeds + 1), sizeof *executor.offsets);
    executor.slots = sqw_arena_take(arena, graph->slots, (size_t)executor.slot_bytes);
    executor.engine_shared = sqw_arena_take(arena, executor.engine_scratch.shared, 1);

    /* A sequence that takes several rounds is the first in each, so only that one has a history. */
    executor.tracked = sqw_arena_take(arena, whole ? feeds : 0, sizeof *executor.tracked);
    for (int64_t i = 0; whole && i < feeds; i++) {
        const sqw_stream stream = i ? (sqw_stream){.edges = take_edges(arena, &executor)}
                                    : sqw_take_stream(arena, &executor);
        if (executor.tracked)
            executor.tracked[i] = stream;
    }
    return executor;
}

static char *history_of(const sqw_executor *executor, sqw_stream stream, int e)
{
    return stream.history ? stream.history + executor->history_offsets[e] : NULL;
}

void sqw_rewind_stream(const sqw_executor *executor, sqw_stream stream)
{
    const int edges = executor->graph->node_count;
    for (int e = 0; e <= edges; e++)
        stream.edges[e] =
            (sqw_held_rows){.data = e < edges ? history_of(executor, stream, e) : NULL};
}

static void move_rows(sqw_held_rows *held, char *to, int64_t row_bytes)
{
    if (held->length > held->origin)
        memmove(to, held->data, (size_t)((held->length - held->origin) * row_bytes));
    held->data = to;
}

/* Appends `count` rows to an edge, and returns where they are to be written. They follow the rows
 * that it holds: in the stream's memory if they fit there, and else at `*slot`. */
static sqw_piece append_rows(const sqw_executor *executor, sqw_stream stream, int e, int64_t count,
                             char **slot)
{
    const sqw_edge *edge = &executor->graph->edges[e];
    sqw_held_rows *held = &stream.edges[e];
    const int64_t row_bytes = edge->view.row_stride, kept = held->length - held->origin;
    const int64_t bytes = (kept + count) * row_bytes, room = history_capacity(edge) * row_bytes;
    char *history = history_of(executor, stream, e);
    held->in_slot = !history || bytes > room;
    if (held->in_slot) {
        move_rows(held, *slot, row_bytes);
        *slot += bytes;
        assert(*slot <= executor->slots + (edge->slot + 1) * executor->slot_bytes);
    } else if (held->data - history + bytes > room) {
        move_rows(held, history, row_bytes);
    }
    const sqw_piece piece = {held->data + kept * row_bytes, held->length};
    held->needed = held->length += count;
    return piece;
}

/* Drops the rows that nothing will read again, and saves the others from the slot. */
static void retire_rows(const sqw_executor *executor, sqw_stream stream, int e)
{
    const sqw_edge *edge = &executor->graph->edges[e];
    sqw_held_rows *held = &stream.edges[e];
    const int64_t first = sqw_max(held->needed, held->origin);
    held->data += (first - held->origin) * edge->view.row_stride;
    held->origin = first;
    assert(held->length - first <= history_capacity(edge));
    if (held->in_slot)
        move_rows(held, history_of(executor, stream, e), edge->view.row_stride);
}

static char *slot_of(const sqw_executor *executor, int e)
{
    return executor->slots + executor->graph->edges[e].slot * executor->slot_bytes;
}

static void copy_input(const sqw_executor *executor)
{
    sqw_batch to = executor->graph->edges[0].view;
    char *slot = slot_of(executor, 0);
    for (const sqw_feed *feed = executor->feeds; feed < executor->feeds + executor->feed_count;
         feed++) {
        const sqw_span rows = feed->rows;
        to.data = append_rows(executor, feed->stream, 0, rows.count, &slot).data;
        if (!rows.count)
            continue;
        const sqw_batch from =
            sqw_batch_slice(&executor->input, rows.sequence, rows.first, rows.count);
        sqw_copy_rows(&to, 0, &from, 0, rows.count);
    }
}

/* One operand of a node's job, which grows by a sequence for each stream that has work. */
typedef struct operand {
    sqw_batch batch;
    sqw_piece *pieces;
    int64_t *offsets;
} operand;

static operand start_operand(const sqw_executor *executor, int which, sqw_batch view)
{
    view.sequences = view.rows = view.outer_rank = 0;
    view.offsets = NULL;
    const operand started = {view, executor->pieces + which * executor->most_feeds,
                             executor->offsets + which * (executor->most_feeds + 1)};
    started.offsets[0] = 0;
    return started;
}

static void add_sequence(operand *to, sqw_piece piece, int64_t length)
{
    sqw_batch *batch = &to->batch;
    to->pieces[batch->sequences++] = piece;
    to->offsets[batch->sequences] = batch->rows += length;
    if (batch->sequences == 1) {
        batch->data = piece.data;
        batch->origin = piece.origin;
        batch->length = length;
    } else {
        batch->offsets = to->offsets;
        batch->pieces = to->pieces;
    }
}

static void add_held_rows(operand *to, const sqw_held_rows *held)
{
    add_sequence(to, (sqw_piece){held->data, held->origin}, held->length);
}

static sqw_status compute(const sqw_executor *executor, const sqw_node *node,
                          const operand operands[OPERANDS])
{
    const sqw_job *outer = executor->job;
    const sqw_batch *output = &operands[OUTPUT].batch;
    const sqw_batch *addend = node->addend == SQW_NO_EDGE ? NULL : &operands[ADDEND].batch;
    if (!node->plan) {
        sqw_add_batches(&executor->graph->kernels[output->dtype == SQW_FLOAT64], outer->threads,
                        output, &operands[INPUT].batch, addend, node->scale);
        return SQW_OK;
    }
    sqw_job job = {
        .problem = node->plan->problem,
        .state = node->plan->state,
        .input = operands[INPUT].batch,
        .output = *output,
        .threads = outer->threads,
        .shared = executor->engine_shared,
        .per_thread = outer->per_thread,
        .thread_stride = outer->thread_stride,
        .is_multipass = executor->graph->passes > 1,
        .summary = outer->summary,
        .passes_left = outer->passes_left,
        .activation = node->activation,
        .residual = addend,
    };
    const sqw_pass *pass = &node->plan->engine->forward;
    if (job.threads > 1)
        job.threads = sqw_useful_threads(job.threads, pass->scratch(&job).cycles);
    const sqw_status status = pass->run(&job);
    SQW_CLEAR_FENCES(job.shared, executor->engine_scratch.shared);
    SQW_CLEAR_FENCES(job.per_thread, job.threads * job.thread_stride);
    return status;
}

/* Notes what the node will read again, and retires the edges that it is the last to read. */
static void release_inputs(const sqw_executor *executor, int n, sqw_stream stream)
{
    const sqw_node *node = &executor->graph->nodes[n];
    const int64_t done = stream.edges[n + 1].length;
    sqw_held_rows *input = &stream.edges[node->input];
    int64_t needed = done;
    if (node->plan)
        needed = sqw_rules_of_pass(node->plan, executor->job->passes_left)
                     ->first_needed(node->plan->problem, done, input->length);
    input->needed = sqw_min(input->needed, needed);
    if (node->addend != SQW_NO_EDGE) {
        stream.edges[node->addend].needed = sqw_min(stream.edges[node->addend].needed, done);
        if (node->addend != node->input && executor->graph->edges[node->addend].last_reader == n)
            retire_rows(executor, stream, node->addend);
    }
    if (executor->graph->edges[node->input].last_reader == n)
        retire_rows(executor, stream, node->input);
}

static sqw_status run_node(const sqw_executor *executor, int n)
{
    const sqw_graph *graph = executor->graph;
    const sqw_node *node = &graph->nodes[n];
    const bool is_last = n == graph->node_count - 1;
    const int addend = node->addend == SQW_NO_EDGE ? node->input : node->addend;
    operand operands[OPERANDS] = {
        start_operand(executor, INPUT, graph->edges[node->input].view),
        start_operand(executor, ADDEND, graph->edges[addend].view),
        start_operand(executor, OUTPUT, is_last ? executor->output : graph->edges[n + 1].view),
    };
    char *slot = slot_of(executor, n + 1);
    const sqw_feed *end = executor->feeds + executor->feed_count;
    for (const sqw_feed *feed = executor->feeds; feed < end; feed++) {
        sqw_held_rows *edges = feed->stream.edges;
        const int64_t done = edges[n + 1].length;
        const int64_t rows =
            feed->ends && feed->length != SQW_AUTO
                ? feed->length
                : sqw_node_rows(node, edges[node->input].length, edges[addend].length, feed->ends,
                                executor->job->passes_left);
        const int64_t count = sqw_max(rows - done, 0);
        sqw_piece output = feed->output;
        if (!is_last) {
            output = append_rows(executor, feed->stream, n + 1, count, &slot);
        } else if (count) {
            output = (sqw_piece){output.data + (done - output.origin) * executor->output.row_stride,
                                 done};
            edges[n + 1].length = rows;
        }
        if (!count)
            continue;
        add_held_rows(&operands[INPUT], &edges[node->input]);
        add_held_rows(&operands[ADDEND], &edges[addend]);
        add_sequence(&operands[OUTPUT], output, count);
    }
    if (operands[OUTPUT].batch.rows)
        SQW_TRY(compute(executor, node, operands));
    for (const sqw_feed *feed = executor->feeds; feed < end; feed++)
        if (!feed->ends)
            release_inputs(executor, n, feed->stream);
    return SQW_OK;
}

sqw_status sqw_run_round(sqw_executor *executor)
{
    sqw_status status = SQW_OK;
    copy_input(executor);
    for (int n = 0; executor->feed_count && status == SQW_OK && n < executor->graph->node_count;
         n++)
        status = run_node(executor, n);
    executor->feed_count = executor->rows = 0;
    return status;
}

sqw_status sqw_feed_rows(sqw_executor *executor, sqw_feed feed)
{
    if (executor->feed_count == executor->most_feeds ||
        executor->rows + feed.rows.count > executor->most_rows)
        SQW_TRY(sqw_run_round(executor));
    if (!feed.stream.edges) {
        feed.stream = executor->tracked[executor->feed_count];
        sqw_rewind_stream(executor, feed.stream);
    }
    /* A long chunk takes several rounds of nearly equal size. */
    for (int64_t rounds = sqw_ceil_div(feed.rows.count, executor->most_rows); rounds > 1;
         rounds--) {
        sqw_feed *part = &executor->feeds[executor->feed_count++];
        *part = feed;
        part->rows.count = sqw_ceil_div(feed.rows.count, rounds);
        part->ends = false;
        feed.rows.first += part->rows.count;
        feed.rows.count -= part->rows.count;
        SQW_TRY(sqw_run_round(executor));
    }
    executor->feeds[executor->feed_count++] = feed;
    executor->rows += feed.rows.count;
    return SQW_OK;
}
