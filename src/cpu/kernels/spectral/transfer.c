/* Moving a block to and from the rows of a batch. Time-major rows take a transposition, time-minor
 * ones a plain copy, and any other layout or type goes number by number.
 *
 * `parts` is a constant in all of these. A block is `columns * parts` vectors. */
#include "base/scalar.h"
#include "cpu/kernels/spectral/block.h"

SQW_INLINE bool is_packed(const sqw_batch *batch, int parts, int64_t stride)
{
    return LANES > 1 && batch->dtype == REAL_DTYPE && stride == parts * REAL_BYTES &&
           (parts == 1 || batch->part_stride == REAL_BYTES);
}

SQW_INLINE bool suits_transposing(const sqw_batch *batch, int parts, int64_t columns)
{
    return is_packed(batch, parts, batch->column_stride) && columns * parts >= LANES;
}

SQW_INLINE bool suits_copying(const sqw_batch *batch, int parts, const lane_map *map)
{
    return is_packed(batch, parts, batch->row_stride) && map->spans[0].count == LANES;
}

SQW_INLINE void find_rows(const sqw_batch *batch, const lane_map *map, char *rows[LANES])
{
    int lane = 0;
    for (const sqw_span *span = map->spans; span < map->spans + map->span_count; span++) {
        char *row = sqw_row(batch, span->sequence, span->first);
        for (int i = 0; i < span->count; i++)
            rows[lane++] = row + i * batch->row_stride;
    }
    for (; lane < LANES; lane++)
        rows[lane] = rows[0];
}

SQW_INLINE const vec *column_of(const vec *block, const int32_t *order, int parts, int64_t column)
{
    return block + (parts == 2 ? 2 * (ptrdiff_t)order[column] : column);
}

SQW_INLINE void store_transposed(char *const rows[LANES], int used, const vec *block,
                                 const int32_t *order, int parts, int64_t columns)
{
    const int width = LANES > 1 ? LANES / parts : 1;
    for (int64_t next = 0; next < columns; next += width) {
        const int64_t first = sqw_min(next, columns - width); /* the last tile overlaps */
        vec tile[LANES];
        UNROLL
        for (int i = 0; i < LANES; i++)
            tile[i] = column_of(block, order, parts, first + i / parts)[i % parts];
        vtranspose(tile);
        UNROLL
        for (int lane = 0; lane < LANES; lane++)
            if (lane < used)
                vstore((real *)rows[lane] + first * parts, tile[lane]);
    }
}

SQW_INLINE void store_zipped(char *to, cvec bin)
{
    vec low, high;
    vzip(bin.re, bin.im, &low, &high);
    vstore((real *)to, low);
    vstore((real *)to + LANES, high);
}

SQW_INLINE void store_copied(char *to, int64_t stride, const vec *block, const int32_t *order,
                             int parts, int64_t columns)
{
    for (int64_t column = 0; column < columns; column++) {
        const vec *value = column_of(block, order, parts, column);
        if (parts == 2)
            store_zipped(to + column * stride, cmake(value[0], value[1]));
        else
            vstore((real *)(to + column * stride), value[0]);
    }
}

SQW_INLINE void store_one_by_one(const sqw_batch *batch, sqw_dtype dtype, char *const rows[LANES],
                                 int used, const vec *block, const int32_t *order, int parts)
{
    const int64_t columns = batch->columns;
    const int64_t column_stride = batch->column_stride, part_stride = batch->part_stride;
    for (int64_t column = 0; column < columns; column++) {
        const vec *value = column_of(block, order, parts, column);
        for (int lane = 0; lane < used; lane++)
            for (int part = 0; part < parts; part++)
                sqw_write_scalar(rows[lane] + column * column_stride + part * part_stride, dtype,
                                 lane_of(&value[part], lane));
    }
}

