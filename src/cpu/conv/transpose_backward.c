/* The backward pass of sequence_conv_transpose on the CPU.
 *
 * grad_output first goes back through the activation, and "the gradient" below means the result.
 * The layer is the transpose of an ordinary convolution, its adjoint, which takes the gradient to
 * grad_input. grad_weight is that of the adjoint, with the input in the place of its gradient. */
#include "cpu/conv/activate.h"
#include "cpu/conv/transpose.h"
#include "cpu/conv/weight_gradient.h"

typedef struct backward_work {
    const sqw_job *job;
    const sqw_transpose_problem *conv;
    const sqw_conv_state *state;
    sqw_convolution adjoint;
    sqw_convolver pointwise; /* has the layer's filters, for the sums of grad_bias */
    bool recomputes;         /* the forward pass runs again, to find the activation's slope */
    bool copies_gradient, copies_input;
    sqw_batch gradient, input;
    char *reused; /* by each step in turn */
    sqw_scratch scratch;
} backward_work;

static sqw_weight_view adjoint_weights(const sqw_transpose_problem *conv, const sqw_tensor *weight)
{
    sqw_weight_view view = sqw_view_transpose_weight(conv, weight);
    view.matrix =
        (sqw_matrix_view){view.matrix.data, view.matrix.column_stride, view.matrix.row_stride};
    return view;
}

static sqw_weight_gradient weight_gradient(const backward_work *work)
{
    return (sqw_weight_gradient){&work->adjoint.direct, work->input.rows, .wants_weight = true,
                                 .weight =
                                     adjoint_weights(work->conv, work->job->args.grad_weight)};
}

static sqw_weight_gradient bias_gradient(const backward_work *work)
{
    return (sqw_weight_gradient){&work->pointwise, work->gradient.rows, .wants_bias = true,
                                 .bias = sqw_view_matrix(work->job->args.grad_bias)};
}

static bool is_one_matrix(const sqw_batch *batch)
{
    return sqw_is_evenly_spaced(batch) &&
           batch->column_stride == (int64_t)sqw_dtype_size(batch->dtype);
}

static sqw_batch take_batch(sqw_arena *arena, const sqw_batch *like)
{
    char *data =
        sqw_arena_take(arena, like->rows, (size_t)like->columns * sqw_dtype_size(like->dtype));
    return sqw_batch_like(like, data, like->dtype, like->columns);
}

static void make_room(sqw_scratch *room, sqw_scratch step)
{
    room->shared = sqw_max(room->shared, step.shared);
    room->per_thread = sqw_max(room->per_thread, step.per_thread);
}

static sqw_scratch most_for_a_step(const backward_work *work)
{
    const sqw_job *job = work->job;
    sqw_scratch room = {0,
                        sqw_max(sqw_activate_bytes(&work->state->kernels, work->conv->channels),
                                sqw_activate_bytes(&work->state->kernels, work->conv->filters)),
                        sqw_convolver_cycles(&work->adjoint.direct, job->input.rows)};
    if (work->recomputes)
        make_room(&room, (sqw_scratch){sqw_transpose_shared_bytes(job),
                                       sqw_convolution_thread_bytes(&work->state->forward), 0});
    if (job->args.grad_input)
        make_room(&room, (sqw_scratch){sqw_convolution_weight_bytes(&work->adjoint),
                                       sqw_convolution_thread_bytes(&work->adjoint), 0});
    if (job->args.grad_weight)
        make_room(&room, sqw_weight_gradient_scratch(weight_gradient(work)));
    if (job->args.grad_bias)
        make_room(&room, sqw_weight_gradient_scratch(bias_gradient(work)));
    return room;
}

static backward_work plan_work(const sqw_job *job)
{
    const sqw_transpose_problem *conv = (const sqw_transpose_problem *)job->problem;
    const sqw_conv_state *state = &((const sqw_transpose_state *)job->state)->conv;
    const int64_t channels = conv->channels / conv->groups, filters = conv->filters / conv->groups;
    const sqw_filter_shape shape = {conv->taps.count, conv->groups, filters, channels};
    const sqw_winograd_form form =
        conv->is_fast ? sqw_choose_winograd(&conv->taps, shape.channels, shape.filters)
                      : (sqw_winograd_form){0};
    const bool activates = conv->activation.kind != SQW_ACT_NONE;
    backward_work work = {
        .job = job,
        .conv = conv,
        .state = state,
        .adjoint = {sqw_make_convolver(&state->kernels, shape),
                    sqw_make_winograd(&state->kernels, form, shape)},
        .pointwise =
            sqw_make_convolver(&state->kernels, (sqw_filter_shape){1, 1, 1, conv->filters}),
        .recomputes = activates && !(job->args.output && sqw_slope_takes_result(conv->activation)),
        .copies_gradient = activates || !is_one_matrix(&job->grad_output),
        .copies_input = job->args.grad_weight && !is_one_matrix(&job->input),
    };
    work.adjoint.direct.params.bias = state->zeros;

    sqw_arena arena = {job->shared, 0};
    work.gradient = work.copies_gradient ? take_batch(&arena, &job->grad_output) : job->grad_output;
    work.input = work.copies_input ? take_batch(&arena, &job->input) : job->input;
    work.scratch = most_for_a_step(&work);
    work.reused = sqw_arena_take(&arena, work.scratch.shared, 1);
    work.scratch.shared = arena.used;
    return work;
}

sqw_scratch sqw_transpose_backward_scratch(const sqw_job *job)
{
    return plan_work(job).scratch;
}

/* The adjoint's, from the gradient to `output`. */
static sqw_conv_io adjoint_io(const backward_work *work, const sqw_batch *output)
{
    return (sqw_conv_io){
        .taps = work->conv->taps,
        .input = &work->gradient,
        .output = output,
        .output_step = 1,
        .pad_mode = SQW_PAD_CONSTANT,
        .zeros = work->state->zeros,
        .matrix = work->state->kernels.matrix,
    };
}

sqw_status sqw_transpose_backward(const sqw_job *job)
{
    const backward_work work = plan_work(job);
    const sqw_conv_kernels *kernels = &work.state->kernels;
    const sqw_activation none = {SQW_ACT_NONE, 0};
    if (work.recomputes)
        sqw_convolve_transposed(job, work.reused, &work.gradient, none);
    if (work.copies_gradient)
        sqw_activate_backward(job, kernels, work.conv->activation, &work.gradient,
                              work.recomputes ? &work.gradient : &job->output, !work.recomputes);
    if (work.copies_input)
        sqw_activate(job, kernels, none, &work.input, &job->input);

    if (job->args.grad_input) {
        const sqw_weight_view weights =
            adjoint_weights(work.conv, job->args.weight ? job->args.weight : &work.conv->weight);
        sqw_run_convolution(job, work.adjoint, adjoint_io(&work, &job->grad_input), &weights,
                            work.reused, none);
    }
    if (job->args.grad_weight) {
        const sqw_conv_io io = adjoint_io(&work, &work.input);
        sqw_sum_weight_gradient(job, weight_gradient(&work), &io, work.reused);
    }
    if (job->args.grad_bias) {
        const sqw_conv_io io = adjoint_io(&work, &work.gradient);
        sqw_sum_weight_gradient(job, bias_gradient(&work), &io, work.reused);
    }
    return SQW_OK;
}
