/* sequence_conv_transpose on the CPU: the plan's state and the forward pass. */
#include "cpu/conv/transpose.h"

#include <stdio.h>

#include "base/parallel.h"
#include "base/tensor.h"
#include "cpu/engines.h"
#include "ops/phases.h"

static const sqw_transpose_problem *conv_of(const sqw_job *job)
{
    return (const sqw_transpose_problem *)job->problem;
}

sqw_weight_view sqw_view_transpose_weight(const sqw_transpose_problem *conv,
                                          const sqw_tensor *weight)
{
    const sqw_matrix_view matrix = sqw_view_matrix(weight);
    return (sqw_weight_view){matrix, weight->strides[0] * (int64_t)sqw_dtype_size(weight->dtype),
                             conv->filters / conv->groups * matrix.column_stride};
}

static int64_t rows_per_result(const sqw_transpose_problem *conv)
{
    return conv->merges_phases ? conv->taps.stride : 1;
}

/* Writes the merged convolution's weight, [F/stride][K/groups][stride][N], with its taps reversed.
 */
static sqw_weight_view merge_weights(const sqw_transpose_problem *conv,
                                     const sqw_matrix_kernels *matrix, const sqw_tensor *weight,
                                     void *merged)
{
    const sqw_weight_view from = sqw_view_transpose_weight(conv, weight);
    const int64_t stride = conv->taps.stride, channels = weight->shape[1];
    const int64_t size = matrix->scalar_bytes, pitch = conv->filters * size;
    const sqw_weight_view to = {
        {merged, stride * pitch, size}, channels * stride * pitch, pitch / conv->groups};
    for (int64_t tap = 0; tap < conv->merged_taps.count; tap++) {
        const sqw_matrix_view first = sqw_tap_matrix(from, conv->taps.count - (tap + 1) * stride);
        for (int64_t channel = 0; channel < channels; channel++)
            matrix->copy((sqw_matrix_view){sqw_submatrix(sqw_tap_matrix(to, tap), channel, 0).data,
                                           pitch, size},
                         (sqw_matrix_view){sqw_submatrix(first, channel, 0).data, from.tap_stride,
                                           first.column_stride},
                         stride, conv->filters);
    }
    return to;
}

static const char *repeat_bias(const sqw_transpose_problem *conv, const sqw_matrix_kernels *matrix,
                               const sqw_tensor *bias, char *to)
{
    const int64_t size = matrix->scalar_bytes;
    matrix->copy((sqw_matrix_view){to, conv->filters * size, size}, sqw_view_matrix(bias),
                 rows_per_result(conv), conv->filters);
    return to;
}

static sqw_convolver phase_convolver(const sqw_transpose_problem *conv, sqw_convolver longest,
                                     int64_t phase)
{
    longest.params.shape.taps = sqw_phase_taps(&conv->taps, phase).count;
    return longest;
}

static sqw_weight_view phase_weights(const sqw_transpose_problem *conv, const sqw_tensor *weight,
                                     int64_t phase)
{
    const int64_t period = sqw_tap_period(&conv->taps),
                  count = sqw_phase_taps(&conv->taps, phase).count;
    sqw_weight_view view = sqw_view_transpose_weight(conv, weight);
    view.matrix = sqw_tap_matrix(view, phase + (count - 1) * period);
    view.tap_stride *= count > 1 ? -period : 0;
    return view;
}

static sqw_status pack_phases(const sqw_transpose_problem *conv, sqw_conv_state *state)
{
    sqw_convolver all = state->forward.direct;
    all.params.shape.taps = conv->taps.count;
    char *packed = state->packed = sqw_alloc(sqw_packed_bytes(&all), 1);
    if (!packed)
        return SQW_OUT_OF_MEMORY;
    for (int64_t phase = 0; phase < sqw_phase_count(&conv->taps); phase++) {
        sqw_convolver convolver = phase_convolver(conv, state->forward.direct, phase);
        sqw_pack_weights(&convolver, phase_weights(conv, &conv->weight, phase), packed);
        packed += sqw_packed_bytes(&convolver);
    }
    return SQW_OK;
}

