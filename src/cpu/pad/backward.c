/* The backward pass. For a tile of one row of grad_input, it adds up the padded rows that read
 * that row, in their order. So each sum has the order that math/mirror_pad.h defines, however
 * the tiles fall. Most inputs have only one reader, and take a fast path that copies. */
#include <assert.h>

#include "base/scalar.h"
#include "cpu/pad/copy.h"
#include "cpu/pad/mirror_pad.h"
#include "cpu/pad/transpose.h"

enum { TILE_SCALARS = 1024, FEW_SCALARS = 8 };

typedef union tile {
    float singles[TILE_SCALARS];
    double doubles[TILE_SCALARS];
} tile;

SQW_INLINE int64_t scalar_bytes(sqw_dtype dtype)
{
    return dtype == SQW_FLOAT64 ? 8 : dtype == SQW_FLOAT32 ? 4 : 2;
}

SQW_INLINE void add_scalar(tile *restrict sums, int64_t at, const char *from, sqw_dtype dtype)
{
    if (dtype == SQW_FLOAT64)
        sums->doubles[at] += sqw_read_scalar(from, dtype);
    else
        sums->singles[at] += (float)sqw_read_scalar(from, dtype);
}

SQW_INLINE void store_scalar(const tile *restrict sums, int64_t at, char *to, sqw_dtype dtype)
{
    // NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): clear_tile has set this sum
    sqw_write_scalar(to, dtype, dtype == SQW_FLOAT64 ? sums->doubles[at] : sums->singles[at]);
}

SQW_INLINE void clear_tile(tile *sums, int64_t scalars, sqw_dtype dtype)
{
    for (int64_t i = 0; i < scalars; i++) {
        if (dtype == SQW_FLOAT64)
            sums->doubles[i] = -0.0;
        else
            sums->singles[i] = -0.0F;
    }
}

/* An input's first two readers in a row. The rest follow them at whole periods. */
typedef struct reader_pair {
    int64_t first, second;
} reader_pair;

/* add_row for a tile too small to pay for finding the runs. */
SQW_INLINE void add_short_row(tile *restrict sums, const char *row, const sqw_pad_axis *cell_axis,
                              int64_t period, const reader_pair *pairs, int64_t cells,
                              int64_t width, sqw_dtype dtype)
{
    const int64_t outputs = sqw_padded_size(cell_axis), stride = cell_axis->padded_stride;
    for (int64_t i = 0; i < cells; i++) {
        const int64_t gap = pairs[i].second - pairs[i].first;
        for (int64_t k = 0; k < width; k++) {
            const char *from = row + k * scalar_bytes(dtype);
            for (int64_t output = pairs[i].first; output < outputs; output += period) {
                add_scalar(sums, i * width + k, from + output * stride, dtype);
                if (gap < period && output + gap < outputs)
                    add_scalar(sums, i * width + k, from + (output + gap) * stride, dtype);
            }
        }
    }
}

/* Adds what one padded row holds for the inputs `first` to `end` - 1, of `width` scalars each. */
SQW_INLINE void add_row(tile *restrict sums, const char *row, const sqw_pad_axis *cell_axis,
                        sqw_pad_mode mode, int64_t first, int64_t end, int64_t width,
                        sqw_dtype dtype)
{
    const int64_t scalar = scalar_bytes(dtype), stride = cell_axis->padded_stride;
    const int64_t outputs = sqw_padded_size(cell_axis);
    for (int64_t output = 0; output < outputs;) {
        const sqw_pad_run run = sqw_pad_run_at(cell_axis, mode, output, outputs);
        /* The run's outputs from `low` to `high` - 1 read the tile. */
        const int64_t entry = run.step < 0 ? run.source - (end - 1) : first - run.source;
        const int64_t low = sqw_max(entry, 0);
        const int64_t high = run.step ? sqw_min(entry + end - first, run.count) : run.count;
        const int64_t at = (run.source - first) * width;
        const char *from = row + output * stride;
        if (run.step > 0 && stride == width * scalar)
            for (int64_t i = low * width; i < high * width; i++)
                add_scalar(sums, at + i, from + i * scalar, dtype);
        else
            for (int64_t i = low; i < high; i++)
                for (int64_t k = 0; k < width; k++)
                    add_scalar(sums, at + i * run.step * width + k, from + i * stride + k * scalar,
                               dtype);
        output += run.count;
    }
}

SQW_INLINE void store_tile(const tile *restrict sums, char *to, int64_t stride, int64_t cells,
                           int64_t width, sqw_dtype dtype)
{
    const int64_t scalar = scalar_bytes(dtype);
    if (stride == width * scalar)
        for (int64_t i = 0; i < cells * width; i++)
            store_scalar(sums, i, to + i * scalar, dtype);
    else
        for (int64_t i = 0; i < cells; i++)
            for (int64_t k = 0; k < width; k++)
                store_scalar(sums, i * width + k, to + i * stride + k * scalar, dtype);
}

