/* The FFT's schedule on the CPU. The arithmetic is in math/fft.h. */
#include <assert.h>

#include "cpu/spectral/kernels/block.h"

enum { L1_BYTES = 16384 }; /* a sub-transform of this size stays in the L1 cache */

SQW_INLINE void run_pass_of_radix(const real *table, sqw_fft_pass pass, int radix, cvec *points,
                                  int32_t count, prefetch_queue *prefetch)
{
    real roots[2 * SQW_MAX_RADIX]; /* a local copy cannot alias, so it stays in registers */
    memcpy(roots, table + pass.roots, 2 * (size_t)radix * sizeof(real));
    for (cvec *part = points; part < points + count; part += (ptrdiff_t)radix * pass.span) {
        prefetch_step(prefetch, radix);
        const butterfly first = butterfly_of(part, 1, pass, radix, table, 0);
        run_butterfly(first, first, radix, roots);
        for (int j = 1; j < pass.span; j++) {
            prefetch_step(prefetch, radix);
            const butterfly b = butterfly_of(part, 1, pass, radix, table, j);
            run_butterfly(b, b, radix, roots);
        }
    }
}

/* A function for each radix, so that each gets its own allocation of registers. */
#define DEFINE_PASS(radix)                                                                         \
    static __attribute__((noinline)) void run_pass_##radix(const real *table, sqw_fft_pass pass,   \
                                                           cvec *points, int32_t count,            \
                                                           prefetch_queue *prefetch)               \
    {                                                                                              \
        run_pass_of_radix(table, pass, radix, points, count, prefetch);                            \
    }
SQW_FOR_EACH_RADIX(DEFINE_PASS)

static __attribute__((noinline)) void run_prime_pass(const real *table, sqw_fft_pass pass,
                                                     cvec *points, int32_t count,
                                                     prefetch_queue *prefetch)
{
    for (cvec *part = points; part < points + count; part += (ptrdiff_t)pass.radix * pass.span) {
        for (int j = 0; j < pass.span; j++) {
            prefetch_step(prefetch, 16); /* a constant, for what is at least 11 */
            const butterfly b = butterfly_of(part, 1, pass, pass.radix, table, j);
            radix_odd(b, b, pass.radix, table + pass.roots);
        }
    }
}

static void run_pass(const real *table, sqw_fft_pass pass, cvec *points, int32_t count,
                     prefetch_queue *prefetch)
{
#define CASE(radix)                                                                                \
    case radix:                                                                                    \
        run_pass_##radix(table, pass, points, count, prefetch);                                    \
        break;
    switch (pass.radix) {
        SQW_FOR_EACH_RADIX(CASE)
    default:
        run_prime_pass(table, pass, points, count, prefetch);
    }
#undef CASE
}

/* Runs passes `first` to `end` - 1, recursing depth first until a sub-transform fits the cache. */
static void run_some_passes(const sqw_fft *fft, int first, int end, cvec *points, int32_t count,
                            prefetch_queue *prefetch)
{
    for (int p = first; p < end; p++) {
        const sqw_fft_pass pass = fft->passes[p];
        run_pass(fft->table, pass, points, count, prefetch);
        if ((size_t)count * sizeof(cvec) > L1_BYTES && pass.span >= 16 && p + 2 < end) {
            for (cvec *part = points; part < points + count; part += pass.span)
                run_some_passes(fft, p + 1, end, part, pass.span, prefetch);
            return;
        }
    }
}

static void run_passes(const sqw_fft *fft, cvec *points, prefetch_queue *prefetch)
{
    run_some_passes(fft, 0, fft->pass_count, points, fft->points, prefetch);
}

void transform_points(const sqw_fft *fft, cvec *points, cvec *convolved, prefetch_queue *prefetch)
{
    assert((uintptr_t)points % sizeof(vec) == 0);
    assert(fft->points == fft->size || convolved); /* Bluestein's method needs it */

    if (fft->points == fft->size) {
        run_passes(fft, points, prefetch);
        return;
    }
    const real *chirp = (const real *)fft->table + fft->chirp;
    for (int32_t k = 0; k < fft->size; k++)
        points[k] = cmul(points[k], chirp + 2 * k);
    memset(points + fft->size, 0, (size_t)(fft->points - fft->size) * sizeof(cvec));
    run_passes(fft, points, prefetch);
    for (int32_t k = 0; k < fft->points; k++)
        convolved[k] = bluestein_filter(points[fft->pass_order[k]], fft, k);
    run_passes(fft, convolved, prefetch);
    for (int32_t k = 0; k < fft->size; k++)
        points[k] = bluestein_result(convolved[fft->pass_order[k]], fft, k);
}

void transform_frames(const sqw_fft *fft, const sqw_frame_block *block, prefetch_queue *prefetch)
{
    cvec *points = block->points;
    if (fft->kind == SQW_FFT_REAL_ODD) {
        const vec *samples = block->points;
        for (int32_t k = fft->size - 1; k >= 0; k--)
            points[k] = cmake(samples[k] + samples[k], vset(0));
    }
    transform_points(fft, points, block->convolved, prefetch);
    if (fft->kind == SQW_FFT_REAL_ODD)
        points[0].im = vset(0);
}

int transform_before_rfft_post(const sqw_fft *fft, const sqw_frame_block *block,
                               prefetch_queue *prefetch)
{
    const int last = fft->pass_count - 1;
    const int radix = last >= 0 && fft->points == fft->size ? fft->passes[last].radix : 1;
    if (!sqw_fuses_with_rfft_post(radix)) {
        transform_frames(fft, block, prefetch);
        return 1;
    }
    run_some_passes(fft, 0, last, block->points, fft->points, prefetch);
    return radix;
}

/* From the bins of a real frame to the points of its inverse transform. */
static void irfft_pre(const sqw_fft *fft, cvec *bins)
{
    const int32_t size = fft->size;
    if (fft->kind == SQW_FFT_REAL_ODD) {
        bins[0].im = vset(0);
        for (int32_t k = 1; 2 * k < size; k++)
            bins[size - k] = cconj(bins[k]);
        return;
    }
    const real *twiddles = (const real *)fft->table + fft->rfft_twiddles;
    bins[0] = irfft_pre_ends(bins[0], bins[size]);
    for (int32_t k = 1; 2 * k < size; k++) {
        cvec low = cin_register(bins[k]), high = cin_register(bins[size - k]);
        irfft_pre_pair(&low, &high, twiddles + 2 * k);
        bins[k] = low, bins[size - k] = high;
    }
    if (size % 2 == 0)
        bins[size / 2] = rfft_middle_bin(bins[size / 2]);
}

void invert_bins(const sqw_fft *fft, cvec *bins, const sqw_frame_block *block,
                 prefetch_queue *prefetch)
{
    if (fft->kind != SQW_FFT_COMPLEX)
        irfft_pre(fft, bins);
    transform_points(fft, bins, block->convolved, prefetch);
}