static sqw_status pack_merged(const sqw_transpose_problem *conv, sqw_conv_state *state)
{
    char *merged = sqw_alloc(sqw_element_count(&conv->weight), sqw_dtype_size(conv->weight.dtype));
    if (!merged)
        return SQW_OUT_OF_MEMORY;
    const sqw_status status = sqw_keep_packed_weights(
        state, merge_weights(conv, state->kernels.matrix, &conv->weight, merged));
    sqw_free(merged);
    return status;
}

static sqw_status prepare(const sqw_problem *problem, void *memory)
{
    const sqw_transpose_problem *conv = (const sqw_transpose_problem *)problem;
    sqw_transpose_state *own = memory;
    sqw_conv_state *state = &own->conv;
    const size_t size = sqw_dtype_size(conv->weight.dtype);
    const int64_t filters = rows_per_result(conv) * conv->filters;
    SQW_TRY(sqw_choose_conv_kernels(conv->weight.dtype, &state->kernels));
    state->zeros = sqw_alloc_zeroed(sqw_max(conv->channels, conv->filters), size);
    own->bias = state->zeros ? sqw_alloc_zeroed(filters, size) : NULL;
    if (!own->bias)
        return SQW_OUT_OF_MEMORY;
    if (conv->bias.data)
        repeat_bias(conv, state->kernels.matrix, &conv->bias, own->bias);

    const sqw_filter_shape shape = {sqw_phase_taps(&conv->taps, 0).count, conv->groups,
                                    conv->channels / conv->groups, filters / conv->groups};
    state->forward.direct = sqw_make_convolver(&state->kernels, shape);
    state->forward.direct.params.bias = own->bias;
    state->forward.winograd = sqw_make_winograd(&state->kernels, conv->winograd, shape);
    if (!conv->weight.data)
        return SQW_OK;
    return conv->merges_phases ? pack_merged(conv, state) : pack_phases(conv, state);
}

static void release(void *memory)
{
    sqw_transpose_state *own = memory;
    sqw_release_conv_state(&own->conv);
    sqw_free(own->bias);
}

static void name_kernel(const sqw_problem *problem, const void *state, char *text, size_t capacity)
{
    const sqw_convolution *forward = &((const sqw_transpose_state *)state)->conv.forward;
    const bool merged = ((const sqw_transpose_problem *)problem)->merges_phases;
    const int used = snprintf(text, capacity, "phases %s, ", merged ? "together" : "in turn");
    if (forward->winograd.form.m)
        sqw_name_winograd(&forward->winograd, text + used, capacity - (size_t)used);
    else
        sqw_name_convolver(&forward->direct, text + used, capacity - (size_t)used);
}

/* Workspace for what is made of the arrays that a job brings, and for the rows that no tap reaches.
 */
typedef struct job_arrays {
    char *merged, *packed, *bias, *unreached_row;
} job_arrays;

static job_arrays take_arrays(sqw_arena *arena, const sqw_job *job)
{
    const sqw_transpose_problem *conv = conv_of(job);
    const sqw_conv_state *state = &((const sqw_transpose_state *)job->state)->conv;
    const size_t size = sqw_dtype_size(conv->weight.dtype);
    const bool merges = job->args.weight && conv->merges_phases;
    job_arrays arrays;
    arrays.merged = sqw_arena_take(arena, merges ? sqw_element_count(&conv->weight) : 0, size);
    arrays.packed = sqw_arena_take(
        arena, job->args.weight ? sqw_convolution_weight_bytes(&state->forward) : 0, 1);
    arrays.bias =
        sqw_arena_take(arena, job->args.bias ? rows_per_result(conv) * conv->filters : 0, size);
    arrays.unreached_row = sqw_arena_take(arena, conv->filters, size);
    return arrays;
}

int64_t sqw_transpose_shared_bytes(const sqw_job *job)
{
    sqw_arena arena = {0};
    (void)take_arrays(&arena, job);
    return arena.used;
}

typedef struct fill_work {
    const sqw_conv_io *io;
    sqw_matrix_view row;
} fill_work;

