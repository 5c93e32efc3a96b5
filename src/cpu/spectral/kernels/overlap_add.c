/* Overlap-add. Each sample is the sum of its frames in their order, whichever thread, block or
 * lane they fall in. For that, a chunk of samples recomputes the few frames that overlap its
 * start.
 *
 * A chunk's segments, one per clip, lie side by side in `sums`. Each has a margin of one window
 * at both ends, so that frames need no clipping:
 *
 *     | margin | segment | margin | margin | segment | margin | ...
 */
#include <assert.h>

#include "cpu/spectral/kernels/block.h"

enum { MAX_SEGMENTS = 64 };

typedef struct segment {
    sqw_span samples;
    sqw_span frames;
    int64_t samples_at, frames_at; /* where each starts among the sums, in reals */
} segment;

/* Goes from the end of the windows to their start, so that each sample gets earlier frames
 * first. */
SQW_INLINE void add_frames(frame_values frames, int64_t count, real *sums, const int64_t at[LANES],
                           int used, prefetch_queue *prefetch)
{
    int64_t k = count;
    for (; k % LANES; k--) {
        const vec value = frame_value(frames, k - 1);
        for (int lane = 0; lane < used; lane++)
            sums[at[lane] + k - 1] += lane_of(&value, lane);
    }
    while ((k -= LANES) >= 0) {
        prefetch_step(prefetch, LANES / 2);
        vec tile[LANES];
        UNROLL
        for (int i = 0; i < LANES; i++)
            tile[i] = frames.values[frames.order ? frames.order[k + i] : k + i];
        vtranspose(tile);
        const vec window = frames.order ? vload(frames.window + k) : vset(1);
        UNROLL
        for (int lane = 0; lane < LANES; lane++)
            if (lane < used)
                vstore(sums + at[lane] + k, vload(sums + at[lane] + k) + tile[lane] * window);
    }
}

static void add_block(const sqw_spectral_task *task, const sqw_frame_block *block,
                      frame_source *source, const lane_map *map, const int64_t at[LANES])
{
    const sqw_framing *framing = &task->transform->framing;
    const int64_t count = framing->win_length * task->transform->parts;
    const sqw_batch *samples = task->samples;
    const sqw_span *span = &map->spans[0];
    prefetch_queue prefetch;
    prefetch_init(&prefetch);
    if (samples->row_stride == task->transform->parts * REAL_BYTES)
        prefetch_push_bytes(&prefetch,
                            sqw_row(samples, span->sequence, sqw_origin(samples, span->sequence)),
                            (span->first * framing->hop - sqw_origin(samples, span->sequence)) *
                                samples->row_stride,
                            LANES * framing->hop * samples->row_stride);
    const frame_values frames = source(task, block, map, &prefetch);
    if (frames.order && map->used == LANES)
        add_frames(frames, count, block->sums, at, LANES, &prefetch);
    else
        add_frames(frames, count, block->sums, at, map->used, &prefetch);
}

static void sum_segments(const sqw_spectral_task *task, const sqw_frame_block *block,
                         frame_source *source, const segment *segments, int segment_count)
{
    const int parts = task->transform->parts;
    const sqw_framing *framing = &task->transform->framing;
    const segment *p = segments, *end = segments + segment_count;
    for (int64_t done = 0;;) { /* frames of segment p that are done */
        lane_map map;
        int64_t at[LANES] = {0}; /* where each frame starts among the sums */
        map.used = map.span_count = 0;
        while (p < end && map.used < LANES) {
            const int64_t count = sqw_min(p->frames.count - done, LANES - map.used);
            for (int64_t i = 0; i < count; i++)
                at[map.used + i] = p->frames_at + (done + i) * framing->hop * parts;
            if (count > 0)
                add_span(&map, (sqw_span){p->frames.sequence, p->frames.first + done, count});
            done += count;
            if (done == p->frames.count)
                p++, done = 0;
        }
        if (!map.used)
            return;
        add_block(task, block, source, &map, at);
    }
}

static void write_segment(const sqw_spectral_task *task, const sqw_frame_block *block,
                          const segment *p)
{
    const sqw_span span = p->samples;
    real *sums = (real *)block->sums + p->samples_at;
    const sqw_batch to = sqw_batch_slice(task->samples, span.sequence, span.first, span.count);
    const sqw_batch from = sqw_batch_like(&to, sums, sqw_sample_dtype(task->transform), 1);
    if (task->squares)
        divide_span(task, block, span, sums,
                    to.row_stride == from.row_stride ? (real *)to.data : sums);
    if (!task->squares || to.row_stride != from.row_stride)
        sqw_copy_rows(&to, 0, &from, 0, span.count);
}

static segment segment_of(const sqw_spectral_task *task, sqw_span samples, int64_t at)
{
    const sqw_framing *framing = &task->transform->framing;
    const int64_t from = samples.first - task->left_pad;
    const int64_t first = sqw_first_frame_over(framing, from);
    const int64_t end = sqw_end_frame_over(framing, from + samples.count,
                                           sqw_length(task->frames, samples.sequence));
    const int parts = task->transform->parts;
    return (segment){samples,
                     {samples.sequence, first, sqw_max(end - first, 0)},
                     at * parts,
                     (at + first * framing->hop + framing->start - from) * parts};
}

void overlap_add(const sqw_spectral_task *task, const sqw_frame_block *block, frame_source *source,
                 int64_t first, int64_t end)
{
    assert(block->capacity >
           2 * task->transform->framing.win_length); /* both margins and a sample */
    assert(first >= 0 && end <= task->samples->rows);

    const int64_t margin = task->transform->framing.win_length;
    const sqw_dtype dtype = sqw_sample_dtype(task->transform);
    sqw_walk walk = sqw_walk_rows(task->samples, first, end);
    while (walk.row < end) {
        segment segments[MAX_SEGMENTS];
        int count = 0;
        int64_t used = 0;
        for (sqw_span span; count < MAX_SEGMENTS &&
                            sqw_next_span(&walk, block->capacity - used - 2 * margin, &span);
             used += span.count + 2 * margin)
            segments[count++] = segment_of(task, span, used + margin);

        memset(block->sums, 0, (size_t)used * sqw_dtype_size(dtype));
        sum_segments(task, block, source, segments, count);
        for (int i = 0; i < count; i++)
            write_segment(task, block, &segments[i]);
    }
}
