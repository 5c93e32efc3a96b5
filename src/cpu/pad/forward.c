/* The forward pass is a copy, specialised by the size of a cell. Any row can be copied as
 * ascending and descending runs. Contiguous rows with little padding get a fast path, because
 * for a short row finding the runs would cost more than the copy. */
#include <assert.h>
#include <stdlib.h>

#include "cpu/pad/copy.h"
#include "cpu/pad/mirror_pad.h"
#include "cpu/pad/transpose.h"

enum { MAX_FAST_EDGE_CELLS = 32 };

/* Rows of the output, and the rows that they read. */
typedef struct strip {
    char *to;
    const char *from;
    int64_t rows, to_stride, from_stride;
} strip;

/* Continues the `period` bytes at `to` until there are `bytes`, doubling while the source stays in
 * the cache. */
static void repeat_period(char *to, int64_t period, int64_t bytes)
{
    enum { CACHED_BYTES = 8192 };
    for (int64_t done = period; done < bytes;) {
        memcpy(to + done, to, (size_t)sqw_min(period, bytes - done));
        done += period;
        if (period < CACHED_BYTES)
            period = done;
    }
}

/* The cells `first` to `end` - 1 of rows that cross the input's. */
static void copy_across(strip s, const sqw_pad_axis *cell_axis, sqw_pad_mode mode, int64_t first,
                        int64_t end, int64_t cell)
{
    for (int64_t at = first; at < end;) {
        const sqw_pad_run run = sqw_pad_run_at(cell_axis, mode, at, end);
        const sqw_copy_axis cells = {run.count, cell_axis->padded_stride,
                                     run.step * cell_axis->plain_stride};
        sqw_copy_matrix(s.to + at * cell_axis->padded_stride,
                        s.from + run.source * cell_axis->plain_stride,
                        (sqw_copy_axis){s.rows, s.to_stride, s.from_stride}, cells, cell);
        at += run.count;
    }
}

/* Any part of any row: its cells `first` to `end` - 1. */
SQW_INLINE void copy_runs(strip s, const sqw_pad_axis *cell_axis, sqw_pad_mode mode, int64_t first,
                          int64_t end, int64_t cell)
{
    const int64_t to_step = cell_axis->padded_stride;
    for (int64_t row = 0; row < s.rows; row++) {
        for (int64_t at = first; at < end;) {
            const sqw_pad_run run = sqw_pad_run_at(cell_axis, mode, at, end);
            const char *from = s.from + row * s.from_stride + run.source * cell_axis->plain_stride;
            char *to = s.to + row * s.to_stride + at * to_step;
            const int64_t from_step = run.step * cell_axis->plain_stride;
            if (from_step == cell && to_step == cell)
                sqw_copy(to, from, run.count * cell);
            else if (from_step == -cell && to_step == cell) /* constant steps, which vectorise */
                for (int64_t i = 0; i < run.count; i++)
                    sqw_copy(to + i * cell, from - i * cell, cell);
            else
                for (int64_t i = 0; i < run.count; i++)
                    sqw_copy(to + i * to_step, from + i * from_step, cell);
            at += run.count;
        }
    }
}

/* A contiguous row in bytes. `skip` is what the mirror leaves out at each end. */
typedef struct row_bytes {
    int64_t before, body, after, skip;
} row_bytes;

/* The fast path. Each cell of the padding is copied as `word` >= `cell` bytes, from the outside
 * in. The extra bytes are overwritten by the next cell or by the body, whose last word is copied
 * again for that purpose. */
SQW_INLINE void copy_whole_rows(strip s, row_bytes bytes, int64_t cell, int64_t word)
{
    for (int64_t row = 0; row < s.rows; row++) {
        const char *from = s.from + row * s.from_stride;
        char *body = s.to + row * s.to_stride + bytes.before;
        const char *left = from + bytes.skip, *right = from + (bytes.body - bytes.skip);
        for (int64_t i = bytes.before; i > 0; i -= cell) {
            memcpy(body - i, left + (i - cell), (size_t)word);
            KEEP_SCALAR();
        }
        sqw_copy(body, from, bytes.body);
        for (int64_t i = bytes.after; i > 0; i -= cell) {
            memcpy(body + (bytes.body + i - word), right - (i - cell + word), (size_t)word);
            KEEP_SCALAR();
        }
        if (word > cell)
            memcpy(body + (bytes.body - word), from + (bytes.body - word), (size_t)word);
    }
}

