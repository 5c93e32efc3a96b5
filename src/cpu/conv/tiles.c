/* Tiles are counted from each sequence's first result, so a result has the same place in its tile
 * in any batch, task or stream.
 *
 * Write a sequence's results as a matrix with `spacing` columns, called lanes. A tile is m rows of
 * one lane, and a period is m rows of all lanes. A block takes rectangles of that matrix: several
 * whole periods, or some lanes of one. Tap j of result (a, lane) reads the input's position
 *
 *     (a*phases + j)*dilation + lane*stride + start
 *
 * so the rectangle's input is a matrix too, with a row for each a*phases + j. */
#include "cpu/conv/tiles.h"

#include "base/scalar.h"

sqw_block_limits sqw_limit_tiles(const sqw_winograd_form *form, int64_t tiles,
                                 int64_t input_row_bytes, int64_t output_row_bytes)
{
    return sqw_limit_blocks(tiles, (form->m - 1) * form->phases + form->taps, input_row_bytes,
                            output_row_bytes);
}

sqw_tile_iterator sqw_take_tile_iterator(sqw_arena *arena, const sqw_winograd_form *form,
                                         sqw_block_limits limits)
{
    const int64_t rows = limits.rows * form->m;
    sqw_tile_iterator iterator = {.form = form, .limits = limits};
    iterator.tiles = sqw_arena_take(arena, limits.rows, sizeof(sqw_tile));
    iterator.segments = sqw_arena_take(arena, rows, sizeof(sqw_conv_segment));
    iterator.outputs = sqw_arena_take(arena, rows + SQW_TABLE_SLACK, sizeof(char *));
    iterator.inputs.entries =
        sqw_arena_take(arena, limits.positions + SQW_TABLE_SLACK, sizeof(char *));
    iterator.discarded = sqw_arena_take(arena, 1, (size_t)limits.output_row_bytes);
    iterator.staged_outputs = sqw_arena_take(arena, rows, (size_t)limits.output_row_bytes);
    iterator.inputs.staged =
        sqw_arena_take(arena, limits.positions, (size_t)limits.input_row_bytes);
    return iterator;
}

void sqw_start_tiles(sqw_tile_iterator *iterator, const sqw_conv_io *io, int64_t first, int64_t end)
{
    iterator->io = io;
    iterator->walk = sqw_walk_rows(io->output, first, end);
    iterator->next = iterator->end = iterator->lane = 0;
}

/* Moves on to a sequence that has periods in this task, unless the present one has more. */
static bool find_periods(sqw_tile_iterator *iterator)
{
    const sqw_conv_io *io = iterator->io;
    for (sqw_span rows; iterator->next >= iterator->end;) {
        if (!sqw_next_span(&iterator->walk, SQW_MAX_SIZE, &rows))
            return false;
        const sqw_span all = sqw_all_results(io, rows.sequence), mine = sqw_results_among(io, rows);
        if (sqw_too_short_for_tiles(iterator->form, all.count))
            continue;
        iterator->sequence = rows.sequence;
        iterator->next =
            all.first + sqw_round_up(mine.first - all.first, sqw_tile_period(iterator->form));
        iterator->end = mine.first + mine.count;
        iterator->limit = all.first + all.count;
    }
    return true;
}

static void add_inputs(sqw_tile_iterator *iterator, int64_t first_result, int64_t rows,
                       int64_t lanes)
{
    const sqw_conv_io *io = iterator->io;
    const sqw_taps *taps = &io->taps;
    /* The matrix is one evenly spaced run if it has one column, or if its rows adjoin. */
    const bool is_one_run = lanes == 1 || lanes * taps->stride == taps->dilation;
    sqw_span run = {iterator->sequence, sqw_tap_position(taps, first_result, 0),
                    is_one_run ? rows * lanes : lanes};
    for (int64_t done = 0; done < rows * lanes; done += run.count, run.first += taps->dilation)
        sqw_point_at(io, iterator->inputs, iterator->input_count + done, run,
                     lanes == 1 ? taps->dilation : taps->stride);
    iterator->input_count += rows * lanes;
}

