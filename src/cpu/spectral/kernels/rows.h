/* Where a block's frames lie in a batch. Time-major rows take a transposition, and time-minor ones
 * a plain copy. */
#ifndef SQW_CPU_SPECTRAL_KERNELS_ROWS_H
#define SQW_CPU_SPECTRAL_KERNELS_ROWS_H

#include "cpu/spectral/kernels/block.h"

SQW_INLINE bool is_contiguous(const sqw_batch *batch, int parts, int64_t stride)
{
    return LANES > 1 && batch->dtype == REAL_DTYPE && stride == parts * REAL_BYTES &&
           (parts == 1 || batch->part_stride == REAL_BYTES);
}

SQW_INLINE bool can_transpose(const sqw_batch *batch, int parts, int64_t columns)
{
    return is_contiguous(batch, parts, batch->column_stride) && columns * parts >= LANES;
}

SQW_INLINE bool can_copy(const sqw_batch *batch, int parts, const lane_map *map)
{
    return is_contiguous(batch, parts, batch->row_stride) && map->spans[0].count == LANES;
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

/* One bin of consecutive time-minor frames. */
SQW_INLINE void store_interleaved(char *to, cvec bin)
{
    vec low, high;
    vzip(bin.re, bin.im, &low, &high);
    vstore((real *)to, low);
    vstore((real *)to + LANES, high);
}

SQW_INLINE cvec load_interleaved(const char *from)
{
    cvec bin;
    vunzip(vin_register(vload((const real *)from)), vin_register(vload((const real *)from + LANES)),
           &bin.re, &bin.im);
    return bin;
}

#endif
