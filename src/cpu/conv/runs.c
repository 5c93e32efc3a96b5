#include "cpu/conv/runs.h"

int64_t sqw_run_rows(const sqw_conv_io *io, const sqw_block_limits *limits)
{
    const sqw_taps *taps = &io->taps;
    const int64_t span = sqw_taps_span(taps);
    /* Otherwise most of what is copied would not be read. */
    if (span > limits->positions / 2 || taps->stride > 2 * span)
        return 0;
    return sqw_min((limits->positions - span) / taps->stride + 1, limits->rows);
}

static void stage_outside(const sqw_conv_io *io, char *to, int64_t pitch, sqw_span positions)
{
    if (sqw_pads_with_zeros(io)) {
        if (positions.count)
            memset(to, 0, (size_t)(positions.count * pitch));
        return;
    }
    for (int64_t i = 0; i < positions.count; i++, to += pitch) {
        const char *row[SQW_TABLE_SLACK];
        sqw_point_at_padding(io, (sqw_indirection){row, to}, 0,
                             (sqw_span){positions.sequence, positions.first + i, 1}, 1);
        memmove(to, row[0], (size_t)pitch);
    }
}

sqw_conv_run sqw_make_run(const sqw_conv_io *io, const sqw_conv_segment *segment, char *staged)
{
    const sqw_taps *taps = &io->taps;
    const sqw_span results = segment->results;
    const int64_t channels = io->input->columns, pitch = channels * io->matrix->scalar_bytes;
    const int64_t first = sqw_tap_position(taps, results.first, 0);
    const int64_t count = (results.count - 1) * taps->stride + sqw_taps_span(taps);
    const int64_t before = sqw_clamp(-first, 0, count);
    const int64_t inside_end =
        sqw_clamp(sqw_length(io->input, results.sequence) - first, before, count);
    sqw_conv_run run = {staged, results.count, taps->stride * channels, taps->dilation * channels,
                        segment->written};

    if (inside_end > before) {
        const sqw_matrix_view rows = sqw_sequence_view(io->input, results.sequence, first + before);
        if (rows.row_stride != pitch || sqw_needs_staging(io, io->input))
            io->matrix->copy(sqw_staged_rows(io, io->input, staged, before), rows,
                             inside_end - before, channels);
        else if (inside_end - before < count)
            memcpy(staged + before * pitch, rows.data, (size_t)((inside_end - before) * pitch));
        else
            run.input = rows.data;
    }
    stage_outside(io, staged, pitch, (sqw_span){results.sequence, first, before});
    stage_outside(io, staged + inside_end * pitch, pitch,
                  (sqw_span){results.sequence, first + inside_end, count - inside_end});
    return run;
}
