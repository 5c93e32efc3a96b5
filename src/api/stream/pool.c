/* Checks the calls on a pool of streams. Each is judged whole before any stream moves. */
#include "api/stream/pool.h"

#include "api/shapes.h"
#include "api/workspace.h"
#include "base/float_mode.h"
#include "base/tensor.h"
#include "seqwave/runtime.h"

static void lay_out(sqw_stream_pool *pool, sqw_arena *arena)
{
    pool->executor = sqw_take_executor(arena, &pool->graph, pool->count, SQW_MAX_SIZE, false);
    pool->executor.job = &pool->job;
    pool->job.summary = sqw_arena_take(arena, pool->graph.summary_bytes, 1);
    pool->forecast = sqw_arena_take(arena, pool->graph.node_count + 1, sizeof *pool->forecast);
    pool->streams = sqw_arena_take(arena, pool->count, sizeof *pool->streams);
    for (int64_t s = 0; s < pool->count; s++) {
        const sqw_stream rows = sqw_take_stream(arena, &pool->executor);
        if (pool->streams) {
            pool->streams[s] = (sqw_pooled_stream){rows, false};
            sqw_rewind_stream(&pool->executor, rows);
        }
    }
}

sqw_status sqw_open_pool(sqw_stream_pool *pool, const sqw_plan *plan, int64_t streams,
                         const sqw_tensor *like, int threads, bool rereads)
{
    SQW_REQUIRE(plan);
    SQW_TRY(sqw_check_range("streams", streams, 1, SQW_MAX_STREAMS));
    pool->plan = plan;
    pool->count = streams;
    pool->job.threads = threads;
    SQW_TRY(sqw_make_graph(plan, like, rereads, &pool->graph));

    sqw_arena measured = {0};
    lay_out(pool, &measured);
    const sqw_scratch scratch = {measured.used, pool->executor.engine_scratch.per_thread, 0};
    size_t bytes;
    SQW_TRY(sqw_workspace_bytes(scratch, threads, &bytes));
    pool->workspace = sqw_alloc((int64_t)bytes, 1);
    if (!pool->workspace)
        return SQW_OUT_OF_MEMORY;
    SQW_TRY(sqw_attach_workspace(&pool->job, scratch, pool->workspace, bytes));
    lay_out(pool, &(sqw_arena){pool->job.shared, 0});
    return SQW_OK;
}

void sqw_close_pool(sqw_stream_pool *pool)
{
    sqw_free_graph(&pool->graph);
    sqw_free(pool->workspace);
}

sqw_status sqw_stream_pool_create(const sqw_plan *plan, int64_t streams, const sqw_tensor *like,
                                  sqw_stream_pool **pool)
{
    SQW_REQUIRE(pool);
    *pool = sqw_alloc_zeroed(1, sizeof **pool);
    if (!*pool)
        return SQW_OUT_OF_MEMORY;
    const sqw_status status =
        sqw_open_pool(*pool, plan, streams, like, sqw_get_num_threads(), false);
    if (status != SQW_OK) {
        sqw_stream_pool_destroy(*pool);
        *pool = NULL;
    }
    return status;
}

void sqw_stream_pool_destroy(sqw_stream_pool *pool)
{
    if (pool)
        sqw_close_pool(pool);
    sqw_free(pool);
}

static int64_t rows_seen(const sqw_stream_pool *pool, int64_t stream)
{
    return pool->streams[stream].rows.edges[0].length;
}

static int64_t rows_done(const sqw_stream_pool *pool, int64_t stream)
{
    return pool->streams[stream].rows.edges[pool->graph.node_count].length;
}

/* The rows that a stream would return for `count` more. Only the last pass returns any. */
static int64_t forecast_rows(const sqw_stream_pool *pool, int64_t stream, int64_t count)
{
    if (pool->streams[stream].flushed || pool->job.passes_left)
        return 0;
    int64_t *rows = pool->forecast;
    rows[0] = rows_seen(pool, stream) + count;
    for (int n = 0; n < pool->graph.node_count; n++) {
        const sqw_node *node = &pool->graph.nodes[n];
        rows[n + 1] =
            sqw_node_rows(node, rows[node->input], rows[sqw_max(node->addend, 0)], false, 0);
        rows[n + 1] = sqw_min(rows[n + 1], SQW_MAX_SIZE + 1);
    }
    return sqw_max(rows[pool->graph.node_count] - rows_done(pool, stream), 0);
}

