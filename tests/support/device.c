#include "support/device.h"

#include <stdlib.h>
#include <string.h>

#include "support/harness.h"

static sqw_device device;

sqw_device test_device(void)
{
    return device;
}

bool on_cpu(void)
{
    return device.kind == SQW_CPU;
}

void require_cpu(void)
{
    if (!on_cpu())
        skip();
}

#ifdef TEST_WITH_CUDA

#include <cuda_runtime_api.h>

#include "seqwave/runtime.h"
#include "support/arena.h"
#include "support/checks.h"
#include "support/tensors.h"

static cudaStream_t stream;

void check_cuda(const char *file, int line, int error)
{
    if (error != cudaSuccess)
        fail_at(file, line, "CUDA failed: %s", cudaGetErrorString((cudaError_t)error));
}

/* Not the default stream, and one that does not wait for it. */
static const char *open_gpu(void)
{
    if (cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) != cudaSuccess)
        return "SEQWAVE_TEST_DEVICE is cuda, and this machine has no GPU";
    return NULL;
}

static void free_on_gpu(void *memory, size_t size)
{
    (void)size;
    (void)cudaFree(memory);
}

static void *allocate_on_gpu(size_t bytes)
{
    void *memory;
    assert_cuda_ok(cudaMalloc(&memory, bytes));
    arena_defer(free_on_gpu, memory, 0);
    return memory;
}

static void copy_and_wait(void *to, const void *from, size_t bytes)
{
    if (bytes)
        assert_cuda_ok(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream));
    assert_cuda_ok(cudaStreamSynchronize(stream));
}

/* The copy is aligned like the original, up to the widest access of a kernel. */
static void *copy_to_gpu(const sqw_tensor *host)
{
    const sqw_tensor span = span_of(host);
    const size_t bytes = (size_t)span.shape[0], skew = (uintptr_t)span.data % 16;
    if (!bytes)
        return NULL;
    char *copy = (char *)allocate_on_gpu(skew + bytes) + skew;
    copy_and_wait(copy, span.data, bytes);
    return copy + ((char *)host->data - (char *)span.data);
}

/* A malformed tensor is passed on for the library to refuse. */
const sqw_tensor *to_device(const sqw_tensor *host)
{
    if (!host || on_cpu() || sqw_tensor_check(host) != SQW_OK)
        return host;
    sqw_tensor *moved = view_of(*host);
    moved->device = device;
    moved->data = host->data ? copy_to_gpu(host) : NULL;
    if (host->offsets) {
        const int64_t count = host->sequences + 1;
        int64_t *offsets = allocate_on_gpu((size_t)count * sizeof *offsets);
        assert_ok(sqw_upload_offsets(host->offsets, count, offsets, device, stream));
        moved->device_offsets = offsets;
    }
    return moved;
}

void from_device(const sqw_tensor *host, const sqw_tensor *moved)
{
    if (host != moved && host->data)
        copy_and_wait(span_of(host).data, span_of(moved).data, (size_t)span_of(host).shape[0]);
}

void *device_stream(void)
{
    return stream;
}

#else

static const char *open_gpu(void)
{
    return "SEQWAVE_TEST_DEVICE is cuda, and these tests were built without CUDA";
}

const sqw_tensor *to_device(const sqw_tensor *host)
{
    return host;
}

void from_device(const sqw_tensor *host, const sqw_tensor *moved)
{
    assert_ptr_equal(host, moved);
}

void *device_stream(void)
{
    return NULL;
}

#endif

const char *open_test_device(void)
{
    const char *name = getenv("SEQWAVE_TEST_DEVICE");
    if (!name || strcmp(name, "cpu") == 0)
        return NULL;
    if (strcmp(name, "cuda") != 0) {
        print_error("SEQWAVE_TEST_DEVICE is \"%s\"; it must be cpu or cuda\n", name);
        exit(EXIT_FAILURE);
    }
    device.kind = SQW_CUDA;
    return open_gpu();
}

void choose_device(sqw_device_kind kind)
{
    device.kind = kind;
}