static void fill_rows(const void *context, int64_t first, int64_t end, int thread)
{
    (void)thread;
    const fill_work *work = context;
    const sqw_batch *output = work->io->output;
    sqw_walk walk = sqw_walk_rows(output, first, end);
    for (sqw_span span; sqw_next_span(&walk, end - first, &span);)
        work->io->matrix->copy(sqw_sequence_view(output, span.sequence, span.first), work->row,
                               span.count, output->columns);
}

static void convolve_phases(const sqw_job *job, const sqw_convolver *longest, sqw_conv_io io,
                            const job_arrays *arrays, sqw_activation activation)
{
    const sqw_transpose_problem *conv = conv_of(job);
    const int64_t phases = sqw_phase_count(&conv->taps), size = io.matrix->scalar_bytes;
    if (phases < conv->taps.stride) { /* some rows have only the bias */
        const fill_work work = {&io, {arrays->unreached_row, 0, size}};
        // NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): such a job has that row
        memcpy(work.row.data, longest->params.bias, (size_t)(conv->filters * size));
        longest->kernels->activation->apply(activation, work.row, work.row, 1, conv->filters);
        sqw_parallel_for(job->threads, io.output->rows, 1, fill_rows, &work);
    }
    const char *packed = ((const sqw_transpose_state *)job->state)->conv.packed;
    for (int64_t phase = 0; phase < phases; phase++) {
        sqw_convolver convolver = phase_convolver(conv, *longest, phase);
        if (job->args.weight) {
            sqw_pack_weights(&convolver, phase_weights(conv, job->args.weight, phase),
                             arrays->packed);
        } else {
            convolver.params.weights = packed;
            packed += sqw_packed_bytes(&convolver);
        }
        io.taps = sqw_phase_taps(&conv->taps, phase);
        io.output_origin = sqw_tap_position(&conv->taps, 0, phase);
        sqw_convolve(job, &convolver, &io, activation);
    }
}

// NOLINTNEXTLINE(readability-non-const-parameter): it is written through the arena
void sqw_convolve_transposed(const sqw_job *job, char *shared, const sqw_batch *output,
                             sqw_activation activation)
{
    const sqw_transpose_problem *conv = conv_of(job);
    const sqw_conv_state *state = &((const sqw_transpose_state *)job->state)->conv;
    sqw_arena arena = {shared, 0};
    const job_arrays arrays = take_arrays(&arena, job);
    const sqw_conv_io io = {
        .taps = conv->merged_taps,
        .input = &job->input,
        .output = output,
        .output_origin = conv->first_row,
        .output_step = conv->taps.stride,
        .is_wide = rows_per_result(conv) > 1,
        .pad_mode = SQW_PAD_CONSTANT,
        .zeros = state->zeros,
        .matrix = state->kernels.matrix,
    };
    sqw_convolution convolution = state->forward;
    if (job->args.bias)
        convolution.direct.params.bias = repeat_bias(conv, io.matrix, job->args.bias, arrays.bias);
    if (!conv->merges_phases) {
        convolve_phases(job, &convolution.direct, io, &arrays, activation);
    } else if (job->args.weight) {
        const sqw_weight_view weights =
            merge_weights(conv, io.matrix, job->args.weight, arrays.merged);
        sqw_run_convolution(job, convolution, io, &weights, arrays.packed, activation);
    } else {
        sqw_run_convolution(job, convolution, io, NULL, NULL, activation);
    }
}

static sqw_scratch forward_scratch(const sqw_job *job)
{
    const sqw_convolution *forward = &((const sqw_transpose_state *)job->state)->conv.forward;
    return (sqw_scratch){
        sqw_transpose_shared_bytes(job), sqw_convolution_thread_bytes(forward),
        sqw_convolver_cycles(&forward->direct, job->output.rows / rows_per_result(conv_of(job)))};
}

static sqw_status forward(const sqw_job *job)
{
    sqw_convolve_transposed(job, job->shared, &job->output, conv_of(job)->activation);
    return SQW_OK;
}

const sqw_engine sqw_cpu_sequence_conv_transpose = {
    .state_size = sizeof(sqw_transpose_state),
    .prepare = prepare,
    .release = release,
    .forward = {forward_scratch, forward},
    .backward = {sqw_transpose_backward_scratch, sqw_transpose_backward},
    .name_kernel = name_kernel,
};
