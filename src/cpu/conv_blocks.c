/* A block's line has one of two forms. Sliding, it lists each piece's positions once and in order,
 * and neighbouring rows share them. Unfolded, it lists every row's first tap, then every row's
 * second, and so on, which is shorter when taps or rows lie far apart. */
#include "cpu/conv_blocks.h"

enum { MOST_LINE_BYTES = 4 << 20, FEWEST_ROWS = 12 };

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
    cutter.block.starts = sqw_arena_take(arena, limits.rows, sizeof(int64_t));
    cutter.block.targets = sqw_arena_take(arena, limits.rows, sizeof(char *));
    cutter.block.line = sqw_arena_take(arena, limits.positions, sizeof(char *));
    cutter.staged_targets = sqw_arena_take(arena, limits.rows, (size_t)limits.target_row_bytes);
    cutter.staged_sources =
        sqw_arena_take(arena, limits.positions, (size_t)limits.source_row_bytes);
    return cutter;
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

    const sqw_grid written = piece->written;
    const int64_t start = cutter->sliding ? block->positions : block->rows;
    const int64_t start_step = cutter->sliding ? route->taps.stride : 1;
    char **targets = block->targets + block->rows;
    int64_t *starts = block->starts + block->rows;
    for (int64_t i = 0; i < end - first; i++) {
        targets[i] = written.data + i * written.row_stride;
        starts[i] = start + i * start_step;
    }
    block->rows += end - first;
    block->positions += cutter->sliding ? sliding_positions(&route->taps, end - first)
                                        : (end - first) * route->taps.count;
}

static const char *outside_row(const sqw_block_cutter *cutter, int64_t position, int64_t length)
{
    const sqw_conv_route *route = cutter->route;
    if (!route->padding)
        return route->zeros;
    return route->padding +
           sqw_padding_row(&route->taps, position, length) * cutter->limits.source_row_bytes;
}

/* Lists every `step`th of a sequence's positions in the line, from entry `at` on. */
static void list_positions(const sqw_block_cutter *cutter, int64_t at, sqw_span positions,
                           int64_t step)
{
    const sqw_conv_route *route = cutter->route;
    const char **line = cutter->block.line + at;
    const int64_t length = sqw_length(route->source, positions.sequence), first = positions.first;
    const int64_t enter = sqw_min(sqw_steps_below(-first, step), positions.count);
    const int64_t leave = sqw_min(sqw_steps_below(length - first, step), positions.count);
    for (int64_t i = 0; i < enter; i++)
        line[i] = outside_row(cutter, first + i * step, length);
    for (int64_t i = leave; i < positions.count; i++)
        line[i] = outside_row(cutter, first + i * step, length);
    if (enter == leave)
        return;

    sqw_grid rows =
        every(step, route->source, positions.sequence, first + enter * step, leave - enter);
    if (has_gaps(route, route->source)) {
        const int64_t pitch = cutter->limits.source_row_bytes;
        const sqw_grid staged = {cutter->staged_sources + (at + enter) * pitch, pitch,
                                 route->grid->scalar_bytes};
        route->grid->copy(staged, rows, leave - enter, route->source->columns);
        rows = staged;
    }
    for (int64_t i = 0; i < leave - enter; i++)
        line[enter + i] = rows.data + i * rows.row_stride;
}

static void list_piece(const sqw_block_cutter *cutter, sqw_span results, int64_t start)
{
    const sqw_taps *taps = &cutter->route->taps;
    sqw_span positions = results;
    if (cutter->sliding) {
        positions.first = sqw_tap_position(taps, results.first, 0);
        positions.count = sliding_positions(taps, results.count);
        list_positions(cutter, start, positions, 1);
        return;
    }
    for (int64_t tap = 0; tap < taps->count; tap++) {
        positions.first = sqw_tap_position(taps, results.first, tap);
        list_positions(cutter, start + tap * cutter->block.tap_step, positions, taps->stride);
    }
}

bool sqw_cut_block(sqw_block_cutter *cutter)
{
    const sqw_conv_route *route = cutter->route;
    sqw_conv_block *block = &cutter->block;
    cutter->piece_count = block->rows = block->positions = 0;
    sqw_span rows;
    while (sqw_next_span(&cutter->walk, sqw_size_product(room_for_rows(cutter), route->target_step),
                         &rows))
        add_piece(cutter, rows);

    block->tap_step = cutter->sliding ? route->taps.dilation : block->rows;
    for (int64_t i = 0, row = 0; i < cutter->piece_count; i++) {
        list_piece(cutter, cutter->pieces[i].results, block->starts[row]);
        row += cutter->pieces[i].results.count;
    }
    return block->rows > 0;
}
