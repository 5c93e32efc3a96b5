/* A streamer is a pool of one stream on one thread, which may go over its input several times. */
#include "seqwave/streamer.h"

#include "api/stream/pool.h"
#include "base/tensor.h"

struct sqw_streamer {
    sqw_stream_pool pool;
};

static sqw_status create(const sqw_plan *plan, const sqw_tensor *like, bool rereads,
                         sqw_streamer **streamer)
{
    SQW_REQUIRE(streamer);
    *streamer = sqw_alloc_zeroed(1, sizeof **streamer);
    const sqw_status status = *streamer
                                  ? sqw_open_pool(&(*streamer)->pool, plan, 1, like, 1, rereads)
                                  : SQW_OUT_OF_MEMORY;
    if (status != SQW_OK) {
        sqw_streamer_destroy(*streamer);
        *streamer = NULL;
    }
    sqw_streamer_reset(*streamer);
    return status;
}

sqw_status sqw_streamer_create(const sqw_plan *plan, sqw_streamer **streamer)
{
    return create(plan, NULL, false, streamer);
}

sqw_status sqw_streamer_create_like(const sqw_plan *plan, const sqw_tensor *chunk,
                                    sqw_streamer **streamer)
{
    SQW_REQUIRE(chunk);
    return create(plan, chunk, false, streamer);
}

sqw_status sqw_streamer_create_multipass(const sqw_plan *plan, sqw_streamer **streamer, int *passes)
{
    SQW_REQUIRE(passes);
    SQW_TRY(create(plan, NULL, true, streamer));
    *passes = (*streamer)->pool.graph.passes;
    return SQW_OK;
}

static void start_pass(sqw_streamer *streamer, int passes_left)
{
    (void)sqw_stream_pool_reset(&streamer->pool, 0);
    streamer->pool.job.passes_left = passes_left;
}

void sqw_streamer_reset(sqw_streamer *streamer)
{
    if (!streamer)
        return;
    start_pass(streamer, streamer->pool.graph.passes - 1);
    memset(streamer->pool.job.summary, 0, (size_t)streamer->pool.graph.summary_bytes);
}

void sqw_streamer_destroy(sqw_streamer *streamer)
{
    if (!streamer)
        return;
    sqw_close_pool(&streamer->pool);
    sqw_free(streamer);
}

/* Makes a ragged batch of the one chunk, with `offsets` for its own. */
static sqw_status as_batch(const sqw_streamer *streamer, const sqw_tensor *chunk,
                           int64_t offsets[2], sqw_tensor *batch)
{
    SQW_REQUIRE(streamer);
    SQW_TRY(sqw_check_open_stream(&streamer->pool, 0));
    SQW_TRY(sqw_check_tensor("chunk", chunk));
    if (chunk->offsets)
        return sqw_invalid("chunk is ragged, but a stream takes one sequence");
    offsets[0] = 0;
    offsets[1] = chunk->shape[0];
    *batch = sqw_ragged(*chunk, 1, offsets);
    return SQW_OK;
}

sqw_status sqw_streamer_push_shape(const sqw_streamer *streamer, const sqw_tensor *chunk,
                                   sqw_tensor *output)
{
    int64_t offsets[2];
    sqw_tensor batch;
    SQW_TRY(as_batch(streamer, chunk, offsets, &batch));
    return sqw_pool_push_shape(&streamer->pool, "chunk", &batch, output);
}

sqw_status sqw_streamer_push(sqw_streamer *streamer, const sqw_tensor *chunk,
                             const sqw_tensor *output, int64_t *rows)
{
    SQW_REQUIRE(rows);
    int64_t offsets[2], written[2];
    sqw_tensor batch;
    SQW_TRY(as_batch(streamer, chunk, offsets, &batch));
    SQW_TRY(sqw_pool_push(&streamer->pool, "chunk", &batch, output, written));
    *rows = written[1];
    return SQW_OK;
}

sqw_status sqw_streamer_flush_shape(const sqw_streamer *streamer, int64_t length,
                                    sqw_tensor *output)
{
    SQW_REQUIRE(streamer);
    return sqw_stream_pool_flush_shape(&streamer->pool, 0, length, output);
}

sqw_status sqw_streamer_flush(sqw_streamer *streamer, int64_t length, const sqw_tensor *output,
                              int64_t *rows)
{
    SQW_REQUIRE(streamer);
    SQW_TRY(sqw_stream_pool_flush(&streamer->pool, 0, length, output, rows));
    if (streamer->pool.job.passes_left)
        start_pass(streamer, streamer->pool.job.passes_left - 1);
    return SQW_OK;
}
