/* The backward pass of sequence_conv on the CPU.
 *
 * grad_output first goes back through the activation, and "the gradient" below means the result.
 * Convolving it with the transposed weights gives grad_input. The same convolution, at the
 * positions outside the sequences, gives the padding's gradient. */
#include "base/parallel.h"
#include "cpu/conv/activate.h"
#include "cpu/conv/sequence_conv.h"
#include "cpu/conv/weight_gradient.h"
#include "ops/phases.h"

typedef struct backward_work {
    const sqw_job *job;
    const sqw_conv_problem *conv;
    const sqw_conv_state *state;
    int64_t size;
    bool recomputes; /* the forward pass runs again, to find the activation's slope */
    sqw_batch gradient;
    sqw_convolver transposed; /* with all the taps */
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

static sqw_weight_gradient weight_gradient(const sqw_job *job)
{
    const sqw_conv_state *state = job->state;
    const sqw_tensor *weight = job->args.grad_weight, *bias = job->args.grad_bias;
    sqw_weight_gradient task = {&state->forward.direct, job->grad_output.rows,
                                .wants_weight = weight, .wants_bias = bias};
    if (weight)
        task.weight = sqw_view_weight((const sqw_conv_problem *)job->problem, weight);
    if (bias)
        task.bias = sqw_view_matrix(bias);
    return task;
}

static sqw_convolution phase_convolution(const backward_work *work, int64_t phase)
{
    const sqw_taps taps = sqw_phase_taps(&work->conv->taps, phase);
    sqw_convolver direct = work->transposed;
    direct.params.shape.taps = taps.count;
    const sqw_filter_shape shape = direct.params.shape;
    const sqw_winograd_form form = work->conv->is_fast
                                       ? sqw_choose_winograd(&taps, shape.channels, shape.filters)
                                       : (sqw_winograd_form){0};
    return (sqw_convolution){direct, sqw_make_winograd(direct.kernels, form, shape)};
}

/* Every phase has as many taps as the first or as the last. */
static int64_t most_for_phases(const backward_work *work, int64_t (*bytes)(const sqw_convolution *))
{
    const sqw_convolution first = phase_convolution(work, 0);
    const sqw_convolution last = phase_convolution(work, sqw_phase_count(&work->conv->taps) - 1);
    return sqw_max(bytes(&first), bytes(&last));
}

static backward_work plan_work(const sqw_job *job)
{
    backward_work work = {job, (const sqw_conv_problem *)job->problem, .state = job->state};
    const sqw_conv_problem *conv = work.conv;
    work.size = work.state->kernels.matrix->scalar_bytes;
    work.recomputes = conv->activation.kind != SQW_ACT_NONE &&
                      !(job->args.output && sqw_slope_takes_result(conv->activation));

    const sqw_filter_shape shape = work.state->forward.direct.params.shape;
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
    const int64_t sums =
        wants_weight_gradient(job) ? sqw_weight_gradient_scratch(weight_gradient(job)).shared : 0;
    const int64_t weights = sqw_max(sqw_packed_bytes(&work.transposed),
                                    most_for_phases(&work, sqw_convolution_weight_bytes));
    work.reused = sqw_arena_take(&arena, sqw_max(weights, sums), 1);
    work.shared_bytes = arena.used;
    return work;
}

/* `count` taps, `step` apart from tap `first`, with channels and filters exchanged. */
static sqw_weight_view transposed_weights(const backward_work *work, int64_t first, int64_t step,
                                          int64_t count)
{
    const sqw_tensor *given = work->job->args.weight;
    sqw_weight_view view = sqw_view_weight(work->conv, given ? given : &work->conv->weight);
    view.matrix = (sqw_matrix_view){sqw_tap_matrix(view, first).data, view.matrix.column_stride,
                                    view.matrix.row_stride};
    view.tap_stride *= count > 1 ? step : 0;
    return view;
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

static void input_gradient(const backward_work *work)
{
    const sqw_job *job = work->job;
    const sqw_taps *taps = &work->conv->taps;
    const int64_t period = sqw_tap_period(taps), phases = sqw_phase_count(taps);
    if (phases < taps->stride) /* some rows are never read */
        sqw_parallel_for(job->threads, job->grad_input.rows, 1, clear_input_rows, work);

    for (int64_t phase = 0; phase < phases; phase++) {
        const sqw_conv_io io = {
            .taps = sqw_phase_taps(taps, phase),
            .input = &work->gradient,
            .output = &job->grad_input,
            .output_origin = sqw_tap_position(taps, 0, phase),
            .output_step = taps->stride,
            .same_lengths = sqw_keeps_lengths(taps),
            .pad_mode = SQW_PAD_CONSTANT,
            .zeros = work->state->zeros,
            .matrix = work->state->kernels.matrix,
        };
        const sqw_weight_view weights =
            transposed_weights(work, phase + (io.taps.count - 1) * period, -period, io.taps.count);
        sqw_run_convolution(job, phase_convolution(work, phase), io, &weights, work->reused,
                            (sqw_activation){SQW_ACT_NONE, 0});
    }
}

static bool wants_mirrored_gradient(const backward_work *work)
{
    return work->job->args.grad_input && work->conv->pad_mode != SQW_PAD_CONSTANT;
}

sqw_scratch sqw_conv_backward_scratch(const sqw_job *job)
{
    const backward_work work = plan_work(job);
    const sqw_convolution *forward = &work.state->forward;
    const int64_t needs[] = {
        sqw_activate_bytes(&work.state->kernels, work.conv->filters),
        work.recomputes ? sqw_convolution_thread_bytes(forward) : 0,
        job->args.grad_input ? most_for_phases(&work, sqw_convolution_thread_bytes) : 0,
        job->args.grad_padding_data || wants_mirrored_gradient(&work)
            ? sqw_padding_gradient_bytes(job, &work.transposed)
            : 0,
        wants_weight_gradient(job) ? sqw_weight_gradient_scratch(weight_gradient(job)).per_thread
                                   : 0,
    };
    sqw_scratch scratch = {work.shared_bytes, 0,
                           sqw_convolver_cycles(&forward->direct, work.gradient.rows)};
    for (int i = 0; i < SQW_COUNT(needs); i++)
        scratch.per_thread = sqw_max(scratch.per_thread, needs[i]);
    return scratch;
}

sqw_status sqw_conv_backward(const sqw_job *job)
{
    backward_work work = plan_work(job);
    const sqw_conv_problem *conv = work.conv;
    const sqw_conv_io io = sqw_forward_io(job, &work.arrays, &work.gradient);
    if (work.recomputes)
        sqw_convolve_forward(job, &work.arrays, &io, (sqw_activation){SQW_ACT_NONE, 0});
    if (work.own_gradient)
        sqw_activate_backward(job, &work.state->kernels, conv->activation, &work.gradient,
                              work.recomputes ? &work.gradient : &job->output, !work.recomputes);

    if (job->args.grad_input)
        input_gradient(&work);
    if (job->args.grad_padding_data || wants_mirrored_gradient(&work))
        sqw_pack_weights(&work.transposed, transposed_weights(&work, 0, 1, conv->taps.count),
                         work.reused);
    if (job->args.grad_padding_data)
        sqw_padding_data_gradient(job, &work.transposed, &work.gradient);
    if (wants_mirrored_gradient(&work))
        sqw_add_mirrored_gradient(job, &work.transposed, &work.gradient);
    if (wants_weight_gradient(job))
        sqw_sum_weight_gradient(job, weight_gradient(job), &io, work.reused);
    return SQW_OK;
}
