/* The fast path for the one-sided spectrum of real frames of even length. The real FFT's
 * post-processing is fused with the store to a batch, and the inverse's pre-processing with the
 * load. Bins k and size - k are handled together, for 0 < k < size/2. */
#include "cpu/spectral/kernels/rows.h"

/* When a block outgrows the L1 cache, a row's half-written cache lines are evicted between one
 * tile and the next. Then a strip of several tiles is stored at once. */
enum { TILE_BINS = (LANES + 1) / 2, STRIP_TILES = 4, LARGE_BLOCK_BYTES = 48 * 1024 };

typedef vec strip[LANES][STRIP_TILES];

SQW_INLINE void put_tile(vec tile[2 * TILE_BINS], strip to, int at)
{
    vtranspose(tile);
    UNROLL
    for (int lane = 0; lane < LANES; lane++)
        to[lane][at] = tile[lane];
}

SQW_INLINE void store_strip(char *const rows[LANES], int64_t first_bin, strip from, int tiles)
{
    UNROLL
    for (int lane = 0; lane < LANES; lane++) {
        real *to = (real *)rows[lane] + 2 * first_bin;
        UNROLL
        for (int i = 0; i < tiles; i++)
            vstore(to + i * LANES, from[lane][i]);
    }
}

SQW_INLINE void store_pairs_transposed(char *const rows[LANES], const sqw_fft *fft,
                                       const cvec *points, int tiles, prefetch_queue *prefetch)
{
    const int64_t size = fft->size, end = (size + 1) / 2, width = (int64_t)tiles * TILE_BINS;
    const int32_t *order = fft->order;
    const real *twiddles = (const real *)fft->table + fft->rfft_twiddles;
    for (int64_t next = 1; next < end; next += width) {
        const int64_t first = sqw_min(next, end - width); /* the last strip overlaps */
        strip low_strip, high_strip;
        for (int64_t at = 0, k = first; at < tiles; at++) {
            prefetch_step(prefetch, 2 * TILE_BINS);
            vec lows[2 * TILE_BINS], highs[2 * TILE_BINS];
            UNROLL
            for (int i = 0; i < TILE_BINS; i++, k++) {
                cvec low = cin_register(points[order[k]]),
                     high = cin_register(points[order[size - k]]);
                rfft_post_pair(&low, &high, twiddles + 2 * k);
                const int mirrored = TILE_BINS - 1 - i;
                lows[2 * i] = low.re, lows[2 * i + 1] = low.im;
                highs[2 * mirrored] = high.re, highs[2 * mirrored + 1] = high.im;
            }
            put_tile(lows, low_strip, (int)at);
            put_tile(highs, high_strip, tiles - 1 - (int)at);
        }
        store_strip(rows, first, low_strip, tiles);
        store_strip(rows, size - first - (width - 1), high_strip, tiles);
    }
}

static void store_one_bin(char *const rows[LANES], int64_t offset, cvec bin)
{
    for (int lane = 0; lane < LANES; lane++) {
        ((real *)(rows[lane] + offset))[0] = lane_of(&bin.re, lane);
        ((real *)(rows[lane] + offset))[1] = lane_of(&bin.im, lane);
    }
}

bool transform_and_store(const sqw_batch *batch, const lane_map *map, const sqw_fft *fft,
                         const sqw_frame_block *block, prefetch_queue *prefetch)
{
    const int32_t size = fft->size;
    const int64_t stride = batch->column_stride;
    const bool transposes = can_transpose(batch, 2, (size - 1) / 2) && map->used == LANES;
    if (fft->kind != SQW_FFT_REAL_EVEN || batch->columns != size + 1 ||
        !(transposes || can_copy(batch, 2, map)))
        return false;

    char *rows[LANES] = {NULL};
    find_rows(batch, map, rows);
    if (!transposes) {
        transform_to_columns(fft, block, rows[0], stride, prefetch);
        return true;
    }
    const cvec *points = block->points;
    transform_frames(fft, block, prefetch);
    if (size * sizeof(cvec) > LARGE_BLOCK_BYTES)
        store_pairs_transposed(rows, fft, points, STRIP_TILES, prefetch);
    else
        store_pairs_transposed(rows, fft, points, 1, prefetch);
    cvec first, last;
    rfft_post_ends(points[0], &first, &last);
    store_one_bin(rows, 0, first);
    store_one_bin(rows, size * stride, last);
    if (size % 2 == 0)
        store_one_bin(rows, size / 2 * stride, rfft_middle_bin(points[fft->order[size / 2]]));
    return true;
}

