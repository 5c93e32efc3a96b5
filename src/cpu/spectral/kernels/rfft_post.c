/* From the points of a real frame of even length to its bins.
 *
 * Bins k and size - k are made from each other's points. The last pass's butterfly r gives the
 * frequencies r + q*butterflies, and butterfly `butterflies` - r gives all their partners. So the
 * two run here, and their results need not go through memory. A radix of 1 stands for no pass. */
#include "cpu/spectral/kernels/rows.h"
/* after the definition of vec */
#include "math/features.h"

typedef enum bin_form { BIN_IN_PLACE, BIN_AS_POWER, BIN_ZIPPED } bin_form;

typedef struct untangling {
    const sqw_fft *fft;
    cvec *points;
    bin_form form;
    char *to; /* bin k goes k*stride bytes from here, unless it stays in place */
    int64_t stride;
} untangling;

SQW_INLINE void put_bin(untangling u, int32_t k, cvec bin)
{
    if (u.form == BIN_IN_PLACE)
        u.points[u.fft->order[k]] = bin;
    else if (u.form == BIN_AS_POWER)
        *(vec *)(u.to + k * u.stride) = squared_magnitude(bin);
    else
        store_zipped(u.to + k * u.stride, bin);
}

/* 0 < k < size/2 */
SQW_INLINE void put_pair(untangling u, int32_t k, cvec low, cvec high)
{
    untangle_pair(&low, &high, (const real *)u.fft->table + u.fft->untangle + 2 * (ptrdiff_t)k);
    put_bin(u, k, low);
    put_bin(u, u.fft->size - k, high);
}

SQW_INLINE void run_last_butterfly(untangling u, int32_t r, int radix, const real *roots, cvec *to)
{
    const cvec *from = u.points + u.fft->order[r];
    UNROLL
    for (int q = 0; q < radix; q++)
        to[q] = held(from[q]);
    if (radix > 1)
        run_butterfly((butterfly){.at = to, .step = 1}, radix, roots);
}

SQW_INLINE void untangle(untangling u, int radix, wish_list *wishes)
{
    const sqw_fft fft = *u.fft; /* copies, which no store can reach, stay in registers */
    real roots[2 * 8];
    if (radix > 1)
        memcpy(roots, (const real *)fft.table + fft.passes[fft.pass_count - 1].roots,
               2 * (size_t)radix * sizeof(real));
    u.fft = &fft;
    const int32_t butterflies = fft.size / radix;
    cvec a[8], b[8];
    for (int32_t r = 1; 2 * r < butterflies; r++) {
        fetch_some(wishes, radix > 1 ? 4 * radix : 2); /* the work of two loops, or of one */
        run_last_butterfly(u, r, radix, roots, a);
        run_last_butterfly(u, butterflies - r, radix, roots, b);
        UNROLL
        for (int q = 0; q < radix; q++) {
            const int32_t k = r + q * butterflies;
            if (2 * q < radix)
                put_pair(u, k, a[q], b[radix - 1 - q]);
            else
                put_pair(u, fft.size - k, b[radix - 1 - q], a[q]);
        }
    }

    /* The first butterfly, and one in the middle, hold their own partners. */
    if (butterflies % 2 == 0) {
        run_last_butterfly(u, butterflies / 2, radix, roots, a);
        UNROLL
        for (int q = 0; q < radix / 2; q++)
            put_pair(u, butterflies / 2 + q * butterflies, a[q], a[radix - 1 - q]);
        if (radix % 2)
            put_bin(u, fft.size / 2, untangle_middle(a[radix / 2]));
    }
    run_last_butterfly(u, 0, radix, roots, a);
    UNROLL
    for (int q = 1; q < (radix + 1) / 2; q++)
        put_pair(u, q * butterflies, a[q], a[radix - q]);
    if (radix % 2 == 0)
        put_bin(u, fft.size / 2, untangle_middle(a[radix / 2]));
    cvec first, last;
    untangle_ends(a[0], &first, &last);
    put_bin(u, 0, first);
    put_bin(u, fft.size, last);
}

SQW_INLINE void transform_and_untangle(untangling u, const sqw_block *block, wish_list *wishes)
{
    switch (transform_for_untangling(u.fft, block, wishes)) {
    case 4:
        untangle(u, 4, wishes);
        break;
    case 5:
        untangle(u, 5, wishes);
        break;
    case 8:
        untangle(u, 8, wishes);
        break;
    default:
        untangle(u, 1, wishes);
    }
}

void transform_to_bins(const sqw_fft *fft, const sqw_block *block, wish_list *wishes)
{
    transform_frames(fft, block, wishes);
    if (fft->kind == SQW_FFT_REAL_EVEN)
        untangle((untangling){fft, block->points, BIN_IN_PLACE, NULL, 0}, 1, wishes);
}

void transform_to_power(const sqw_fft *fft, const sqw_block *block, wish_list *wishes)
{
    transform_and_untangle(
        (untangling){fft, block->points, BIN_AS_POWER, block->power, sizeof(vec)}, block, wishes);
}

void transform_to_columns(const sqw_fft *fft, const sqw_block *block, char *to, int64_t stride,
                          wish_list *wishes)
{
    transform_and_untangle((untangling){fft, block->points, BIN_ZIPPED, to, stride}, block, wishes);
}
