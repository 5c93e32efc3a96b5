/* The gradients of the weight, the bias and padding_data, as split-K sums over the batch. */
#include "cuda/conv/kernels/gemm.cuh"

namespace sqw
{
namespace
{

struct index_3d {
    int64_t i, j, k;
};

DEVICE index_3d index_of(const split_sum &sum, int64_t element)
{
    return {element / sum.shape[2] / sum.shape[1], element / sum.shape[2] % sum.shape[1],
            element % sum.shape[2]};
}

KERNEL(THREADS) add_splits(TASK(gradient_task) t)
{
    const split_sum &sum = t.sum;
    for (int64_t element = grid_thread(); element < sum.elements(); element += grid_threads()) {
        double total = 0;
        for (int64_t split = 0; split < sum.splits; split++)
            total += ((const real *)sum.partial_sums)[split * sum.elements() + element];
        const index_3d at = index_of(sum, element);
        sqw_write_scalar(sum.result.at(at.i, at.j, at.k), t.forward.packed.dtype, total);
    }
}

/* A thread for each element of each split. term(index, i) is what row or sequence i adds. */
template <typename Term> DEVICE void sum_directly(const split_sum &sum, int64_t length, Term term)
{
    for (int64_t item = grid_thread(); item < sum.splits * sum.elements(); item += grid_threads()) {
        const int64_t first = item / sum.elements() * sum.split_length;
        const index_3d at = index_of(sum, item % sum.elements());
        double total = 0;
        for (int64_t i = first; i < sqw_min(first + sum.split_length, length); i++)
            total += term(at, i);
        ((real *)sum.partial_sums)[item] = (real)total;
    }
}

DEVICE real gradient_at(const conv_task &t, const char *row, int64_t filter)
{
    return load_real(row + filter * t.output.column_stride, t.packed.dtype);
}

KERNEL(THREADS) sum_bias(TASK(gradient_task) t)
{
    sum_directly(t.sum, t.forward.output.rows, [&](index_3d at, int64_t row) {
        return gradient_at(t.forward, t.row_infos[row].output, at.k);
    });
}

KERNEL(THREADS, 4) sum_weights(TASK(gradient_task) t)
{
    const packed_weights &packed = t.forward.packed;
    sum_directly(t.sum, t.forward.output.rows, [&](index_3d at, int64_t row) {
        const row_info info = t.row_infos[row];
        const strided x =
            tap_row(t.forward, info, at.i, at.k / packed.outputs * packed.inputs + at.j);
        return (x.data ? load_real(x.data, packed.dtype) : 0) *
               gradient_at(t.forward, info.output, at.k);
    });
}

KERNEL(THREADS, 2) sum_padding(TASK(gradient_task) t)
{
    const conv_task &f = t.forward;
    sum_directly(t.sum, f.output.sequences, [&](index_3d at, int64_t sequence) {
        const extent rows = extent_of(f.output, sequence);
        const int64_t position =
            sqw_padding_position(&f.taps, at.j, extent_of(f.input, sequence).length);
        const int64_t input = at.k % f.packed.inputs,
                      first = at.k / f.packed.inputs * f.packed.outputs;
        real sum = 0;
        for (int64_t tap = 0; tap < f.packed.taps; tap++) {
            const int64_t reader = sqw_tap_reader(&f.taps, position, tap, rows.length);
            for (int64_t n = first; reader >= 0 && n < first + f.packed.outputs; n++)
                sum = vfma(gradient_at(f, rows.data + reader * f.output.row_stride, n),
                           load_real(t.weight.at(tap, input, n), f.packed.dtype), sum);
        }
        return sum;
    });
}

/* A tile of the packed weights' shape, summed over one split of G's rows. */
struct weight_tile {
    int64_t split, group, first_row, first_column;
};

template <typename T> DEVICE const real *sum_tile(const gradient_task &t, weight_tile w)
{
    typedef tile_layout<T, true> L;
    constexpr int A_CHUNKS = TILE_ROWS / L::chunk, B_CHUNKS = L::columns / L::chunk;
    const conv_task &f = t.forward;
    const packed_weights &packed = f.packed;
    const int thread = (int)threadIdx.x;
    const int in_a = thread % A_CHUNKS * L::chunk, in_b = thread % B_CHUNKS * L::chunk;
    const int64_t tap = (w.first_row + in_a) / packed.padded_inputs;
    const int64_t input = (w.first_row + in_a) % packed.padded_inputs,
                  output = w.first_column + in_b;
    int64_t row = w.split * t.sum.split_length;
    const int64_t end = sqw_min(row + t.sum.split_length, f.output.rows);

    return mainloop<T, true>((int)sqw_ceil_div(end - row, L::step), [&](T *a, T *b) {
        for (int k = thread / A_CHUNKS; k < L::step; k += THREADS / A_CHUNKS)
            fetch_chunk(a + k * L::a_pitch + in_a,
                        row + k < end && tap < packed.taps
                            ? tap_row(f, t.row_infos[row + k], tap, w.group * packed.inputs)
                            : strided{},
                        input, packed.inputs - input);
        for (int k = thread / B_CHUNKS; k < L::step; k += THREADS / B_CHUNKS)
            fetch_chunk(
                b + k * L::b_pitch + in_b,
                {row + k < end ? t.row_infos[row + k].output : nullptr, f.output.column_stride},
                w.group * packed.outputs + output, packed.outputs - output);
        row += L::step;
    });
}

template <typename T> KERNEL(THREADS, RESIDENT_TILES) sum_weight_tiles(TASK(gradient_task) t)
{
    typedef tile_layout<T, true> L;
    const packed_weights &packed = t.forward.packed;
    const int64_t across = packed.width() / L::columns;
    const int64_t tiles = across * sqw_ceil_div(packed.padded_k, TILE_ROWS);
    for (int64_t i = blockIdx.x; i < tiles * t.sum.splits; i += gridDim.x) {
        const int64_t column = i % across * L::columns;
        const weight_tile w = {i / tiles, column / packed.padded_outputs,
                               i % tiles / across * TILE_ROWS, column % packed.padded_outputs};
        __syncthreads();
        const real *sums = sum_tile<T>(t, w);

        real *part =
            (real *)t.sum.partial_sums + w.split * t.sum.elements() + w.group * packed.outputs;
        for (int row = (int)threadIdx.x / WARP; row < TILE_ROWS; row += THREADS / WARP) {
            const int64_t tap = (w.first_row + row) / packed.padded_inputs;
            const int64_t input = (w.first_row + row) % packed.padded_inputs;
            if (tap >= packed.taps || input >= packed.inputs)
                continue;
            real *to = part + (tap * packed.inputs + input) * t.sum.shape[2] + w.first_column;
            const int count = (int)sqw_min(packed.outputs - w.first_column, L::columns);
            for (int j = (int)threadIdx.x % WARP; j < count; j += WARP)
                to[j] = sums[row * L::c_pitch + j];
        }
    }
}

sqw_status launch_sum(queue q, void (*kernel)(gradient_task), grid size, const gradient_task &t)
{
    SQW_TRY(launch(q, kernel, size, t));
    return launch(q, add_splits, grid_for(t.sum.elements()), t);
}

sqw_status launch_direct_sum(queue q, void (*kernel)(gradient_task), const gradient_task &t)
{
    return launch_sum(q, kernel, grid_for(t.sum.splits * t.sum.elements()), t);
}

} // namespace

template <> sqw_status sum_weight_gradient<real>(queue q, const gradient_task &t)
{
    const packed_weights &packed = t.forward.packed;
    if (!packed.is_tiled)
        return launch_direct_sum(q, sum_weights, t);
    return dispatch_dtype(packed.dtype, [&](auto number) {
        typedef tile_layout<decltype(number), true> L;
        const int64_t tiles =
            packed.width() / L::columns * sqw_ceil_div(packed.padded_k, TILE_ROWS);
        return launch_sum(q, sum_weight_tiles<decltype(number)>,
                          {tiles * t.sum.splits, THREADS, L::shared_bytes}, t);
    });
}

template <> sqw_status sum_bias_gradient<real>(queue q, const gradient_task &t)
{
    return launch_direct_sum(q, sum_bias, t);
}

template <> sqw_status sum_padding_gradient<real>(queue q, const gradient_task &t)
{
    return launch_direct_sum(q, sum_padding, t);
}

} // namespace sqw
