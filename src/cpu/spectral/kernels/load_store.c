/* Moves a block to and from the rows of a batch: by transposing or copying vectors where the
 * layout and the type allow, and otherwise number by number.
 *
 * `parts` is 2 for complex numbers and 1 for reals, and is a constant once inlined. A block is
 * `columns * parts` vectors. */
#include "base/scalar.h"
#include "cpu/spectral/kernels/rows.h"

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
        const vec *value = column_of(block, order, parts, column);
        if (parts == 2)
            store_interleaved(to + column * stride, cmake(value[0], value[1]));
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
    if (can_transpose(batch, parts, batch->columns) && map->used == LANES)
        store_transposed(rows, LANES, block, order, parts, batch->columns);
    else if (can_transpose(batch, parts, batch->columns))
        store_transposed(rows, map->used, block, order, parts, batch->columns);
    else if (can_copy(batch, parts, map))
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

void prefetch_next_rows(prefetch_queue *prefetch, const sqw_batch *batch, const lane_map *map)
{
    const sqw_span *last = &map->spans[map->span_count - 1];
    const char *row = sqw_row(batch, last->sequence, last->first);
    const int64_t element = batch->parts * (int64_t)sqw_dtype_size(batch->dtype);
    const bool time_major =
        batch->column_stride == element && batch->row_stride == batch->columns * element;
    if (!time_major && batch->row_stride != element)
        return;
    const int64_t bytes = LANES * batch->row_stride;
    const int64_t end = last->count * batch->row_stride + bytes;
    if (time_major) {
        prefetch_push_bytes(prefetch, row, end - bytes, bytes);
        return;
    }
    /* Counts back from the end, because the first cache line was fetched for the previous block. */
    for (int64_t back = 1; back <= bytes; back += SQW_CACHE_LINE)
        prefetch_push(prefetch, row, end - back, batch->column_stride, batch->columns);
}

SQW_INLINE void load_transposed(char *const rows[LANES], vec *block, int64_t count,
                                prefetch_queue *prefetch)
{
    for (int64_t next = 0; next < count; next += LANES) {
        prefetch_step(prefetch, LANES / 2);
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
                            int64_t columns, prefetch_queue *prefetch)
{
    for (int64_t column = 0; column < columns; column++, block += parts) {
        if (column % 8 == 0)
            prefetch_step(prefetch, 4 * parts);
        if (parts == 2)
            *(cvec *)block = load_interleaved(from + column * stride);
        else
            block[0] = vload((const real *)(from + column * stride));
    }
}

/* For time-minor frames of two clips, or too few to fill the lanes. */
SQW_INLINE void load_spans(char *const rows[LANES], const lane_map *map, int64_t stride, vec *block,
                           int parts, int64_t columns)
{
    memset(block, 0, (size_t)(columns * parts) * sizeof(vec));
    ptrdiff_t lane = 0;
    for (const sqw_span *span = map->spans; span < map->spans + map->span_count;
         lane += span++->count)
        for (int64_t column = 0; column < columns; column++)
            memcpy((real *)(block + column * parts) + lane * parts, rows[lane] + column * stride,
                   (size_t)(span->count * parts) * sizeof(real));
    for (vec *pair = block; parts == 2 && pair < block + 2 * columns; pair += 2)
        vunzip(pair[0], pair[1], &pair[0], &pair[1]);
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
                           int64_t columns, prefetch_queue *prefetch)
{
    char *rows[LANES] = {NULL};
    find_rows(batch, map, rows);
    if (can_transpose(batch, parts, columns))
        load_transposed(rows, block, columns * parts, prefetch);
    else if (can_copy(batch, parts, map))
        load_copied(rows[0], batch->column_stride, block, parts, columns, prefetch);
    else if (is_contiguous(batch, parts, batch->row_stride) && map->span_count <= 2)
        load_spans(rows, map, batch->column_stride, block, parts, columns);
    else if (parts == 2 || batch->dtype == REAL_DTYPE)
        load_one_by_one(batch, REAL_DTYPE, rows, (real *)block, parts, columns);
    else
        load_one_by_one(batch, batch->dtype, rows, (real *)block, parts, columns);
}

void load_bins(const sqw_batch *batch, const lane_map *map, cvec *bins, int64_t count,
               prefetch_queue *prefetch)
{
    load_block(batch, map, (vec *)bins, 2, count, prefetch);
}

void load_values(const sqw_batch *batch, const lane_map *map, vec *values, prefetch_queue *prefetch)
{
    load_block(batch, map, values, 1, batch->columns, prefetch);
}
