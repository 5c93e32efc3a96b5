/* Runs a graph on the new rows of many streams, a round at a time.
 *
 * In a round, each node computes the rows that have become final, for all the round's streams in
 * one job of its ordinary engine. That is why streamed and offline bits agree. A round takes so few
 * rows that they pass from node to node in the cache. Between rounds, a stream keeps only the rows
 * that a node will read again. */
#ifndef SQW_API_STREAM_EXECUTOR_H
#define SQW_API_STREAM_EXECUTOR_H

#include "api/stream/graph.h"
#include "base/memory.h"

/* What one stream has of one edge: its rows `origin` to `length` - 1. */
typedef struct sqw_held_rows {
    char *data;
    int64_t origin, length;
    int64_t needed; /* during a round, the first row that a reader still wants */
    bool in_slot;   /* and not in the stream's own memory */
} sqw_held_rows;

typedef struct sqw_stream {
    sqw_held_rows *edges;
    char *history; /* NULL for a sequence that begins and ends in one round */
} sqw_stream;

/* New rows for one stream, and the place for what they make. */
typedef struct sqw_feed {
    sqw_stream stream; /* all zeros for a whole sequence, which the executor tracks by itself */
    sqw_span rows;     /* of the executor's input */
    sqw_piece output;
    bool ends;
    int64_t length; /* if it ends: SQW_AUTO, or the length of the whole result */
} sqw_feed;

typedef struct sqw_executor {
    const sqw_graph *graph;
    int64_t most_rows, most_feeds; /* of a round */
    int64_t slot_bytes, history_bytes;
    int64_t *history_offsets; /* [edge] */
    sqw_scratch engine_scratch;

    /* The caller sets these before it feeds. Of the job, only the threads, their scratch and the
     * passes count, and of the output only the strides. */
    const sqw_job *job;
    sqw_batch input, output;

    sqw_feed *feeds;
    int64_t feed_count, rows;
    char *slots, *engine_shared;
    sqw_piece *pieces;   /* [3][most_feeds], for a node's input, addend and output */
    int64_t *offsets;    /* [3][most_feeds + 1] */
    sqw_stream *tracked; /* [most_feeds], for whole sequences */
} sqw_executor;

/* Takes memory for up to `sequences` streams in a round, and for no more than `rows` new rows. It
 * tracks `whole` sequences, or else streams that the caller keeps. Each thread also needs
 * engine_scratch.per_thread bytes. */
sqw_executor sqw_take_executor(sqw_arena *arena, const sqw_graph *graph, int64_t sequences,
                               int64_t rows, bool whole);

sqw_stream sqw_take_stream(sqw_arena *arena, const sqw_executor *executor);
void sqw_rewind_stream(const sqw_executor *executor, sqw_stream stream);

/* A feed may wait for others to fill its round, so sqw_run_round must follow the last one. */
sqw_status sqw_feed_rows(sqw_executor *executor, sqw_feed feed);
sqw_status sqw_run_round(sqw_executor *executor);

#endif
