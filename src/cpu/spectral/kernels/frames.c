/* Loads a block of frames from clips, with padding and pre-emphasis; and the gradient of those. */
#include <assert.h>

#include "base/scalar.h"
#include "cpu/spectral/kernels/block.h"
#include "math/samples.h"

/* Converts `count` samples, `step` bytes apart. None is the clip's first, so pre-emphasis can
 * read the one before. */
SQW_INLINE void convert_samples(const clip *c, sqw_dtype dtype, const char *from, int64_t step,
                                int64_t count, real *restrict to)
{
    const real preemphasis = c->preemphasis;
    if (preemphasis == 0) {
        for (int64_t i = 0; i < count; i++)
            to[i] = read_real(from + i * step, dtype);
    } else {
        const char *previous = from - c->stride;
        for (int64_t i = 0; i < count; i++)
            to[i] = emphasised(read_real(from + i * step, dtype),
                               read_real(previous + i * step, dtype), preemphasis);
    }
}

/* Consecutive samples get a loop of their own, which vectorises. */
SQW_INLINE void convert_run(const clip *c, sqw_dtype dtype, int64_t size, const char *from,
                            int64_t step, int64_t count, real *to)
{
    if (step == size)
        convert_samples(c, dtype, from, size, count, to);
    else
        convert_samples(c, dtype, from, step, count, to);
}

/* Stages one run of samples from `first` on, and returns its length. A run reads the clip
 * forwards, reads it backwards, or repeats one value. */
static int64_t stage_run(const clip *c, int64_t first, int64_t end, real *to)
{
    const bool outside = first < 0 || first >= c->length;
    const bool is_flat = c->pad_mode == SQW_PAD_CONSTANT || c->pad_mode == SQW_PAD_REPLICATE;
    if (!c->length || (outside && is_flat)) {
        const int64_t count = (first < 0 ? sqw_min(end, 0) : end) - first;
        const real value = padded_sample(c, first, 0);
        for (int64_t i = 0; i < count; i++)
            to[i] = value;
        return count;
    }
    const int64_t index = sqw_fold(first, c->length, c->pad_mode);
    const bool mirrors = outside && c->pad_mode != SQW_PAD_CIRCULAR;
    const int64_t direction = mirrors ? sqw_fold(first + 1, c->length, c->pad_mode) - index : 1;
    if (index == 0 || index >= c->stored || direction == 0) {
        *to = padded_sample(c, first, 0);
        return 1;
    }
    const int64_t count = sqw_min(end - first, direction > 0 ? c->stored - index : index);
    const char *from = sample_address(c, index);
    if (c->dtype == SQW_INT16)
        convert_run(c, SQW_INT16, sizeof(int16_t), from, direction * c->stride, count, to);
    else if (c->dtype == SQW_FLOAT32)
        convert_run(c, SQW_FLOAT32, sizeof(float), from, direction * c->stride, count, to);
    else
        convert_run(c, SQW_FLOAT64, sizeof(double), from, direction * c->stride, count, to);
    return count;
}

/* Stages samples [first, end): converted, padded and pre-emphasised. A real clip is made complex if
 * `parts` says so. */
static void stage(const clip *c, int given_parts, int parts, int64_t first, int64_t end, real *to)
{
    if (parts == 1) {
        for (int64_t i = first; i < end;)
            i += stage_run(c, i, end, to + (i - first));
        return;
    }
    for (int64_t i = first; i < end; i++)
        for (int part = 0; part < parts; part++)
            *to++ = part < given_parts ? padded_sample(c, i, part) : 0;
}

