/* Where a convolution reads and writes, and how an indirection buffer comes to point there.
 * Everything that depends on boundaries, padding and memory layout happens here. */
#ifndef SQW_CPU_CONV_IO_H
#define SQW_CPU_CONV_IO_H

#include <string.h>

#include "cpu/matrix/matrix.h"
#include "math/mirror.h"
#include "ops/winograd.h"

/* Result t of a sequence is written to row output_origin + t*output_step of `output`; t may be
 * negative. */
typedef struct sqw_conv_io {
    sqw_taps taps;
    const sqw_batch *input, *output;
    int64_t output_origin, output_step;
    /* A result is then output_step rows, side by side. -output_step < output_origin <= 0, and the
     * first and last results of a sequence may reach outside it. */
    bool is_wide;
    bool same_lengths; /* input and output have the same rows, and the strides are 1 */
    sqw_pad_mode pad_mode;
    const char *zeros;         /* one input row of zeros */
    const char *padding;       /* contiguous padding_data, or NULL */
    const sqw_batch *residual; /* added to the results after their activation, or NULL */
    const sqw_matrix_kernels *matrix;

    /* Set if Winograd's method has already run. It leaves the sequences that are too short, and if
     * `has_failed_tiles`, the results whose first column it has marked. */
    const sqw_winograd_form *after_winograd;
    bool has_failed_tiles;
} sqw_conv_io;

/* The mark of a failed tile: a NaN that no arithmetic makes, so that a residual's is not mistaken
 * for it. It keeps its bits in float32. */
#define SQW_FAILED_TILE_BITS UINT64_C(0x7FFDEAD000000000)

/* Some results of one sequence. */
typedef struct sqw_conv_segment {
    sqw_span results;
    sqw_matrix_view output;  /* their place in the output */
    sqw_matrix_view written; /* `output`, or a staging buffer if sqw_stages_results */
} sqw_conv_segment;

/* Entries of an indirection buffer, and room to stage a contiguous input row for each. */
typedef struct sqw_indirection {
    const char **entries;
    char *staged;
} sqw_indirection;

enum { SQW_TABLE_SLACK = 8 };

/* Fills a table of indices or addresses with first, first + step, and so on. It may write up to
 * SQW_TABLE_SLACK - 1 entries too many, because an exact loop end is slow for short sequences.
 * Tables must therefore be filled from front to back. */
SQW_INLINE void sqw_fill_progression(void *table, uintptr_t first, int64_t step, int64_t count)
{
    typedef uintptr_t pair __attribute__((vector_size(2 * sizeof(uintptr_t))));
    pair entries = {first, first + (uintptr_t)step};
    for (int64_t done = 0; done < count; done += SQW_TABLE_SLACK) {
        UNROLL
        for (int i = 0; i < SQW_TABLE_SLACK; i += 2) {
            memcpy((uintptr_t *)table + done + i, &entries, sizeof entries);
            entries += 2 * (uintptr_t)step;
        }
    }
}

/* Every `step`th row from `row` on. A single row ignores the step, which could overflow. */
static inline sqw_matrix_view sqw_strided_rows(int64_t step, const sqw_batch *batch,
                                               int64_t sequence, int64_t row, int64_t count)
{
    sqw_matrix_view matrix = sqw_sequence_view(batch, sequence, row);
    matrix.row_stride *= count > 1 ? step : 1;
    return matrix;
}

static inline bool sqw_pads_with_zeros(const sqw_conv_io *io)
{
    return !io->padding && io->pad_mode == SQW_PAD_CONSTANT;
}

static inline bool sqw_needs_staging(const sqw_conv_io *io, const sqw_batch *batch)
{
    return batch->columns > 1 && batch->column_stride != io->matrix->scalar_bytes;
}

static inline sqw_matrix_view sqw_staged_rows(const sqw_conv_io *io, const sqw_batch *batch,
                                              char *staged, int64_t row)
{
    const int64_t size = io->matrix->scalar_bytes, pitch = batch->columns * size;
    return (sqw_matrix_view){staged + row * pitch, pitch, size};
}

static inline int64_t sqw_rows_per_result(const sqw_conv_io *io)
{
    return io->is_wide ? io->output_step : 1;
}

/* So many consecutive rows of the output have at most this many results among them. */
static inline int64_t sqw_rows_for_results(const sqw_conv_io *io, int64_t results)
{
    return sqw_size_product(results, io->output_step) + (io->is_wide ? io->output_origin : 0);
}

/* The first result at or after a row of the output. A wide one counts where its first row is. */
static inline int64_t sqw_result_from(const sqw_conv_io *io, int64_t row)
{
    if (io->is_wide && !row)
        return 0;
    row -= io->output_origin;
    return io->output_step > 1 ? sqw_ceil_div(row, io->output_step) : row;
}

