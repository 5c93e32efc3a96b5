/* The backward pass. A tile of one row of the gradient gathers the padded rows that read it, in
 * their order, so each sum has the order that math/mirror_pad.h defines wherever tiles are cut. */
#include "base/scalar.h"
#include "cpu/mirror_pad.h"

enum { TILE_SCALARS = 1024 };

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

/* Moves a sum out of the tile, which is left ready for the next. */
SQW_INLINE void take_scalar(tile *restrict sums, int64_t at, char *to, sqw_dtype dtype)
{
    if (dtype == SQW_FLOAT64) {
        sqw_write_scalar(to, dtype, sums->doubles[at]);
        sums->doubles[at] = -0.0;
    } else {
        sqw_write_scalar(to, dtype, sums->singles[at]);
        sums->singles[at] = -0.0F;
    }
}

/* Adds what one padded row holds for the inputs `first` to `end` - 1, of `width` scalars each. */
SQW_INLINE void add_row(tile *restrict sums, const char *row, const sqw_pad_axis *across,
                        sqw_pad_mode mode, int64_t first, int64_t end, int64_t width,
                        sqw_dtype dtype)
{
    const int64_t scalar = scalar_bytes(dtype), stride = across->padded_stride;
    const int64_t outputs = sqw_padded_size(across);
    for (int64_t output = 0; output < outputs;) {
        const sqw_pad_run run = sqw_pad_run_at(across, mode, output, outputs);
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

SQW_INLINE void take_tile(tile *restrict sums, char *to, int64_t stride, int64_t cells,
                          int64_t width, sqw_dtype dtype)
{
    const int64_t scalar = scalar_bytes(dtype);
    if (stride == width * scalar)
        for (int64_t i = 0; i < cells * width; i++)
            take_scalar(sums, i, to + i * scalar, dtype);
    else
        for (int64_t i = 0; i < cells; i++)
            for (int64_t k = 0; k < width; k++)
                take_scalar(sums, i * width + k, to + i * stride + k * scalar, dtype);
}

/* Counts through the padded rows that read one plain row. */
typedef struct readers {
    int64_t input[SQW_MAX_RANK], output[SQW_MAX_RANK];
} readers;

SQW_INLINE void rewind_readers(readers *walk, const sqw_pad_geometry *geometry, int axis)
{
    for (; axis < geometry->rank - 1; axis++)
        walk->output[axis] =
            sqw_next_reader(&geometry->axes[axis], geometry->mode, walk->input[axis], 0);
}

SQW_INLINE bool advance_readers(readers *walk, const sqw_pad_geometry *geometry)
{
    for (int axis = geometry->rank - 2; axis >= 0; axis--) {
        const sqw_pad_axis *outer = &geometry->axes[axis];
        walk->output[axis] =
            sqw_next_reader(outer, geometry->mode, walk->input[axis], walk->output[axis] + 1);
        if (walk->output[axis] < sqw_padded_size(outer)) {
            rewind_readers(walk, geometry, axis + 1);
            return true;
        }
    }
    return false;
}

SQW_INLINE void gather_panel(const sqw_pad_panel *panel, sqw_dtype dtype)
{
    const sqw_pad_geometry *geometry = &panel->geometry;
    const int last = geometry->rank - 1;
    const sqw_pad_axis across = geometry->axes[last];
    const int64_t width = geometry->cell_bytes / scalar_bytes(dtype);
    const int64_t tile_cells = sqw_min(TILE_SCALARS / width, panel->cells);
    const int64_t row_end = panel->index[last] + panel->cells;
    tile sums;
    for (int64_t i = 0; i < tile_cells * width; i++) {
        if (dtype == SQW_FLOAT64)
            sums.doubles[i] = -0.0;
        else
            sums.singles[i] = -0.0F;
    }

    readers walk;
    memcpy(walk.input, panel->index, sizeof walk.input);
    for (int64_t row = 0; row < panel->rows; row++, walk.input[last - 1]++) {
        char *plain = geometry->plain;
        for (int axis = 0; axis < last; axis++)
            plain += walk.input[axis] * geometry->axes[axis].plain_stride;
        for (int64_t first = panel->index[last]; first < row_end; first += tile_cells) {
            const int64_t end = sqw_min(first + tile_cells, row_end);
            rewind_readers(&walk, geometry, 0);
            do {
                const char *padded = geometry->padded;
                for (int axis = 0; axis < last; axis++)
                    padded += walk.output[axis] * geometry->axes[axis].padded_stride;
                add_row(&sums, padded, &across, geometry->mode, first, end, width, dtype);
            } while (advance_readers(&walk, geometry));
            take_tile(&sums, plain + first * across.plain_stride, across.plain_stride, end - first,
                      width, dtype);
        }
    }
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
