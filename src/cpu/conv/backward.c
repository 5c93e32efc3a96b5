/* The backward pass of sequence_conv on the CPU. It first takes grad_output back through the
 * activation; "the gradient" below is that. The input's is a convolution of it with the weights
 * transposed, and padding_data's is the same at the positions outside the sequences. */
#include "base/parallel.h"
#include "cpu/conv/sequence_conv.h"
#include "cpu/thread_arena.h"

enum { STAGED_ROWS = 64 };

typedef struct backward_work {
    const sqw_job *job;
    const sqw_conv_problem *conv;
    const sqw_conv_state *state;
    int64_t size;
    bool recomputes; /* the forward pass, for the activation's slope */
    sqw_batch gradient;
    sqw_convolver transposed;
    sqw_conv_arrays arrays;
    char *own_gradient; /* room for the gradient, unless grad_output serves as it is */
    char *reused;       /* the transposed weights, and later the sums for grad_weight */
    int64_t shared_bytes;
} backward_work;

static bool grad_output_serves(const backward_work *work)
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
    work.size = work.state->kernels.grid->scalar_bytes;
    work.recomputes = conv->activation.kind != SQW_ACT_NONE &&
                      !(job->args.output && sqw_slope_takes_result(conv->activation));

    const sqw_filter_shape shape = work.state->forward.bank.shape;
    work.transposed =
        sqw_make_convolver(&work.state->kernels, (sqw_filter_shape){shape.taps, shape.groups,
                                                                    shape.filters, shape.channels});
    work.transposed.bank.bias = work.state->zeros;

    sqw_arena arena = {job->shared, 0};
    work.arrays = sqw_take_conv_arrays(&arena, job);
    work.gradient = job->grad_output;
    if (!grad_output_serves(&work)) {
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

/* Rows without gaps between their columns: these, or a copy of them in `room`. */
static sqw_grid without_gaps(const backward_work *work, sqw_grid rows, int64_t count, sqw_grid room)
{
    if (rows.column_stride == work->size)
        return rows;
    work->state->kernels.grid->copy(room, rows, count, work->conv->filters);
    return room;
}

static sqw_grid take_staged_rows(sqw_arena *arena, const backward_work *work)
{
    const int64_t pitch = work->conv->filters * work->size;
    return (sqw_grid){sqw_arena_take(arena, STAGED_ROWS, (size_t)pitch), pitch, work->size};
}

static void pull_back_rows(const void *context, int64_t first, int64_t end, int thread)
{
    const backward_work *work = context;
    const sqw_job *job = work->job;
    const sqw_conv_kernels *kernels = &work->state->kernels;
    const sqw_activation activation = work->conv->activation;
    const int64_t filters = work->conv->filters;
    sqw_arena arena = sqw_thread_arena(job, thread);
    const sqw_grid staged = take_staged_rows(&arena, work);
    sqw_walk walk = sqw_walk_rows(&work->gradient, first, end);
    for (sqw_span span; sqw_next_span(&walk, STAGED_ROWS, &span);) {
        const sqw_grid to = sqw_grid_of(&work->gradient, span.sequence, span.first);
        const sqw_grid given = sqw_grid_of(&job->grad_output, span.sequence, span.first);
        if (activation.kind == SQW_ACT_NONE) {
            kernels->grid->copy(to, given, span.count, filters);
            continue;
        }
        const sqw_grid at =
            work->recomputes ? to : sqw_grid_of(&job->output, span.sequence, span.first);
        kernels->activation->pull_back(activation, to, without_gaps(work, at, span.count, to),
                                       without_gaps(work, given, span.count, staged), span.count,
                                       filters);
    }
}

/* Packs `count` taps, `step` apart from tap `first`, with channels and filters exchanged. */
static void pack_transposed(backward_work *work, int64_t first, int64_t step, int64_t count)
{
    const sqw_tensor *given = work->job->args.weight;
    sqw_weight_view view = sqw_view_weight(work->conv, given ? given : &work->conv->weight);
    view.matrix = (sqw_grid){view.matrix.data + first * view.tap_stride, view.matrix.column_stride,
                             view.matrix.row_stride};
    view.tap_stride *= count > 1 ? step : 0;
    work->transposed.bank.shape.taps = count;
    sqw_pack_weights(&work->transposed, view, work->reused);
}

static void clear_input_rows(const void *context, int64_t first, int64_t end, int thread)
{
    (void)thread;
    const backward_work *work = context;
    const sqw_batch *batch = &work->job->grad_input;
    const sqw_grid zeros = {work->state->zeros, 0, work->size};
    sqw_walk walk = sqw_walk_rows(batch, first, end);
    for (sqw_span span; sqw_next_span(&walk, end - first, &span);)
        work->state->kernels.grid->copy(sqw_grid_of(batch, span.sequence, span.first), zeros,
                                        span.count, batch->columns);
}

static int64_t greatest_common_divisor(int64_t a, int64_t b)
{
    return b ? greatest_common_divisor(b, a % b) : a;
}

/* An input row is read only by taps that are `period` apart. The rows that share such a set of taps
 * are a stride apart, and their gradient is a convolution with that set reversed and no stride. */
static void find_input_gradient(backward_work *work)
{
    const sqw_job *job = work->job;
    const sqw_taps *taps = &work->conv->taps;
    const int64_t common = greatest_common_divisor(taps->stride, taps->dilation);
    const int64_t period = taps->stride / common, dilation = taps->dilation / common;
    const int64_t sets = sqw_min(period, taps->count);
    if (sets < taps->stride) /* some rows are never read */
        sqw_parallel_for(job->threads, job->grad_input.rows, 1, clear_input_rows, work);

    for (int64_t first_tap = 0; first_tap < sets; first_tap++) {
        const int64_t count = sqw_ceil_div(taps->count - first_tap, period);
        const sqw_conv_route route = {
            .taps = {.count = count,
                     .stride = 1,
                     .dilation = dilation,
                     .start = -(count - 1) * dilation},
            .source = &work->gradient,
            .target = &job->grad_input,
            .target_origin = sqw_tap_position(taps, 0, first_tap),
            .target_step = taps->stride,
            .same_lengths = sqw_keeps_lengths(taps),
            .zeros = work->state->zeros,
            .grid = work->state->kernels.grid,
        };
        pack_transposed(work, first_tap + (count - 1) * period, -period, count);
        sqw_convolve(job, &work->transposed, &route, (sqw_activation){SQW_ACT_NONE, 0});
    }
}

/* For one row of padding_data: each tap's sum of the gradient rows that read it. */
typedef struct padding_bench {
    sqw_grid sums;
    const char **line;
    char *result, *method_scratch;
} padding_bench;

static padding_bench make_padding_bench(sqw_arena *arena, const backward_work *work)
{
    const int64_t taps = work->conv->taps.count, pitch = work->conv->filters * work->size;
    padding_bench bench;
    bench.sums = (sqw_grid){sqw_arena_take(arena, taps, (size_t)pitch), pitch, work->size};
    bench.line = sqw_arena_take(arena, taps, sizeof *bench.line);
    bench.result = sqw_arena_take(arena, work->conv->channels, (size_t)work->size);
    bench.method_scratch = sqw_arena_take(arena, sqw_method_bytes(&work->transposed), 1);
    return bench;
}

static void sum_readers(const backward_work *work, sqw_grid sums, int64_t padding_row)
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
                work->state->kernels.grid->add_rows(sqw_grid_from(sums, tap, 0).data,
                                                    sqw_grid_of(&work->gradient, sequence, row), 1,
                                                    work->conv->filters);
        }
    }
}

