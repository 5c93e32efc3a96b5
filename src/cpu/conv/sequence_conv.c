/* sequence_conv on the CPU: the plan's state and the forward pass. */
#include "cpu/conv/sequence_conv.h"

#include "base/tensor.h"
#include "cpu/engines.h"

sqw_weight_view sqw_view_weight(const sqw_conv_problem *conv, const sqw_tensor *weight)
{
    const sqw_tensor by_taps = sqw_weight_by_taps(conv, weight);
    const sqw_matrix_view matrix = sqw_view_matrix(&by_taps);
    return (sqw_weight_view){matrix, by_taps.strides[0] * (int64_t)sqw_dtype_size(conv->dtype),
                             conv->filters / conv->groups * matrix.column_stride};
}

int64_t sqw_convolution_weight_bytes(const sqw_convolution *convolution)
{
    return sqw_max(sqw_packed_bytes(&convolution->direct),
                   sqw_winograd_weight_bytes(&convolution->winograd));
}

int64_t sqw_convolution_thread_bytes(const sqw_convolution *convolution)
{
    return sqw_max(sqw_convolver_bytes(&convolution->direct),
                   sqw_winograd_thread_bytes(&convolution->winograd));
}

static int64_t count_short_sequences(const sqw_winograd_form *form, const sqw_conv_io *io)
{
    int64_t count = 0;
    for (int64_t sequence = 0; sequence < io->output->sequences; sequence++)
        count += sqw_too_short_for_tiles(form, sqw_all_results(io, sequence).count);
    return count;
}

void sqw_run_convolution(const sqw_job *job, sqw_convolution convolution, sqw_conv_io io,
                         const sqw_weight_view *weights, char *packed, sqw_activation activation)
{
    const sqw_winograd_form *form = &convolution.winograd.form;
    const int64_t too_short = form->m ? count_short_sequences(form, &io) : io.output->sequences;
    if (weights) { /* an earlier step of a backward pass may have cut this memory up */
        SQW_CLEAR_FENCES(packed, sqw_convolution_weight_bytes(&convolution));
        SQW_CLEAR_FENCES(job->per_thread, job->threads * job->thread_stride);
    }
    if (too_short < io.output->sequences) {
        if (weights)
            sqw_pack_winograd(job, &convolution.winograd, *weights, packed);
        io.has_failed_tiles = sqw_run_winograd(job, &convolution.winograd, &io,
                                               convolution.direct.params.bias, activation);
        io.after_winograd = form;
        if (!too_short && !io.has_failed_tiles)
            return;
    }
    if (weights)
        sqw_pack_weights(&convolution.direct, *weights, packed);
    sqw_convolve(job, &convolution.direct, &io, activation);
}

sqw_status sqw_keep_packed_weights(sqw_conv_state *state, sqw_weight_view weights)
{
    state->packed = sqw_alloc(sqw_packed_bytes(&state->forward.direct), 1);
    if (!state->packed)
        return SQW_OUT_OF_MEMORY;
    sqw_pack_weights(&state->forward.direct, weights, state->packed);

    sqw_winograd *winograd = &state->forward.winograd;
    if (!winograd->form.m)
        return SQW_OK;
    state->transformed = sqw_alloc(sqw_winograd_weight_bytes(winograd), 1);
    if (!state->transformed)
        return SQW_OUT_OF_MEMORY;
    /* The plan's copy has contiguous filters, so no scratch is needed. */
    sqw_pack_winograd(&(sqw_job){.threads = 1}, winograd, weights, state->transformed);
    return SQW_OK;
}

static sqw_status prepare(const sqw_problem *problem, void *memory)
{
    const sqw_conv_problem *conv = (const sqw_conv_problem *)problem;
    sqw_conv_state *state = memory;
    SQW_TRY(sqw_check_float32_or_64("on the CPU, weight", &conv->weight));
    SQW_TRY(sqw_choose_conv_kernels(conv->dtype, &state->kernels));
    state->zeros =
        sqw_alloc_zeroed(sqw_max(conv->channels, conv->filters), sqw_dtype_size(conv->dtype));
    if (!state->zeros)
        return SQW_OUT_OF_MEMORY;

    const sqw_filter_shape shape = {conv->taps.count, conv->groups, conv->channels / conv->groups,
                                    conv->filters / conv->groups};
    state->forward.direct = sqw_make_convolver(&state->kernels, shape);
    state->forward.direct.params.bias = conv->bias.data ? conv->bias.data : state->zeros;
    state->forward.winograd = sqw_make_winograd(&state->kernels, conv->winograd, shape);
    return conv->weight.data ? sqw_keep_packed_weights(state, sqw_view_weight(conv, &conv->weight))
                             : SQW_OK;
}

