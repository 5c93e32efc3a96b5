/* The backward pass of sequence_conv on the CPU.
 *
 * grad_output first goes back through the activation, and "the gradient" below means the result.
 * Convolving it with the transposed weights gives grad_input. The same convolution, at the
 * positions outside the sequences, gives grad_padding_data. */
#include "base/parallel.h"
#include "cpu/conv/sequence_conv.h"
#include "cpu/thread_arena.h"

enum { STAGED_ROWS = 64 };

typedef struct backward_work {
    const sqw_job *job;
    const sqw_conv_problem *conv;
    const sqw_conv_state *state;
    int64_t size;
    bool recomputes; /* the forward pass runs again, to find the activation's slope */
    sqw_batch gradient;
    sqw_convolver transposed;
    sqw_conv_arrays arrays;
    char *own_gradient; /* NULL if grad_output can be used as the gradient */
    char *reused;       /* the transposed weights, and later the sums for grad_weight */
    int64_t shared_bytes;
} backward_work;

static bool can_use_grad_output(const backward_work *work)
{
    const sqw_batch *given = &work->job->grad_output;
    return work->conv->activation.kind == SQW_ACT_NONE && sqw_is_evenly_spaced(given) &&
           given->column_stride == work->size;
}

static bool wants_weight_gradient(const sqw_job *job)
{
    return job->args.grad_weight || job->args.grad_bias;
}

static backward_work plan_work(const sqw_job *job)
{
    backward_work work = {job, (const sqw_conv_problem *)job->problem, .state = job->state};
    const sqw_conv_problem *conv = work.conv;
    work.size = work.state->kernels.matrix->scalar_bytes;
    work.recomputes = conv->activation.kind != SQW_ACT_NONE &&
                      !(job->args.output && sqw_slope_takes_result(conv->activation));

    const sqw_filter_shape shape = work.state->forward.params.shape;
    work.transposed =
        sqw_make_convolver(&work.state->kernels, (sqw_filter_shape){shape.taps, shape.groups,
                                                                    shape.filters, shape.channels});
    work.transposed.params.bias = work.state->zeros;

    sqw_arena arena = {job->shared, 0};
    work.arrays = sqw_take_conv_arrays(&arena, job);
    work.gradient = job->grad_output;
    if (!can_use_grad_output(&work)) {
        work.own_gradient =
            sqw_arena_take(&arena, work.gradient.rows, (size_t)(conv->filters * work.size));
        work.gradient =
            sqw_batch_like(&work.gradient, work.own_gradient, conv->dtype, conv->filters);
    }
    const int64_t sums = wants_weight_gradient(job) ? sqw_weight_gradient_scratch(job).shared : 0;
    work.reused = sqw_arena_take(&arena, sqw_max(sqw_packed_bytes(&work.transposed), sums), 1);
    work.shared_bytes = arena.used;
    return work;
}

/* Returns `rows` if each is contiguous, and otherwise a copy of them in `buffer`. */
static sqw_matrix_view contiguous_rows(const backward_work *work, sqw_matrix_view rows,
                                       int64_t count, sqw_matrix_view buffer)
{
    if (rows.column_stride == work->size)
        return rows;
    work->state->kernels.matrix->copy(buffer, rows, count, work->conv->filters);
    return buffer;
}

static sqw_matrix_view take_staged_rows(sqw_arena *arena, const backward_work *work)
{
    const int64_t pitch = work->conv->filters * work->size;
    return (sqw_matrix_view){sqw_arena_take(arena, STAGED_ROWS, (size_t)pitch), pitch, work->size};
}

static void activation_backward_rows(const void *context, int64_t first, int64_t end, int thread)
{
    const backward_work *work = context;
    const sqw_job *job = work->job;
    const sqw_conv_kernels *kernels = &work->state->kernels;
    const sqw_activation activation = work->conv->activation;
    const int64_t filters = work->conv->filters;
    sqw_arena arena = sqw_thread_arena(job, thread);
    const sqw_matrix_view staged = take_staged_rows(&arena, work);
    sqw_walk walk = sqw_walk_rows(&work->gradient, first, end);
    for (sqw_span span; sqw_next_span(&walk, STAGED_ROWS, &span);) {
        const sqw_matrix_view to = sqw_sequence_view(&work->gradient, span.sequence, span.first);
        const sqw_matrix_view given =
            sqw_sequence_view(&job->grad_output, span.sequence, span.first);
        if (activation.kind == SQW_ACT_NONE) {
            kernels->matrix->copy(to, given, span.count, filters);
            continue;
        }
        const sqw_matrix_view at =
            work->recomputes ? to : sqw_sequence_view(&job->output, span.sequence, span.first);
        kernels->activation->backward(activation, to, contiguous_rows(work, at, span.count, to),
                                      contiguous_rows(work, given, span.count, staged), span.count,
                                      filters);
    }
}

