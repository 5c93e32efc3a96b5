#include "cuda/device.cuh"

extern "C" {
#include "seqwave/runtime.h"
}

namespace sqw
{

constexpr int BLOCKS_PER_MULTIPROCESSOR = 64; /* enough waves that the last one hardly counts */

sqw_status check_cuda(const char *call, cudaError_t error)
{
    if (error == cudaSuccess)
        return SQW_OK;
    (void)cudaGetLastError();
    return sqw_fail(error == cudaErrorMemoryAllocation ? SQW_OUT_OF_MEMORY : SQW_DEVICE_ERROR,
                    "%s failed: %s", call, cudaGetErrorString(error));
}

sqw_status device_scope::enter(int index)
{
    int current;
    CUDA_TRY(cudaGetDevice, &current);
    if (current != index) {
        CUDA_TRY(cudaSetDevice, index);
        previous = current;
    }
    return SQW_OK;
}

device_scope::~device_scope()
{
    if (previous >= 0)
        (void)cudaSetDevice(previous);
}

static sqw_status check_present(int index)
{
    int count;
    const cudaError_t error = cudaGetDeviceCount(&count);
    if (error != cudaSuccess) {
        (void)cudaGetLastError();
        return sqw_fail(SQW_UNSUPPORTED,
                        "the device is cuda:%d, but this machine has no GPU and driver that "
                        "CUDA %d can use (%s)",
                        index, CUDART_VERSION / 1000, cudaGetErrorString(error));
    }
    if (index < 0 || index >= count)
        return sqw_invalid("the device is cuda:%d, but this machine has cuda:0 to cuda:%d", index,
                           count - 1);
    return SQW_OK;
}

static sqw_status describe_gpu(int index, gpu *device)
{
    SQW_TRY(check_present(index));
    int generation, multiprocessors;
    CUDA_TRY(cudaDeviceGetAttribute, &generation, cudaDevAttrComputeCapabilityMajor, index);
    if (generation < 8)
        return sqw_fail(SQW_UNSUPPORTED,
                        "cuda:%d has compute capability %d.x, but seqwave needs 8.0 or later",
                        index, generation);
    CUDA_TRY(cudaDeviceGetAttribute, &multiprocessors, cudaDevAttrMultiProcessorCount, index);
    CUDA_TRY(cudaDeviceGetAttribute, &device->shared_limit, cudaDevAttrMaxSharedMemoryPerBlockOptin,
             index);
    device->index = index;
    device->max_blocks = multiprocessors * BLOCKS_PER_MULTIPROCESSOR;
    return SQW_OK;
}

/* Tables are filled on a stream of their own, and are ready for any other when this returns. */
sqw_status prepare_state(const sqw_problem *problem, gpu *state, state_filler *fill)
{
    SQW_TRY(describe_gpu(problem->device.index, state));
    if (!fill)
        return SQW_OK;
    device_scope scope;
    SQW_TRY(scope.enter(state->index));
    cudaStream_t stream;
    CUDA_TRY(cudaStreamCreateWithFlags, &stream, cudaStreamNonBlocking);
    const sqw_status status = fill(problem, state, {state, stream});
    const cudaError_t waited = cudaStreamSynchronize(stream);
    (void)cudaStreamDestroy(stream);
    return status != SQW_OK ? status : check_cuda("cudaStreamSynchronize", waited);
}

void release_state(void *state)
{
    const gpu *device = (const gpu *)state;
    device_scope scope;
    if (!device->table_count || scope.enter(device->index) != SQW_OK)
        return;
    (void)cudaDeviceSynchronize(); /* cudaFree may wait for enqueued runs, but need not */
    for (int i = 0; i < device->table_count; i++)
        (void)cudaFree(device->tables[i]);
}

sqw_scratch no_scratch(const sqw_job *)
{
    return {};
}

sqw_status add_table(gpu *state, queue q, const void *host, int64_t bytes, void **table)
{
    *table = nullptr;
    if (!bytes)
        return SQW_OK;
    if (state->table_count == SQW_COUNT(state->tables))
        return sqw_fail(SQW_OUT_OF_MEMORY, "a plan has room for %d tables", state->table_count);
    CUDA_TRY(cudaMalloc, table, (size_t)bytes);
    state->tables[state->table_count++] = *table;
    if (host) {
        CUDA_TRY(cudaMemcpyAsync, *table, host, (size_t)bytes, cudaMemcpyHostToDevice, q.stream);
        CUDA_TRY(cudaStreamSynchronize, q.stream); /* so that the caller may free it */
    }
    return SQW_OK;
}

/* A kernel's argument is copied when it is launched, so offsets that travel in one need neither a
 * wait nor pinned memory, and a captured graph keeps them. An argument has at most 4 KiB. */
struct parcel {
    int64_t *to;
    int64_t count;
    int64_t offsets[496];
};

KERNEL(THREADS) unpack(TASK(parcel) p)
{
    for (int64_t i = grid_thread(); i < p.count; i += grid_threads())
        p.to[i] = p.offsets[i];
}

} // namespace sqw

sqw_status sqw_upload_offsets(const int64_t *offsets, int64_t count, int64_t *device_offsets,
                              sqw_device device, void *stream)
{
    using namespace sqw;
    if (device.kind != SQW_CUDA)
        return sqw_invalid("the device is %s, but only a GPU has a copy of the offsets",
                           sqw_device_text(device).text);
    if (count < 0)
        return sqw_invalid("count is %" PRId64 ", but must be at least 0", count);
    SQW_TRY(check_present(device.index));
    if (!count)
        return SQW_OK;
    SQW_REQUIRE(offsets);
    SQW_REQUIRE(device_offsets);

    device_scope scope;
    SQW_TRY(scope.enter(device.index));
    gpu target = {};
    target.max_blocks = 1;
    parcel p = {};
    for (int64_t sent = 0; sent < count; sent += p.count) {
        p.to = device_offsets + sent;
        p.count = sqw_min(count - sent, SQW_COUNT(p.offsets));
        memcpy(p.offsets, offsets + sent, (size_t)p.count * sizeof *offsets);
        SQW_TRY(launch({&target, (cudaStream_t)stream}, unpack, {1}, p));
    }
    return SQW_OK;
}
