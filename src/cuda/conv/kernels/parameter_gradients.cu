/* The gradients of the weight, the bias and padding_data: sums over the batch, slice by slice. */
#include "cuda/conv/kernels/gemm.cuh"

namespace sqw
{
namespace
{

struct index_3d {
    int64_t i, j, k;
};

DEVICE index_3d index_of(const sliced_sum &sum, int64_t element)
{
    return {element / sum.shape[2] / sum.shape[1], element / sum.shape[2] % sum.shape[1],
            element % sum.shape[2]};
}

KERNEL(THREADS) add_slices(TASK(gradient_task) t)
{
    const sliced_sum &sum = t.sum;
    for (int64_t element = grid_thread(); element < sum.elements(); element += grid_threads()) {
        double total = 0;
        for (int64_t slice = 0; slice < sum.slices; slice++)
            total += ((const real *)sum.parts)[slice * sum.elements() + element];
        const index_3d at = index_of(sum, element);
        sqw_write_scalar(sum.result.at(at.i, at.j, at.k), t.forward.bank.dtype, total);
    }
}

/* A thread for each element of each slice. term(index, i) is what row or sequence i adds. */
template <typename Term> DEVICE void sum_directly(const sliced_sum &sum, int64_t length, Term term)
{
    for (int64_t item = grid_thread(); item < sum.slices * sum.elements(); item += grid_threads()) {
        const int64_t first = item / sum.elements() * sum.slice_length;
        const index_3d at = index_of(sum, item % sum.elements());
        double total = 0;
        for (int64_t i = first; i < sqw_min(first + sum.slice_length, length); i++)
            total += term(at, i);
        ((real *)sum.parts)[item] = (real)total;
    }
}

DEVICE real gradient_at(const conv_task &t, const char *row, int64_t filter)
{
    return load_real(row + filter * t.target.column_stride, t.bank.dtype);
}

KERNEL(THREADS) sum_bias(TASK(gradient_task) t)
{
    sum_directly(t.sum, t.forward.target.rows, [&](index_3d at, int64_t row) {
        return gradient_at(t.forward, t.notes[row].target, at.k);
    });
}

KERNEL(THREADS) sum_weights(TASK(gradient_task) t)
{
    const filter_bank &bank = t.forward.bank;
    sum_directly(t.sum, t.forward.target.rows, [&](index_3d at, int64_t row) {
        const row_note note = t.notes[row];
        const strided x = tap_row(t.forward, note, at.i, at.k / bank.outputs * bank.inputs + at.j);
        return (x.data ? load_real(x.data, bank.dtype) : 0) *
               gradient_at(t.forward, note.target, at.k);
    });
}

KERNEL(THREADS) sum_padding(TASK(gradient_task) t)
{
    const conv_task &f = t.forward;
    sum_directly(t.sum, f.target.sequences, [&](index_3d at, int64_t sequence) {
        const extent rows = extent_of(f.target, sequence);
        const int64_t position =
            sqw_padding_position(&f.taps, at.j, extent_of(f.source, sequence).length);
        const int64_t input = at.k % f.bank.inputs, first = at.k / f.bank.inputs * f.bank.outputs;
        real sum = 0;
        for (int64_t tap = 0; tap < f.bank.taps; tap++) {
            const int64_t reader = sqw_tap_reader(&f.taps, position, tap, rows.length);
            for (int64_t n = first; reader >= 0 && n < first + f.bank.outputs; n++)
                sum = vfma(gradient_at(f, rows.data + reader * f.target.row_stride, n),
                           load_real(t.weight.at(tap, input, n), f.bank.dtype), sum);
        }
        return sum;
    });
}

/* A tile of the packed weights' shape, over one slice of G's rows. */
struct weight_tile {
    int64_t slice, group, first_row, first_column;
};

template <typename T> DEVICE const real *sum_tile(const gradient_task &t, weight_tile w)
{
    typedef tile_layout<T, true> L;
    constexpr int A_CHUNKS = TILE_ROWS / L::chunk, B_CHUNKS = L::columns / L::chunk;
    const conv_task &f = t.forward;
    const filter_bank &bank = f.bank;
    const int me = (int)threadIdx.x;
    const int in_a = me % A_CHUNKS * L::chunk, in_b = me % B_CHUNKS * L::chunk;
    const int64_t tap = (w.first_row + in_a) / bank.padded_inputs;
    const int64_t input = (w.first_row + in_a) % bank.padded_inputs, output = w.first_column + in_b;
    int64_t row = w.slice * t.sum.slice_length;
    const int64_t end = sqw_min(row + t.sum.slice_length, f.target.rows);

    return multiply<T, true>(sqw_ceil_div(end - row, L::step), [&](T *a, T *b) {
        for (int k = me / A_CHUNKS; k < L::step; k += THREADS / A_CHUNKS)
            fetch_chunk(a + k * L::a_pitch + in_a,
                        row + k < end && tap < bank.taps
                            ? tap_row(f, t.notes[row + k], tap, w.group * bank.inputs)
                            : strided{},
                        input, bank.inputs - input);
        for (int k = me / B_CHUNKS; k < L::step; k += THREADS / B_CHUNKS)
            fetch_chunk(b + k * L::b_pitch + in_b,
                        {row + k < end ? t.notes[row + k].target : nullptr, f.target.column_stride},
                        w.group * bank.outputs + output, bank.outputs - output);
        row += L::step;
    });
}

template <typename T> KERNEL(THREADS, RESIDENT_TILES) sum_weight_tiles(TASK(gradient_task) t)
{
    typedef tile_layout<T, true> L;
    const filter_bank &bank = t.forward.bank;
    const int64_t across = bank.width() / L::columns;
    const int64_t tiles = across * sqw_ceil_div(bank.depth, TILE_ROWS);
    for (int64_t i = blockIdx.x; i < tiles * t.sum.slices; i += gridDim.x) {
        const int64_t column = i % across * L::columns;
        const weight_tile w = {i / tiles, column / bank.padded_outputs,
                               i % tiles / across * TILE_ROWS, column % bank.padded_outputs};
        __syncthreads();
        const real *sums = sum_tile<T>(t, w);

        real *part = (real *)t.sum.parts + w.slice * t.sum.elements() + w.group * bank.outputs;
        for (int row = (int)threadIdx.x / WARP; row < TILE_ROWS; row += THREADS / WARP) {
            const int64_t tap = (w.first_row + row) / bank.padded_inputs;
            const int64_t input = (w.first_row + row) % bank.padded_inputs;
            if (tap >= bank.taps || input >= bank.inputs)
                continue;
            real *to = part + (tap * bank.inputs + input) * t.sum.shape[2] + w.first_column;
            const int count = (int)sqw_min(bank.outputs - w.first_column, L::columns);
            for (int j = (int)threadIdx.x % WARP; j < count; j += WARP)
                to[j] = sums[row * L::c_pitch + j];
        }
    }
}

sqw_status launch_sum(queue q, void (*kernel)(gradient_task), grid size, const gradient_task &t)
{
    SQW_TRY(launch(q, kernel, size, t));
    return launch(q, add_slices, grid_for(t.sum.elements()), t);
}

sqw_status launch_direct_sum(queue q, void (*kernel)(gradient_task), const gradient_task &t)
{
    return launch_sum(q, kernel, grid_for(t.sum.slices * t.sum.elements()), t);
}

} // namespace

template <> sqw_status sum_weight_gradient<real>(queue q, const gradient_task &t)
{
    const filter_bank &bank = t.forward.bank;
    if (!bank.is_tiled)
        return launch_direct_sum(q, sum_weights, t);
    return with_type(bank.dtype, [&](auto number) {
        typedef tile_layout<decltype(number), true> L;
        const int64_t tiles = bank.width() / L::columns * sqw_ceil_div(bank.depth, TILE_ROWS);
        return launch_sum(q, sum_weight_tiles<decltype(number)>,
                          {tiles * t.sum.slices, THREADS, L::shared_bytes}, t);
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
