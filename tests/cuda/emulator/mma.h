/* The half-precision types, and the tensor cores' 16x16x16 products. CUDA does not say which lane
 * holds what; here each owns half a row of the result, and keeps the operands for it. */
#ifndef EMULATOR_MMA_H
#define EMULATOR_MMA_H

#include "base/scalar.h"
#include "cuda_runtime.h"

template <uint16_t (*narrowed)(float), float (*widened)(uint16_t)> struct emulated_half {
    uint16_t bits;

    emulated_half() = default;
    emulated_half(float value) : bits(narrowed(value)) {}
    operator float() const { return widened(bits); }
};

typedef emulated_half<sqw_to_float16, sqw_from_float16> __half;
typedef emulated_half<sqw_to_bfloat16, sqw_from_bfloat16> __nv_bfloat16;

namespace nvcuda::wmma
{

struct matrix_a {
    static constexpr int rows = 1, columns = 16;
};

struct matrix_b {
    static constexpr int rows = 16, columns = 8;
};

struct accumulator {
    static constexpr int rows = 1, columns = 8;
};

struct row_major {
    static constexpr bool transposed = false;
};

struct col_major {
    static constexpr bool transposed = true;
};

enum layout_t { mem_row_major };

template <typename Use, int M, int N, int K, typename T, typename Layout = row_major>
struct fragment {
    static_assert(M == 16 && N == 16 && K == 16, "no other shape is emulated");
    float held[Use::rows][Use::columns];

    /* Where held[i][j] lies in a matrix. */
    static size_t index(int i, int j, unsigned pitch)
    {
        const unsigned lane = threadIdx.x % WARP_LANES;
        const size_t row = Use::rows == 1 ? lane / 2 : i;
        const size_t column = Use::columns == 8 ? lane % 2 * 8 + j : j;
        return Layout::transposed ? column * pitch + row : row * pitch + column;
    }
};

template <typename T> static void check_matrix(const T *matrix, unsigned pitch)
{
    if ((uintptr_t)matrix % 32 || pitch * sizeof(T) % 16)
        emulator_stop("a fragment's matrix must be aligned to 32 bytes, and its pitch to 16");
    if (emulator_exchange((uintptr_t)matrix, threadIdx.x & -WARP_LANES) != (uintptr_t)matrix)
        emulator_stop("the lanes of a warp name different matrices");
}

typedef fragment<accumulator, 16, 16, 16, float> sums;

static inline void fill_fragment(sums &f, float value)
{
    for (float &sum : f.held[0])
        sum = value;
}

template <typename Use, typename T, typename Layout>
static void load_matrix_sync(fragment<Use, 16, 16, 16, T, Layout> &f, const T *from, unsigned pitch)
{
    check_matrix(from, pitch);
    for (int i = 0; i < Use::rows; i++)
        for (int j = 0; j < Use::columns; j++)
            f.held[i][j] = from[f.index(i, j, pitch)];
}

static inline void store_matrix_sync(float *to, const sums &f, unsigned pitch, layout_t)
{
    check_matrix(to, pitch);
    for (int j = 0; j < accumulator::columns; j++)
        to[f.index(0, j, pitch)] = f.held[0][j];
}

template <typename T, typename LayoutA, typename LayoutB>
static void mma_sync(sums &d, const fragment<matrix_a, 16, 16, 16, T, LayoutA> &a,
                     const fragment<matrix_b, 16, 16, 16, T, LayoutB> &b, const sums &c)
{
    emulator_sync_warp(__LINE__);
    d = c;
    for (int k = 0; k < 16; k++)
        for (int j = 0; j < accumulator::columns; j++)
            d.held[0][j] += a.held[0][k] * b.held[k][j];
}

} // namespace nvcuda::wmma

#endif
