/* One tile of a matrix product, C = A B, by a block of 256 threads.
 *
 * The main loop is a pipeline of three stages: A and B are copied into shared memory one step of
 * k at a time, two steps ahead of their use. float32 and float64 are multiplied by exact fused
 * multiply-adds, and the half types on tensor cores. C then replaces the operands in shared
 * memory, for the caller's epilogue. */
#ifndef SQW_CUDA_CONV_KERNELS_GEMM_CUH
#define SQW_CUDA_CONV_KERNELS_GEMM_CUH

#include <cuda_pipeline.h>
#include <mma.h>

#include "cuda/conv/conv.cuh"
#include "cuda/precision.cuh"

namespace sqw
{
namespace
{

template <typename T> struct __align__(CHUNK_BYTES) chunk_of
{
    static constexpr int count = CHUNK_BYTES / sizeof(T);
    T values[count];
};

/* A step of A is [row][inner], or if TRANSPOSED [inner][row]; one of B is [inner][column]. Each
 * pitch has a chunk to spare, against bank conflicts. */
template <typename T, bool TRANSPOSED> struct tile_layout {
    static constexpr int chunk = chunk_of<T>::count, step = STEP_CHUNKS * chunk;
    static constexpr int columns = tile_columns(sizeof(T)), stages = 3;
    static constexpr int a_pitch = (TRANSPOSED ? TILE_ROWS : step) + chunk;
    static constexpr int a_size = (TRANSPOSED ? step : TILE_ROWS) * a_pitch;
    static constexpr int b_pitch = columns + chunk, stage_size = a_size + step * b_pitch;
    static constexpr int c_pitch = columns + chunk_of<real>::count;
    static constexpr int shared_bytes = TILE_ROWS * c_pitch * sizeof(real);
    static_assert(stages * stage_size * sizeof(T) <= shared_bytes, "the operands must fit too");
};

/* A thread's sums: 8 rows, 16 apart, by two chunks of columns, half a tile apart. */
template <typename T, bool TRANSPOSED, bool IS_HALF = sizeof(T) == 2> struct accumulators {
    typedef tile_layout<T, TRANSPOSED> L;
    typedef chunk_of<T> chunk;
    static constexpr int ROWS = 8, SIDE = 16;
    chunk sums[ROWS][2];

    __device__ __forceinline__ accumulators() : sums() {}

    DEVICE int row(int i) { return (int)threadIdx.x / SIDE + i * SIDE; }
    DEVICE int column(int j) { return ((int)threadIdx.x % SIDE + j * SIDE) * L::chunk; }

    __device__ __forceinline__ void add(const T *a, const T *b)
    {
        for (int first = 0; first < L::step; first += L::chunk) {
            chunk right[L::chunk][2];
            UNROLL
            for (int k = 0; k < 2 * L::chunk; k++)
                right[k / 2][k % 2] =
                    *(const chunk *)(b + (first + k / 2) * L::b_pitch + column(k % 2));
            UNROLL
            for (int i = 0; i < ROWS; i++) {
                chunk left;
                if constexpr (TRANSPOSED) {
                    UNROLL
                    for (int k = 0; k < L::chunk; k++)
                        left.values[k] = a[(first + k) * L::a_pitch + row(i)];
                } else {
                    left = *(const chunk *)(a + row(i) * L::a_pitch + first);
                }
                UNROLL
                for (int k = 0; k < L::chunk; k++) {
                    UNROLL
                    for (int j = 0; j < 2 * L::chunk; j++) {
                        T &sum = sums[i][j / L::chunk].values[j % L::chunk];
                        sum =
                            vfma(left.values[k], right[k][j / L::chunk].values[j % L::chunk], sum);
                    }
                }
            }
        }
    }

    __device__ __forceinline__ void store(real *c) const
    {
        UNROLL
        for (int i = 0; i < 2 * ROWS; i++)
            *(chunk *)(c + row(i / 2) * L::c_pitch + column(i % 2)) = sums[i / 2][i % 2];
    }
};

template <typename Fragment, typename T>
DEVICE void load_fragment(Fragment &fragment, const T *at, unsigned pitch)
{
    nvcuda::wmma::load_matrix_sync(fragment, at, pitch);
}

/* For bfloat16, nvcc 13.0 loses sight of the address's being in shared memory, and then loads the
 * fragment word by word. Naming the state space in PTX gets ldmatrix, as float16 has. */
#ifdef __CUDA_ARCH__
#define BFLOAT16_LOADER(matrix, layout)                                                            \
    DEVICE void load_fragment(                                                                     \
        nvcuda::wmma::fragment<nvcuda::wmma::matrix_##matrix, 16, 16, 16, __nv_bfloat16,           \
                               nvcuda::wmma::layout##_major> &fragment,                            \
        const __nv_bfloat16 *at, unsigned pitch)                                                   \
    {                                                                                              \
        unsigned words[4];                                                                         \
        asm volatile("wmma.load." #matrix ".sync.aligned." #layout                                 \
                     ".m16n16k16.shared.bf16 {%0, %1, %2, %3}, [%4], %5;"                          \
                     : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])              \
                     : "r"((unsigned)__cvta_generic_to_shared(at)), "r"(pitch)                     \
                     : "memory");                                                                  \
        static_assert(sizeof fragment.x == sizeof words, "a lane holds eight numbers");            \
        memcpy((void *)fragment.x, words, sizeof words);                                           \
    }
