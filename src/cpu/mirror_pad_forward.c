/* The forward pass: a copy, specialised by the size of a cell. */
#include <string.h>

#include "cpu/mirror_pad.h"

SQW_INLINE void pad_panel(const sqw_pad_panel *panel, int64_t cell)
{
    const sqw_pad_geometry *geometry = &panel->geometry;
    const sqw_pad_mode mode = geometry->mode;
    const int last = geometry->rank - 1;
    const sqw_pad_axis down = geometry->axes[last - 1], across = geometry->axes[last];
    const char *plain = geometry->plain;
    char *padded = geometry->padded;
    for (int axis = 0; axis < last - 1; axis++) {
        const sqw_pad_axis *outer = &geometry->axes[axis];
        plain += sqw_pad_source(outer, mode, panel->index[axis]) * outer->plain_stride;
        padded += panel->index[axis] * outer->padded_stride;
    }
    const int64_t top = panel->index[last - 1], end = panel->index[last] + panel->cells;
    for (int64_t row = top; row < top + panel->rows; row++) {
        for (int64_t at = panel->index[last]; at < end;) {
            const sqw_pad_run run = sqw_pad_run_at(&across, mode, at, end);
            const char *from = plain + sqw_pad_source(&down, mode, row) * down.plain_stride +
                               run.source * across.plain_stride;
            char *to = padded + row * down.padded_stride + at * across.padded_stride;
            const int64_t step = run.step * across.plain_stride;
            if (step == cell && across.padded_stride == cell)
                memcpy(to, from, (size_t)(run.count * cell));
            else
                for (int64_t i = 0; i < run.count; i++)
                    memcpy(to + i * across.padded_stride, from + i * step, (size_t)cell);
            at += run.count;
        }
    }
}

static void pad_any(const sqw_pad_panel *panel)
{
    pad_panel(panel, panel->geometry.cell_bytes);
}

static void pad_4(const sqw_pad_panel *panel)
{
    pad_panel(panel, 4);
}

sqw_pad_kernel *sqw_pad_forward_kernel(int64_t cell_bytes)
{
    return cell_bytes == 4 ? pad_4 : pad_any;
}
