/* CUDA C++ as plain C++: the keywords, built-ins and typed launches that src/cuda uses. */
#ifndef EMULATOR_CUDA_RUNTIME_H
#define EMULATOR_CUDA_RUNTIME_H

#include <stdlib.h>
#include <string.h>

#include "emulator.h"

#define __host__
#define __device__
#define __global__
#define __shared__
#define __grid_constant__
#define __launch_bounds__(...)
#define __forceinline__ inline
#define __noinline__ __attribute__((noinline))
#define __align__(bytes) __attribute__((aligned(bytes)))

#define __syncthreads() ((void)emulator_sync_block(__LINE__, false))
#define __syncthreads_or(vote) emulator_sync_block(__LINE__, vote)

struct __align__(16) uint4
{
    unsigned x, y, z, w;
};

static inline unsigned __umulhi(unsigned a, unsigned b)
{
    return (unsigned)((uint64_t)a * b >> 32);
}

template <typename T> static T min(T a, T b)
{
    return a < b ? a : b;
}

template <typename T> static T max(T a, T b)
{
    return a < b ? b : a;
}

template <typename T> static T __ldg(const T *at)
{
    return *at;
}

template <typename T> static T atomicMax(T *at, T value)
{
    const T old = *at;
    *at = old < value ? value : old;
    return old;
}

template <typename T> static T __shfl_xor_sync(unsigned lanes, T value, int flip)
{
    if (lanes != ~0U || flip >= WARP_LANES)
        emulator_stop("only shuffles of a whole warp are emulated");
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof value);
    bits = emulator_exchange(bits, threadIdx.x ^ (unsigned)flip);
    memcpy(&value, &bits, sizeof value);
    return value;
}

enum cudaFuncAttribute { cudaFuncAttributeMaxDynamicSharedMemorySize };

template <typename Argument>
static cudaError_t cudaFuncSetAttribute(void (*kernel)(Argument), cudaFuncAttribute, int bytes)
{
    return emulator_allow_shared((any_kernel *)kernel, bytes);
}

template <typename Argument>
static cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t *config, void (*kernel)(Argument),
                                      Argument argument)
{
    static_assert(sizeof argument <= 4096, "a kernel's arguments are limited to 4 KiB");
    const auto call = [](any_kernel *erased, const void *copy) {
        ((void (*)(Argument))erased)(*(const Argument *)copy);
    };
    const emulated_launch launch = {*config, (any_kernel *)kernel, call, &argument,
                                    sizeof argument};
    return emulator_enqueue(&launch);
}

#endif
