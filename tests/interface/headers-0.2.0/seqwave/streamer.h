/* Runs a CPU plan on one sequence that comes in chunks. mirror_pad and sequence_pool refuse that.
 *
 * Chunks and results are dense with time first: samples [n], or rows [n, columns]. Chunks may have
 * any size, 0 included. A row is returned as soon as neither later input nor the end of input can
 * change or remove it, and has the bits that sqw_run gives. A streamer's memory depends only on
 * the options, and no call but its creation allocates. One thread uses it at a time. */
#ifndef SEQWAVE_STREAMER_H
#define SEQWAVE_STREAMER_H

#include "seqwave/plan.h"

typedef struct sqw_streamer sqw_streamer;

/* The plan must outlive the streamer. Features that need the whole clip (dynamic_range, clip_norm,
 * pad_to) are refused by name. */
SQW_API sqw_status sqw_streamer_create(const sqw_plan *plan, sqw_streamer **streamer);

/* For chunks of the type and width of `chunk`, whose data is not read. A plan such as an activation
 * takes many kinds of rows, of which a stream has one. */
SQW_API sqw_status sqw_streamer_create_like(const sqw_plan *plan, const sqw_tensor *chunk,
                                            sqw_streamer **streamer);

/* For input that can be read again, such as a file; it serves whole-clip options too. Feed the
 * same sequence `*passes` times (1 to 3), ending each with a flush. Only the last returns rows. */
SQW_API sqw_status sqw_streamer_create_multipass(const sqw_plan *plan, sqw_streamer **streamer,
                                                 int *passes);

/* Describe what the next push of `chunk`, or the flush, would return, as a contiguous tensor with
 * no data. shape[0] is the number of rows. */
SQW_API sqw_status sqw_streamer_push_shape(const sqw_streamer *streamer, const sqw_tensor *chunk,
                                           sqw_tensor *output);
SQW_API sqw_status sqw_streamer_flush_shape(const sqw_streamer *streamer, int64_t length,
                                            sqw_tensor *output);

/* Writes `*rows` rows at the start of `output`, which may be larger. An output that is too small
 * is refused, and nothing is consumed. */
SQW_API sqw_status sqw_streamer_push(sqw_streamer *streamer, const sqw_tensor *chunk,
                                     const sqw_tensor *output, int64_t *rows);

/* Ends the sequence and writes the remaining rows; pushing is then an error until a reset.
 * `length` is SQW_AUTO, or for istft the whole result's length, counting what was returned. */
SQW_API sqw_status sqw_streamer_flush(sqw_streamer *streamer, int64_t length,
                                      const sqw_tensor *output, int64_t *rows);

/* Forgets the sequence so far. Both ignore NULL. */
SQW_API void sqw_streamer_reset(sqw_streamer *streamer);
SQW_API void sqw_streamer_destroy(sqw_streamer *streamer);

#endif
