/* From frames to samples. Each sample is the sum of its frames in their order, whichever task,
 * block or lane they fall in; a task computes again the few frames that reach in from the last.
 *
 * A round sums some pieces of clips side by side, each with a window's length to spare at both ends
 * so that frames need no clipping:
 *
 *     sums:  | spare | piece | spare | spare | piece | spare | ...
 */
#include "cpu/kernels/spectral/block.h"
#include "math/envelope.h"

enum { MAX_PIECES = 64 };

typedef struct piece {
    sqw_span samples;
    sqw_span frames;
    int64_t samples_at, frames_at; /* where each starts among the sums, in reals */
} piece;

/* From the windows' ends to their starts: then a sample meets earlier lanes first. */
static void add_frames(const vec *frames, int64_t count, real *const sums[LANES], int used)
{
    int64_t k = count - count % LANES;
    for (int lane = 0; lane < used; lane++)
        for (int64_t i = k; i < count; i++)
            sums[lane][i] += lane_of(&frames[i], lane);
    while ((k -= LANES) >= 0) {
        vec tile[LANES];
        UNROLL
        for (int i = 0; i < LANES; i++)
            tile[i] = frames[k + i];
        vtranspose(tile);
        UNROLL
        for (int lane = 0; lane < LANES; lane++)
            if (lane < used)
                vstore(sums[lane] + k, vload(sums[lane] + k) + tile[lane]);
    }
}

static void sum_pieces(const sqw_spectral_task *task, const sqw_block *block, frame_source *source,
                       const piece *pieces, int piece_count)
{
    const int parts = task->transform->parts;
    const sqw_framing *framing = &task->transform->framing;
    const piece *p = pieces, *end = pieces + piece_count;
    for (int64_t done = 0;;) { /* frames of piece p */
        lane_map map;
        real *sums[LANES] = {NULL};
        map.used = map.span_count = 0;
        while (p < end && map.used < LANES) {
            const int64_t count = sqw_min(p->frames.count - done, LANES - map.used);
            for (int64_t i = 0; i < count; i++)
                sums[map.used + i] =
                    (real *)block->sums + p->frames_at + (done + i) * framing->hop * parts;
            if (count > 0)
                add_span(&map, (sqw_span){p->frames.sequence, p->frames.first + done, count});
            done += count;
            if (done == p->frames.count)
                p++, done = 0;
        }
        if (!map.used)
            return;
        source(task, block, &map);
        add_frames(block->staging, framing->win_length * parts, sums, map.used);
    }
}

static void divide_piece(const sqw_spectral_task *task, const sqw_block *block, const piece *p)
{
    const int parts = task->transform->parts;
    const sqw_framing *framing = &task->transform->framing;
    const int64_t window = framing->win_length * parts, count = p->samples.count * parts;
    const real *squares = task->squares;
    for (int64_t m = 0; m < p->frames.count; m++) {
        real *restrict frame = (real *)block->envelope + p->frames_at + m * framing->hop * parts;
        for (int64_t k = 0; k < window; k++)
            frame[k] += squares[k];
    }
    real *sums = (real *)block->sums + p->samples_at;
    const real *envelope = (const real *)block->envelope + p->samples_at;
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES)
        vstore(sums + i, over_envelope(vload(sums + i), vload(envelope + i)));
    const int rest = (int)(count - i);
    vstore_part(sums + i, over_envelope(vload_part(sums + i, rest), vload_part(envelope + i, rest)),
                rest);
}

static piece piece_of(const sqw_spectral_task *task, sqw_span samples, int64_t at)
{
    const sqw_framing *framing = &task->transform->framing;
    const int64_t from = samples.first - task->lead;
    const int64_t first = sqw_first_frame_over(framing, from);
    const int64_t end = sqw_end_frame_over(framing, from + samples.count,
                                           sqw_length(task->frames, samples.sequence));
    const int parts = task->transform->parts;
    return (piece){samples,
                   {samples.sequence, first, sqw_max(end - first, 0)},
                   at * parts,
                   (at + first * framing->hop + framing->start - from) * parts};
}

void overlap_add(const sqw_spectral_task *task, const sqw_block *block, frame_source *source,
                 int64_t first, int64_t end)
{
    const int64_t spare = task->transform->framing.win_length;
    const sqw_dtype dtype = sqw_sample_dtype(task->transform);
    sqw_walk walk = sqw_walk_rows(task->samples, first, end);
    while (walk.row < end) {
        piece pieces[MAX_PIECES];
        int count = 0;
        int64_t used = 0;
        for (sqw_span span;
             count < MAX_PIECES && sqw_next_span(&walk, block->capacity - used - 2 * spare, &span);
             used += span.count + 2 * spare)
            pieces[count++] = piece_of(task, span, used + spare);

        memset(block->sums, 0, (size_t)used * sqw_dtype_size(dtype));
        if (task->squares)
            memset(block->envelope, 0, (size_t)used * sqw_dtype_size(dtype));
        sum_pieces(task, block, source, pieces, count);
        for (const piece *p = pieces; p < pieces + count; p++) {
            if (task->squares)
                divide_piece(task, block, p);
            const sqw_span span = p->samples;
            const sqw_batch to =
                sqw_batch_slice(task->samples, span.sequence, span.first, span.count);
            const sqw_batch from =
                sqw_batch_like(&to, (real *)block->sums + p->samples_at, dtype, 1);
            sqw_copy_rows(&to, 0, &from, 0, span.count);
        }
    }
}

void divide_rows_by_envelope(const sqw_spectral_task *task, const sqw_batch *from, int64_t first,
                             int64_t end)
{
    const int parts = task->transform->parts;
    sqw_walk walk = sqw_walk_rows(task->samples, first, end);
    for (sqw_span span; sqw_next_span(&walk, INT64_MAX, &span);) {
        const int64_t frames = sqw_length(task->frames, span.sequence);
        const char *in = sqw_row(from, span.sequence, span.first);
        real *out = (real *)sqw_row(task->samples, span.sequence, span.first);
        for (int64_t i = 0; i < span.count; i++) {
            const real envelope = envelope_at(&task->transform->framing, task->squares, parts,
                                              span.first + i, frames);
            for (int part = 0; part < parts; part++) {
                const real value =
                    *(const real *)(in + i * from->row_stride + part * from->part_stride);
                const vec quotient = over_envelope(vset(value), vset(envelope));
                *out++ = lane_of(&quotient, 0);
            }
        }
    }
}
