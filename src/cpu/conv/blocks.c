/* An indirection buffer has one of two forms.
 *
 * Sliding: it points to each segment's input rows once and in order, and neighbouring output
 * rows share entries.
 *
 * Unfolded: it points to the first tap of every row, then to the second tap of every row, and so
 * on. This is shorter when the stride or the dilation is large. */
#include "cpu/conv/blocks.h"

#include <string.h>

enum {
    MAX_INDIRECTION_BYTES = 4 << 20,
    MIN_ROWS = 12,
    SLACK = 8 /* entries past the end of a table */
};

_Static_assert((int)SLACK >= SQW_MAX_MR, "sqw_pad_block writes into the slack");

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
    iterator.block.starts = sqw_arena_take(arena, limits.rows + SLACK, sizeof(intptr_t));
    iterator.block.outputs = sqw_arena_take(arena, limits.rows + SLACK, sizeof(char *));
    iterator.block.indirection = sqw_arena_take(arena, limits.positions + SLACK, sizeof(char *));
    iterator.staged_outputs = sqw_arena_take(arena, limits.rows, (size_t)limits.output_row_bytes);
    iterator.staged_inputs =
        sqw_arena_take(arena, limits.positions, (size_t)limits.input_row_bytes);
    return iterator;
}

/* Fills a table of indices or addresses with first, first + step, and so on. It may write up to
 * SLACK - 1 entries too many, because an exact loop end is slow for short sequences. Tables must
 * therefore be filled from front to back. */
SQW_INLINE void fill_progression(void *table, uintptr_t first, int64_t step, int64_t count)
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

/* Every `step`th row from `row` on. A single row ignores the step, which could overflow. */
static sqw_matrix_view strided_rows(int64_t step, const sqw_batch *batch, int64_t sequence,
                                    int64_t row, int64_t count)
{
    sqw_matrix_view matrix = sqw_sequence_view(batch, sequence, row);
    matrix.row_stride *= count > 1 ? step : 1;
    return matrix;
}

static bool has_strided_columns(const sqw_conv_io *io, const sqw_batch *batch)
{
    return batch->columns > 1 && batch->column_stride != io->matrix->scalar_bytes;
}

static void add_segment(sqw_block_iterator *iterator, sqw_span rows)
{
    const sqw_conv_io *io = iterator->io;
    sqw_conv_block *block = &iterator->block;
    const int64_t step = io->output_step;
    int64_t first = rows.first - io->output_origin, end = first + rows.count;
    if (step > 1) {
        first = sqw_ceil_div(first, step);
        end = sqw_ceil_div(end, step);
    }
    if (first == end)
        return;

    sqw_conv_segment *segment = &iterator->segments[iterator->segment_count++];
    segment->results = (sqw_span){rows.sequence, first, end - first};
    segment->written = segment->output = strided_rows(
        step, io->output, rows.sequence, io->output_origin + first * step, end - first);
    if (has_strided_columns(io, io->output)) {
        const int64_t pitch = iterator->limits.output_row_bytes;
        segment->written = (sqw_matrix_view){iterator->staged_outputs + block->rows * pitch, pitch,
                                             io->matrix->scalar_bytes};
    }

    fill_progression(block->outputs + block->rows, (uintptr_t)segment->written.data,
                     segment->written.row_stride, end - first);
    fill_progression(block->starts + block->rows,
                     (uintptr_t)(iterator->sliding ? block->positions : block->rows),
                     iterator->sliding ? io->taps.stride : 1, end - first);
    block->rows += end - first;
    block->positions += iterator->sliding ? sliding_positions(&io->taps, end - first)
                                          : (end - first) * io->taps.count;
}

/* These three fill the indirection buffer from entry `at` on, with every `step`th position of a
 * sequence. */

SQW_INLINE void point_at_padding(const sqw_block_iterator *iterator, int64_t at, sqw_span positions,
                                 int64_t step, int64_t length)
{
    const sqw_conv_io *io = iterator->io;
    const int64_t pitch = io->padding ? iterator->limits.input_row_bytes : 0;
    if (!positions.count)
        return;
    const char *row = (io->padding ? io->padding : io->zeros) +
                      sqw_padding_row(&io->taps, positions.first, length) * pitch;
    fill_progression(iterator->block.indirection + at, (uintptr_t)row,
                     positions.count > 1 ? step * pitch : 0, positions.count);
}

SQW_INLINE void point_at_input(const sqw_block_iterator *iterator, int64_t at, sqw_span positions,
                               int64_t step)
{
    const sqw_conv_io *io = iterator->io;
    if (!positions.count)
        return;
    sqw_matrix_view rows =
        strided_rows(step, io->input, positions.sequence, positions.first, positions.count);
    if (has_strided_columns(io, io->input)) {
        const int64_t pitch = iterator->limits.input_row_bytes;
        const sqw_matrix_view staged = {iterator->staged_inputs + at * pitch, pitch,
                                        io->matrix->scalar_bytes};
        io->matrix->copy(staged, rows, positions.count, io->input->columns);
        rows = staged;
    }
    fill_progression(iterator->block.indirection + at, (uintptr_t)rows.data, rows.row_stride,
                     positions.count);
}

SQW_INLINE void fill_indirection(const sqw_block_iterator *iterator, int64_t at, sqw_span positions,
                                 int64_t step)
{
    const int64_t sequence = positions.sequence, first = positions.first, count = positions.count;
    const int64_t length = sqw_length(iterator->io->input, sequence);
    const int64_t inside_first = sqw_min(sqw_steps_below(-first, step), count);
    const int64_t inside_end = sqw_min(sqw_steps_below(length - first, step), count);
    point_at_padding(iterator, at, (sqw_span){sequence, first, inside_first}, step, length);
    point_at_input(iterator, at + inside_first,
                   (sqw_span){sequence, first + inside_first * step, inside_end - inside_first},
                   step);
    point_at_padding(iterator, at + inside_end,
                     (sqw_span){sequence, first + inside_end * step, count - inside_end}, step,
                     length);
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
    return sqw_row(input, last.sequence, sqw_clamp(position, input->origin, length));
}

bool sqw_next_block(sqw_block_iterator *iterator)
{
    sqw_conv_block *block = &iterator->block;
    const int64_t step = iterator->io->output_step;
    iterator->segment_count = block->rows = block->positions = 0;
    sqw_span rows;
    while (sqw_next_span(&iterator->walk, sqw_size_product(room_for_rows(iterator), step), &rows))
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
