/* A block's line has one of two forms. Sliding, it lists each piece's positions once and in order,
 * and neighbouring rows share them. Unfolded, it lists every row's first tap, then every row's
 * second, and so on, which is shorter when taps or rows lie far apart. */
#include "cpu/conv/blocks.h"

#include <string.h>

enum {
    MOST_LINE_BYTES = 4 << 20,
    FEWEST_ROWS = 12,
    SLACK = 8 /* entries past the end of a table */
};

_Static_assert((int)SLACK >= SQW_REPEATED_ROWS, "sqw_finish_block writes into the slack");

sqw_block_limits sqw_limit_blocks(int64_t rows, int64_t taps, int64_t source_row_bytes,
                                  int64_t target_row_bytes)
{
    const int64_t bytes_per_row =
        sqw_size_product(taps, source_row_bytes + (int64_t)sizeof(char *));
    rows =
        sqw_clamp(MOST_LINE_BYTES / bytes_per_row / FEWEST_ROWS * FEWEST_ROWS, FEWEST_ROWS, rows);
    return (sqw_block_limits){rows, sqw_size_product(rows, taps), source_row_bytes,
                              target_row_bytes};
}

sqw_block_cutter sqw_make_cutter(sqw_arena *arena, sqw_block_limits limits)
{
    sqw_block_cutter cutter = {.limits = limits};
    cutter.pieces = sqw_arena_take(arena, limits.rows, sizeof(sqw_conv_piece));
    cutter.block.starts = sqw_arena_take(arena, limits.rows + SLACK, sizeof(intptr_t));
    cutter.block.targets = sqw_arena_take(arena, limits.rows + SLACK, sizeof(char *));
    cutter.block.line = sqw_arena_take(arena, limits.positions + SLACK, sizeof(char *));
    cutter.staged_targets = sqw_arena_take(arena, limits.rows, (size_t)limits.target_row_bytes);
    cutter.staged_sources =
        sqw_arena_take(arena, limits.positions, (size_t)limits.source_row_bytes);
    return cutter;
}

/* Fills a table of indices or addresses, and may run on by less than SLACK entries: for short
 * sequences, exact loop ends cost more than all else here. Tables are thus filled in order. */
SQW_INLINE void fill_evenly(void *table, uintptr_t first, int64_t step, int64_t count)
{
    typedef uintptr_t pair __attribute__((vector_size(2 * sizeof(uintptr_t))));
    pair entries = {first, first + (uintptr_t)step};
    for (int64_t done = 0; done < count; done += SLACK) {
        UNROLL
        for (int i = 0; i < SLACK; i += 2) {
            memcpy((uintptr_t *)table + done + i, &entries, sizeof entries);
            entries += 2 * (uintptr_t)step;
        }
    }
}

static int64_t sliding_positions(const sqw_taps *taps, int64_t rows)
{
    return sqw_size_product(rows - 1, taps->stride) + sqw_taps_span(taps);
}

void sqw_start_cutting(sqw_block_cutter *cutter, const sqw_conv_route *route, int64_t first,
                       int64_t end)
{
    const sqw_batch *target = route->target;
    const int64_t typical_rows = sqw_clamp(
        target->rows / sqw_max(target->sequences, 1) / route->target_step, 1, cutter->limits.rows);
    cutter->route = route;
    cutter->walk = sqw_walk_rows(target, first, end);
    cutter->sliding =
        sliding_positions(&route->taps, typical_rows) <= typical_rows * route->taps.count;
}

static int64_t room_for_rows(const sqw_block_cutter *cutter)
{
    const sqw_taps *taps = &cutter->route->taps;
    const int64_t rows = cutter->limits.rows - cutter->block.rows;
    const int64_t positions = cutter->limits.positions - cutter->block.positions;
    if (!cutter->sliding)
        return rows;
    return sqw_min(rows, sqw_steps_below(positions - sqw_taps_span(taps) + 1, taps->stride));
}

/* Every `step`th row from `row` on. A step may be too long for the stride of more than one row. */
static sqw_grid every(int64_t step, const sqw_batch *batch, int64_t sequence, int64_t row,
                      int64_t count)
{
    sqw_grid grid = sqw_grid_of(batch, sequence, row);
    grid.row_stride *= count > 1 ? step : 1;
    return grid;
}

static bool has_gaps(const sqw_conv_route *route, const sqw_batch *batch)
{
    return batch->columns > 1 && batch->column_stride != route->grid->scalar_bytes;
}

static void add_piece(sqw_block_cutter *cutter, sqw_span rows)
{
    const sqw_conv_route *route = cutter->route;
    sqw_conv_block *block = &cutter->block;
    const int64_t step = route->target_step;
    int64_t first = rows.first - route->target_origin, end = first + rows.count;
    if (step > 1) {
        first = sqw_ceil_div(first, step);
        end = sqw_ceil_div(end, step);
    }
    if (first == end)
        return;

    sqw_conv_piece *piece = &cutter->pieces[cutter->piece_count++];
    piece->results = (sqw_span){rows.sequence, first, end - first};
    piece->written = piece->target =
        every(step, route->target, rows.sequence, route->target_origin + first * step, end - first);
    if (has_gaps(route, route->target)) {
        const int64_t pitch = cutter->limits.target_row_bytes;
        piece->written = (sqw_grid){cutter->staged_targets + block->rows * pitch, pitch,
                                    route->grid->scalar_bytes};
    }

    fill_evenly(block->targets + block->rows, (uintptr_t)piece->written.data,
                piece->written.row_stride, end - first);
    fill_evenly(block->starts + block->rows,
                (uintptr_t)(cutter->sliding ? block->positions : block->rows),
                cutter->sliding ? route->taps.stride : 1, end - first);
    block->rows += end - first;
    block->positions += cutter->sliding ? sliding_positions(&route->taps, end - first)
                                        : (end - first) * route->taps.count;
}

