#include "ops/fft.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/scalar.h"
#include "math/doubles.h"
#include "math/fft.h"
#include "ops/roots.h"

static int32_t without_factors_up_to(int32_t n, int32_t largest)
{
    for (int32_t factor = 2; factor <= largest; factor++)
        while (n % factor == 0)
            n /= factor;
    return n;
}

static int32_t bluestein_points(int32_t size)
{
    int32_t points = (int32_t)sqw_round_up(2 * size - 1, 16);
    while (without_factors_up_to(points, 5) != 1)
        points += 16;
    return points;
}

/* The time that a pass takes for each point, relative to the others, in the order in which they
 * run. Larger butterflies, such as radix 16, outgrow the registers and are slower than two passes.
 */
static const struct {
    int32_t radix, cost;
} radices[] = {{8, 33}, {12, 42}, {10, 42}, {6, 33}, {3, 29}, {2, 25}, {5, 36}, {4, 28}};

enum { UNREACHABLE = 1 << 20 };

/* The least cost of n as a product of radices[from] and later ones, and that product's first. */
static int32_t cheapest_product(int32_t n, int from, int32_t *first)
{
    int32_t least = n == 1 ? 0 : UNREACHABLE, second;
    for (int i = from; i < SQW_COUNT(radices); i++) {
        if (n % radices[i].radix)
            continue;
        const int32_t cost = radices[i].cost + cheapest_product(n / radices[i].radix, i, &second);
        if (cost < least)
            least = cost, *first = radices[i].radix;
    }
    return least;
}

/* The best radix for n to end with, among those that fuse; or 1 if there is none, as when n
 * has a prime factor above 5. */
static int32_t last_radix(int32_t n)
{
    int32_t least = UNREACHABLE, last = 1, first;
    for (int i = 0; i < SQW_COUNT(radices); i++) {
        const int32_t radix = radices[i].radix;
        if (!sqw_fuses_with_rfft_post(radix) || n % radix)
            continue;
        const int32_t cost = radices[i].cost + cheapest_product(n / radix, 0, &first);
        if (cost <= least)
            least = cost, last = radix;
    }
    return last;
}

/* The radix of the next pass, on parts of n points. Primes above 5 come at the end, where there are
 * no twiddles to crowd their registers. */
static int32_t next_radix(int32_t n, int32_t last)
{
    const int32_t rough = without_factors_up_to(n, 5);
    int32_t radix = last;
    if (rough < n) {
        (void)cheapest_product(n / rough / last, 0, &radix);
        return radix;
    }
    for (radix = 7; n % radix;)
        radix += 2;
    return radix;
}

static int32_t reserve(sqw_fft *fft, int64_t entries)
{
    fft->table_reals += 2 * entries;
    return (int32_t)(fft->table_reals - 2 * entries);
}

static void lay_out(sqw_fft *fft)
{
    const int32_t last = last_radix(fft->points);
    for (int32_t part = fft->points; part > 1;) {
        sqw_fft_pass *pass = &fft->passes[fft->pass_count++];
        pass->radix = next_radix(part, last);
        pass->span = part /= pass->radix;
        pass->twiddles = reserve(fft, (int64_t)pass->span * (pass->radix - 1));
        pass->roots = reserve(fft, pass->radix);
    }
    if (fft->kind == SQW_FFT_REAL_EVEN)
        fft->rfft_twiddles = reserve(fft, fft->size / 2 + 1);
    if (fft->points > fft->size) {
        fft->chirp = reserve(fft, fft->size);
        fft->filter = reserve(fft, fft->points);
    }
}

static void put(const sqw_fft *fft, sqw_dtype precision, int32_t offset, int64_t entry,
                sqw_complex value)
{
    const size_t size = sqw_dtype_size(precision);
    char *at = (char *)fft->table + (size_t)(offset + 2 * entry) * size;
    sqw_write_scalar(at, precision, value.re);
    sqw_write_scalar(at + size, precision, value.im);
}

static void fill_twiddles(const sqw_fft *fft, sqw_dtype precision)
{
    for (const sqw_fft_pass *pass = fft->passes; pass < fft->passes + fft->pass_count; pass++) {
        int64_t entry = 0;
        for (int64_t j = 0; j < pass->span; j++)
            for (int64_t q = 1; q < pass->radix; q++)
                put(fft, precision, pass->twiddles, entry++,
                    sqw_root(j * q, (int64_t)pass->radix * pass->span));
        for (int64_t q = 0; q < pass->radix; q++)
            put(fft, precision, pass->roots, q, sqw_root(q, pass->radix));
    }
    for (int64_t k = 0; fft->kind == SQW_FFT_REAL_EVEN && k <= fft->size / 2; k++) {
        const sqw_complex w = sqw_root(k, fft->length);
        put(fft, precision, fft->rfft_twiddles, k, (sqw_complex){w.im, -w.re});
    }
}

