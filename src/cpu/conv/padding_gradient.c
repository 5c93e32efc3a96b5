/* The gradient at a position outside a sequence is the sum, over the taps, of the transposed weight
 * times the gradient of the result whose tap reads that position. */
#include "base/parallel.h"
#include "cpu/conv/sequence_conv.h"
#include "cpu/thread_arena.h"

enum { MAX_ROWS = 24 };

typedef struct padding_work {
    const sqw_job *job;
    const sqw_convolver *transposed;
    const sqw_batch *gradient;
} padding_work;

/* A block of positions. Entry row*taps + j of its indirection buffer is what tap j multiplies. */
typedef struct padding_scratch {
    sqw_conv_block block;
    int64_t capacity;
    sqw_matrix_view results;
    sqw_matrix_view tap_sums; /* for padding_data: a row for each tap, summed over the sequences */
    char **targets;           /* for a pad_mode: the rows of grad_input that the results go to */
    char *method_scratch;
} padding_scratch;

static const sqw_taps *taps_of(const sqw_job *job)
{
    return &((const sqw_conv_problem *)job->problem)->taps;
}

static sqw_matrix_view take_rows(sqw_arena *arena, int64_t rows, int64_t pitch, int64_t size)
{
    return (sqw_matrix_view){sqw_arena_take(arena, rows, (size_t)pitch), pitch, size};
}

static padding_scratch take_scratch(sqw_arena *arena, const sqw_job *job,
                                    const sqw_convolver *transposed)
{
    const sqw_block_limits *limits = &transposed->limits;
    const int64_t taps = taps_of(job)->count, size = transposed->kernels->matrix->scalar_bytes;
    const int64_t rows = sqw_min(limits->rows, MAX_ROWS);
    padding_scratch scratch = {.block.tap_step = 1, .capacity = rows};
    scratch.block.indirection = sqw_arena_take(arena, rows * taps, sizeof(char *));
    scratch.block.starts = sqw_arena_take(arena, rows + SQW_MAX_MR, sizeof(intptr_t));
    scratch.block.outputs = sqw_arena_take(arena, rows + SQW_MAX_MR, sizeof(char *));
    scratch.results = take_rows(arena, rows + 1, limits->output_row_bytes, size);
    scratch.tap_sums = take_rows(arena, taps, limits->input_row_bytes, size);
    scratch.targets = sqw_arena_take(arena, rows, sizeof(char *));
    scratch.method_scratch = sqw_arena_take(arena, sqw_method_bytes(transposed), 1);
    return scratch;
}

int64_t sqw_padding_gradient_bytes(const sqw_job *job, const sqw_convolver *transposed)
{
    sqw_arena arena = {0};
    (void)take_scratch(&arena, job, transposed);
    return arena.used;
}

/* Adds a row to the block, and returns its entries for the caller to fill. */
static const char **add_row(padding_scratch *scratch, int64_t taps)
{
    sqw_conv_block *block = &scratch->block;
    block->starts[block->rows] = block->positions;
    block->outputs[block->rows] = sqw_submatrix(scratch->results, block->rows, 0).data;
    block->rows++;
    block->positions += taps;
    return block->indirection + block->positions - taps;
}

/* Computes the results and empties the block. Returns their number. */
static int64_t multiply(const padding_work *work, padding_scratch *scratch)
{
    const int64_t rows = scratch->block.rows;
    if (rows) {
        sqw_pad_block(&scratch->block);
        work->transposed->method->convolve(&work->transposed->params, &scratch->block,
                                           scratch->method_scratch);
    }
    scratch->block.rows = scratch->block.positions = 0;
    return rows;
}

/* The gradient of the result whose tap reads a position, or NULL. */
static char *reader(const padding_work *work, int64_t sequence, int64_t position, int64_t tap)
{
    const int64_t row =
        sqw_tap_reader(taps_of(work->job), position, tap, sqw_length(work->gradient, sequence));
    return row < 0 ? NULL : sqw_row(work->gradient, sequence, row);
}

static void sum_readers(const padding_work *work, sqw_matrix_view sums, int64_t padding_row)
{
    const sqw_taps *taps = taps_of(work->job);
    const sqw_matrix_kernels *matrix = work->transposed->kernels->matrix;
    memset(sums.data, 0, (size_t)(taps->count * sums.row_stride));
    for (int64_t sequence = 0; sequence < work->gradient->sequences; sequence++) {
        const int64_t position =
            sqw_padding_position(taps, padding_row, sqw_length(&work->job->input, sequence));
        for (int64_t tap = 0; tap < taps->count; tap++) {
            const sqw_matrix_view row = {reader(work, sequence, position, tap), 0,
                                         matrix->scalar_bytes};
            if (row.data)
                matrix->add_rows(sqw_submatrix(sums, tap, 0).data, row, 1, work->gradient->columns);
        }
    }
}

