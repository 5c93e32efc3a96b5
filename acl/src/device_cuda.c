/* An NVIDIA GPU as the device. */
#include "device.h"
#include "error.h"

#ifdef SQW_ACL_WITH_CUDA

#include <cuda_runtime_api.h>

static aclError judge(const char *call, cudaError_t error)
{
    if (error == cudaSuccess)
        return ACL_SUCCESS;
    const aclError code = error == cudaErrorMemoryAllocation ? ACL_ERROR_BAD_ALLOC
                          : error == cudaErrorInvalidDevice || error == cudaErrorInvalidValue
                              ? ACL_ERROR_INVALID_PARAM
                              : ACL_ERROR_FAILURE;
    (void)cudaGetLastError(); /* or a later launch would be blamed for it */
    return ACL_FAIL(code, "%s failed: %s", call, cudaGetErrorString(error));
}

#define CALL(function, ...) judge(#function, function(__VA_ARGS__))

static aclError choose(int32_t index)
{
    return CALL(cudaSetDevice, index);
}

static aclError current(sqw_device *device)
{
    device->kind = SQW_CUDA;
    return CALL(cudaGetDevice, &device->index);
}

static aclError wait_for_device(int32_t index)
{
    int previous;
    ACL_TRY(CALL(cudaGetDevice, &previous));
    ACL_TRY(choose(index));
    const aclError waited = judge("cudaDeviceSynchronize", cudaDeviceSynchronize());
    ACL_TRY(choose(previous));
    return waited;
}

static aclError create_stream(aclrtStream *stream)
{
    cudaStream_t created;
    ACL_TRY(CALL(cudaStreamCreate, &created));
    *stream = created;
    return ACL_SUCCESS;
}

static aclError destroy_stream(aclrtStream stream)
{
    return CALL(cudaStreamDestroy, stream);
}

static aclError wait_for_stream(aclrtStream stream)
{
    return CALL(cudaStreamSynchronize, stream);
}

static aclError allocate(void **memory, size_t bytes)
{
    return CALL(cudaMalloc, memory, bytes);
}

static aclError release(void *memory)
{
    return CALL(cudaFree, memory);
}

/* cudaMemcpy may return before a copy to the device has arrived. */
static aclError copy(void *to, const void *from, size_t bytes)
{
    ACL_TRY(CALL(cudaMemcpy, to, from, bytes, cudaMemcpyDefault));
    return wait_for_stream(NULL);
}

const sqw_acl_device sqw_acl_cuda = {
    .choose = choose,
    .current = current,
    .wait = wait_for_device,
    .create_stream = create_stream,
    .destroy_stream = destroy_stream,
    .wait_for_stream = wait_for_stream,
    .allocate = allocate,
    .release = release,
    .copy = copy,
};

#endif
