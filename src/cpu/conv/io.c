#include "cpu/conv/io.h"

void sqw_point_at_padding(const sqw_conv_io *io, sqw_indirection buffer, int64_t at,
                          sqw_span positions, int64_t step)
{
    const int64_t length = sqw_length(io->input, positions.sequence);
    const int64_t pitch = io->input->columns * io->matrix->scalar_bytes;
    for (int64_t i = 0; i < positions.count; i++) {
        const int64_t position = positions.first + i * step;
        if (position >= length + sqw_max(io->taps.end, 0)) { /* a last tile may reach this far */
            buffer.entries[at + i] = io->zeros;
        } else if (io->padding) {
            buffer.entries[at + i] =
                io->padding + sqw_padding_row(&io->taps, position, length) * pitch;
        } else {
            const sqw_span mirrored = {positions.sequence, sqw_fold(position, length, io->pad_mode),
                                       1};
            sqw_point_inside(io, buffer, at + i, mirrored, 1);
        }
    }
}