static void padding_data_rows(const void *context, int64_t first, int64_t end, int thread)
{
    const padding_work *work = context;
    const int64_t taps = taps_of(work->job)->count;
    const sqw_matrix_view to = sqw_view_matrix(work->job->args.grad_padding_data);
    sqw_arena arena = sqw_thread_arena(work->job, thread);
    padding_scratch scratch = take_scratch(&arena, work->job, work->transposed);
    for (int64_t row = first; row < end; row++) {
        sum_readers(work, scratch.tap_sums, row);
        const char **entries = add_row(&scratch, taps);
        for (int64_t tap = 0; tap < taps; tap++)
            entries[tap] = sqw_submatrix(scratch.tap_sums, tap, 0).data;
        work->transposed->kernels->matrix->copy(sqw_submatrix(to, row, 0), scratch.results,
                                                multiply(work, &scratch), work->job->input.columns);
    }
}

void sqw_padding_data_gradient(const sqw_job *job, const sqw_convolver *transposed,
                               const sqw_batch *gradient)
{
    const padding_work work = {job, transposed, gradient};
    sqw_parallel_for(job->threads, sqw_padding_rows(taps_of(job)), 1, padding_data_rows, &work);
}

static void add_to_targets(const padding_work *work, padding_scratch *scratch)
{
    const sqw_matrix_kernels *matrix = work->transposed->kernels->matrix;
    const sqw_batch *grad_input = &work->job->grad_input;
    const sqw_matrix_view sum = sqw_submatrix(scratch->results, scratch->capacity, 0);
    for (int64_t i = 0, rows = multiply(work, scratch); i < rows; i++) {
        const sqw_matrix_view target = {scratch->targets[i], 0, grad_input->column_stride};
        matrix->copy(sum, target, 1, grad_input->columns);
        matrix->add_rows(sum.data, sqw_submatrix(scratch->results, i, 0), 1, grad_input->columns);
        matrix->copy(target, sum, 1, grad_input->columns);
    }
}

/* The first position from `position` on that one of `rows` results reads, or INT64_MAX. With a
 * large stride or dilation, most positions are not read. */
static int64_t next_read(const sqw_taps *taps, int64_t position, int64_t rows)
{
    int64_t next = INT64_MAX;
    for (int64_t tap = 0; tap < taps->count && next > position; tap++) {
        const int64_t row =
            sqw_steps_below(position - sqw_tap_position(taps, 0, tap), taps->stride);
        if (row < rows)
            next = sqw_min(next, sqw_tap_position(taps, row, tap));
    }
    return next;
}

/* A sequence's positions are added in rising order, by one thread. */
static void mirror_sequences(const void *context, int64_t first, int64_t end, int thread)
{
    const padding_work *work = context;
    const sqw_job *job = work->job;
    const sqw_taps *taps = taps_of(job);
    const sqw_pad_mode mode = ((const sqw_conv_problem *)job->problem)->pad_mode;
    const char *zeros = ((const sqw_conv_state *)job->state)->zeros;
    sqw_arena arena = sqw_thread_arena(job, thread);
    padding_scratch scratch = take_scratch(&arena, job, work->transposed);
    for (int64_t sequence = first; sequence < end; sequence++) {
        const int64_t length = sqw_length(&job->grad_input, sequence),
                      rows = sqw_length(work->gradient, sequence);
        for (int64_t position = taps->start;
             (position = next_read(taps, position, rows)) < INT64_MAX; position++) {
            if (position >= 0 && position < length) {
                position = length - 1;
                continue;
            }
            scratch.targets[scratch.block.rows] =
                sqw_row(&job->grad_input, sequence, sqw_fold(position, length, mode));
            const char **entries = add_row(&scratch, taps->count);
            for (int64_t tap = 0; tap < taps->count; tap++) {
                const char *row = reader(work, sequence, position, tap);
                entries[tap] = row ? row : zeros;
            }
            if (scratch.block.rows == scratch.capacity)
                add_to_targets(work, &scratch);
        }
    }
    add_to_targets(work, &scratch);
}

void sqw_add_mirrored_gradient(const sqw_job *job, const sqw_convolver *transposed,
                               const sqw_batch *gradient)
{
    const padding_work work = {job, transposed, gradient};
    sqw_parallel_for(job->threads, gradient->sequences, 1, mirror_sequences, &work);
}
