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

SQW_INLINE void store_copied(char *to, int64_t stride, const vec *block, const int32_t *order,
                             int parts, int64_t columns)
{
    for (int64_t column = 0; column < columns; column++) {
        real *frames = (real *)(to + column * stride);
        const vec *value = column_of(block, order, parts, column);
        /* No hardware prefetcher follows this many rows at once. */
        sqw_prefetch_ahead(frames, 2 * SQW_CACHE_LINE + (parts * LANES - 1) * REAL_BYTES);
        if (parts == 2) {
            if (2 * sizeof(vec) > SQW_CACHE_LINE)
                sqw_prefetch_ahead(frames, 3 * SQW_CACHE_LINE - REAL_BYTES);
            vec low, high;
            vzip(value[0], value[1], &low, &high);
            vstore(frames, low);
            vstore(frames + LANES, high);
        } else {
            vstore(frames, value[0]);
        }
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
        sqw_prefetch_ahead(frames, 2 * SQW_CACHE_LINE + (parts * LANES - 1) * REAL_BYTES);
        if (parts == 2) {
            if (2 * sizeof(vec) > SQW_CACHE_LINE)
                sqw_prefetch_ahead(frames, 3 * SQW_CACHE_LINE - REAL_BYTES);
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
