#include "cpu/conv/masked_blocks.h"

#include <string.h>

/* The distance from an output row to the input row that its tap reads. */
static int64_t tap_offset(const sqw_conv_io *io, int64_t tap)
{
    return sqw_tap_position(&io->taps, 0, tap) - io->output_origin;
}

bool sqw_can_mask(const sqw_conv_io *io)
{
    return io->same_lengths && sqw_pads_with_zeros(io) && !io->after_winograd &&
           sqw_is_evenly_spaced(io->input) && sqw_is_evenly_spaced(io->output) &&
           io->output->column_stride == io->matrix->scalar_bytes &&
           tap_offset(io, 0) >= -SQW_MAX_MASKED_OFFSET &&
           tap_offset(io, io->taps.count - 1) <= SQW_MAX_MASKED_OFFSET;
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

sqw_masked_block sqw_make_masked_block(const sqw_conv_io *io, int64_t first, int64_t rows,
                                       sqw_matrix_view masks, int64_t *sequence)
{
    const sqw_batch *input = io->input;
    const int64_t origin = first + tap_offset(io, 0);
    sqw_masked_block masked_block = {
        .rows = rows,
        .positions = rows + sqw_taps_span(&io->taps) - 1,
        .tap_step = io->taps.dilation,
        .output = sqw_batch_view(io->output, first),
        .masks = masks,
        .center_tap = -1,
    };
    masked_block.inside_first = sqw_clamp(-origin, 0, masked_block.positions);
    masked_block.inside_end = sqw_clamp(input->rows - origin, 0, masked_block.positions);
    if (masked_block.inside_first < masked_block.inside_end)
        masked_block.input = sqw_batch_view(input, origin + masked_block.inside_first);

    while (sqw_first_row(input, *sequence + 1) <= first)
        ++*sequence;
    for (int64_t tap = 0; tap < io->taps.count; tap++) {
        if (!tap_offset(io, tap)) {
            masked_block.center_tap = tap;
            continue;
        }
        char *mask = memset(sqw_submatrix(masks, tap, 0).data, 0xFF, (size_t)masks.row_stride);
        mask_crossings(input, *sequence, first, rows, tap_offset(io, tap), mask,
                       masks.column_stride);
    }
    return masked_block;
}
