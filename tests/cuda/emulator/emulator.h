/* Two GPUs, emulated on the host, for the unchanged sources of src/cuda. It takes the least
 * forgiving course that CUDA allows, so that a kernel's faults show:
 *
 * - Work runs only when something waits for its stream.
 * - Device memory starts as NaN, ends at a guard page, and cannot be touched by the host. A kernel
 *   that follows a pointer of its argument into host memory, or another device's, faults.
 * - A warp runs from one barrier to the next before another starts, and so does each of its lanes.
 *   Every other block goes in reverse, and SEQWAVE_TEST_REVERSED=1 swaps which, so a missing
 *   barrier changes the result. Threads that wait at different barriers stop the program.
 * - Shared memory starts as NaN, and so does the target of an asynchronous copy until it is
 * awaited.
 *
 * It says nothing about speed, registers, or what nvcc makes of the source. */
#ifndef EMULATOR_EMULATOR_H
#define EMULATOR_EMULATOR_H

#include <stdbool.h>
#include <stdint.h>

#include "cuda_runtime_api.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { WARP_LANES = 32, MOST_THREADS = 1024, MOST_SHARED_BYTES = 227 << 10, UNWRITTEN = 0xFF };

typedef struct dim3 {
    unsigned x, y, z;
} dim3;

typedef struct cudaLaunchConfig_t {
    dim3 gridDim, blockDim;
    size_t dynamicSmemBytes;
    cudaStream_t stream;
} cudaLaunchConfig_t;

typedef void any_kernel(void);

typedef struct emulated_launch {
    cudaLaunchConfig_t config;
    any_kernel *kernel;
    void (*call)(any_kernel *kernel, const void *argument);
    void *argument;
    size_t argument_bytes;
} emulated_launch;

/* runtime.c */
cudaError_t emulator_enqueue(const emulated_launch *launch);
cudaError_t emulator_allow_shared(any_kernel *kernel, int bytes);
__attribute__((noreturn)) void emulator_stop(const char *fault);

/* memory.c. The owner of an address is a device's index, or one of these. */
enum { HOST_MEMORY = -1, NO_MEMORY = -2 };
void *emulator_allocate(int device, size_t bytes);
bool emulator_free(void *memory);
int emulator_owner(uintptr_t at);
void emulator_open_memory(bool open);

/* threads.c. All but the first are for kernels; `site` tells one barrier from another. */
extern dim3 threadIdx, blockIdx, blockDim, gridDim;
void emulator_run(const emulated_launch *launch);
bool emulator_sync_block(int site, bool vote); /* whether any thread voted */
void emulator_sync_warp(int site);
uint64_t emulator_exchange(uint64_t value, unsigned with_thread);
void emulator_start_copy(void *to, const void *from, size_t bytes);
void emulator_commit_copies(void);
void emulator_await_copies(size_t groups_left);

#ifdef __cplusplus
}
#endif

#endif
