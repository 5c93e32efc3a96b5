/* The convolution, with its bias and activation; and with the weights transposed, the gradient of
 * its input. */
#include "cuda/conv/kernels/gemm.cuh"
#include "math/activations.h"

namespace sqw
{
namespace
{

static __device__ __noinline__ real any_activation(sqw_activation_kind kind, real constant, real x)
{
    return x == x ? activation_of_number(kind, constant, x) : x;
}

DEVICE real activated(const conv_task &t, real x)
{
    const sqw_activation_kind kind = t.activation.kind;
    return kind == SQW_ACT_NONE   ? x
           : kind == SQW_ACT_RELU ? activation_of_number(SQW_ACT_RELU, 0, x)
                                  : any_activation(kind, (real)t.activation.constant, x);
}

template <typename T> DEVICE real bias_of(const conv_task &t, int64_t column)
{
    return t.bias.data ? (real) * (const T *)t.bias.at(0, 0, column) : 0;
}

/* Each row of a tile has its row_info in shared memory, and a `strided` for each chunk of a step.
 */
constexpr int ROW_BYTES = sizeof(row_info) + STEP_CHUNKS * sizeof(strided);

/* One tile: the columns of one group from `first`, and the rows in row_infos. */
struct tile_position {
    const row_info *row_infos;
    int64_t group, first;
};

template <typename T> DEVICE const real *sum_tile(const conv_task &t, tile_position p)
{
    typedef tile_layout<T, false> L;
    constexpr int ROW_STEP = THREADS / STEP_CHUNKS, ROWS = TILE_ROWS / ROW_STEP;
    constexpr int B_CHUNKS = L::columns / L::chunk;
    const packed_weights &packed = t.packed;
    const int thread = (int)threadIdx.x, row = thread / STEP_CHUNKS,
              inner = thread % STEP_CHUNKS * L::chunk;

    /* Each thread follows one chunk of A's inner axis from tap to tap. The sums leave few
     * registers, so its rows are kept in shared memory. */
    const int padded_inputs = (int)packed.padded_inputs;
    int tap = -1, input = padded_inputs + inner;
    strided *rows = (strided *)(p.row_infos + TILE_ROWS) + thread;
    const T *weights = (const T *)packed.data + thread / B_CHUNKS * packed.width() +
                       p.group * packed.padded_outputs + p.first + thread % B_CHUNKS * L::chunk;

    return mainloop<T, false>((int)(packed.padded_k / L::step), [&](T *a, T *b) {
        if (input >= padded_inputs) {
            for (; input >= padded_inputs; input -= padded_inputs)
                tap++;
            for (int i = 0; i < ROWS; i++)
                rows[i * THREADS] = tap < packed.taps ? tap_row(t, p.row_infos[row + i * ROW_STEP],
                                                                tap, p.group * packed.inputs)
                                                      : strided{};
        }
        UNROLL
        for (int i = 0; i < ROWS; i++)
            fetch_chunk(a + (row + i * ROW_STEP) * L::a_pitch + inner, rows[i * THREADS], input,
                        (int)packed.inputs - input);
        input += L::step;

        b += thread / B_CHUNKS * L::b_pitch + thread % B_CHUNKS * L::chunk;
        UNROLL
        for (int k = 0; k < L::step; k += THREADS / B_CHUNKS) {
            __pipeline_memcpy_async(b + k * L::b_pitch, weights, CHUNK_BYTES);
            weights += THREADS / B_CHUNKS * packed.width();
        }
    });
}

template <typename T> DEVICE void store_tile(const conv_task &t, tile_position p, const real *sums)
{
    typedef tile_layout<T, false> L;
    constexpr int CHUNKS = L::columns / L::chunk, PART = chunk_of<real>::count;
    const int own = (int)threadIdx.x % CHUNKS * L::chunk;
    const int64_t count = t.packed.outputs - p.first - own, stride = t.output.column_stride;
    const int64_t column = p.group * t.packed.outputs + p.first + own;
    if (count <= 0)
        return;
    real bias[L::chunk];
    UNROLL
    for (int j = 0; j < L::chunk; j++)
        bias[j] = j < count ? bias_of<T>(t, column + j) : 0;

    for (int row = (int)threadIdx.x / CHUNKS; row < TILE_ROWS; row += THREADS / CHUNKS) {
        if (!p.row_infos[row].output)
            return;
        chunk_of<T> result;
        UNROLL
        for (int first = 0; first < L::chunk; first += PART) {
            const auto part = *(const chunk_of<real> *)(sums + row * L::c_pitch + own + first);
            UNROLL
            for (int j = 0; j < PART; j++)
                result.values[first + j] = T(activated(t, part.values[j] + bias[first + j]));
        }
        char *to = p.row_infos[row].output + column * stride;
        if (count >= L::chunk && stride == sizeof(T) && (uintptr_t)to % CHUNK_BYTES == 0) {
            *(chunk_of<T> *)to = result;
            continue;
        }
        UNROLL
        for (int j = 0; j < L::chunk; j++)
            if (j < count)
                *(T *)(to + j * stride) = result.values[j];
    }
}

/* Tiles of the same rows are neighbours, so those rows stay in the cache. */
template <typename T> KERNEL(THREADS, RESIDENT_TILES) convolve_tiles(TASK(conv_task) t)
{
    typedef tile_layout<T, false> L;
    row_info *row_infos = (row_info *)(shared_memory + L::shared_bytes);
    const int64_t across = t.packed.width() / L::columns;
    for (int64_t i = blockIdx.x; i / across * TILE_ROWS < t.output.rows; i += gridDim.x) {
        const int64_t row = i / across * TILE_ROWS + threadIdx.x, column = i % across * L::columns;
        __syncthreads();
        if (threadIdx.x < TILE_ROWS)
            row_infos[threadIdx.x] = row < t.output.rows ? row_info_of(t, row) : row_info{};
        __syncthreads();
        const tile_position p = {row_infos, column / t.packed.padded_outputs,
                                 column % t.packed.padded_outputs};
        store_tile<T>(t, p, sum_tile<T>(t, p));
    }
}

/* For depthwise weights and narrow groups. A thread finds each tap's row once for several
 * columns. */
template <typename T> KERNEL(THREADS) convolve_directly(TASK(conv_task) t)
{
    constexpr int COLUMNS = 4;
    const packed_weights &packed = t.packed;
    const thread_layout s = t.threads;
    const int64_t width = packed.width();
    for (int64_t row = s.first_row(); row < t.output.rows; row += s.row_step()) {
        const row_info info = row_info_of(t, row);
        for (int64_t first = s.lane(); first < width; first += COLUMNS * s.lanes()) {
            int64_t columns[COLUMNS], inputs[COLUMNS];
            real sums[COLUMNS] = {};
            UNROLL
            for (int j = 0; j < COLUMNS; j++) {
                columns[j] = sqw_min(first + j * s.lanes(), width - 1);
                inputs[j] = columns[j] / packed.outputs * packed.inputs;
            }
            const T *weights = (const T *)packed.data;
            for (int64_t tap = 0; tap < packed.taps; tap++) {
                const strided x = tap_row(t, info, tap, 0);
                for (int64_t k = 0; k < packed.inputs; k++, weights += width) {
                    UNROLL
                    for (int j = 0; j < COLUMNS; j++) {
                        const real value =
                            x.data ? (real) * (const T *)(x.data + (inputs[j] + k) * x.stride) : 0;
                        sums[j] = vfma(value, (real)weights[columns[j]], sums[j]);
                    }
                }
            }
            UNROLL
            for (int j = 0; j < COLUMNS; j++)
                if (first + j * s.lanes() < width)
                    *(T *)(info.output + columns[j] * t.output.column_stride) =
                        T(activated(t, sums[j] + bias_of<T>(t, columns[j])));
        }
    }
}

} // namespace

template <> sqw_status convolve<real>(queue q, const conv_task &task)
{
    return dispatch_dtype(task.packed.dtype, [&](auto number) {
        typedef decltype(number) T;
        typedef tile_layout<T, false> L;
        conv_task t = task;
        t.threads = {shift_for(sqw_ceil_div(t.packed.width(), 4), WARP)};
        if (!t.packed.is_tiled)
            return launch(q, convolve_directly<T>, t.threads.over(t.output.rows), t);
        const int64_t tiles =
            sqw_ceil_div(t.output.rows, TILE_ROWS) * (t.packed.width() / L::columns);
        return launch(q, convolve_tiles<T>,
                      {tiles, THREADS, L::shared_bytes + TILE_ROWS * ROW_BYTES}, t);
    });
}

} // namespace sqw
