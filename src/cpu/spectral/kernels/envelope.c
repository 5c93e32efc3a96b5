/* Dividing the inverse STFT's samples by their envelope. */
#include <assert.h>

#include "cpu/simd/partial.h"
#include "cpu/spectral/kernels/block.h"
/* after the definition of vec */
#include "math/envelope.h"

/* envelope_at for samples [from, to), frame by frame so that it vectorises. */
static void sum_squares(const sqw_spectral_task *task, int64_t frames, int64_t from, int64_t to,
                        real *restrict envelope)
{
    const sqw_framing *framing = &task->transform->framing;
    const int parts = task->transform->parts;
    const real *squares = task->squares;
    memset(envelope, 0, (size_t)((to - from) * parts) * sizeof(real));
    const int64_t end = sqw_end_frame_over(framing, to, frames);
    for (int64_t m = sqw_first_frame_over(framing, from); m < end; m++) {
        const int64_t shift = (m * framing->hop + framing->start - from) * parts;
        const int64_t last = sqw_min(shift + framing->win_length * parts, (to - from) * parts);
        for (int64_t i = sqw_max(shift, 0); i < last; i++)
            envelope[i] += squares[i - shift];
    }
}

static void take_reciprocals(real *envelope, int64_t count)
{
    for (int64_t i = 0; i < count; i += LANES)
        store_up_to(envelope + i, envelope_reciprocal(load_up_to(envelope + i, count - i)),
                    count - i);
}

static void divide(const real *from, const real *reciprocals, real *to, int64_t count)
{
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES)
        vstore(to + i, times_reciprocal(vload(from + i), vload(reciprocals + i)));
    const int rest = (int)(count - i);
    if (rest)
        vstore_part(to + i,
                    times_reciprocal(vload_part(from + i, rest), vload_part(reciprocals + i, rest)),
                    rest);
}

void divide_span(const sqw_spectral_task *task, const sqw_frame_block *block, sqw_span span,
                 const real *from, real *to)
{
    assert(task->squares);
    assert(block->envelope_length > 0 &&
           block->envelope_length % task->transform->framing.hop == 0);

    const sqw_framing *framing = &task->transform->framing;
    const int parts = task->transform->parts;
    const int64_t frames = sqw_length(task->frames, span.sequence);

    /* Away from a clip's ends the envelope repeats with every hop, so it is summed only once. */
    const int64_t periodic_first = framing->start + framing->win_length - framing->hop;
    const int64_t periodic_end = framing->start + frames * framing->hop;
    bool cached = false;
    for (int64_t done = 0; done < span.count; done += block->envelope_length) {
        const int64_t first = span.first + done;
        const int64_t end = first + sqw_min(block->envelope_length, span.count - done);
        const bool periodic = first >= periodic_first && end <= periodic_end;
        if (!periodic || !cached) {
            sum_squares(task, frames, first, end, block->envelope);
            take_reciprocals(block->envelope, (end - first) * parts);
        }
        cached = periodic;
        divide(from + done * parts, block->envelope, to + done * parts, (end - first) * parts);
    }
}

void divide_rows_by_envelope(const sqw_spectral_task *task, const sqw_frame_block *block,
                             int64_t first, int64_t end)
{
    assert(task->samples->row_stride == task->transform->parts * REAL_BYTES);

    sqw_walk walk = sqw_walk_rows(task->samples, first, end);
    for (sqw_span span; sqw_next_span(&walk, block->capacity, &span);) {
        const sqw_batch from = sqw_batch_slice(task->clips, span.sequence, span.first, span.count);
        const sqw_batch to = sqw_batch_slice(task->samples, span.sequence, span.first, span.count);
        sqw_copy_rows(&to, 0, &from, 0, span.count);
        divide_span(task, block, span, (real *)to.data, (real *)to.data);
    }
}
