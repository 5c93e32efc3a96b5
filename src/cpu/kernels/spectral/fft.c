/* The FFT's schedule on the CPU. The arithmetic is in math/fft.h. */
#include "cpu/kernels/spectral/block.h"

enum { FIRST_LEVEL_BYTES = 16384 }; /* a part of this size stays in the cache through its passes */

typedef struct schedule {
    const sqw_fft *fft;
    wish_list *wishes;
    wish current;
    int32_t lines_per_256_points; /* of each pass: what serves all wishes by the last one's end */
} schedule;

SQW_INLINE void run_pass_of_radix(schedule *s, sqw_fft_pass pass, int radix, cvec *points,
                                  int32_t count)
{
    const real *restrict table = s->fft->table;
    const int lines = s->lines_per_256_points * radix / 256 + 1;
    wish current = s->current;
    for (cvec *part = points; part < points + count; part += (ptrdiff_t)radix * pass.span) {
        fetch_some(s->wishes, &current, lines);
        fft_butterfly(part, 1, pass, radix, table, 0);
        for (int j = 1; j < pass.span; j++) {
            fetch_some(s->wishes, &current, lines);
            fft_butterfly(part, 1, pass, radix, table, j);
        }
    }
    s->current = current;
}

static void run_pass(schedule *s, sqw_fft_pass pass, cvec *points, int32_t count)
{
    switch (pass.radix) {
    case 2:
        run_pass_of_radix(s, pass, 2, points, count);
        break;
    case 3:
        run_pass_of_radix(s, pass, 3, points, count);
        break;
    case 4:
        run_pass_of_radix(s, pass, 4, points, count);
        break;
    case 5:
        run_pass_of_radix(s, pass, 5, points, count);
        break;
    case 7:
        run_pass_of_radix(s, pass, 7, points, count);
        break;
    case 8:
        run_pass_of_radix(s, pass, 8, points, count);
        break;
    default: /* odd, and saying so drops the code for the even ones */
        run_pass_of_radix(s, pass, pass.radix | 1, points, count);
    }
}

/* Depth first until a part fits the cache. */
static void run_passes_from(schedule *s, int first_pass, cvec *points, int32_t count)
{
    for (int p = first_pass; p < s->fft->pass_count; p++) {
        const sqw_fft_pass pass = s->fft->passes[p];
        run_pass(s, pass, points, count);
        if ((size_t)count * sizeof(cvec) > FIRST_LEVEL_BYTES && pass.span >= 16) {
            for (cvec *part = points; part < points + count; part += pass.span)
                run_passes_from(s, p + 1, part, pass.span);
            return;
        }
    }
}

static void run_passes(const sqw_fft *fft, cvec *points, wish_list *wishes)
{
    schedule s = {fft, wishes, {0}, wishes->lines * 256 / (fft->points * fft->pass_count + 1)};
    run_passes_from(&s, 0, points, fft->points);
}

static void transform_points(const sqw_fft *fft, cvec *points, cvec *convolved, wish_list *wishes)
{
    if (fft->points == fft->size) {
        run_passes(fft, points, wishes);
        return;
    }
    const real *chirp = (const real *)fft->table + fft->chirp;
    for (int32_t k = 0; k < fft->size; k++)
        points[k] = cmul(points[k], chirp + 2 * k);
    memset(points + fft->size, 0, (size_t)(fft->points - fft->size) * sizeof(cvec));
    run_passes(fft, points, wishes);
    for (int32_t k = 0; k < fft->points; k++)
        convolved[k] = bluestein_filter(points[fft->pass_order[k]], fft, k);
    run_passes(fft, convolved, wishes);
    for (int32_t k = 0; k < fft->size; k++)
        points[k] = bluestein_result(convolved[fft->pass_order[k]], fft, k);
}

void transform_frames(const sqw_fft *fft, const sqw_block *block, wish_list *wishes)
{
    cvec *points = block->points;
    if (fft->kind == SQW_FFT_REAL_ODD) {
        const vec *samples = block->points;
        for (int32_t k = fft->size - 1; k >= 0; k--)
            points[k] = cmake(samples[k] + samples[k], vset(0));
    }
    transform_points(fft, points, block->convolved, wishes);
    if (fft->kind == SQW_FFT_REAL_ODD)
        points[0].im = vset(0);
}

void untangle_bins(const sqw_fft *fft, cvec *points)
{
    if (fft->kind != SQW_FFT_REAL_EVEN)
        return;
    const int32_t size = fft->size, *order = fft->order;
    const real *u = (const real *)fft->table + fft->untangle;
    untangle_ends(points[0], &points[0], &points[size]);
    for (int32_t k = 1; 2 * k < size; k++)
        untangle_pair(&points[order[k]], &points[order[size - k]], u + 2 * k);
    if (size % 2 == 0)
        points[order[size / 2]] = untangle_middle(points[order[size / 2]]);
}

/* From the bins of a real frame to the points of its inverse transform. */
static void tangle_bins(const sqw_fft *fft, cvec *bins)
{
    const int32_t size = fft->size;
    if (fft->kind == SQW_FFT_REAL_ODD) {
        bins[0].im = vset(0);
        for (int32_t k = 1; 2 * k < size; k++)
            bins[size - k] = cconj(bins[k]);
        return;
    }
    const real *u = (const real *)fft->table + fft->untangle;
    bins[0] = tangle_ends(bins[0], bins[size]);
    for (int32_t k = 1; 2 * k < size; k++)
        tangle_pair(&bins[k], &bins[size - k], u + 2 * k);
    if (size % 2 == 0)
        bins[size / 2] = untangle_middle(bins[size / 2]);
}

void invert_bins(const sqw_fft *fft, cvec *bins, const sqw_block *block, wish_list *wishes)
{
    if (fft->kind != SQW_FFT_COMPLEX)
        tangle_bins(fft, bins);
    transform_points(fft, bins, block->convolved, wishes);
}