/* Points each lane at its frame: in the clip itself if it can be read as it is, else in staging. */
static void find_frames(const sqw_transform *transform, const sqw_batch *clips, const lane_map *map,
                        real *staging, const real *frames[LANES])
{
    const sqw_framing *framing = &transform->framing;
    const int64_t hop = framing->hop, win_length = framing->win_length;
    const int parts = transform->parts;
    const bool readable = clips->dtype == REAL_DTYPE && clips->row_stride == parts * REAL_BYTES &&
                          (parts == 1 || (clips->parts == 2 && clips->part_stride == REAL_BYTES)) &&
                          framing->preemphasis == 0;
    int lane = 0;
    for (const sqw_span *span = map->spans; span < map->spans + map->span_count; span++) {
        const clip c = clip_of(clips, framing, span->sequence);
        int64_t staged_end = INT64_MIN; /* overlapping frames share what is staged */
        for (int64_t m = span->first; m < span->first + span->count; m++) {
            const int64_t first = m * hop + framing->start, end = first + win_length;
            if (readable && first >= 0 && end <= c.stored) {
                frames[lane++] = (const real *)sample_address(&c, first);
                continue;
            }
            const int64_t fresh = sqw_max(first, staged_end);
            stage(&c, clips->parts, parts, fresh, end, staging);
            staging += (end - fresh) * parts;
            staged_end = end;
            frames[lane++] = staging - win_length * parts;
        }
    }
    for (; lane < LANES; lane++)
        frames[lane] = frames[0];
}

/* Samples k to k + LANES - 1 of every frame, times `window` unless it is NULL. */
SQW_INLINE void load_tile(const real *const frames[LANES], const real *window, int64_t k,
                          vec tile[LANES])
{
    UNROLL
    for (int lane = 0; lane < LANES; lane++)
        tile[lane] = window ? vload(frames[lane] + k) * vload(window + k) : vload(frames[lane] + k);
    vtranspose(tile);
}

SQW_INLINE void put_tile(const vec tile[LANES], const real *window, int64_t k, vec *restrict to)
{
    UNROLL
    for (int i = 0; i < LANES; i++)
        to[k + i] = window ? tile[i] * vset(window[k + i]) : tile[i];
}

SQW_INLINE void transpose_tile(const real *const frames[LANES], const real *window, int64_t k,
                               vec *restrict to)
{
    vec tile[LANES];
    load_tile(frames, window, k, tile);
    put_tile(tile, NULL, k, to);
}

SQW_INLINE bool are_one_hop_apart(const real *const frames[LANES], int64_t hop)
{
    bool follow = true;
    for (int lane = 1; lane < LANES; lane++)
        follow &= (uintptr_t)frames[lane] - (uintptr_t)frames[lane - 1] == hop * sizeof(real);
    return follow;
}

/* When frames overlap, a lane's sample k + hop is the next lane's sample k. So only the first
 * hop is transposed, and each later hop is the one before it shifted by a lane. */
SQW_INLINE void shift_frames(const real *const frames[LANES], int64_t count, int64_t hop,
                             const real *window, vec *restrict to, prefetch_queue *prefetch)
{
    for (int64_t next = 0; next < hop; next += LANES) {
        int64_t k = sqw_min(next, hop - LANES); /* the last tile overlaps */
        prefetch_step(prefetch, LANES / 2);
        vec tile[LANES];
        load_tile(frames, NULL, k, tile);
        put_tile(tile, window, k, to);
        while ((k += hop) + LANES <= count) {
            prefetch_step(prefetch, LANES / 2);
            UNROLL
            for (int i = 0; i < LANES; i++)
                tile[i] = vshift_in(tile[i], frames[LANES - 1][k + i]);
            put_tile(tile, window, k, to);
        }
    }
    if ((hop | count) % LANES) /* the shifts stopped short of the end */
        transpose_tile(frames, window, count - LANES, to);
}

/* count >= LANES. Shifts pay only in the widest vectors, whose transposition takes longest. */
SQW_INLINE void transpose_frames(const real *const frames[LANES], int64_t count, int64_t hop,
                                 const real *window, vec *restrict to, prefetch_queue *prefetch)
{
    if (sizeof(vec) > 32 && hop >= LANES && hop < count && are_one_hop_apart(frames, hop)) {
        shift_frames(frames, count, hop, window, to, prefetch);
        return;
    }
    for (int64_t k = 0; k < count - LANES; k += LANES) {
        prefetch_step(prefetch, LANES / 2);
        transpose_tile(frames, window, k, to);
    }
    transpose_tile(frames, window, count - LANES, to); /* it may overlap the one before */
}