sqw_status sqw_check_open_stream(const sqw_stream_pool *pool, int64_t stream)
{
    if (!pool->streams[stream].flushed)
        return SQW_OK;
    if (pool->count == 1)
        return sqw_invalid("the stream was flushed; reset it to start another sequence");
    return sqw_invalid("stream %" PRId64 " was flushed; reset it to start another sequence",
                       stream);
}

static sqw_status with_rows(sqw_tensor like, int64_t rows, sqw_tensor *output)
{
    like.shape[0] = rows;
    sqw_make_contiguous(&like);
    SQW_TRY(sqw_check_tensor("the result", &like));
    *output = like;
    return SQW_OK;
}

sqw_status sqw_pool_push_shape(const sqw_stream_pool *pool, const char *name,
                               const sqw_tensor *chunks, sqw_tensor *output)
{
    SQW_REQUIRE(output);
    const sqw_problem *problem = pool->plan->problem;
    int64_t rows = 0;
    for (int64_t s = 0; s < pool->count; s++) {
        const int64_t count = chunks->offsets[s + 1] - chunks->offsets[s];
        if (count)
            SQW_TRY(sqw_check_open_stream(pool, s));
        SQW_TRY(
            sqw_check_range("the stream's length", rows_seen(pool, s) + count, 0, SQW_MAX_SIZE));
        if (problem->op->check_length)
            SQW_TRY(problem->op->check_length(problem, s, rows_seen(pool, s) + count));
        rows = sqw_size_sum(rows, forecast_rows(pool, s, count));
    }
    sqw_tensor like;
    SQW_TRY(sqw_describe_rows(problem, chunks, &like));
    SQW_TRY(sqw_check_graph_input(&pool->graph, name, chunks));
    return with_rows(like, rows, output);
}

static sqw_status check_room(const sqw_tensor *output, sqw_tensor needed)
{
    SQW_TRY(sqw_check_host_array("output", output));
    needed.shape[0] = sqw_max(needed.shape[0], output->shape[0]);
    SQW_TRY(sqw_check_shape("output", output, &needed));
    return sqw_check_writable("output", output);
}

static void write_to(sqw_stream_pool *pool, const sqw_tensor *output)
{
    pool->executor.output = sqw_time_first(output, 0);
    if (pool->job.passes_left) /* it has no rows then */
        pool->executor.output.row_stride = 0;
}

static sqw_status consume(sqw_stream_pool *pool, int64_t *offsets)
{
    sqw_executor *executor = &pool->executor;
    offsets[0] = 0;
    for (int64_t s = 0; s < pool->count; s++) {
        const int64_t count = sqw_length(&executor->input, s), rows = forecast_rows(pool, s, count);
        offsets[s + 1] = offsets[s] + rows;
        if (!count && !rows) /* rows may be ready even for an empty chunk */
            continue;
        char *data = rows ? sqw_row(&executor->output, 0, offsets[s]) : executor->output.data;
        SQW_TRY(sqw_feed_rows(executor, (sqw_feed){.stream = pool->streams[s].rows,
                                                   .rows = {s, 0, count},
                                                   .output = {data, rows_done(pool, s)}}));
    }
    return sqw_run_round(executor);
}

sqw_status sqw_pool_push(sqw_stream_pool *pool, const char *name, const sqw_tensor *chunks,
                         const sqw_tensor *output, int64_t *offsets)
{
    sqw_tensor needed;
    SQW_TRY(sqw_pool_push_shape(pool, name, chunks, &needed));
    SQW_TRY(sqw_check_data(name, chunks, (sqw_device){SQW_CPU, 0}));
    SQW_TRY(check_room(output, needed));
    if (sqw_tensors_overlap(chunks, output))
        return sqw_invalid("output overlaps %s; they must be separate memory", name);

    pool->executor.input = sqw_time_first(chunks, 0);
    write_to(pool, output);
    const uint64_t mode = sqw_enter_float_mode();
    const sqw_status status = consume(pool, offsets);
    sqw_leave_float_mode(mode);
    return status;
}

