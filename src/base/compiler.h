/* The few compiler features that the sources lean on, spelt once for gcc, clang and nvcc. */
#ifndef SQW_BASE_COMPILER_H
#define SQW_BASE_COMPILER_H

/* A function that must melt into its caller, on the host and on the GPU. */
#ifdef __CUDACC__
#define SQW_INLINE static __host__ __device__ __forceinline__
#else
#define SQW_INLINE static inline __attribute__((always_inline))
#endif

/* Before a loop whose bound is a constant once inlined: unroll it, so that arrays stay in
 * registers. */
#if defined(__CUDA_ARCH__)
#define UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define UNROLL
#elif defined(__clang__)
#define UNROLL _Pragma("clang loop unroll(full)")
#else
#define UNROLL _Pragma("GCC unroll 32")
#endif

/* On a struct that a GPU should move in one instruction. */
#ifdef __CUDACC__
#define SQW_GPU_ALIGNED(bytes) __attribute__((aligned(bytes)))
#else
#define SQW_GPU_ALIGNED(bytes)
#endif

#define SQW_COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))

#endif
