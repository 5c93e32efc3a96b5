/* Loads and stores for the end of a row, where fewer than LANES columns may be left. */
#ifndef SQW_CPU_SIMD_PARTIAL_H
#define SQW_CPU_SIMD_PARTIAL_H

#include "base/sizes.h"
#include "cpu/simd/simd.h"

/* Both take a whole vector if `count` is LANES or more; it is at least 1. */
SQW_INLINE vec load_up_to(const real *from, int64_t count)
{
    return count >= LANES ? vload(from) : vload_part(from, (int)count);
}

SQW_INLINE void store_up_to(real *to, vec a, int64_t count)
{
    if (count >= LANES)
        vstore(to, a);
    else
        vstore_part(to, a, (int)count);
}

/* The same, for columns that are `stride` bytes apart. */
SQW_INLINE vec load_strided(const char *from, int64_t stride, int64_t count)
{
    if (stride == REAL_BYTES)
        return load_up_to((const real *)from, count);
    real lanes[LANES] = {0};
    for (int64_t lane = 0; lane < sqw_min(count, LANES); lane++)
        lanes[lane] = *(const real *)(from + lane * stride);
    return vload(lanes);
}

SQW_INLINE void store_strided(char *to, int64_t stride, vec a, int64_t count)
{
    if (stride == REAL_BYTES) {
        store_up_to((real *)to, a, count);
        return;
    }
    real lanes[LANES];
    vstore(lanes, a);
    for (int64_t lane = 0; lane < sqw_min(count, LANES); lane++)
        *(real *)(to + lane * stride) = lanes[lane];
}

#endif