SQW_INLINE void store_block(const sqw_batch *batch, const lane_map *map, const vec *block,
                            const int32_t *order, int parts)
{
    char *rows[LANES] = {NULL};
    find_rows(batch, map, rows);
    if (suits_transposing(batch, parts, batch->columns) && map->used == LANES)
        store_transposed(rows, LANES, block, order, parts, batch->columns);
    else if (suits_transposing(batch, parts, batch->columns))
        store_transposed(rows, map->used, block, order, parts, batch->columns);
    else if (suits_copying(batch, parts, map))
        store_copied(rows[0], batch->column_stride, block, order, parts, batch->columns);
    else if (parts == 2 || batch->dtype == REAL_DTYPE)
        store_one_by_one(batch, REAL_DTYPE, rows, map->used, block, order, parts);
    else
        store_one_by_one(batch, batch->dtype, rows, map->used, block, order, parts);
}

void store_bins(const sqw_batch *batch, const lane_map *map, const cvec *bins, const int32_t *order)
{
    store_block(batch, map, (const vec *)bins, order, 2);
}

void store_values(const sqw_batch *batch, const lane_map *map, const vec *values)
{
    store_block(batch, map, values, NULL, 1);
}

/* Bins k and size - k are untangled together, for 0 < k < size/2. */
static void store_pairs_copied(char *to, int64_t stride, const sqw_fft *fft, const cvec *points)
{
    const int32_t size = fft->size, *order = fft->order;
    const real *u = (const real *)fft->table + fft->untangle;
    for (int32_t k = 1; 2 * k < size; k++) {
        cvec low = points[order[k]], high = points[order[size - k]];
        untangle_pair(&low, &high, u + 2 * k);
        store_zipped(to + k * stride, low);
        store_zipped(to + (size - k) * stride, high);
    }
}

enum { TILE_BINS = (LANES + 1) / 2 };

SQW_INLINE void store_tile(char *const rows[LANES], int64_t first_bin, vec *tile)
{
    vtranspose(tile);
    UNROLL
    for (int lane = 0; lane < LANES; lane++)
        vstore((real *)rows[lane] + 2 * first_bin, tile[lane]);
}

static void store_pairs_transposed(char *const rows[LANES], const sqw_fft *fft, const cvec *points)
{
    const int32_t size = fft->size, end = (size + 1) / 2, *order = fft->order;
    const real *u = (const real *)fft->table + fft->untangle;
    for (int32_t next = 1; next < end; next += TILE_BINS) {
        const int64_t first = sqw_min(next, end - TILE_BINS); /* the last tile overlaps */
        vec lows[2 * TILE_BINS], highs[2 * TILE_BINS];
        UNROLL
        for (int i = 0; i < TILE_BINS; i++) {
            cvec low = points[order[first + i]], high = points[order[size - first - i]];
            untangle_pair(&low, &high, u + 2 * (first + i));
            const int mirrored = TILE_BINS - 1 - i;
            lows[2 * i] = low.re, lows[2 * i + 1] = low.im;
            highs[2 * mirrored] = high.re, highs[2 * mirrored + 1] = high.im;
        }
        store_tile(rows, first, lows);
        store_tile(rows, size - first - (TILE_BINS - 1), highs);
    }
}

static void store_one_bin(char *const rows[LANES], int64_t offset, cvec bin)
{
    for (int lane = 0; lane < LANES; lane++) {
        ((real *)(rows[lane] + offset))[0] = lane_of(&bin.re, lane);
        ((real *)(rows[lane] + offset))[1] = lane_of(&bin.im, lane);
    }
}

bool store_spectrum(const sqw_batch *batch, const lane_map *map, const sqw_fft *fft,
                    const cvec *points)
{
    const int32_t size = fft->size;
    const int64_t stride = batch->column_stride;
    const bool transposes = suits_transposing(batch, 2, (size - 1) / 2) && map->used == LANES;
    if (fft->kind != SQW_FFT_REAL_EVEN || batch->columns != size + 1 ||
        !(transposes || suits_copying(batch, 2, map)))
        return false;

    char *rows[LANES] = {NULL};
    find_rows(batch, map, rows);
    if (transposes)
        store_pairs_transposed(rows, fft, points);
    else
        store_pairs_copied(rows[0], stride, fft, points);
    cvec first, last;
    untangle_ends(points[0], &first, &last);
    store_one_bin(rows, 0, first);
    store_one_bin(rows, size * stride, last);
    if (size % 2 == 0)
        store_one_bin(rows, size / 2 * stride, untangle_middle(points[fft->order[size / 2]]));
    return true;
}