/* An iterator over the padded rows that read one plain row. */
typedef struct readers {
    int64_t input[SQW_MAX_RANK], output[SQW_MAX_RANK];
    int64_t gap[SQW_MAX_RANK]; /* from the reader before; 0 at the first */
    int order[SQW_MAX_RANK];   /* of the axes in the sum, outermost first */
} readers;

SQW_INLINE void rewind_readers(readers *walk, const sqw_pad_geometry *geometry, int place)
{
    for (; place < geometry->rank - 1; place++) {
        const int axis = walk->order[place];
        walk->output[axis] =
            sqw_next_reader(&geometry->axes[axis], geometry->mode, walk->input[axis], 0);
        walk->gap[axis] = 0;
    }
}

SQW_INLINE bool advance_readers(readers *walk, const sqw_pad_geometry *geometry)
{
    for (int place = geometry->rank - 2; place >= 0; place--) {
        const int axis = walk->order[place];
        const sqw_pad_axis *outer = &geometry->axes[axis];
        const int64_t period = sqw_pad_period(outer, geometry->mode), output = walk->output[axis];
        int64_t *gap = &walk->gap[axis];
        if (!*gap)
            *gap = sqw_next_reader(outer, geometry->mode, walk->input[axis], output + 1) - output;
        else if (*gap < period) /* two gaps make a period */
            *gap = period - *gap;
        walk->output[axis] += *gap;
        if (walk->output[axis] < sqw_padded_size(outer)) {
            rewind_readers(walk, geometry, place + 1);
            return true;
        }
    }
    return false;
}

/* Any part of the plain row that `walk` names: its cells `first` to `end` - 1. */
SQW_INLINE void gather_row(char *plain, readers *walk, const sqw_pad_geometry *geometry,
                           int64_t first, int64_t end, int64_t width, sqw_dtype dtype)
{
    const int last = geometry->rank - 1;
    const sqw_pad_axis cell_axis = geometry->axes[last];
    const sqw_pad_mode mode = geometry->mode;
    for (int64_t cells; first < end; first += cells) {
        cells = (end - first) * width <= TILE_SCALARS ? end - first : TILE_SCALARS / width;
        tile sums;
        clear_tile(&sums, cells * width, dtype);
        const bool is_short = cells * width <= FEW_SCALARS;
        reader_pair pairs[FEW_SCALARS];
        for (int64_t i = 0; is_short && i < cells; i++) {
            pairs[i].first = sqw_next_reader(&cell_axis, mode, first + i, 0);
            pairs[i].second = sqw_next_reader(&cell_axis, mode, first + i, pairs[i].first + 1);
        }
        rewind_readers(walk, geometry, 0);
        do {
            const char *padded = geometry->padded;
            for (int axis = 0; axis < last; axis++)
                padded += walk->output[axis] * geometry->axes[axis].padded_stride;
            if (is_short)
                add_short_row(&sums, padded, &cell_axis, sqw_pad_period(&cell_axis, mode), pairs,
                              cells, width, dtype);
            else
                add_row(&sums, padded, &cell_axis, mode, first, first + cells, width, dtype);
        } while (advance_readers(walk, geometry));
        store_tile(&sums, plain + first * cell_axis.plain_stride, cell_axis.plain_stride, cells,
                   width, dtype);
    }
}

/* Writes the cells `first` to `end` - 1 of a contiguous row, where cell i has two readers in
 * `body`: i and `mirror` - i. The order of two terms cannot change their sum. */
SQW_INLINE void add_mirrored(char *plain, const char *body, int64_t mirror, int64_t first,
                             int64_t end, int64_t cell, sqw_dtype dtype)
{
    for (int64_t i = first; i < end; i++) {
        for (int64_t k = 0; k < cell; k += scalar_bytes(dtype)) {
            const double own = sqw_read_scalar(body + (i * cell + k), dtype);
            const double image = sqw_read_scalar(body + ((mirror - i) * cell + k), dtype);
            sqw_write_scalar(plain + (i * cell + k), dtype,
                             dtype == SQW_FLOAT64 ? own + image : (float)own + (float)image);
            KEEP_SCALAR();
        }
    }
}

/* The inputs that neither edge mirrors, `first` to `end` - 1. They have one reader. first > end
 * if the mirrored ranges overlap. */
typedef struct interior {
    int64_t first, end;
} interior;

SQW_INLINE interior interior_of(const sqw_pad_axis *axis, int64_t skip)
{
    return (interior){axis->before ? axis->before + skip : 0,
                      axis->size - (axis->after ? axis->after + skip : 0)};
}

SQW_INLINE bool is_inside(interior range, int64_t input)
{
    return input >= range.first && input < range.end;
}