static void add_outputs(sqw_tile_iterator *iterator, int64_t first_result, int64_t rows,
                        int64_t lanes)
{
    const int64_t spacing = iterator->form->spacing, run = lanes == spacing ? rows * lanes : lanes;
    for (int64_t done = 0; done < rows * lanes; done += run, first_result += spacing) {
        const sqw_span results = {iterator->sequence, first_result,
                                  sqw_clamp(iterator->limit - first_result, 0, run)};
        char **table = iterator->outputs + iterator->output_count;
        if (results.count) {
            const sqw_conv_segment segment = sqw_make_segment(
                iterator->io, results, iterator->staged_outputs, iterator->output_count);
            iterator->segments[iterator->segment_count++] = segment;
            sqw_fill_progression(table, (uintptr_t)segment.written.data, segment.written.row_stride,
                                 results.count);
        }
        sqw_fill_progression(table + results.count, (uintptr_t)iterator->discarded, 0,
                             run - results.count);
        iterator->output_count += run;
    }
}

static void add_rectangle(sqw_tile_iterator *iterator)
{
    const sqw_winograd_form *form = iterator->form;
    const int64_t period = sqw_tile_period(form),
                  room = iterator->limits.rows - iterator->tile_count;
    const int64_t all_lanes = sqw_min(form->spacing, iterator->limit - iterator->next);
    const int64_t lanes = sqw_min(all_lanes - iterator->lane, room);
    int64_t periods = 1;
    if (lanes == form->spacing) /* a last period may lack some lanes, and then comes by itself */
        periods =
            sqw_min(room / lanes, sqw_ceil_div(sqw_min(iterator->end, iterator->limit - lanes + 1) -
                                                   iterator->next,
                                               period));

    for (int64_t i = 0; i < periods; i++)
        for (int64_t lane = 0; lane < lanes; lane++)
            iterator->tiles[iterator->tile_count++] = (sqw_tile){
                .inputs = iterator->inputs.entries + iterator->input_count +
                          i * form->m * form->phases * lanes + lane,
                .outputs = iterator->outputs + iterator->output_count + i * form->m * lanes + lane,
                .step = (int32_t)lanes,
            };
    const int64_t first_result = iterator->next + iterator->lane, rows = periods * form->m;
    add_inputs(iterator, first_result, (rows - 1) * form->phases + form->taps, lanes);
    add_outputs(iterator, first_result, rows, lanes);

    iterator->lane += lanes;
    if (iterator->lane == all_lanes) {
        iterator->lane = 0;
        iterator->next += periods * period;
    }
}

bool sqw_next_tiles(sqw_tile_iterator *iterator)
{
    iterator->tile_count = iterator->segment_count = 0;
    iterator->input_count = iterator->output_count = 0;
    while (iterator->tile_count < iterator->limits.rows && find_periods(iterator))
        add_rectangle(iterator);
    if (iterator->tile_count % 2)
        iterator->tiles[iterator->tile_count] = iterator->tiles[iterator->tile_count - 1];
    return iterator->tile_count > 0;
}

bool sqw_mark_failed_tiles(const sqw_tile_iterator *iterator)
{
    const sqw_conv_io *io = iterator->io;
    const int64_t pitch = io->output->columns * io->matrix->scalar_bytes;
    double mark;
    memcpy(&mark, &(uint64_t){SQW_FAILED_TILE_BITS}, sizeof mark);
    bool found = false;
    for (int64_t t = 0; t < iterator->tile_count; t++) {
        const sqw_tile *tile = &iterator->tiles[t];
        found |= tile->not_finite;
        for (int64_t i = 0; tile->not_finite && i < iterator->form->m; i++)
            for (int64_t row = 0; row < sqw_rows_per_result(io); row++)
                sqw_write_scalar(tile->outputs[i * tile->step] + row * pitch, io->output->dtype,
                                 mark);
    }
    return found;
}
