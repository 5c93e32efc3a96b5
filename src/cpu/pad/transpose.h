/* A copy between matrices of any strides. */
#ifndef SQW_CPU_PAD_TRANSPOSE_H
#define SQW_CPU_PAD_TRANSPOSE_H

#include <stdint.h>

/* Strides are in bytes. */
typedef struct sqw_copy_axis {
    int64_t size, to_stride, from_stride;
} sqw_copy_axis;

/* Copies a.size by b.size cells of `cell` bytes, tile by tile, so that each cache line is used
 * whole even if the two matrices run different ways. */
void sqw_copy_matrix(char *to, const char *from, sqw_copy_axis a, sqw_copy_axis b, int64_t cell);

#endif