/* Packs `count` taps, `step` apart from tap `first`, with channels and filters exchanged. */
static void pack_transposed(backward_work *work, int64_t first, int64_t step, int64_t count)
{
    const sqw_tensor *given = work->job->args.weight;
    sqw_weight_view view = sqw_view_weight(work->conv, given ? given : &work->conv->weight);
    view.matrix = (sqw_matrix_view){view.matrix.data + first * view.tap_stride,
                                    view.matrix.column_stride, view.matrix.row_stride};
    view.tap_stride *= count > 1 ? step : 0;
    work->transposed.params.shape.taps = count;
    sqw_pack_weights(&work->transposed, view, work->reused);
}

static void clear_input_rows(const void *context, int64_t first, int64_t end, int thread)
{
    (void)thread;
    const backward_work *work = context;
    const sqw_batch *batch = &work->job->grad_input;
    const sqw_matrix_view zeros = {work->state->zeros, 0, work->size};
    sqw_walk walk = sqw_walk_rows(batch, first, end);
    for (sqw_span span; sqw_next_span(&walk, end - first, &span);)
        work->state->kernels.matrix->copy(sqw_sequence_view(batch, span.sequence, span.first),
                                          zeros, span.count, batch->columns);
}

static int64_t greatest_common_divisor(int64_t a, int64_t b)
{
    return b ? greatest_common_divisor(b, a % b) : a;
}

/* Polyphase decomposition. An input row is read only by taps that are `period` apart, and the
 * rows that share such a set of taps, or phase, are a stride apart. The gradient of those rows
 * is a convolution of stride 1 with the phase's taps reversed. */
static void input_gradient(backward_work *work)
{
    const sqw_job *job = work->job;
    const sqw_taps *taps = &work->conv->taps;
    const int64_t common = greatest_common_divisor(taps->stride, taps->dilation);
    const int64_t period = taps->stride / common, dilation = taps->dilation / common;
    const int64_t phases = sqw_min(period, taps->count);
    if (phases < taps->stride) /* some rows are never read */
        sqw_parallel_for(job->threads, job->grad_input.rows, 1, clear_input_rows, work);

    for (int64_t first_tap = 0; first_tap < phases; first_tap++) {
        const int64_t count = sqw_ceil_div(taps->count - first_tap, period);
        const sqw_conv_io io = {
            .taps = {.count = count,
                     .stride = 1,
                     .dilation = dilation,
                     .start = -(count - 1) * dilation},
            .input = &work->gradient,
            .output = &job->grad_input,
            .output_origin = sqw_tap_position(taps, 0, first_tap),
            .output_step = taps->stride,
            .same_lengths = sqw_keeps_lengths(taps),
            .zeros = work->state->zeros,
            .matrix = work->state->kernels.matrix,
        };
        pack_transposed(work, first_tap + (count - 1) * period, -period, count);
        sqw_convolve(job, &work->transposed, &io, (sqw_activation){SQW_ACT_NONE, 0});
    }
}

/* Scratch for one row of padding_data. Row j of `sums` is the sum of the gradient's rows whose
 * tap j reads that row. */
typedef struct padding_scratch {
    sqw_matrix_view sums;
    const char **indirection;
    char *result, *method_scratch;
} padding_scratch;

static padding_scratch take_padding_scratch(sqw_arena *arena, const backward_work *work)
{
    const int64_t taps = work->conv->taps.count, pitch = work->conv->filters * work->size;
    padding_scratch scratch;
    scratch.sums = (sqw_matrix_view){sqw_arena_take(arena, taps, (size_t)pitch), pitch, work->size};
    scratch.indirection = sqw_arena_take(arena, taps, sizeof *scratch.indirection);
    scratch.result = sqw_arena_take(arena, work->conv->channels, (size_t)work->size);
    scratch.method_scratch = sqw_arena_take(arena, sqw_method_bytes(&work->transposed), 1);
    return scratch;
}