SQW_INLINE void gather_cells(const sqw_pad_panel *panel, int64_t width, sqw_dtype dtype)
{
    const sqw_pad_geometry *geometry = &panel->geometry;
    const int last = geometry->rank - 1;
    const sqw_pad_axis row_axis = geometry->axes[last - 1], cell_axis = geometry->axes[last];
    const int64_t cell = width * scalar_bytes(dtype), skip = geometry->mode == SQW_PAD_REFLECT;
    const int64_t first = panel->index[last], end = first + panel->cells;
    const interior rows = interior_of(&row_axis, skip), cells = interior_of(&cell_axis, skip);

    const bool contiguous = cell_axis.plain_stride == cell && cell_axis.padded_stride == cell;
    bool fast_path = cells.first <= cells.end;
    char *plain = geometry->plain;
    const char *unpadded = geometry->padded + row_axis.before * row_axis.padded_stride +
                           cell_axis.before * cell_axis.padded_stride;
    for (int axis = 0; axis < last - 1; axis++) {
        const sqw_pad_axis *outer = &geometry->axes[axis];
        fast_path = fast_path && is_inside(interior_of(outer, skip), panel->index[axis]);
        plain += panel->index[axis] * outer->plain_stride;
        unpadded += (outer->before + panel->index[axis]) * outer->padded_stride;
    }

    readers walk;
    memcpy(walk.input, panel->index, sizeof walk.input);
    for (int place = 0, home = last - 1 - panel->moved_by; place < last; place++)
        walk.order[place] = place == home ? last - 1 : place - (place > home);

    /* In other layouts, the cells that have one reader are copied first, as one matrix. */
    const int64_t top = panel->index[last - 1], bottom = top + panel->rows;
    const interior down = {sqw_max(top, rows.first), sqw_min(bottom, rows.end)};
    const interior along = {sqw_max(first, cells.first), sqw_min(end, cells.end)};
    const bool copied =
        fast_path && !contiguous && down.first < down.end && along.first < along.end;
    if (copied)
        sqw_copy_matrix(
            plain + down.first * row_axis.plain_stride + along.first * cell_axis.plain_stride,
            unpadded + down.first * row_axis.padded_stride + along.first * cell_axis.padded_stride,
            (sqw_copy_axis){down.end - down.first, row_axis.plain_stride, row_axis.padded_stride},
            (sqw_copy_axis){along.end - along.first, cell_axis.plain_stride,
                            cell_axis.padded_stride},
            cell);

    for (int64_t row = top; row < bottom; row++) {
        char *to = plain + row * row_axis.plain_stride;
        if (fast_path && contiguous && is_inside(rows, row)) {
            const char *body = unpadded + row * row_axis.padded_stride;
            sqw_copy(to + first * cell, body + first * cell, panel->cells * cell);
            add_mirrored(to, body, skip - 1, sqw_max(first, skip), sqw_min(end, cells.first), cell,
                         dtype);
            add_mirrored(to, body, 2 * cell_axis.size - 1 - skip, sqw_max(first, cells.end),
                         sqw_min(end, cell_axis.size - skip), cell, dtype);
        } else {
            walk.input[last - 1] = row;
            const interior done = copied && is_inside(rows, row) ? along : (interior){end, end};
            for (int side = 0; side < 2; side++)
                gather_row(to, &walk, geometry, side ? done.end : first, side ? end : done.first,
                           width, dtype);
        }
    }
}

SQW_INLINE void gather_panel(const sqw_pad_panel *panel, sqw_dtype dtype)
{
    assert(sqw_is_valid_panel(panel));
    assert(panel->geometry.cell_bytes % scalar_bytes(dtype) == 0);
    assert(panel->geometry.cell_bytes <= TILE_SCALARS * scalar_bytes(dtype));

    const int64_t width = panel->geometry.cell_bytes / scalar_bytes(dtype);
    if (width == 1) /* a constant width removes the loop over a cell */
        gather_cells(panel, 1, dtype);
    else
        gather_cells(panel, width, dtype);
}

static void gather_float16(const sqw_pad_panel *panel)
{
    gather_panel(panel, SQW_FLOAT16);
}

static void gather_bfloat16(const sqw_pad_panel *panel)
{
    gather_panel(panel, SQW_BFLOAT16);
}

static void gather_float32(const sqw_pad_panel *panel)
{
    gather_panel(panel, SQW_FLOAT32);
}

static void gather_float64(const sqw_pad_panel *panel)
{
    gather_panel(panel, SQW_FLOAT64);
}

sqw_pad_kernel *sqw_pad_backward_kernel(sqw_dtype dtype)
{
    switch (dtype) {
    case SQW_FLOAT16:
        return gather_float16;
    case SQW_BFLOAT16:
        return gather_bfloat16;
    case SQW_FLOAT32:
        return gather_float32;
    default:
        return gather_float64;
    }
}
