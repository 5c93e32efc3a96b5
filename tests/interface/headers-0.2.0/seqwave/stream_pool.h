/* Many streams of one plan, whose ready rows go through the kernels together.
 *
 * Each stream returns the bits that a streamer would, and at the same time. A pool's memory depends
 * only on the plan and the number of streams, and no call but its creation allocates. One thread
 * uses it at a time, and it computes on as many as sqw_get_num_threads() gave when it was made. */
#ifndef SEQWAVE_STREAM_POOL_H
#define SEQWAVE_STREAM_POOL_H

#include "seqwave/plan.h"

#define SQW_MAX_STREAMS (1 << 20)

typedef struct sqw_stream_pool sqw_stream_pool;

/* It takes the plans that sqw_streamer_create takes, and the plan must outlive it. `like` is NULL,
 * or a chunk as for sqw_streamer_create_like. */
SQW_API sqw_status sqw_stream_pool_create(const sqw_plan *plan, int64_t streams,
                                          const sqw_tensor *like, sqw_stream_pool **pool);

/* `chunks` is a ragged batch with one sequence, which may be empty, for each stream. A stream that
 * was flushed takes only empty chunks until it is reset.
 *
 * The push writes each stream's new rows end to end at the start of `output`, which is dense and
 * may be larger, and fills offsets[0] to offsets[streams] as for a ragged batch. A push that is
 * refused consumes nothing, in any stream. The query describes the rows of such a push, as a
 * contiguous tensor with no data. */
SQW_API sqw_status sqw_stream_pool_push_shape(const sqw_stream_pool *pool, const sqw_tensor *chunks,
                                              sqw_tensor *output);
SQW_API sqw_status sqw_stream_pool_push(sqw_stream_pool *pool, const sqw_tensor *chunks,
                                        const sqw_tensor *output, int64_t *offsets);

/* These do to one stream what their namesakes do to a streamer, and leave the others alone. */
SQW_API sqw_status sqw_stream_pool_flush_shape(const sqw_stream_pool *pool, int64_t stream,
                                               int64_t length, sqw_tensor *output);
SQW_API sqw_status sqw_stream_pool_flush(sqw_stream_pool *pool, int64_t stream, int64_t length,
                                         const sqw_tensor *output, int64_t *rows);
SQW_API sqw_status sqw_stream_pool_reset(sqw_stream_pool *pool, int64_t stream);

/* Ignores NULL. */
SQW_API void sqw_stream_pool_destroy(sqw_stream_pool *pool);

#endif
