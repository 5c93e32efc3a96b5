/* sequence_conv on the GPU: the plan's state, and the order of each pass's kernels. */
#include "cuda/conv/conv.cuh"

namespace sqw
{
namespace
{

constexpr int64_t MIN_TILED_OUTPUTS = 16;
constexpr int64_t MAX_SPLITS = 1024;
constexpr int64_t SUMMING_BLOCKS = 512; /* thread blocks that a split-K sum should keep busy */

struct conv_state {
    gpu device;
    array_view weight, bias, padding_data;
    packed_weights packed;
};

const sqw_conv_problem *conv_of(const sqw_job *job)
{
    return (const sqw_conv_problem *)job->problem;
}

array_view view_of(const sqw_conv_problem *conv, const sqw_tensor *given, bool is_weight = false)
{
    array_view view = {};
    if (!given)
        return view;
    const sqw_tensor tensor = is_weight ? sqw_weight_by_taps(conv, given) : *given;
    view.data = (char *)tensor.data;
    for (int axis = 0; axis < tensor.rank; axis++)
        view.strides[3 - tensor.rank + axis] =
            tensor.strides[axis] * (int64_t)sqw_dtype_size(tensor.dtype);
    return view;
}

packed_weights packed_layout(const sqw_conv_problem *conv, bool is_transposed)
{
    const int64_t bytes = (int64_t)sqw_dtype_size(conv->dtype);
    packed_weights packed = {};
    packed.dtype = conv->dtype;
    packed.taps = conv->taps.count;
    packed.groups = conv->groups;
    packed.inputs = (is_transposed ? conv->filters : conv->channels) / conv->groups;
    packed.outputs = (is_transposed ? conv->channels : conv->filters) / conv->groups;
    packed.is_transposed = is_transposed;
    packed.is_tiled = packed.outputs >= MIN_TILED_OUTPUTS;
    const int64_t chunk = packed.is_tiled ? CHUNK_BYTES / bytes : 1;
    packed.padded_inputs = sqw_round_up(packed.inputs, chunk);
    packed.padded_outputs = sqw_round_up(packed.outputs, packed.is_tiled ? tile_columns(bytes) : 1);
    packed.padded_k =
        sqw_round_up(packed.taps * packed.padded_inputs, packed.is_tiled ? STEP_CHUNKS * chunk : 1);
    return packed;
}

int64_t bytes_of(const packed_weights &packed)
{
    return sqw_size_product(packed.padded_k,
                            sqw_size_product(packed.width(), sqw_dtype_size(packed.dtype)));
}

struct packing {
    packed_weights packed;
    array_view weight;
};

template <typename Word> KERNEL(THREADS) pack_words(TASK(packing) p)
{
    const packed_weights &packed = p.packed;
    for (int64_t i = grid_thread(); i < packed.padded_k * packed.width(); i += grid_threads()) {
        const int64_t row = i / packed.width(), column = i % packed.width();
        const int64_t tap = row / packed.padded_inputs, input = row % packed.padded_inputs;
        const int64_t group = column / packed.padded_outputs,
                      output = column % packed.padded_outputs;
        Word word = 0;
        if (tap < packed.taps && input < packed.inputs && output < packed.outputs)
            word = *(const Word *)(packed.is_transposed
                                       ? p.weight.at(tap, output, group * packed.inputs + input)
                                       : p.weight.at(tap, input, group * packed.outputs + output));
        ((Word *)packed.data)[i] = word;
    }
}

sqw_status pack(queue q, const packed_weights &packed, array_view weight)
{
    const size_t bytes = sqw_dtype_size(packed.dtype);
    return launch(q,
                  bytes == 2   ? pack_words<uint16_t>
                  : bytes == 4 ? pack_words<uint32_t>
                               : pack_words<uint64_t>,
                  grid_for(packed.padded_k * packed.width()), packing{packed, weight});
}

sqw_status upload(const sqw_problem *problem, gpu *device, queue q)
{
    const sqw_conv_problem *conv = (const sqw_conv_problem *)problem;
    conv_state *state = (conv_state *)device;
    const auto keep = [&](array_view &view, const sqw_tensor &own) {
        view = view_of(conv, &own);
        return move_to_device(device, q, view.data,
                              sqw_element_count(&own) * (int64_t)sqw_dtype_size(own.dtype));
    };
    SQW_TRY(keep(state->weight, conv->weight));
    SQW_TRY(keep(state->bias, conv->bias));
    SQW_TRY(keep(state->padding_data, conv->padding_data));
    state->packed = packed_layout(conv, false);
    if (!state->weight.data)
        return SQW_OK;
    void *table;
    SQW_TRY(add_table(device, q, nullptr, bytes_of(state->packed), &table));
    state->packed.data = (char *)table;
    return pack(q, state->packed, state->weight);
}

array_view weight_of(const sqw_job *job)
{
    return job->args.weight ? view_of(conv_of(job), job->args.weight, true)
                            : ((const conv_state *)job->state)->weight;
}

conv_task take_forward(sqw_arena *arena, const sqw_job *job)
{
    const sqw_conv_problem *conv = conv_of(job);
    const conv_state *state = (const conv_state *)job->state;
    const sqw_args &args = job->args;
    conv_task task = {};
    task.taps = conv->taps;
    task.packed = state->packed;
    if (args.weight)
        task.packed.data = (char *)sqw_arena_take(arena, bytes_of(task.packed), 1);
    task.input = on_device(job->input);
    task.output = on_device(job->output);
    task.bias = args.bias ? view_of(conv, args.bias) : state->bias;
    task.padding_data = args.padding_data ? view_of(conv, args.padding_data) : state->padding_data;
    task.activation = conv->activation;
    return task;
}

sqw_status run_forward(const sqw_job *job, queue q, const conv_task &task)
{
    if (job->args.weight)
        SQW_TRY(pack(q, task.packed, weight_of(job)));
    SQW_TRY(IN_PRECISION(task.packed.dtype, convolve)(q, task));
    return sqw_needs_whole_rows(task.activation)
               ? IN_PRECISION(task.packed.dtype, apply_softmax)(q, task.activation, task.output)
               : SQW_OK;
}

sqw_status forward(const sqw_job *job, queue q)
{
    sqw_arena arena = {job->shared, 0};
    return run_forward(job, q, take_forward(&arena, job));
}

/* A split-K sum over `length` rows or sequences. A thread block computes `block_elements`
 * elements. */
split_sum take_sum(sqw_arena *arena, const sqw_conv_problem *conv, array_view result,
                   const sqw_tensor &like, int64_t length, int64_t block_elements)
{
    split_sum sum = {result, {1, 1, 1}, 0, 0, nullptr};
    for (int axis = 0; axis < like.rank; axis++)
        sum.shape[3 - like.rank + axis] = like.shape[axis];
    const int64_t blocks = sqw_max(sqw_ceil_div(sum.elements(), block_elements), 1);
    const int64_t splits = sqw_clamp(SUMMING_BLOCKS / blocks, 1, MAX_SPLITS);
    sum.split_length = sqw_round_up(sqw_max(sqw_ceil_div(length, splits), 1), 2 * WARP);
    sum.splits = sqw_ceil_div(length, sum.split_length);
    sum.partial_sums = (char *)sqw_arena_take(arena, sqw_size_product(sum.splits, sum.elements()),
                                              sqw_dtype_size(precision_of(conv->dtype)));
    return sum;
}

struct backward_work {
    gradient_task task;
    packed_weights transposed;
    split_sum weight, bias, padding_data;
};

backward_work take_backward(sqw_arena *arena, const sqw_job *job)
{
    const sqw_conv_problem *conv = conv_of(job);
    const sqw_args &args = job->args;
    const size_t bytes = sqw_dtype_size(conv->dtype);
    backward_work work = {};
    conv_task &forward = work.task.forward = take_forward(arena, job);
    work.task.weight = weight_of(job);

    sqw_batch &gradient = forward.output = on_device(job->grad_output);
    if (conv->activation.kind != SQW_ACT_NONE)
        gradient =
            sqw_batch_like(&gradient, sqw_arena_take(arena, gradient.rows, conv->filters * bytes),
                           conv->dtype, conv->filters);
    if (args.grad_input) {
        work.transposed = packed_layout(conv, true);
        work.transposed.data = (char *)sqw_arena_take(arena, bytes_of(work.transposed), 1);
    }
    if (args.grad_weight || args.grad_bias)
        work.task.row_infos = (row_info *)sqw_arena_take(arena, gradient.rows, sizeof(row_info));
    if (args.grad_weight)
        work.weight = take_sum(arena, conv, view_of(conv, args.grad_weight, true), conv->weight,
                               gradient.rows,
                               forward.packed.is_tiled ? TILE_ROWS * tile_columns(bytes) : THREADS);
    if (args.grad_bias)
        work.bias = take_sum(arena, conv, view_of(conv, args.grad_bias), conv->bias, gradient.rows,
                             THREADS);
    if (args.grad_padding_data)
        work.padding_data = take_sum(arena, conv, view_of(conv, args.grad_padding_data),
                                     conv->padding_data, gradient.sequences, THREADS);
    return work;
}

/* Takes grad_output back through the activation, into forward.output. */
sqw_status make_gradient(const sqw_job *job, queue q, conv_task forward)
{
    const sqw_activation activation = forward.activation;
    const bool takes_result = sqw_slope_takes_result(activation);
    const bool has_result = takes_result && job->args.output;
    if (!takes_result)
        forward.activation.kind = SQW_ACT_NONE;
    if (!has_result)
        SQW_TRY(run_forward(job, q, forward));
    return IN_PRECISION(forward.packed.dtype, activation_backward)(
        q, activation, has_result ? on_device(job->output) : forward.output,
        on_device(job->grad_output), forward.output);
}

KERNEL(THREADS) fill_row_infos(TASK(gradient_task) t)
{
    for (int64_t row = grid_thread(); row < t.forward.output.rows; row += grid_threads())
        t.row_infos[row] = row_info_of(t.forward, row);
}

sqw_status backward(const sqw_job *job, queue q)
{
    sqw_arena arena = {job->shared, 0};
    backward_work work = take_backward(&arena, job);
    gradient_task &task = work.task;
    const sqw_dtype dtype = conv_of(job)->dtype;
    if (task.forward.activation.kind != SQW_ACT_NONE)
        SQW_TRY(make_gradient(job, q, task.forward));

    if (job->args.grad_input) {
        conv_task transposed = {};
        transposed.taps = task.forward.taps;
        transposed.packed = work.transposed;
        transposed.input = task.forward.output;
        transposed.output = on_device(job->grad_input);
        SQW_TRY(pack(q, transposed.packed, task.weight));
        SQW_TRY(IN_PRECISION(dtype, convolve)(q, transposed));
    }
    if (task.row_infos)
        SQW_TRY(launch(q, fill_row_infos, grid_for(task.forward.output.rows), task));
    const auto sum = [&](const split_sum &wanted, auto *step) {
        task.sum = wanted;
        return wanted.result.data ? step(q, task) : SQW_OK;
    };
    SQW_TRY(sum(work.weight, IN_PRECISION(dtype, sum_weight_gradient)));
    SQW_TRY(sum(work.bias, IN_PRECISION(dtype, sum_bias_gradient)));
    return sum(work.padding_data, IN_PRECISION(dtype, sum_padding_gradient));
}

void name_kernel(const sqw_problem *, const void *state, char *text, size_t capacity)
{
    const packed_weights &packed = ((const conv_state *)state)->packed;
    const int64_t bytes = (int64_t)sqw_dtype_size(packed.dtype);
    if (packed.is_tiled)
        (void)snprintf(text, capacity, "implicit GEMM, tiles of %dx%d%s, cuda", TILE_ROWS,
                       tile_columns(bytes), bytes == 2 ? " on tensor cores" : "");
    else
        (void)snprintf(text, capacity, "direct convolution, cuda");
}

} // namespace
} // namespace sqw

const sqw_engine sqw_cuda_sequence_conv = {
    sizeof(sqw::conv_state),
    sqw::prepare<sqw::upload>,
    sqw::release_state,
    {sqw::measure<sqw::take_forward>, sqw::enqueue<sqw::forward>},
    {sqw::measure<sqw::take_backward>, sqw::enqueue<sqw::backward>},
    sqw::name_kernel,
};
