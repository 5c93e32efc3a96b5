/* The real FFT's post-processing, fused with the complex FFT's last pass.
 *
 * Bins k and size - k are both computed from points k and size - k. Butterfly r of the last pass
 * produces the points r + q*butterflies, and butterfly `butterflies` - r produces all their
 * partners. So the two run together here, and their results stay in registers. A radix of 1
 * means that the last pass has already run. */
#include <assert.h>

#include "cpu/spectral/kernels/rows.h"
/* after the definition of vec */
#include "math/features.h"

typedef enum bin_form { BIN_IN_PLACE, BIN_AS_POWER, BIN_INTERLEAVED } bin_form;

typedef struct bin_writer {
    const sqw_fft *fft;
    cvec *points;
    bin_form form;
    char *to; /* bin k goes k*stride bytes from here, unless it stays in place */
    int64_t stride;
} bin_writer;

SQW_INLINE void put_bin(bin_writer out, int32_t k, cvec bin)
{
    if (out.form == BIN_IN_PLACE)
        out.points[out.fft->order[k]] = bin;
    else if (out.form == BIN_AS_POWER)
        *(vec *)(out.to + k * out.stride) = squared_magnitude(bin);
    else
        store_interleaved(out.to + k * out.stride, bin);
}

/* 0 < k < size/2 */
SQW_INLINE void put_pair(bin_writer out, int32_t k, cvec low, cvec high)
{
    rfft_post_pair(&low, &high,
                   (const real *)out.fft->table + out.fft->rfft_twiddles + 2 * (ptrdiff_t)k);
    put_bin(out, k, low);
    put_bin(out, out.fft->size - k, high);
}

SQW_INLINE void run_last_butterfly(bin_writer out, int32_t r, int radix, cvec *to)
{
    const butterfly from = {.at = out.points + out.fft->order[r], .step = 1, .in_memory = true};
    if (radix > 1)
        run_butterfly(from, local_points(to, 1), radix, NULL);
    else
        *to = point_in(from, 0);
}

SQW_INLINE void rfft_post(bin_writer out, int radix, prefetch_queue *prefetch)
{
    const sqw_fft fft = *out.fft; /* local copies cannot alias, so they stay in registers */
    out.fft = &fft;
    const int32_t butterflies = fft.size / radix;
    cvec a[8], b[8];
    for (int32_t r = 1; 2 * r < butterflies; r++) {
        prefetch_step(prefetch, radix > 1 ? 4 * radix : 2); /* a fused pass counts as two loops */
        run_last_butterfly(out, r, radix, a);
        run_last_butterfly(out, butterflies - r, radix, b);
        UNROLL
        for (int q = 0; q < radix; q++) {
            const int32_t k = r + q * butterflies;
            if (2 * q < radix)
                put_pair(out, k, a[q], b[radix - 1 - q]);
            else
                put_pair(out, fft.size - k, b[radix - 1 - q], a[q]);
        }
    }

    /* The first butterfly, and one in the middle, hold their own partners. */
    if (butterflies % 2 == 0) {
        run_last_butterfly(out, butterflies / 2, radix, a);
        UNROLL
        for (int q = 0; q < radix / 2; q++)
            put_pair(out, butterflies / 2 + q * butterflies, a[q], a[radix - 1 - q]);
        if (radix % 2)
            put_bin(out, fft.size / 2, rfft_middle_bin(a[radix / 2]));
    }
    run_last_butterfly(out, 0, radix, a);
    UNROLL
    for (int q = 1; q < (radix + 1) / 2; q++)
        put_pair(out, q * butterflies, a[q], a[radix - q]);
    if (radix % 2 == 0)
        put_bin(out, fft.size / 2, rfft_middle_bin(a[radix / 2]));
    cvec first, last;
    rfft_post_ends(a[0], &first, &last);
    put_bin(out, 0, first);
    put_bin(out, fft.size, last);
}

SQW_INLINE void rfft(bin_writer out, const sqw_frame_block *block, prefetch_queue *prefetch)
{
    assert(out.fft->kind == SQW_FFT_REAL_EVEN);

    switch (transform_before_rfft_post(out.fft, block, prefetch)) {
    case 4:
        rfft_post(out, 4, prefetch);
        break;
    case 5:
        rfft_post(out, 5, prefetch);
        break;
    case 8:
        rfft_post(out, 8, prefetch);
        break;
    default:
        rfft_post(out, 1, prefetch);
    }
}

void transform_to_bins(const sqw_fft *fft, const sqw_frame_block *block, prefetch_queue *prefetch)
{
    transform_frames(fft, block, prefetch);
    if (fft->kind == SQW_FFT_REAL_EVEN)
        rfft_post((bin_writer){fft, block->points, BIN_IN_PLACE, NULL, 0}, 1, prefetch);
}

void transform_to_power(const sqw_fft *fft, const sqw_frame_block *block, prefetch_queue *prefetch)
{
    rfft((bin_writer){fft, block->points, BIN_AS_POWER, block->power, sizeof(vec)}, block,
         prefetch);
}

void transform_to_columns(const sqw_fft *fft, const sqw_frame_block *block, char *to,
                          int64_t stride, prefetch_queue *prefetch)
{
    rfft((bin_writer){fft, block->points, BIN_INTERLEAVED, to, stride}, block, prefetch);
}
