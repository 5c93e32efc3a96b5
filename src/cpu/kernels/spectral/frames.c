/* From clips to a block of frames, and the gradient of the padding on the way. */
#include "base/scalar.h"
#include "cpu/kernels/spectral/block.h"
#include "math/samples.h"

/* Samples [first, end), all stored and none the clip's first. `dtype` is a constant. */
SQW_INLINE void convert_samples(const clip *c, sqw_dtype dtype, int64_t first, int64_t end,
                                real *restrict to)
{
    const int64_t size = dtype == SQW_INT16 ? 2 : dtype == SQW_FLOAT32 ? 4 : 8;
    const char *from = sample_address(c, first);
    const real preemphasis = c->preemphasis;
    if (preemphasis == 0) {
        for (int64_t i = 0; i < end - first; i++)
            to[i] = read_real(from + i * size, dtype);
    } else {
        for (int64_t i = 0; i < end - first; i++)
            to[i] = emphasised(read_real(from + i * size, dtype),
                               read_real(from + (i - 1) * size, dtype), preemphasis);
    }
}

static void stage_one_by_one(const clip *c, int parts, int64_t first, int64_t end, real *to)
{
    for (int64_t i = first; i < end; i++)
        for (int part = 0; part < parts; part++)
            *to++ = padded_sample(c, i, part);
}

/* Writes samples [first, end) as the frames see them. */
static void stage(const clip *c, int parts, int64_t first, int64_t end, real *to)
{
    const bool consecutive = parts == 1 && c->stride == (int64_t)sqw_dtype_size(c->dtype);
    const int64_t inner = consecutive ? sqw_clamp(1, first, end) : end;
    const int64_t inner_end = sqw_clamp(c->stored, inner, end);
    stage_one_by_one(c, parts, first, inner, to);
    if (inner < inner_end) {
        if (c->dtype == SQW_INT16)
            convert_samples(c, SQW_INT16, inner, inner_end, to + (inner - first));
        else if (c->dtype == SQW_FLOAT32)
            convert_samples(c, SQW_FLOAT32, inner, inner_end, to + (inner - first));
        else
            convert_samples(c, SQW_FLOAT64, inner, inner_end, to + (inner - first));
    }
    stage_one_by_one(c, parts, inner_end, end, to + (inner_end - first) * parts);
}

/* Points each lane at its frame: in the clip itself if it can be read as it is, else in staging. */
static void find_frames(const sqw_transform *transform, const sqw_batch *clips, const lane_map *map,
                        real *staging, const real *frames[LANES])
{
    const sqw_framing *framing = &transform->framing;
    const int64_t hop = framing->hop, win_length = framing->win_length;
    const int parts = transform->parts;
    const bool readable = clips->dtype == REAL_DTYPE && clips->row_stride == parts * REAL_BYTES &&
                          (parts == 1 || clips->part_stride == REAL_BYTES) &&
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
            stage(&c, parts, fresh, end, staging);
            staging += (end - fresh) * parts;
            staged_end = end;
            frames[lane++] = staging - win_length * parts;
        }
    }
    for (; lane < LANES; lane++)
        frames[lane] = frames[0];
}

SQW_INLINE void transpose_frames(const real *const frames[LANES], int64_t count, const real *taps,
                                 vec *restrict to)
{
    vec tile[LANES];
    int64_t k = 0;
    for (; k + LANES <= count; k += LANES) {
        UNROLL
        for (int lane = 0; lane < LANES; lane++)
            tile[lane] = vload(frames[lane] + k);
        vtranspose(tile);
        UNROLL
        for (int i = 0; i < LANES; i++)
            to[k + i] = taps ? tile[i] * vset(taps[k + i]) : tile[i];
    }
    if (k == count)
        return;
    vec rest[LANES];
    UNROLL
    for (int lane = 0; lane < LANES; lane++)
        rest[lane] = vload_part(frames[lane] + k, (int)(count - k));
    vtranspose(rest);
    for (int i = 0; i < count - k; i++)
        to[k + i] = taps ? rest[i] * vset(taps[k + i]) : rest[i];
}

/* Frames that overlap, or nearly, read one run of samples. */
static void wish_for_next_frames(wish_list *wishes, const sqw_framing *framing,
                                 const sqw_batch *clips, const sqw_span *span)
{
    const int64_t stride = clips->row_stride;
    if (framing->hop > 2 * framing->win_length || stride < 0 || stride > 2 * REAL_BYTES ||
        !sqw_length(clips, span->sequence))
        return;
    const int64_t read = (span->first + span->count - 1) * framing->hop + framing->start +
                         framing->win_length - clips->origin;
    wish_for_bytes(wishes, sqw_row(clips, span->sequence, clips->origin), read * stride,
                   LANES * framing->hop * stride);
}

void load_frames(const sqw_transform *transform, const sqw_batch *clips, const lane_map *map,
                 const real *taps, const sqw_block *block, wish_list *wishes)
{
    const real *frames[LANES] = {NULL};
    find_frames(transform, clips, map, block->staging, frames);

    const sqw_framing *framing = &transform->framing;
    const int64_t left = framing->left * transform->parts;
    const int64_t count = framing->win_length * transform->parts;
    wish_for_next_frames(wishes, framing, clips, &map->spans[map->span_count - 1]);
    vec *samples = block->points;
    memset(samples, 0, (size_t)left * sizeof(vec));
    if (taps)
        transpose_frames(frames, count, taps, samples + left);
    else
        transpose_frames(frames, count, NULL, samples + left);
    memset(samples + left + count, 0,
           (size_t)(framing->n_fft * transform->parts - left - count) * sizeof(vec));
}

void fold_clip_gradient(const sqw_framing *framing, const sqw_batch *padded, const sqw_batch *to)
{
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