BFLOAT16_LOADER(a, row)
BFLOAT16_LOADER(a, col)
BFLOAT16_LOADER(b, row)
#undef BFLOAT16_LOADER
#endif

/* A warp's sums: 2 by 4 fragments. */
template <typename T, bool TRANSPOSED> struct accumulators<T, TRANSPOSED, true> {
    typedef tile_layout<T, TRANSPOSED> L;
    static constexpr int SIDE = 16, DOWN = 2, ACROSS = 4;
    template <typename Use, typename Order>
    using operand = nvcuda::wmma::fragment<Use, SIDE, SIDE, SIDE, T, Order>;
    nvcuda::wmma::fragment<nvcuda::wmma::accumulator, SIDE, SIDE, SIDE, float> sums[DOWN][ACROSS];

    __device__ __forceinline__ accumulators()
    {
        UNROLL
        for (int i = 0; i < DOWN * ACROSS; i++)
            nvcuda::wmma::fill_fragment(sums[i / ACROSS][i % ACROSS], 0.0F);
    }

    DEVICE int row(int i) { return ((int)threadIdx.x / WARP / 2 * DOWN + i) * SIDE; }
    DEVICE int column(int j) { return ((int)threadIdx.x / WARP % 2 * ACROSS + j) * SIDE; }

    template <typename Order> __device__ __forceinline__ void add_in(const T *a, const T *b)
    {
        using namespace nvcuda::wmma;
        UNROLL
        for (int k = 0; k < L::step; k += SIDE) {
            operand<matrix_a, Order> left[DOWN];
            UNROLL
            for (int i = 0; i < DOWN; i++)
                load_fragment(left[i],
                              a + (TRANSPOSED ? k * L::a_pitch + row(i) : row(i) * L::a_pitch + k),
                              L::a_pitch);
            UNROLL
            for (int j = 0; j < ACROSS; j++) {
                operand<matrix_b, row_major> right;
                load_fragment(right, b + k * L::b_pitch + column(j), L::b_pitch);
                UNROLL
                for (int i = 0; i < DOWN; i++)
                    mma_sync(sums[i][j], left[i], right, sums[i][j]);
            }
        }
    }

    __device__ __forceinline__ void add(const T *a, const T *b)
    {
        if constexpr (TRANSPOSED)
            add_in<nvcuda::wmma::col_major>(a, b);
        else
            add_in<nvcuda::wmma::row_major>(a, b);
    }

    __device__ __forceinline__ void store(float *c) const
    {
        UNROLL
        for (int i = 0; i < DOWN * ACROSS; i++)
            nvcuda::wmma::store_matrix_sync(c + row(i / ACROSS) * L::c_pitch + column(i % ACROSS),
                                            sums[i / ACROSS][i % ACROSS], L::c_pitch,
                                            nvcuda::wmma::mem_row_major);
    }
};

/* Fills a chunk of shared memory with `count` numbers from `first`, then zeros. */
template <typename T> DEVICE void fetch_chunk(T *to, strided from, int64_t first, int64_t count)
{
    if (!from.data || count <= 0) {
        *(uint4 *)to = {};
        return;
    }
    const char *at = from.data + first * from.stride;
    if (count >= chunk_of<T>::count && from.stride == sizeof(T) &&
        (uintptr_t)at % CHUNK_BYTES == 0) {
        __pipeline_memcpy_async(to, at, CHUNK_BYTES);
        return;
    }
    for (int i = 0; i < chunk_of<T>::count; i++, at += from.stride)
        to[i] = i < count ? *(const T *)at : T(0.0F);
}

/* fetch(a, b) starts to copy the next step. Returns C. A barrier must come before the call. */
template <typename T, bool TRANSPOSED, typename Fetch>
DEVICE const real *mainloop(int steps, Fetch fetch)
{
    typedef tile_layout<T, TRANSPOSED> L;
    T *const memory = (T *)shared_memory;
    accumulators<T, TRANSPOSED> sums;
    int stage = 0; /* the next to be filled */
    for (int step = 1 - L::stages; step < steps; step++) {
        if (step >= 0) {
            __pipeline_wait_prior(L::stages - 2);
            __syncthreads();
        }
        T *filled = memory + stage * L::stage_size;
        if (step + L::stages - 1 < steps)
            fetch(filled, filled + L::a_size);
        __pipeline_commit();
        stage = stage == L::stages - 1 ? 0 : stage + 1;
        const T *ready = memory + stage * L::stage_size;
        if (step >= 0)
            sums.add(ready, ready + L::a_size);
    }
    __syncthreads();
    sums.store((real *)shared_memory);
    __syncthreads();
    return (const real *)shared_memory;
}

/* Calls `use` with a value of dtype's C++ type. The half types belong to the 32-bit build. */
template <typename Use> sqw_status dispatch_dtype(sqw_dtype dtype, Use use)
{
#if SQW_REAL_BITS == 32
    if (dtype == SQW_FLOAT16)
        return use(__half());
    if (dtype == SQW_BFLOAT16)
        return use(__nv_bfloat16());
#endif
    (void)dtype;
    return use(real());
}

/* float64's sums need twice the registers. */
constexpr int RESIDENT_TILES = SQW_REAL_BITS == 32 ? 2 : 1;

} // namespace
} // namespace sqw

#endif
