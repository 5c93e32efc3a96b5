/* An indirection buffer has one of two forms.
 *
 * Sliding: it points to each segment's input rows once and in order, and neighbouring output
 * rows share entries.
 *
 * Unfolded: it points to the first tap of every row, then to the second tap of every row, and so
 * on. This is shorter when the stride or the dilation is large. */
#include "cpu/conv/blocks.h"

#include "base/scalar.h"

enum { MAX_INDIRECTION_BYTES = 4 << 20, MIN_ROWS = 12 };

_Static_assert((int)SQW_TABLE_SLACK >= SQW_MAX_MR, "sqw_pad_block writes into the slack");

sqw_block_limits sqw_limit_blocks(int64_t rows, int64_t taps, int64_t input_row_bytes,
                                  int64_t output_row_bytes)
{
    const int64_t bytes_per_row = sqw_size_product(taps, input_row_bytes + (int64_t)sizeof(char *));
    rows = sqw_clamp(MAX_INDIRECTION_BYTES / bytes_per_row / MIN_ROWS * MIN_ROWS, MIN_ROWS, rows);
    return (sqw_block_limits){rows, sqw_size_product(rows, taps), input_row_bytes,
                              output_row_bytes};
}

sqw_block_iterator sqw_take_block_iterator(sqw_arena *arena, sqw_block_limits limits)
{
    sqw_block_iterator iterator = {.limits = limits};
    iterator.segments = sqw_arena_take(arena, limits.rows, sizeof(sqw_conv_segment));
    iterator.block.starts = sqw_arena_take(arena, limits.rows + SQW_TABLE_SLACK, sizeof(intptr_t));
    iterator.block.outputs = sqw_arena_take(arena, limits.rows + SQW_TABLE_SLACK, sizeof(char *));
    iterator.block.indirection =
        sqw_arena_take(arena, limits.positions + SQW_TABLE_SLACK, sizeof(char *));
    iterator.staged_outputs = sqw_arena_take(arena, limits.rows, (size_t)limits.output_row_bytes);
    iterator.staged_inputs =
        sqw_arena_take(arena, limits.positions, (size_t)limits.input_row_bytes);
    return iterator;
}

static int64_t sliding_positions(const sqw_taps *taps, int64_t rows)
{
    return sqw_size_product(rows - 1, taps->stride) + sqw_taps_span(taps);
}

void sqw_start_blocks(sqw_block_iterator *iterator, const sqw_conv_io *io, int64_t first,
                      int64_t end)
{
    const sqw_batch *output = io->output;
    const int64_t typical_rows = sqw_clamp(
        output->rows / sqw_max(output->sequences, 1) / io->output_step, 1, iterator->limits.rows);
    iterator->io = io;
    iterator->walk = sqw_walk_rows(output, first, end);
    iterator->sliding = sliding_positions(&io->taps, typical_rows) <= typical_rows * io->taps.count;
}

static int64_t room_for_rows(const sqw_block_iterator *iterator)
{
    const sqw_taps *taps = &iterator->io->taps;
    const int64_t rows = iterator->limits.rows - iterator->block.rows;
    const int64_t positions = iterator->limits.positions - iterator->block.positions;
    if (!iterator->sliding)
        return rows;
    return sqw_min(rows, sqw_steps_below(positions - sqw_taps_span(taps) + 1, taps->stride));
}

static bool is_marked(const sqw_conv_io *io, int64_t sequence, int64_t result)
{
    const char *row = sqw_row(io->output, sequence, sqw_max(sqw_result_row(io, result), 0));
    const double first = sqw_read_scalar(row, io->output->dtype);
    uint64_t bits;
    memcpy(&bits, &first, sizeof bits);
    return bits == SQW_FAILED_TILE_BITS;
}

/* Takes the first run of marked results, and gives those after it back to the walk. */
static sqw_span first_marked_run(sqw_block_iterator *iterator, sqw_span rows)
{
    const sqw_conv_io *io = iterator->io;
    sqw_span run = sqw_results_among(io, rows);
    const int64_t end = run.first + run.count;
    while (run.first < end && !is_marked(io, run.sequence, run.first))
        run.first++;
    run.count = 0;
    while (run.first + run.count < end && is_marked(io, run.sequence, run.first + run.count))
        run.count++;
    if (run.first + run.count < end)
        iterator->walk.row -=
            rows.first + rows.count - io->output_origin - (run.first + run.count) * io->output_step;
    return run;
}