static sqw_status check_chunks(const sqw_stream_pool *pool, const sqw_tensor *chunks)
{
    SQW_REQUIRE(pool);
    SQW_TRY(sqw_check_tensor("chunks", chunks));
    if (!chunks->offsets)
        return sqw_invalid("chunks is dense, but must be ragged, with a sequence for each stream");
    if (chunks->sequences != pool->count)
        return sqw_invalid("chunks has %" PRId64 " sequences, but the pool has %" PRId64 " streams",
                           chunks->sequences, pool->count);
    return SQW_OK;
}

sqw_status sqw_stream_pool_push_shape(const sqw_stream_pool *pool, const sqw_tensor *chunks,
                                      sqw_tensor *output)
{
    SQW_TRY(check_chunks(pool, chunks));
    return sqw_pool_push_shape(pool, "chunks", chunks, output);
}

sqw_status sqw_stream_pool_push(sqw_stream_pool *pool, const sqw_tensor *chunks,
                                const sqw_tensor *output, int64_t *offsets)
{
    SQW_TRY(check_chunks(pool, chunks));
    SQW_REQUIRE(offsets);
    if (offsets == chunks->offsets)
        return sqw_invalid("offsets are those of chunks, but must be separate memory");
    return sqw_pool_push(pool, "chunks", chunks, output, offsets);
}

static sqw_status check_stream(const sqw_stream_pool *pool, int64_t stream)
{
    SQW_REQUIRE(pool);
    return sqw_check_range("stream", stream, 0, pool->count - 1);
}

static sqw_status check_chosen_length(const sqw_problem *problem, int64_t length, int64_t done)
{
    if (!(problem->traits & SQW_ANY_LENGTH))
        return sqw_invalid("length is %" PRId64 ", but a stream of %s takes none", length,
                           problem->op->info.name);
    SQW_TRY(sqw_check_range("length", length, 0, SQW_MAX_SIZE));
    if (length < done)
        return sqw_invalid("length is %" PRId64 ", but %" PRId64 " samples were already returned",
                           length, done);
    return SQW_OK;
}

sqw_status sqw_stream_pool_flush_shape(const sqw_stream_pool *pool, int64_t stream, int64_t length,
                                       sqw_tensor *output)
{
    SQW_TRY(check_stream(pool, stream));
    SQW_TRY(sqw_check_open_stream(pool, stream));
    SQW_REQUIRE(output);
    const sqw_problem *problem = pool->plan->problem;
    const int64_t done = rows_done(pool, stream);
    SQW_TRY(length == SQW_AUTO ? sqw_count_rows(problem, stream, rows_seen(pool, stream), &length)
                               : check_chosen_length(problem, length, done));
    return with_rows(sqw_output_edge(&pool->graph)->rows, pool->job.passes_left ? 0 : length - done,
                     output);
}

sqw_status sqw_stream_pool_flush(sqw_stream_pool *pool, int64_t stream, int64_t length,
                                 const sqw_tensor *output, int64_t *rows)
{
    SQW_REQUIRE(rows);
    sqw_tensor needed;
    SQW_TRY(sqw_stream_pool_flush_shape(pool, stream, length, &needed));
    SQW_TRY(check_room(output, needed));

    *rows = needed.shape[0];
    pool->streams[stream].flushed = true;
    write_to(pool, output);
    const sqw_feed feed = {.stream = pool->streams[stream].rows,
                           .output = {output->data, rows_done(pool, stream)},
                           .ends = true,
                           .length = length};
    const uint64_t mode = sqw_enter_float_mode();
    sqw_status status = sqw_feed_rows(&pool->executor, feed);
    if (status == SQW_OK)
        status = sqw_run_round(&pool->executor);
    sqw_leave_float_mode(mode);
    return status;
}

sqw_status sqw_stream_pool_reset(sqw_stream_pool *pool, int64_t stream)
{
    SQW_TRY(check_stream(pool, stream));
    sqw_rewind_stream(&pool->executor, pool->streams[stream].rows);
    pool->streams[stream].flushed = false;
    return SQW_OK;
}