/* The results that lie among some rows of the output. There may be none. */
static inline sqw_span sqw_results_among(const sqw_conv_io *io, sqw_span rows)
{
    const int64_t first = sqw_result_from(io, rows.first);
    return (sqw_span){rows.sequence, first, sqw_result_from(io, rows.first + rows.count) - first};
}

/* All the results of a sequence. Those of a stream end with the ones that are wanted now. */
static inline sqw_span sqw_all_results(const sqw_conv_io *io, int64_t sequence)
{
    const int64_t rows = sqw_origin(io->output, sequence) + sqw_length(io->output, sequence);
    return sqw_results_among(io, (sqw_span){sequence, 0, rows});
}

static inline int64_t sqw_result_row(const sqw_conv_io *io, int64_t result)
{
    return io->output_origin + result * io->output_step;
}

/* The rows of the output that some wide results fill. */
static inline sqw_span sqw_rows_of_results(const sqw_conv_io *io, sqw_span results)
{
    const int64_t first = sqw_max(sqw_result_row(io, results.first), 0);
    const int64_t end = sqw_min(sqw_result_row(io, results.first + results.count),
                                sqw_origin(io->output, results.sequence) +
                                    sqw_length(io->output, results.sequence));
    return (sqw_span){results.sequence, first, end - first};
}

/* Whether kernels cannot write these results to their place, each as one contiguous row. */
static inline bool sqw_stages_results(const sqw_conv_io *io, sqw_span results)
{
    return sqw_needs_staging(io, io->output) ||
           (io->is_wide &&
            (io->output->row_stride != io->output->columns * io->matrix->scalar_bytes ||
             sqw_rows_of_results(io, results).count < results.count * io->output_step));
}

/* If the results must be staged, they go to `staged` from its result `at` on. */
static inline sqw_conv_segment sqw_make_segment(const sqw_conv_io *io, sqw_span results,
                                                char *staged, int64_t at)
{
    const int64_t size = io->matrix->scalar_bytes;
    const int64_t pitch = sqw_rows_per_result(io) * io->output->columns * size;
    const sqw_matrix_view output =
        sqw_strided_rows(io->output_step, io->output, results.sequence,
                         sqw_max(sqw_result_row(io, results.first), 0), results.count);
    return (sqw_conv_segment){results, output,
                              sqw_stages_results(io, results)
                                  ? (sqw_matrix_view){staged + at * pitch, pitch, size}
                                  : output};
}

/* A segment's written results as sqw_rows_per_result rows each. */
static inline sqw_matrix_view sqw_written_rows(const sqw_conv_io *io,
                                               const sqw_conv_segment *segment)
{
    return io->is_wide ? sqw_staged_rows(io, io->output, segment->written.data, 0)
                       : segment->written;
}

/* These fill an indirection buffer from entry `at` on, with every `step`th position of a sequence:
 * positions inside it, outside it, and any. */

SQW_INLINE void sqw_point_inside(const sqw_conv_io *io, sqw_indirection buffer, int64_t at,
                                 sqw_span positions, int64_t step)
{
    if (!positions.count)
        return;
    sqw_matrix_view rows =
        sqw_strided_rows(step, io->input, positions.sequence, positions.first, positions.count);
    if (sqw_needs_staging(io, io->input)) {
        const sqw_matrix_view staged = sqw_staged_rows(io, io->input, buffer.staged, at);
        io->matrix->copy(staged, rows, positions.count, io->input->columns);
        rows = staged;
    }
    sqw_fill_progression(buffer.entries + at, (uintptr_t)rows.data, rows.row_stride,
                         positions.count);
}

/* For padding that is not zeros. */
void sqw_point_at_padding(const sqw_conv_io *io, sqw_indirection buffer, int64_t at,
                          sqw_span positions, int64_t step);

SQW_INLINE void sqw_point_outside(const sqw_conv_io *io, sqw_indirection buffer, int64_t at,
                                  sqw_span positions, int64_t step)
{
    if (sqw_pads_with_zeros(io))
        sqw_fill_progression(buffer.entries + at, (uintptr_t)io->zeros, 0, positions.count);
    else
        sqw_point_at_padding(io, buffer, at, positions, step);
}

SQW_INLINE void sqw_point_at(const sqw_conv_io *io, sqw_indirection buffer, int64_t at,
                             sqw_span positions, int64_t step)
{
    const int64_t sequence = positions.sequence, first = positions.first, count = positions.count;
    const int64_t length = sqw_length(io->input, sequence);
    const int64_t inside_first = sqw_min(sqw_steps_below(-first, step), count);
    const int64_t inside_end = sqw_min(sqw_steps_below(length - first, step), count);
    sqw_point_outside(io, buffer, at, (sqw_span){sequence, first, inside_first}, step);
    sqw_point_inside(io, buffer, at + inside_first,
                     (sqw_span){sequence, first + inside_first * step, inside_end - inside_first},
                     step);
    sqw_point_outside(io, buffer, at + inside_end,
                      (sqw_span){sequence, first + inside_end * step, count - inside_end}, step);
}

#endif
