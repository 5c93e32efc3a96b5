/* A plan's GPU and its tables there, and the launching of kernels. Every CUDA source includes
 * this first. */
#ifndef SQW_CUDA_DEVICE_CUH
#define SQW_CUDA_DEVICE_CUH

#include <cuda_runtime.h>
#include <math.h>
#include <stdio.h>

extern "C" {
#include "base/error.h"
#include "base/memory.h"
#include "base/scalar.h"
#include "base/tensor.h"
#include "cuda/engines.h"
}

/* A kernel's one argument is a struct. It stays in constant memory even if its address is taken. */
#define KERNEL(...) static __global__ void __launch_bounds__(__VA_ARGS__)
#define TASK(type) const __grid_constant__ type
#define DEVICE static __device__ __forceinline__

/* What kernels/ defines is declared as a template on the precision; this picks one. */
#define IN_PRECISION(dtype, function) ((dtype) == SQW_FLOAT64 ? function<double> : function<float>)

/* As many bytes as the launch asked for. No kernel has any other shared memory. */
extern __shared__ __align__(128) char shared_memory[];

namespace sqw
{

constexpr int WARP = 32;
constexpr int THREADS = 256; /* in a block, unless a kernel says otherwise */

/* Every engine's state starts with this. */
struct gpu {
    int index;
    int max_blocks;   /* in a grid; kernels loop over what is left */
    int shared_limit; /* bytes for a block */
    int table_count;
    void *tables[8];
};

/* A device, which is the current one, and a stream on it. */
struct queue {
    const gpu *device;
    cudaStream_t stream;
};

sqw_status check_cuda(const char *call, cudaError_t error);
#define CUDA_TRY(function, ...) SQW_TRY(sqw::check_cuda(#function, function(__VA_ARGS__)))

/* Makes a device current until the end of the scope. */
class device_scope
{
  public:
    sqw_status enter(int index);
    ~device_scope();

  private:
    int previous = -1;
};

/* These wrap an operator's own functions to make the members of its sqw_engine. `fill` may be
 * NULL. */
typedef sqw_status state_filler(const sqw_problem *problem, gpu *state, queue q);
sqw_status prepare_state(const sqw_problem *problem, gpu *state, state_filler *fill);
void release_state(void *state);
sqw_scratch no_scratch(const sqw_job *job);

template <state_filler *fill = nullptr> sqw_status prepare(const sqw_problem *problem, void *state)
{
    return prepare_state(problem, (gpu *)state, fill);
}

template <sqw_status (*pass)(const sqw_job *, queue)> sqw_status enqueue(const sqw_job *job)
{
    const gpu *device = (const gpu *)job->state;
    device_scope scope;
    SQW_TRY(scope.enter(device->index));
    return pass(job, {device, (cudaStream_t)job->args.stream});
}

/* Measures an engine's scratch, by running the function that takes it on an empty arena. */
template <auto take> sqw_scratch measure(const sqw_job *job)
{
    sqw_arena arena = {};
    (void)take(&arena, job);
    return {arena.used, 0, 0};
}

/* Device memory that lives as long as the plan, filled from `host` unless that is NULL. */
sqw_status add_table(gpu *state, queue q, const void *host, int64_t bytes, void **table);

/* Points `array` at a copy of itself on the device. NULL stays NULL. */
template <typename T> sqw_status move_to_device(gpu *state, queue q, T *&array, int64_t bytes)
{
    void *table = nullptr;
    if (array)
        SQW_TRY(add_table(state, q, array, bytes, &table));
    array = (T *)table;
    return SQW_OK;
}

struct grid {
    int64_t blocks; /* that would cover the work; fewer may be launched */
    int threads = THREADS;
    int shared_bytes = 0;
};

/* For a kernel that loops over items with a thread for each. */
static inline grid grid_for(int64_t items)
{
    return {sqw_ceil_div(items, THREADS)};
}

template <typename Task>
static sqw_status launch(queue q, void (*kernel)(Task), grid size, const Task &task)
{
    if (!size.blocks)
        return SQW_OK;
    /* The limit belongs to the kernel, which other plans share, so it is always the same. */
    if (size.shared_bytes > 48 << 10)
        CUDA_TRY(cudaFuncSetAttribute, kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                 q.device->shared_limit);
    cudaLaunchConfig_t config = {};
    config.gridDim = {(unsigned)sqw_min(size.blocks, q.device->max_blocks), 1, 1};
    config.blockDim = {(unsigned)size.threads, 1, 1};
    config.dynamicSmemBytes = (size_t)size.shared_bytes;
    config.stream = q.stream;
    return check_cuda("a kernel's launch", cudaLaunchKernelEx(&config, kernel, task));
}

/* for (int64_t i = grid_thread(); i < items; i += grid_threads()) */
DEVICE int64_t grid_thread()
{
    return (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
}

DEVICE int64_t grid_threads()
{
    return (int64_t)gridDim.x * blockDim.x;
}

} // namespace sqw

#endif