SQW_INLINE void pad_panel(const sqw_pad_panel *panel, int64_t cell, int64_t word)
{
    assert(sqw_is_valid_panel(panel));
    assert(cell == panel->geometry.cell_bytes && cell <= word);

    const sqw_pad_geometry *geometry = &panel->geometry;
    const sqw_pad_mode mode = geometry->mode;
    const int last = geometry->rank - 1;
    const sqw_pad_axis row_axis = geometry->axes[last - 1], cell_axis = geometry->axes[last];
    const char *plain = geometry->plain;
    char *padded = geometry->padded;
    for (int axis = 0; axis < last - 1; axis++) {
        const sqw_pad_axis *outer = &geometry->axes[axis];
        plain += sqw_pad_source(outer, mode, panel->index[axis]) * outer->plain_stride;
        padded += panel->index[axis] * outer->padded_stride;
    }

    const row_bytes bytes = {cell_axis.before * cell, cell_axis.size * cell, cell_axis.after * cell,
                             mode == SQW_PAD_REFLECT ? cell : 0};
    const int64_t edge = sqw_max(bytes.before, bytes.after);
    const bool fast_path = panel->cells == sqw_padded_size(&cell_axis) &&
                           cell_axis.plain_stride == cell && cell_axis.padded_stride == cell &&
                           edge <= MAX_FAST_EDGE_CELLS * cell &&
                           sqw_max(edge + bytes.skip - cell, 0) + word <= bytes.body;
    const bool across =
        row_axis.plain_stride && llabs(row_axis.plain_stride) < llabs(cell_axis.plain_stride);

    /* Only the first period of a contiguous axis is read from the input. */
    const int64_t first = panel->index[last], top = panel->index[last - 1];
    int64_t rows = panel->rows, cells = panel->cells;
    if (cell_axis.padded_stride == cell) {
        if (!fast_path)
            cells = sqw_min(cells, sqw_pad_period(&cell_axis, mode));
        if (row_axis.padded_stride == panel->cells * cell && rows > 3 * row_axis.size)
            rows = sqw_pad_period(&row_axis, mode);
    }
    for (int64_t row = top; row < top + rows;) {
        const sqw_pad_run run = sqw_pad_run_at(&row_axis, mode, row, top + rows);
        const strip s = {padded + row * row_axis.padded_stride,
                         plain + run.source * row_axis.plain_stride, run.count,
                         row_axis.padded_stride, run.step * row_axis.plain_stride};
        if (fast_path)
            copy_whole_rows(s, bytes, cell, word);
        else if (across)
            copy_across(s, &cell_axis, mode, first, first + cells, cell);
        else
            copy_runs(s, &cell_axis, mode, first, first + cells, cell);
        row += run.count;
    }
    char *corner = padded + top * row_axis.padded_stride + first * cell_axis.padded_stride;
    for (int64_t row = 0; cells < panel->cells && row < rows; row++)
        repeat_period(corner + row * row_axis.padded_stride, cells * cell, panel->cells * cell);
    if (rows < panel->rows)
        repeat_period(corner, rows * row_axis.padded_stride, panel->rows * row_axis.padded_stride);
}

static void pad_1(const sqw_pad_panel *panel)
{
    pad_panel(panel, 1, 1);
}

static void pad_2(const sqw_pad_panel *panel)
{
    pad_panel(panel, 2, 2);
}

static void pad_3(const sqw_pad_panel *panel)
{
    pad_panel(panel, 3, 4);
}

static void pad_4(const sqw_pad_panel *panel)
{
    pad_panel(panel, 4, 4);
}

static void pad_up_to_8(const sqw_pad_panel *panel)
{
    pad_panel(panel, panel->geometry.cell_bytes, 8);
}

static void pad_up_to_16(const sqw_pad_panel *panel)
{
    pad_panel(panel, panel->geometry.cell_bytes, 16);
}

static void pad_up_to_32(const sqw_pad_panel *panel)
{
    pad_panel(panel, panel->geometry.cell_bytes, 32);
}

static void pad_wide(const sqw_pad_panel *panel)
{
    pad_panel(panel, panel->geometry.cell_bytes, panel->geometry.cell_bytes);
}

sqw_pad_kernel *sqw_pad_forward_kernel(int64_t cell_bytes)
{
    static sqw_pad_kernel *const narrow[] = {pad_1, pad_2, pad_3, pad_4};
    if (cell_bytes <= SQW_COUNT(narrow))
        return narrow[cell_bytes - 1];
    if (cell_bytes <= 16)
        return cell_bytes <= 8 ? pad_up_to_8 : pad_up_to_16;
    return cell_bytes <= 32 ? pad_up_to_32 : pad_wide;
}