void wish_for_rows(wish_list *wishes, const sqw_batch *batch, const lane_map *map, int blocks_ahead)
{
    const sqw_span *last = &map->spans[map->span_count - 1];
    const char *row = sqw_row(batch, last->sequence, last->first);
    const int64_t element = batch->parts * (int64_t)sqw_dtype_size(batch->dtype);
    const bool time_major =
        batch->column_stride == element && batch->row_stride == batch->columns * element;
    if (!time_major && batch->row_stride != element)
        return;
    const int64_t bytes = LANES * batch->row_stride;
    const int64_t end = last->count * batch->row_stride + blocks_ahead * bytes;
    if (time_major) {
        wish_for_bytes(wishes, row, end - bytes, bytes);
        return;
    }
    /* A line that the frames only begin in came with the block before. */
    for (int64_t back = 1; back <= bytes; back += SQW_CACHE_LINE)
        wish_for(wishes, row, end - back, batch->column_stride, batch->columns);
}

SQW_INLINE void load_transposed(char *const rows[LANES], vec *block, int64_t count)
{
    for (int64_t next = 0; next < count; next += LANES) {
        const int64_t first = sqw_min(next, count - LANES);
        vec tile[LANES];
        UNROLL
        for (int lane = 0; lane < LANES; lane++)
            tile[lane] = vload((const real *)rows[lane] + first);
        vtranspose(tile);
        UNROLL
        for (int i = 0; i < LANES; i++)
            block[first + i] = tile[i];
    }
}

SQW_INLINE void load_copied(const char *from, int64_t stride, vec *block, int parts,
                            int64_t columns)
{
    for (int64_t column = 0; column < columns; column++, block += parts) {
        const real *frames = (const real *)(from + column * stride);
        if (parts == 2) {
            vunzip(vload(frames), vload(frames + LANES), &block[0], &block[1]);
        } else {
            block[0] = vload(frames);
        }
    }
}

SQW_INLINE void load_one_by_one(const sqw_batch *batch, sqw_dtype dtype, char *const rows[LANES],
                                real *block, int parts, int64_t columns)
{
    const int64_t column_stride = batch->column_stride, part_stride = batch->part_stride;
    for (int64_t column = 0; column < columns; column++)
        for (int part = 0; part < parts; part++)
            for (int lane = 0; lane < LANES; lane++)
                *block++ = (real)sqw_read_scalar(
                    rows[lane] + column * column_stride + part * part_stride, dtype);
}

SQW_INLINE void load_block(const sqw_batch *batch, const lane_map *map, vec *block, int parts,
                           int64_t columns)
{
    char *rows[LANES] = {NULL};
    find_rows(batch, map, rows);
    if (suits_transposing(batch, parts, columns))
        load_transposed(rows, block, columns * parts);
    else if (suits_copying(batch, parts, map))
        load_copied(rows[0], batch->column_stride, block, parts, columns);
    else if (parts == 2 || batch->dtype == REAL_DTYPE)
        load_one_by_one(batch, REAL_DTYPE, rows, (real *)block, parts, columns);
    else
        load_one_by_one(batch, batch->dtype, rows, (real *)block, parts, columns);
}

void load_bins(const sqw_batch *batch, const lane_map *map, cvec *bins, int64_t count)
{
    load_block(batch, map, (vec *)bins, 2, count);
}

void load_values(const sqw_batch *batch, const lane_map *map, vec *values)
{
    load_block(batch, map, values, 1, batch->columns);
}