static void load_pairs_copied(const char *from, int64_t stride, const sqw_fft *fft, cvec *points,
                              prefetch_queue *prefetch)
{
    const int64_t size = fft->size;
    const real *twiddles = (const real *)fft->table + fft->rfft_twiddles;
    for (int64_t k = 1; 2 * k < size; k++) {
        prefetch_step(prefetch, 2);
        cvec low = load_interleaved(from + k * stride),
             high = load_interleaved(from + (size - k) * stride);
        irfft_pre_pair(&low, &high, twiddles + 2 * k);
        points[k] = low, points[size - k] = high;
    }
}

SQW_INLINE void load_tile(char *const rows[LANES], int64_t first_bin, vec tile[2 * TILE_BINS])
{
    UNROLL
    for (int lane = 0; lane < LANES; lane++)
        tile[lane] = vload((const real *)rows[lane] + 2 * first_bin);
    vtranspose(tile);
}

static void load_pairs_transposed(char *const rows[LANES], const sqw_fft *fft, cvec *points,
                                  prefetch_queue *prefetch)
{
    const int64_t size = fft->size, end = (size + 1) / 2;
    const real *twiddles = (const real *)fft->table + fft->rfft_twiddles;
    for (int64_t next = 1; next < end; next += TILE_BINS) {
        const int64_t first = sqw_min(next, end - TILE_BINS);
        prefetch_step(prefetch, 2 * TILE_BINS);
        vec lows[2 * TILE_BINS], highs[2 * TILE_BINS];
        load_tile(rows, first, lows);
        load_tile(rows, size - first - (TILE_BINS - 1), highs);
        UNROLL
        for (int i = 0; i < TILE_BINS; i++) {
            const int mirrored = TILE_BINS - 1 - i;
            cvec low = cmake(lows[2 * i], lows[2 * i + 1]);
            cvec high = cmake(highs[2 * mirrored], highs[2 * mirrored + 1]);
            irfft_pre_pair(&low, &high, twiddles + 2 * (first + i));
            points[first + i] = low, points[size - first - i] = high;
        }
    }
}

static cvec load_one_bin(char *const rows[LANES], int64_t offset)
{
    real parts[2][LANES];
    for (int lane = 0; lane < LANES; lane++) {
        parts[0][lane] = ((const real *)(rows[lane] + offset))[0];
        parts[1][lane] = ((const real *)(rows[lane] + offset))[1];
    }
    return cmake(vload(parts[0]), vload(parts[1]));
}

bool load_and_invert(const sqw_batch *batch, const lane_map *map, const sqw_fft *fft,
                     const sqw_frame_block *block, prefetch_queue *prefetch)
{
    const int32_t size = fft->size;
    const int64_t stride = batch->column_stride;
    const bool transposes = can_transpose(batch, 2, (size - 1) / 2);
    if (fft->kind != SQW_FFT_REAL_EVEN || !(transposes || can_copy(batch, 2, map)))
        return false;

    cvec *points = block->points;
    char *rows[LANES] = {NULL};
    find_rows(batch, map, rows);
    if (transposes)
        load_pairs_transposed(rows, fft, points, prefetch);
    else
        load_pairs_copied(rows[0], stride, fft, points, prefetch);
    points[0] = irfft_pre_ends(load_one_bin(rows, 0), load_one_bin(rows, size * stride));
    if (size % 2 == 0)
        points[size / 2] = rfft_middle_bin(load_one_bin(rows, size / 2 * stride));
    transform_points(fft, points, block->convolved, prefetch);
    return true;
}