/* These three list every `step`th of a sequence's positions in the line, from entry `at` on. */

SQW_INLINE void list_outside(const sqw_block_cutter *cutter, int64_t at, sqw_span positions,
                             int64_t step, int64_t length)
{
    const sqw_conv_route *route = cutter->route;
    const int64_t pitch = route->padding ? cutter->limits.source_row_bytes : 0;
    if (!positions.count)
        return;
    const char *row = (route->padding ? route->padding : route->zeros) +
                      sqw_padding_row(&route->taps, positions.first, length) * pitch;
    fill_evenly(cutter->block.line + at, (uintptr_t)row, positions.count > 1 ? step * pitch : 0,
                positions.count);
}

SQW_INLINE void list_inside(const sqw_block_cutter *cutter, int64_t at, sqw_span positions,
                            int64_t step)
{
    const sqw_conv_route *route = cutter->route;
    if (!positions.count)
        return;
    sqw_grid rows =
        every(step, route->source, positions.sequence, positions.first, positions.count);
    if (has_gaps(route, route->source)) {
        const int64_t pitch = cutter->limits.source_row_bytes;
        const sqw_grid staged = {cutter->staged_sources + at * pitch, pitch,
                                 route->grid->scalar_bytes};
        route->grid->copy(staged, rows, positions.count, route->source->columns);
        rows = staged;
    }
    fill_evenly(cutter->block.line + at, (uintptr_t)rows.data, rows.row_stride, positions.count);
}

SQW_INLINE void list_positions(const sqw_block_cutter *cutter, int64_t at, sqw_span positions,
                               int64_t step)
{
    const int64_t sequence = positions.sequence, first = positions.first, count = positions.count;
    const int64_t length = sqw_length(cutter->route->source, sequence);
    const int64_t enter = sqw_min(sqw_steps_below(-first, step), count);
    const int64_t leave = sqw_min(sqw_steps_below(length - first, step), count);
    list_outside(cutter, at, (sqw_span){sequence, first, enter}, step, length);
    list_inside(cutter, at + enter, (sqw_span){sequence, first + enter * step, leave - enter},
                step);
    list_outside(cutter, at + leave, (sqw_span){sequence, first + leave * step, count - leave},
                 step, length);
}

static void list_sliding(sqw_block_cutter *cutter)
{
    const sqw_taps *taps = &cutter->route->taps;
    cutter->block.tap_step = taps->dilation;
    for (int64_t i = 0, at = 0; i < cutter->piece_count; i++) {
        const sqw_span results = cutter->pieces[i].results;
        const sqw_span positions = {results.sequence, sqw_tap_position(taps, results.first, 0),
                                    sliding_positions(taps, results.count)};
        list_positions(cutter, at, positions, 1);
        at += positions.count;
    }
}

static void list_unfolded(sqw_block_cutter *cutter)
{
    const sqw_taps *taps = &cutter->route->taps;
    cutter->block.tap_step = cutter->block.rows;
    for (int64_t tap = 0, at = 0; tap < taps->count; tap++) {
        for (int64_t i = 0; i < cutter->piece_count; i++) {
            sqw_span positions = cutter->pieces[i].results;
            positions.first = sqw_tap_position(taps, positions.first, tap);
            list_positions(cutter, at, positions, taps->stride);
            at += positions.count;
        }
    }
}

static const char *guess_upcoming(const sqw_block_cutter *cutter)
{
    const sqw_batch *source = cutter->route->source;
    const sqw_span last = cutter->pieces[cutter->piece_count - 1].results;
    const int64_t length = sqw_length(source, last.sequence);
    if (!length || source->row_stride != cutter->limits.source_row_bytes)
        return NULL;
    const int64_t position = sqw_tap_position(&cutter->route->taps, last.first + last.count, 0);
    return sqw_row(source, last.sequence, sqw_clamp(position, source->origin, length));
}

bool sqw_cut_block(sqw_block_cutter *cutter)
{
    sqw_conv_block *block = &cutter->block;
    const int64_t step = cutter->route->target_step;
    cutter->piece_count = block->rows = block->positions = 0;
    sqw_span rows;
    while (sqw_next_span(&cutter->walk, sqw_size_product(room_for_rows(cutter), step), &rows))
        add_piece(cutter, rows);
    if (!block->rows)
        return false;
    sqw_finish_block(block);
    block->upcoming = guess_upcoming(cutter);
    if (cutter->sliding)
        list_sliding(cutter);
    else
        list_unfolded(cutter);
    return true;
}