void sqw_release_conv_state(void *memory)
{
    const sqw_conv_state *state = memory;
    sqw_free(state->packed);
    sqw_free(state->transformed);
    sqw_free(state->zeros);
}

static void name_kernel(const sqw_problem *problem, const void *state, char *text, size_t capacity)
{
    (void)problem;
    const sqw_convolution *forward = &((const sqw_conv_state *)state)->forward;
    if (forward->winograd.form.m)
        sqw_name_winograd(&forward->winograd, text, capacity);
    else
        sqw_name_convolver(&forward->direct, text, capacity);
}

static char *take_copy(sqw_arena *arena, const sqw_tensor *array)
{
    return array ? sqw_arena_take(arena, sqw_element_count(array), sqw_dtype_size(array->dtype))
                 : NULL;
}

sqw_conv_arrays sqw_take_conv_arrays(sqw_arena *arena, const sqw_job *job)
{
    const sqw_conv_state *state = job->state;
    sqw_conv_arrays arrays;
    arrays.weights = sqw_arena_take(
        arena, job->args.weight ? sqw_convolution_weight_bytes(&state->forward) : 0, 1);
    arrays.bias = take_copy(arena, job->args.bias);
    arrays.padding = take_copy(arena, job->args.padding_data);
    return arrays;
}

static const char *contiguous_copy(const sqw_matrix_kernels *matrix, char *to,
                                   const sqw_tensor *array)
{
    const int64_t rows = array->rank > 1 ? array->shape[0] : 1;
    const int64_t columns = array->shape[array->rank - 1];
    if (rows)
        matrix->copy((sqw_matrix_view){to, columns * matrix->scalar_bytes, matrix->scalar_bytes},
                     sqw_view_matrix(array), rows, columns);
    return to;
}

sqw_conv_io sqw_forward_io(const sqw_job *job, const sqw_conv_arrays *arrays,
                           const sqw_batch *output)
{
    const sqw_conv_problem *conv = (const sqw_conv_problem *)job->problem;
    const sqw_conv_state *state = job->state;
    const sqw_tensor *padding = job->args.padding_data;
    return (sqw_conv_io){
        .taps = conv->taps,
        .input = &job->input,
        .output = output,
        .output_step = 1,
        /* A streamer's batches hold only some of the rows. */
        .same_lengths = sqw_keeps_lengths(&conv->taps) && job->args.input,
        .pad_mode = conv->pad_mode,
        .zeros = state->zeros,
        .padding = padding ? contiguous_copy(state->kernels.matrix, arrays->padding, padding)
                           : conv->padding_data.data,
        .matrix = state->kernels.matrix,
    };
}

void sqw_convolve_forward(const sqw_job *job, const sqw_conv_arrays *arrays, const sqw_conv_io *io,
                          sqw_activation activation)
{
    const sqw_conv_problem *conv = (const sqw_conv_problem *)job->problem;
    sqw_convolution convolution = ((const sqw_conv_state *)job->state)->forward;
    if (job->args.bias)
        convolution.direct.params.bias = contiguous_copy(io->matrix, arrays->bias, job->args.bias);
    const sqw_tensor *given = job->args.weight;
    const sqw_weight_view weights = sqw_view_weight(conv, given ? given : &conv->weight);
    sqw_run_convolution(job, convolution, *io, given ? &weights : NULL, arrays->weights,
                        activation);
}

static sqw_scratch forward_scratch(const sqw_job *job)
{
    const sqw_convolution *forward = &((const sqw_conv_state *)job->state)->forward;
    sqw_arena arena = {0};
    (void)sqw_take_conv_arrays(&arena, job);
    return (sqw_scratch){arena.used, sqw_convolution_thread_bytes(forward),
                         sqw_convolver_cycles(&forward->direct, job->output.rows)};
}

static sqw_status forward(const sqw_job *job)
{
    sqw_arena arena = {job->shared, 0};
    const sqw_conv_arrays arrays = sqw_take_conv_arrays(&arena, job);
    sqw_conv_io io = sqw_forward_io(job, &arrays, &job->output);
    io.residual = job->residual;
    const sqw_activation own = ((const sqw_conv_problem *)job->problem)->activation;
    sqw_convolve_forward(job, &arrays, &io, own.kind == SQW_ACT_NONE ? job->activation : own);
    return SQW_OK;
}

const sqw_engine sqw_cpu_sequence_conv = {
    .state_size = sizeof(sqw_conv_state),
    .prepare = prepare,
    .release = sqw_release_conv_state,
    .forward = {forward_scratch, forward},
    .backward = {sqw_conv_backward_scratch, sqw_conv_backward},
    .name_kernel = name_kernel,
};
