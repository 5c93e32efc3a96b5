/* mirror_pad's common case, in 32-bit arithmetic: a dense batch with one or two axes that are
 * mirrored once, written to contiguous memory. A thread finds each word's source from its number.
 */
#ifndef SQW_CUDA_PAD_FLAT_CUH
#define SQW_CUDA_PAD_FLAT_CUH

#include "cuda/device.cuh"

extern "C" {
#include "ops/mirror_pad.h"
}

namespace sqw
{
namespace
{

constexpr int FLAT_WORDS = 8;           /* loads that a thread has in flight */
constexpr int64_t FLAT_LIMIT = 1 << 30; /* on every count and offset, in words */

/* Divides numbers below 2^31 by a value from 2 up, with one multiplication. */
struct divisor_32 {
    uint32_t negated, multiplier, shift; /* a multiply-add cannot negate for free */

    /* Returns the remainder, and leaves the quotient in `n`. */
    __device__ int split(uint32_t &n) const
    {
        const uint32_t whole = n;
        n = __umulhi(n, multiplier) >> shift;
        return (int)(whole + n * negated);
    }
};

inline divisor_32 divisor_32_of(int64_t value)
{
    uint32_t shift = 0;
    while (INT64_C(2) << shift < value)
        shift++;
    return {(uint32_t)-value, (uint32_t)sqw_ceil_div(INT64_C(1) << (32 + shift), value), shift};
}

/* An output o before the input reads low - o, and an index i past its end reads high - i. */
struct flat_axis {
    divisor_32 outputs;
    int before, low, high, stride;

    __device__ int offset_of(uint32_t &rest) const
    {
        const int output = outputs.split(rest), i = max(output - before, low - output);
        return min(i, high - i) * stride;
    }
};

struct flat_task {
    const void *from;
    void *to;
    uint32_t words;
    divisor_32 cell;
    int axis_count;
    flat_axis axes[2]; /* innermost first */
    int outer_stride;
};

template <typename Word, int AXES, bool HAS_CELLS> KERNEL(THREADS) copy_flat(TASK(flat_task) t)
{
    constexpr uint32_t SPAN = FLAT_WORDS * THREADS;
    for (uint32_t first = blockIdx.x * SPAN + threadIdx.x; first < t.words;
         first += gridDim.x * SPAN) {
        Word words[FLAT_WORDS];
        UNROLL
        for (uint32_t i = 0; i < FLAT_WORDS; i++) {
            uint32_t rest = min(first + i * THREADS, t.words - 1);
            int offset = HAS_CELLS ? t.cell.split(rest) : 0;
            UNROLL
            for (int a = 0; a < AXES; a++)
                offset += t.axes[a].offset_of(rest);
            words[i] = __ldg((const Word *)t.from + (offset + (int)rest * t.outer_stride));
        }
        Word *to = (Word *)t.to + first;
        UNROLL
        for (uint32_t i = 0; i < FLAT_WORDS; i++)
            if (i * THREADS < t.words - first)
                to[i * THREADS] = words[i];
    }
}

/* False if the geometry is not of this kind. */
inline bool describe_flat(const sqw_pad_geometry &g, int64_t word, flat_task *t)
{
    const int symmetric = g.mode == SQW_PAD_SYMMETRIC;
    int64_t words = g.cell_bytes / word, reach = words;
    if (g.sequences || words > FLAT_LIMIT)
        return false;
    *t = {g.plain, g.padded, 0, divisor_32_of(words), 0, {}, 0};
    for (int a = g.rank - 1; a >= 0; a--) {
        const sqw_pad_axis &axis = g.axes[a];
        const int64_t outputs = sqw_padded_size(&axis), stride = axis.plain_stride / word;
        if (axis.padded_stride != words * word || outputs < 2 || outputs > FLAT_LIMIT / words ||
            llabs(stride) > (FLAT_LIMIT - reach) / axis.size ||
            sqw_max(axis.before, axis.after) >= axis.size + symmetric)
            return false;
        words *= outputs;
        reach += llabs(stride) * axis.size;
        if (a == 0 && t->axis_count && outputs == axis.size)
            t->outer_stride = (int)stride;
        else if (t->axis_count == SQW_COUNT(t->axes))
            return false;
        else
            t->axes[t->axis_count++] = {divisor_32_of(outputs), (int)axis.before,
                                        (int)axis.before - symmetric,
                                        (int)(2 * axis.size - 2 + symmetric), (int)stride};
    }
    t->words = (uint32_t)words;
    return true;
}

template <typename Word> sqw_status launch_flat(queue q, const flat_task &t)
{
    void (*const kernels[2][2])(flat_task) = {
        {copy_flat<Word, 1, false>, copy_flat<Word, 1, true>},
        {copy_flat<Word, 2, false>, copy_flat<Word, 2, true>},
    };
    return launch(q, kernels[t.axis_count - 1][t.cell.negated != UINT32_MAX],
                  grid_for(sqw_ceil_div(t.words, FLAT_WORDS)), t);
}

} // namespace
} // namespace sqw

#endif
