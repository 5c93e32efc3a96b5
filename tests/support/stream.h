/* Drives streamers, which exist only on the CPU. */
#ifndef SUPPORT_STREAM_H
#define SUPPORT_STREAM_H

#include "seqwave/streamer.h"

/* Returns `streamer`, which the arena will destroy. */
sqw_streamer *arena_streamer(sqw_streamer *streamer);
sqw_streamer *new_streamer(const sqw_plan *plan);

/* The rows that one call returns. Each checks them against the streamer's own forecast. */
sqw_tensor *push_chunk(sqw_streamer *streamer, const sqw_tensor *chunk);
sqw_tensor *flush_stream(sqw_streamer *streamer, int64_t length);

/* Pushes `sequence` in random chunks of 0 to `longest` rows, flushes with `length`, and joins
 * what came back. */
sqw_tensor *stream_in_chunks(sqw_streamer *streamer, const sqw_tensor *sequence, int64_t longest,
                             int64_t length);

#endif
