/* mirror_pad on the CPU. Both passes split the tensor that they write into panels. A cell is
 * what moves as one piece: an element, or for example all the channels of a pixel.
 *
 * These kernels are bound by memory, so they are compiled once and not for each tier. */
#ifndef SQW_CPU_PAD_MIRROR_PAD_H
#define SQW_CPU_PAD_MIRROR_PAD_H

#include "ops/mirror_pad.h"

enum { SQW_PAD_CELL_LIMIT = 128 }; /* bytes; a wider cell is quicker as a row */

/* Stops the compiler from vectorising a loop that is too short to gain from it. */
#define KEEP_SCALAR() __asm__("")

/* A rectangle in the last two axes of the written tensor: `rows` by `cells`, from `index` on. */
typedef struct sqw_pad_panel {
    sqw_pad_geometry geometry; /* dense, and of rank 2 or more */
    int64_t index[SQW_MAX_RANK];
    int64_t rows, cells;
    int moved_by; /* how many axes the rows' axis was moved past, which a gradient's sum undoes */
} sqw_pad_panel;

/* What every kernel asserts of its panel. */
static inline bool sqw_is_valid_panel(const sqw_pad_panel *panel)
{
    const sqw_pad_mode mode = panel->geometry.mode;
    return panel->geometry.rank >= 2 && panel->rows > 0 && panel->cells > 0 &&
           (mode == SQW_PAD_REFLECT || mode == SQW_PAD_SYMMETRIC);
}

/* After this many outputs, a padded axis repeats itself. */
static inline int64_t sqw_pad_period(const sqw_pad_axis *axis, sqw_pad_mode mode)
{
    return axis->size == 1 ? 1 : 2 * (axis->size - (mode == SQW_PAD_REFLECT));
}

typedef void sqw_pad_kernel(const sqw_pad_panel *panel);

sqw_pad_kernel *sqw_pad_forward_kernel(int64_t cell_bytes);
sqw_pad_kernel *sqw_pad_backward_kernel(sqw_dtype dtype);

#endif