static void sum_readers(const backward_work *work, sqw_matrix_view sums, int64_t padding_row)
{
    const sqw_taps *taps = &work->conv->taps;
    memset(sums.data, 0, (size_t)(taps->count * sums.row_stride));
    for (int64_t sequence = 0; sequence < work->gradient.sequences; sequence++) {
        const int64_t position =
            sqw_padding_position(taps, padding_row, sqw_length(&work->job->input, sequence));
        for (int64_t tap = 0; tap < taps->count; tap++) {
            const int64_t row =
                sqw_tap_reader(taps, position, tap, sqw_length(&work->gradient, sequence));
            if (row >= 0)
                work->state->kernels.matrix->add_rows(
                    sqw_submatrix(sums, tap, 0).data,
                    sqw_sequence_view(&work->gradient, sequence, row), 1, work->conv->filters);
        }
    }
}

static void padding_gradient_rows(const void *context, int64_t first, int64_t end, int thread)
{
    const backward_work *work = context;
    const int64_t taps = work->conv->taps.count;
    const sqw_matrix_view to = sqw_view_matrix(work->job->args.grad_padding_data);
    sqw_arena arena = sqw_thread_arena(work->job, thread);
    padding_scratch scratch = take_padding_scratch(&arena, work);
    for (int64_t tap = 0; tap < taps; tap++)
        scratch.indirection[tap] = sqw_submatrix(scratch.sums, tap, 0).data;
    intptr_t starts[1 + SQW_MAX_MR] = {0};
    char *outputs[1 + SQW_MAX_MR] = {scratch.result};
    const sqw_conv_block one_row = {1, taps, 1, scratch.indirection, starts, outputs, NULL};
    sqw_pad_block(&one_row);

    for (int64_t row = first; row < end; row++) {
        sum_readers(work, scratch.sums, row);
        work->transposed.method->convolve(&work->transposed.params, &one_row,
                                          scratch.method_scratch);
        work->state->kernels.matrix->copy(sqw_submatrix(to, row, 0),
                                          (sqw_matrix_view){scratch.result, 0, work->size}, 1,
                                          work->conv->channels);
    }
}

sqw_scratch sqw_conv_backward_scratch(const sqw_job *job)
{
    const backward_work work = plan_work(job);
    const sqw_convolver *forward = &work.state->forward;
    sqw_arena staging = {0}, padding = {0};
    (void)take_staged_rows(&staging, &work);
    (void)take_padding_scratch(&padding, &work);
    const int64_t needs[] = {
        staging.used,
        work.recomputes ? sqw_convolver_bytes(forward) : 0,
        job->args.grad_input ? sqw_convolver_bytes(&work.transposed) : 0,
        job->args.grad_padding_data ? padding.used : 0,
        wants_weight_gradient(job) ? sqw_weight_gradient_scratch(job).per_thread : 0,
    };
    sqw_scratch scratch = {work.shared_bytes, 0, sqw_convolver_cycles(forward, work.gradient.rows)};
    for (int i = 0; i < SQW_COUNT(needs); i++)
        scratch.per_thread = sqw_max(scratch.per_thread, needs[i]);
    return scratch;
}

sqw_status sqw_conv_backward(const sqw_job *job)
{
    backward_work work = plan_work(job);
    const sqw_conv_problem *conv = work.conv;
    const sqw_conv_io io = sqw_forward_io(job, &work.arrays, &work.gradient);
    if (work.recomputes) {
        const sqw_activation none = {SQW_ACT_NONE, 0};
        sqw_convolve_forward(job, &work.arrays, &io,
                             sqw_slope_takes_result(conv->activation) ? conv->activation : none);
    }
    if (work.own_gradient)
        sqw_parallel_for(job->threads, work.gradient.rows, 1, activation_backward_rows, &work);

    if (job->args.grad_input)
        input_gradient(&work);
    if (job->args.grad_padding_data) {
        pack_transposed(&work, 0, 1, conv->taps.count);
        sqw_parallel_for(job->threads, sqw_padding_rows(&conv->taps), 1, padding_gradient_rows,
                         &work);
    }
    if (wants_weight_gradient(job))
        sqw_weight_gradient(job, &io, work.reused);
    return SQW_OK;
}