static void find_padding_rows(const void *context, int64_t first, int64_t end, int thread)
{
    const backward_work *work = context;
    const int64_t taps = work->conv->taps.count;
    const sqw_grid to = sqw_view_matrix(work->job->args.grad_padding_data);
    sqw_arena arena = sqw_thread_arena(work->job, thread);
    padding_bench bench = make_padding_bench(&arena, work);
    for (int64_t tap = 0; tap < taps; tap++)
        bench.line[tap] = sqw_grid_from(bench.sums, tap, 0).data;
    intptr_t starts[1 + SQW_REPEATED_ROWS] = {0};
    char *targets[1 + SQW_REPEATED_ROWS] = {bench.result};
    const sqw_conv_block one_row = {1, taps, 1, bench.line, starts, targets, NULL};
    sqw_finish_block(&one_row);

    for (int64_t row = first; row < end; row++) {
        sum_readers(work, bench.sums, row);
        work->transposed.method->convolve(&work->transposed.bank, &one_row, bench.method_scratch);
        work->state->kernels.grid->copy(sqw_grid_from(to, row, 0),
                                        (sqw_grid){bench.result, 0, work->size}, 1,
                                        work->conv->channels);
    }
}

sqw_scratch sqw_conv_backward_scratch(const sqw_job *job)
{
    const backward_work work = plan_work(job);
    const sqw_convolver *forward = &work.state->forward;
    sqw_arena staging = {0}, padding = {0};
    (void)take_staged_rows(&staging, &work);
    (void)make_padding_bench(&padding, &work);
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
    const sqw_conv_route route = sqw_forward_route(job, &work.arrays, &work.gradient);
    if (work.recomputes) {
        const sqw_activation none = {SQW_ACT_NONE, 0};
        sqw_convolve_forward(job, &work.arrays, &route,
                             sqw_slope_takes_result(conv->activation) ? conv->activation : none);
    }
    if (work.own_gradient)
        sqw_parallel_for(job->threads, work.gradient.rows, 1, pull_back_rows, &work);

    if (job->args.grad_input)
        find_input_gradient(&work);
    if (job->args.grad_padding_data) {
        pack_transposed(&work, 0, 1, conv->taps.count);
        sqw_parallel_for(job->threads, sqw_padding_rows(&conv->taps), 1, find_padding_rows, &work);
    }
    if (wants_weight_gradient(job))
        sqw_find_weight_gradient(job, &route, work.reused);
    return SQW_OK;
}
