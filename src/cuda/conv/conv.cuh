/* sequence_conv on the GPU, as products of matrices that never exist. With A[row][tap, channel] the
 * input rows that each output row reads, and G the gradient from before the activation:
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

/* Weights as one matrix: row tap*padded_inputs + i, column group*padded_outputs + o. For tiles it
 * is filled out with zeros to whole chunks, steps and tiles. With too few outputs to a group for
 * that, each is a thread's own sum. */
struct filter_bank {
    sqw_dtype dtype;
    int64_t taps, groups, inputs, outputs; /* the last two of one group */
    bool is_tiled;
    bool is_transposed; /* the inputs are the filters */
    int64_t padded_inputs, padded_outputs, depth;
    char *data;

    __host__ __device__ int64_t width() const { return groups * padded_outputs; }
};

struct conv_task {
    sqw_taps taps;
    filter_bank bank;
    sqw_batch source, target;
    array_view bias, padding_data;
    sqw_activation activation; /* softmax is left to apply_softmax */
    sweep threads;
};

/* A row of a task's target, and the sequence of its source that it reads. */
struct row_note {
    char *target;
    const char *source;
    int64_t length, row;
};

DEVICE row_note note_row(const conv_task &t, int64_t row)
{
    const place at = place_of(t.target, row);
    const extent source = extent_of(t.source, at.sequence);
    return {at.data, source.data, source.length, at.row};
}

/* Some numbers; zeros if `data` is NULL. */
struct strided {
    const char *data;
    int64_t stride;
};

/* The source row that one tap of a target row reads, from column `first`. */
DEVICE strided tap_row(const conv_task &t, const row_note &note, int64_t tap, int64_t first)
{
    const int64_t position = t.bank.is_transposed
                                 ? sqw_tap_reader(&t.taps, note.row, tap, note.length)
                                 : sqw_tap_position(&t.taps, note.row, tap);
    if (position >= 0 && position < note.length)
        return {note.source + (position * t.source.row_stride + first * t.source.column_stride),
                t.source.column_stride};
    const int64_t row = sqw_padding_row(&t.taps, position, note.length);
    if (!t.padding_data.data || row < 0 || row >= sqw_padding_rows(&t.taps))
        return {nullptr, 0};
    return {t.padding_data.at(0, row, first), t.padding_data.strides[2]};
}

/* A sum over the batch is cut into slices whose size depends only on the shapes. Each slice's part
 * is kept in the working precision, as [slice][taps][rows][columns], and they are added in order.
 */
struct sliced_sum {
    array_view result;
    int64_t shape[3];
    int64_t slices, slice_length;
    char *parts;

    __host__ __device__ int64_t elements() const { return shape[0] * shape[1] * shape[2]; }
};

/* `forward.target` is G. */
struct gradient_task {
    conv_task forward;
    array_view weight;
    row_note *notes; /* of all G's rows */
    sliced_sum sum;
};

static inline sqw_dtype precision_of(sqw_dtype dtype)
{
    return dtype == SQW_FLOAT64 ? SQW_FLOAT64 : SQW_FLOAT32;
}

/* kernels/convolve.cu */
template <typename Real> sqw_status convolve(queue q, const conv_task &task);

/* kernels/activations.cu. `at` is the activation's argument or result, and may be `to`. */
template <typename Real> sqw_status apply_softmax(queue q, const sqw_batch &rows);
template <typename Real>
sqw_status pull_back(queue q, sqw_activation activation, const sqw_batch &at,
                     const sqw_batch &gradient, const sqw_batch &to);

/* kernels/parameter_gradients.cu. The first two need the notes. */
template <typename Real> sqw_status sum_weight_gradient(queue q, const gradient_task &task);
template <typename Real> sqw_status sum_bias_gradient(queue q, const gradient_task &task);
template <typename Real> sqw_status sum_padding_gradient(queue q, const gradient_task &task);

} // namespace sqw

#endif