static sqw_span wanted_results(sqw_block_iterator *iterator, sqw_span rows)
{
    const sqw_conv_io *io = iterator->io;
    if (!io->after_winograd ||
        sqw_too_short_for_tiles(io->after_winograd, sqw_all_results(io, rows.sequence).count))
        return sqw_results_among(io, rows);
    return io->has_failed_tiles ? first_marked_run(iterator, rows) : (sqw_span){0};
}

static void add_segment(sqw_block_iterator *iterator, sqw_span rows)
{
    const sqw_conv_io *io = iterator->io;
    sqw_conv_block *block = &iterator->block;
    const sqw_span results = wanted_results(iterator, rows);
    if (!results.count)
        return;

    sqw_conv_segment *segment = &iterator->segments[iterator->segment_count++];
    *segment = sqw_make_segment(io, results, iterator->staged_outputs, block->rows);
    sqw_fill_progression(block->outputs + block->rows, (uintptr_t)segment->written.data,
                         segment->written.row_stride, results.count);
    sqw_fill_progression(block->starts + block->rows,
                         (uintptr_t)(iterator->sliding ? block->positions : block->rows),
                         iterator->sliding ? io->taps.stride : 1, results.count);
    block->rows += results.count;
    block->positions += iterator->sliding ? sliding_positions(&io->taps, results.count)
                                          : (results.count) * io->taps.count;
}

SQW_INLINE void fill_indirection(const sqw_block_iterator *iterator, int64_t at, sqw_span positions,
                                 int64_t step)
{
    const sqw_indirection buffer = {iterator->block.indirection, iterator->staged_inputs};
    sqw_point_at(iterator->io, buffer, at, positions, step);
}

static void fill_sliding(sqw_block_iterator *iterator)
{
    const sqw_taps *taps = &iterator->io->taps;
    iterator->block.tap_step = taps->dilation;
    for (int64_t i = 0, at = 0; i < iterator->segment_count; i++) {
        const sqw_span results = iterator->segments[i].results;
        const sqw_span positions = {results.sequence, sqw_tap_position(taps, results.first, 0),
                                    sliding_positions(taps, results.count)};
        fill_indirection(iterator, at, positions, 1);
        at += positions.count;
    }
}

static void fill_unfolded(sqw_block_iterator *iterator)
{
    const sqw_taps *taps = &iterator->io->taps;
    iterator->block.tap_step = iterator->block.rows;
    for (int64_t tap = 0, at = 0; tap < taps->count; tap++) {
        for (int64_t i = 0; i < iterator->segment_count; i++) {
            sqw_span positions = iterator->segments[i].results;
            positions.first = sqw_tap_position(taps, positions.first, tap);
            fill_indirection(iterator, at, positions, taps->stride);
            at += positions.count;
        }
    }
}

static const char *guess_next_input(const sqw_block_iterator *iterator)
{
    const sqw_batch *input = iterator->io->input;
    const sqw_span last = iterator->segments[iterator->segment_count - 1].results;
    const int64_t length = sqw_length(input, last.sequence);
    if (!length || input->row_stride != iterator->limits.input_row_bytes)
        return NULL;
    const int64_t position = sqw_tap_position(&iterator->io->taps, last.first + last.count, 0);
    return sqw_row(input, last.sequence,
                   sqw_clamp(position, sqw_origin(input, last.sequence), length));
}

bool sqw_next_block(sqw_block_iterator *iterator)
{
    sqw_conv_block *block = &iterator->block;
    iterator->segment_count = block->rows = block->positions = 0;
    sqw_span rows;
    while (sqw_next_span(&iterator->walk,
                         sqw_rows_for_results(iterator->io, room_for_rows(iterator)), &rows))
        add_segment(iterator, rows);
    if (!block->rows)
        return false;
    sqw_pad_block(block);
    block->next_input = guess_next_input(iterator);
    if (iterator->sliding)
        fill_sliding(iterator);
    else
        fill_unfolded(iterator);
    return true;
}
