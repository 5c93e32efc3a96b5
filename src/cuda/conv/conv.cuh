/* sequence_conv on the GPU, as implicit GEMMs. A[row][tap, channel] is the im2col matrix, which is
 * never stored, and G is the gradient before the activation:
 *
 *     output      = A W
 *     grad_input  = (G's rows that read each input row) W'
 *     grad_weight = A' G
 *
 * Which kernel runs, and the order of its sums, depend only on the weight's shape and type. */
#ifndef SQW_CUDA_CONV_CONV_CUH
#define SQW_CUDA_CONV_CONV_CUH

#include "cuda/rows.cuh"

extern "C" {
#include "ops/sequence_conv.h"
}

namespace sqw
{

constexpr int CHUNK_BYTES = 16; /* what a thread moves at a time */
constexpr int STEP_CHUNKS = 4;  /* of the inner axis, between two barriers */
constexpr int TILE_ROWS = 128;

static __host__ __device__ constexpr int tile_columns(int64_t scalar_bytes)
{
    return scalar_bytes == 8 ? 64 : 128;
}

/* An array of up to three axes, with strides in bytes. A matrix leaves out the first, and a vector
 * the first two. `data` is NULL if it is absent. */
struct array_view {
    char *data;
    int64_t strides[3];

    __device__ char *at(int64_t i, int64_t j, int64_t k) const
    {
        return data + (i * strides[0] + j * strides[1] + k * strides[2]);
    }
};

/* The weights as one matrix, with row tap*padded_inputs + i and column group*padded_outputs + o.
 * For the tiled GEMM it is padded with zeros to whole chunks, steps and tiles. Groups with too
 * few outputs to fill a tile are convolved directly instead. A tiled matrix that fits a GPU has
 * fewer than 2^31 rows. */
struct packed_weights {
    sqw_dtype dtype;
    int64_t taps, groups, inputs, outputs; /* the last two of one group */
    bool is_tiled;
    bool is_transposed; /* the inputs are the filters */
    int64_t padded_inputs, padded_outputs, padded_k;
    char *data;

    __host__ __device__ int64_t width() const { return groups * padded_outputs; }
};

struct conv_task {
    sqw_taps taps;
    packed_weights packed;
    sqw_batch input, output;
    array_view bias, padding_data;
    sqw_activation activation; /* softmax is left to apply_softmax */
    thread_layout threads;
};

/* An output row, and the input sequence that it reads. */
struct row_info {
    char *output;
    const char *input;
    int64_t length, row;
};

DEVICE row_info row_info_of(const conv_task &t, int64_t row)
{
    const row_location at = locate_row(t.output, row);
    const extent input = extent_of(t.input, at.sequence);
    return {at.data, input.data, input.length, at.row};
}

/* A strided vector, or zeros if `data` is NULL. */
struct strided {
    const char *data;
    int64_t stride;
};

/* The input row that one tap of an output row reads, from column `first`. */
DEVICE strided tap_row(const conv_task &t, const row_info &info, int64_t tap, int64_t first)
{
    const int64_t position = t.packed.is_transposed
                                 ? sqw_tap_reader(&t.taps, info.row, tap, info.length)
                                 : sqw_tap_position(&t.taps, info.row, tap);
    if (position >= 0 && position < info.length)
        return {info.input + (position * t.input.row_stride + first * t.input.column_stride),
                t.input.column_stride};
    const int64_t row = sqw_padding_row(&t.taps, position, info.length);
    if (!t.padding_data.data || row < 0 || row >= sqw_padding_rows(&t.taps))
        return {nullptr, 0};
    return {t.padding_data.at(0, row, first), t.padding_data.strides[2]};
}

/* A split-K sum over the batch. The size of a split depends only on the shapes. The partial sums
 * are kept in the working precision, as [split][taps][rows][columns], and are added in order. */
struct split_sum {
    array_view result;
    int64_t shape[3];
    int64_t splits, split_length;
    char *partial_sums;

    __host__ __device__ int64_t elements() const { return shape[0] * shape[1] * shape[2]; }
};

/* `forward.output` is G. */
struct gradient_task {
    conv_task forward;
    array_view weight;
    row_info *row_infos; /* of all G's rows */
    split_sum sum;
};

static inline sqw_dtype precision_of(sqw_dtype dtype)
{
    return dtype == SQW_FLOAT64 ? SQW_FLOAT64 : SQW_FLOAT32;
}

/* kernels/convolve.cu */
template <typename Real> sqw_status convolve(queue q, const conv_task &task);

/* kernels/activations.cu. `at` is the activation's argument or result, and may be `to`. */
template <typename Real>
sqw_status apply_softmax(queue q, sqw_activation activation, const sqw_batch &rows);
template <typename Real>
sqw_status activation_backward(queue q, sqw_activation activation, const sqw_batch &at,
                               const sqw_batch &gradient, const sqw_batch &to);

/* kernels/parameter_gradients.cu. The first two need row_infos. */
template <typename Real> sqw_status sum_weight_gradient(queue q, const gradient_task &task);
template <typename Real> sqw_status sum_bias_gradient(queue q, const gradient_task &task);
template <typename Real> sqw_status sum_padding_gradient(queue q, const gradient_task &task);

} // namespace sqw

#endif