static void transpose_short_frames(const real *const frames[LANES], int count, const real *window,
                                   vec *restrict to)
{
    vec tile[LANES];
    UNROLL
    for (int lane = 0; lane < LANES; lane++)
        tile[lane] = vload_part(frames[lane], count);
    vtranspose(tile);
    for (int i = 0; i < count; i++)
        to[i] = window ? tile[i] * vset(window[i]) : tile[i];
}

/* Prefetches only if frames overlap or nearly do, so that they read one run of samples. */
static void prefetch_next_frames(prefetch_queue *prefetch, const sqw_framing *framing,
                                 const sqw_batch *clips, const sqw_span *span)
{
    const int64_t stride = clips->row_stride;
    if (framing->hop > 2 * framing->win_length || stride < 0 || stride > 2 * REAL_BYTES ||
        !sqw_length(clips, span->sequence))
        return;
    const int64_t read = (span->first + span->count - 1) * framing->hop + framing->start +
                         framing->win_length - sqw_origin(clips, span->sequence);
    prefetch_push_bytes(prefetch, sqw_row(clips, span->sequence, sqw_origin(clips, span->sequence)),
                        read * stride, LANES * framing->hop * stride);
}

void load_frames(const sqw_transform *transform, const sqw_batch *clips, const lane_map *map,
                 const real *window, const sqw_frame_block *block, prefetch_queue *prefetch)
{
    assert(map->used >= 1 && map->used <= LANES);
    assert(transform->framing.left + transform->framing.win_length <= transform->framing.n_fft);

    const real *frames[LANES] = {NULL};
    find_frames(transform, clips, map, block->staging, frames);

    const sqw_framing *framing = &transform->framing;
    const int64_t left = framing->left * transform->parts;
    const int64_t count = framing->win_length * transform->parts;
    prefetch_next_frames(prefetch, framing, clips, &map->spans[map->span_count - 1]);
    vec *samples = block->points;
    memset(samples, 0, (size_t)left * sizeof(vec));
    const int64_t hop = framing->hop * transform->parts;
    if (count < LANES)
        transpose_short_frames(frames, (int)count, window, samples + left);
    else if (window)
        transpose_frames(frames, count, hop, window, samples + left, prefetch);
    else
        transpose_frames(frames, count, hop, NULL, samples + left, prefetch);
    memset(samples + left + count, 0,
           (size_t)(framing->n_fft * transform->parts - left - count) * sizeof(vec));
}

void fold_clip_gradient(const sqw_framing *framing, const sqw_batch *padded, const sqw_batch *to)
{
    assert(padded->sequences == 1 && to->sequences == 1 && to->length > 0);
    assert(padded->dtype == REAL_DTYPE && padded->row_stride == padded->parts * REAL_BYTES);

    const int parts = padded->parts;
    const int64_t before = sqw_reach_before(framing), end = padded->length - before;
    const int64_t length = sqw_padded_length(framing, to->length);
    real *gradient = (real *)padded->data + before * parts;

    for (int64_t i = before ? -before : length; i < end; i = i == -1 ? length : i + 1) {
        const int64_t source = sqw_fold(i, length, framing->pad_mode);
        for (int part = 0; source >= 0 && part < parts; part++)
            gradient[source * parts + part] += gradient[i * parts + part];
    }
    if (framing->preemphasis != 0)
        for (int64_t i = 0; i < length - 1; i++)
            gradient[i] = emphasised(gradient[i], gradient[i + 1], (real)framing->preemphasis);

    const int64_t kept = sqw_min(length, to->length);
    sqw_copy_rows(to, 0, padded, before, kept);
    for (int64_t i = kept; i < to->length; i++) /* what truncation cut off */
        sqw_write_scalar(sqw_row(to, 0, i), to->dtype, 0);
}
