/* The part of AscendCL's runtime that a program around aclStft needs, without an Ascend card.
 *
 * Device memory is host memory, and a stream's work is done when the call returns. With
 * SEQWAVE_ACL_DEVICE=cuda in the environment, which is read once, they are CUDA's memory and
 * streams. Every call may be made from any thread. */
#ifndef SEQWAVE_ACL_ACL_H
#define SEQWAVE_ACL_ACL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef int aclError;
typedef int32_t aclnnStatus;
typedef void *aclrtStream;
typedef void *aclrtContext;
typedef struct aclTensor aclTensor;
typedef struct aclOpExecutor aclOpExecutor;

enum {
    ACL_SUCCESS = 0,
    ACL_ERROR_INVALID_PARAM = 100000,
    ACL_ERROR_BAD_ALLOC = 200000,
    ACL_ERROR_FAILURE = 500001, /* the device is missing, or its runtime failed */

    /* A call that returns aclnnStatus reports its arguments with these. */
    ACLNN_SUCCESS = 0,
    ACLNN_ERR_PARAM_NULLPTR = 161001,
    ACLNN_ERR_PARAM_INVALID = 161002
};

typedef enum aclDataType {
    ACL_FLOAT = 0,
    ACL_FLOAT16 = 1,
    ACL_INT32 = 3,
    ACL_DOUBLE = 11,
    ACL_COMPLEX64 = 16,
    ACL_COMPLEX128 = 17
} aclDataType;

/* Both mean that the strides alone say where an element is. */
typedef enum aclFormat { ACL_FORMAT_NCHW = 0, ACL_FORMAT_ND = 2 } aclFormat;

typedef enum aclrtMemcpyKind {
    ACL_MEMCPY_HOST_TO_HOST = 0,
    ACL_MEMCPY_HOST_TO_DEVICE = 1,
    ACL_MEMCPY_DEVICE_TO_HOST = 2,
    ACL_MEMCPY_DEVICE_TO_DEVICE = 3
} aclrtMemcpyKind;

/* All three give the same memory. */
typedef enum aclrtMemMallocPolicy {
    ACL_MEM_MALLOC_HUGE_FIRST = 0,
    ACL_MEM_MALLOC_HUGE_ONLY = 1,
    ACL_MEM_MALLOC_NORMAL_ONLY = 2
} aclrtMemMallocPolicy;

/* aclInit checks that the device can be used, and ignores configPath. aclFinalize frees what the
 * library keeps between calls. */
aclError aclInit(const char *configPath);
aclError aclFinalize(void);

/* Why this thread's latest failed call failed, until its next failure; "" before the first. */
const char *aclGetRecentErrMsg(void);

/* On the host, every number from 0 up names the same device. Resetting one waits for its work,
 * and frees none of the caller's memory. */
aclError aclrtSetDevice(int32_t deviceId);
aclError aclrtResetDevice(int32_t deviceId);

/* A context stands for its device. A new one becomes the thread's current one. */
aclError aclrtCreateContext(aclrtContext *context, int32_t deviceId);
aclError aclrtDestroyContext(aclrtContext context);
aclError aclrtSetCurrentContext(aclrtContext context);

/* Wherever work is enqueued or awaited, NULL is the default stream. */
aclError aclrtCreateStream(aclrtStream *stream);
aclError aclrtDestroyStream(aclrtStream stream);
aclError aclrtSynchronizeStream(aclrtStream stream);

/* A size of 0 may be allocated, and NULL may be freed. */
aclError aclrtMalloc(void **devPtr, size_t size, aclrtMemMallocPolicy policy);
aclError aclrtFree(void *devPtr);

/* Copies `count` bytes into a buffer of `destMax`. */
aclError aclrtMemcpy(void *dst, size_t destMax, const void *src, size_t count,
                     aclrtMemcpyKind kind);

/* A view of the caller's device memory. `stride` and `offset` count elements, and NULL strides
 * mean contiguous. The view must lie within the storage, if storageDims is not NULL. The operator
 * that is given the tensor judges it; this returns NULL only without viewDims or without memory. */
aclTensor *aclCreateTensor(const int64_t *viewDims, uint64_t viewDimsNum, aclDataType dataType,
                           const int64_t *stride, int64_t offset, aclFormat format,
                           const int64_t *storageDims, uint64_t storageDimsNum, void *tensorData);
aclnnStatus aclDestroyTensor(const aclTensor *tensor); /* NULL is ignored */

/* A repeatable executor outlives its runs. Destroy it, and any executor that is never run. */
aclnnStatus aclSetAclOpExecutorRepeatable(aclOpExecutor *executor);
aclnnStatus aclDestroyAclOpExecutor(aclOpExecutor *executor);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