/* Each pass takes the next digit of the frequency, lowest first, as the next of the position. */
static void fill_digit_reversal(const sqw_fft *fft, int32_t *order)
{
    int32_t known = 1;
    order[0] = 0;
    for (const sqw_fft_pass *pass = fft->passes; pass < fft->passes + fft->pass_count; pass++) {
        for (int32_t digit = 1; digit < pass->radix; digit++)
            for (int32_t k = 0; k < known; k++)
                order[digit * known + k] = order[k] + digit * pass->span;
        known *= pass->radix;
    }
}

static sqw_status make_tables(sqw_fft *fft, sqw_dtype precision)
{
    lay_out(fft);
    const bool bluestein = fft->points > fft->size;
    fft->table = sqw_alloc(fft->table_reals, sqw_dtype_size(precision));
    fft->order = sqw_alloc(fft->length + 1, sizeof *fft->order);
    fft->pass_order = bluestein ? sqw_alloc(fft->points, sizeof *fft->pass_order) : NULL;
    if (!fft->table || !fft->order || (bluestein && !fft->pass_order))
        return SQW_OUT_OF_MEMORY;
    fill_twiddles(fft, precision);
    for (int32_t k = 0; k <= fft->length; k++)
        fft->order[k] = k;
    fill_digit_reversal(fft, bluestein ? fft->pass_order : fft->order);
    return SQW_OK;
}

/* The filter is transformed in float64 by `exact`, a plan for `points`, whatever the precision. */
static void fill_chirp_and_filter(const sqw_fft *fft, sqw_dtype precision, const sqw_fft *exact,
                                  cvec *filter)
{
    for (int64_t k = 0; k < fft->size; k++) {
        const sqw_complex w = sqw_root(k * k, 2 * (int64_t)fft->size);
        put(fft, precision, fft->chirp, k, w);
        filter[k] = filter[k ? fft->points - k : 0] = cmake(w.re, -w.im);
    }
    for (const sqw_fft_pass *pass = exact->passes; pass < exact->passes + exact->pass_count; pass++)
        for (int32_t part = 0; part < exact->points; part += pass->radix * pass->span)
            for (int32_t j = 0; j < pass->span; j++)
                fft_butterfly(filter + part, 1, *pass, pass->radix, exact->table, j);
    for (int32_t k = 0; k < fft->points; k++) {
        const cvec value = filter[exact->order[k]];
        put(fft, precision, fft->filter, k,
            (sqw_complex){value.re / fft->points, value.im / fft->points});
    }
}

static sqw_status make_bluestein_tables(const sqw_fft *fft, sqw_dtype precision)
{
    sqw_fft exact = {.length = fft->points, .size = fft->points, .points = fft->points};
    cvec *filter = sqw_alloc_zeroed(fft->points, sizeof *filter);
    const sqw_status status = filter ? make_tables(&exact, SQW_FLOAT64) : SQW_OUT_OF_MEMORY;
    if (status == SQW_OK)
        fill_chirp_and_filter(fft, precision, &exact, filter);
    sqw_free(filter);
    sqw_fft_release(&exact);
    return status;
}

sqw_status sqw_fft_init(sqw_fft *fft, int64_t length, bool is_complex, sqw_dtype precision)
{
    fft->kind = is_complex ? SQW_FFT_COMPLEX : length % 2 ? SQW_FFT_REAL_ODD : SQW_FFT_REAL_EVEN;
    fft->length = (int32_t)length;
    fft->size = fft->kind == SQW_FFT_REAL_EVEN ? fft->length / 2 : fft->length;
    const bool direct = without_factors_up_to(fft->size, SQW_MAX_RADIX) == 1;
    fft->points = direct ? fft->size : bluestein_points(fft->size);
    SQW_TRY(make_tables(fft, precision));
    return direct ? SQW_OK : make_bluestein_tables(fft, precision);
}

void sqw_fft_release(sqw_fft *fft)
{
    sqw_free(fft->table);
    sqw_free(fft->order);
    sqw_free(fft->pass_order);
}
