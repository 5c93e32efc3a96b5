/* mirror_pad on the CPU: both passes cut the tensor that they write into panels. */
#ifndef SQW_CPU_PAD_MIRROR_PAD_H
#define SQW_CPU_PAD_MIRROR_PAD_H

#include "ops/mirror_pad.h"

enum { SQW_PAD_CELL_LIMIT = 128 }; /* bytes; a wider cell is quicker as a row */

/* In a loop too short to repay the checks that the compiler puts before a vectorised one. */
#define KEEP_SCALAR() __asm__("")

/* A rectangle in the last two axes of the written tensor: `rows` by `cells`, from `index` on. */
typedef struct sqw_pad_panel {
    sqw_pad_geometry geometry; /* dense, and of rank 2 or more */
    int64_t index[SQW_MAX_RANK];
    int64_t rows, cells;
} sqw_pad_panel;

typedef void sqw_pad_kernel(const sqw_pad_panel *panel);

sqw_pad_kernel *sqw_pad_forward_kernel(int64_t cell_bytes);
sqw_pad_kernel *sqw_pad_backward_kernel(sqw_dtype dtype);

#endif
