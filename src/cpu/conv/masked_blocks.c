#include "cpu/conv/masked_blocks.h"

#include <string.h>

/* From a target row to the source row that its tap reads. */
static int64_t tap_offset(const sqw_conv_route *route, int64_t tap)
{
    return sqw_tap_position(&route->taps, 0, tap) - route->target_origin;
}

bool sqw_has_stretches(const sqw_conv_route *route)
{
    return route->same_lengths && !route->padding && sqw_is_evenly_spaced(route->source) &&
           sqw_is_evenly_spaced(route->target) &&
           route->target->column_stride == route->grid->scalar_bytes &&
           tap_offset(route, 0) >= -SQW_STRETCH_REACH &&
           tap_offset(route, route->taps.count - 1) <= SQW_STRETCH_REACH;
}

/* Clears a tap's mask in the rows from which it would cross a boundary of the sequences from
 * `sequence` on. Most such runs are a row or two, too short for a call of memset. */
static void mask_crossings(const sqw_batch *batch, int64_t sequence, int64_t first, int64_t rows,
                           int64_t offset, char *mask, int64_t size)
{
    const int64_t before = sqw_max(offset, 0), after = sqw_max(-offset, 0);
    for (int64_t edge = 0; edge < rows; sequence++) {
        edge = sqw_first_row(batch, sequence) - first;
        for (int64_t row = sqw_max(edge - before, 0); row < sqw_min(edge + after, rows); row++) {
            uint32_t *words = (uint32_t *)(mask + row * size);
            words[0] = words[size == sizeof(double)] = 0;
        }
    }
}

sqw_conv_stretch sqw_cut_stretch(const sqw_conv_route *route, int64_t first, int64_t rows,
                                 sqw_grid masks, int64_t *sequence)
{
    const sqw_batch *source = route->source;
    const int64_t origin = first + tap_offset(route, 0);
    sqw_conv_stretch stretch = {
        .rows = rows,
        .positions = rows + sqw_taps_span(&route->taps) - 1,
        .tap_step = route->taps.dilation,
        .target = sqw_rows_from(route->target, first),
        .masks = masks,
        .own_tap = -1,
    };
    stretch.enter = sqw_clamp(-origin, 0, stretch.positions);
    stretch.leave = sqw_clamp(source->rows - origin, 0, stretch.positions);
    if (stretch.enter < stretch.leave)
        stretch.source = sqw_rows_from(source, origin + stretch.enter);

    while (sqw_first_row(source, *sequence + 1) <= first)
        ++*sequence;
    for (int64_t tap = 0; tap < route->taps.count; tap++) {
        if (!tap_offset(route, tap)) {
            stretch.own_tap = tap;
            continue;
        }
        char *mask = memset(sqw_grid_from(masks, tap, 0).data, 0xFF, (size_t)masks.row_stride);
        mask_crossings(source, *sequence, first, rows, tap_offset(route, tap), mask,
                       masks.column_stride);
    }
    return stretch;
}
