/* What a pool shares with a streamer, which is a pool of one stream. */
#ifndef SQW_API_STREAM_POOL_H
#define SQW_API_STREAM_POOL_H

#include "api/stream/executor.h"
#include "seqwave/stream_pool.h"

typedef struct sqw_pooled_stream {
    sqw_stream rows;
    bool flushed;
} sqw_pooled_stream;

struct sqw_stream_pool {
    const sqw_plan *plan;
    sqw_graph graph;
    sqw_executor executor;
    sqw_job job; /* has the workspace, and a streamer's passes */
    void *workspace;
    int64_t count;
    sqw_pooled_stream *streams;
    int64_t *forecast; /* [edge] */
};

/* Fills a zeroed pool, which must be closed even after a failure. */
sqw_status sqw_open_pool(sqw_stream_pool *pool, const sqw_plan *plan, int64_t streams,
                         const sqw_tensor *like, int threads, bool rereads);
void sqw_close_pool(sqw_stream_pool *pool);

sqw_status sqw_check_open_stream(const sqw_stream_pool *pool, int64_t stream);

/* The public calls, once `chunks` is known to be well-formed. `name` is for messages. */
sqw_status sqw_pool_push_shape(const sqw_stream_pool *pool, const char *name,
                               const sqw_tensor *chunks, sqw_tensor *output);
sqw_status sqw_pool_push(sqw_stream_pool *pool, const char *name, const sqw_tensor *chunks,
                         const sqw_tensor *output, int64_t *offsets);

#endif
