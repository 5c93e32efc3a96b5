/* Devices, streams and graphs. One lock guards them all, and is held while kernels run. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "emulator.h"

enum { DEVICES = 2, SHARED_BYTES_UNASKED = 48 << 10, MOST_KERNELS = 256 };

/* Device 0 has the shared memory of an H100, and device 1 the least of any that is supported. */
static const int shared_limits[DEVICES] = {MOST_SHARED_BYTES, 99 << 10};

/* A kernel, or without one a memset. */
typedef struct emulated_work {
    struct emulated_work *next;
    emulated_launch launch;
    void *to;
    int byte;
    size_t bytes;
    _Alignas(16) char argument[];
} work;

typedef struct emulated_stream {
    struct emulated_stream *next;
    work *pending, *captured; /* newest first */
    int device;
    bool is_capturing, capture_is_spoilt;
} queue;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static queue default_streams[DEVICES] = {{.next = &default_streams[1]}, {.device = 1}};
static queue *streams = default_streams;
static _Thread_local int current_device;

static struct allowance {
    any_kernel *kernel;
    int bytes[DEVICES];
} allowances[MOST_KERNELS];

#define LOCKED(call) (pthread_mutex_lock(&lock), unlocked(call))

static cudaError_t unlocked(cudaError_t result)
{
    pthread_mutex_unlock(&lock);
    return result;
}

void emulator_stop(const char *fault)
{
    (void)fprintf(stderr, "The emulated GPU stopped: %s\n", fault);
    abort();
}

const char *cudaGetErrorString(cudaError_t error)
{
    static const char *const texts[] = {"no error",
                                        "invalid argument",
                                        "out of memory",
                                        "invalid device ordinal",
                                        "invalid configuration argument",
                                        "invalid resource handle",
                                        "operation not permitted when stream is capturing"};
    return texts[error];
}

cudaError_t cudaGetLastError(void)
{
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count)
{
    *count = DEVICES;
    return cudaSuccess;
}

cudaError_t cudaGetDevice(int *device)
{
    *device = current_device;
    return cudaSuccess;
}

cudaError_t cudaSetDevice(int device)
{
    if (device < 0 || device >= DEVICES)
        return cudaErrorInvalidDevice;
    current_device = device;
    return cudaSuccess;
}

/* With one multiprocessor, grids are small and kernels have to loop. */
cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attribute, int device)
{
    if (device < 0 || device >= DEVICES)
        return cudaErrorInvalidDevice;
    *value = attribute == cudaDevAttrComputeCapabilityMajor ? 8
             : attribute == cudaDevAttrMultiProcessorCount  ? 1
                                                            : shared_limits[device];
    return cudaSuccess;
}

static queue *named(cudaStream_t given)
{
    return given ? given : &default_streams[current_device];
}

static void push(work **list, const work *model)
{
    work *added = malloc(sizeof *added + model->launch.argument_bytes);
    if (!added)
        emulator_stop("the host is out of memory");
    *added = *model;
    if (model->launch.kernel)
        added->launch.argument =
            memcpy(added->argument, model->launch.argument, model->launch.argument_bytes);
    added->next = *list;
    *list = added;
}

static void push_all(work **list, const work *models)
{
    if (models) {
        push_all(list, models->next);
        push(list, models);
    }
}

static void discard(work *list)
{
    for (work *next; list; list = next) {
        next = list->next;
        free(list);
    }
}

static void perform(const work *list)
{
    if (!list)
        return;
    perform(list->next);
    if (list->launch.kernel)
        emulator_run(&list->launch);
    else
        memset(list->to, list->byte, list->bytes);
}

/* A capture allows neither a wait nor an allocation, and fails once one has been tried. */
static cudaError_t spoil_capture(queue *s)
{
    s->capture_is_spoilt = true;
    return cudaErrorStreamCaptureUnsupported;
}

/* Waits for one stream, or with NULL for all. */
static cudaError_t drain(const queue *only)
{
    for (queue *s = streams; s; s = s->next) {
        if (s->is_capturing)
            return spoil_capture(s);
        if (s->pending && (!only || s == only)) {
            emulator_open_memory(true);
            perform(s->pending);
            emulator_open_memory(false);
            discard(s->pending);
            s->pending = NULL;
        }
    }
    return cudaSuccess;
}

static cudaError_t submit(queue *s, const work *model)
{
    if (s->device != current_device)
        return cudaErrorInvalidResourceHandle;
    push(s->is_capturing ? &s->captured : &s->pending, model);
    return cudaSuccess;
}

static int *allowance_of(any_kernel *kernel)
{
    struct allowance *a = allowances;
    while (a->kernel && a->kernel != kernel)
        if (++a == allowances + MOST_KERNELS)
            emulator_stop("there are more kernels than are emulated");
    a->kernel = kernel;
    return &a->bytes[current_device];
}

static cudaError_t allow_shared(any_kernel *kernel, int bytes)
{
    if (bytes > shared_limits[current_device])
        return cudaErrorInvalidValue;
    *allowance_of(kernel) = bytes;
    return cudaSuccess;
}

cudaError_t emulator_allow_shared(any_kernel *kernel, int bytes)
{
    return LOCKED(allow_shared(kernel, bytes));
}

/* Makes every word that points outside the device an address that faults. One that only looks like
 * a pointer ends in a struct's padding, where the change does no harm. */
static void spoil_foreign_pointers(const emulated_launch *launch)
{
    for (size_t at = 0; at + sizeof(uintptr_t) <= launch->argument_bytes; at += sizeof(uintptr_t)) {
        uintptr_t word;
        memcpy(&word, (char *)launch->argument + at, sizeof word);
        const int owner = word >> 44 && !(word >> 48) ? emulator_owner(word) : NO_MEMORY;
        if (owner != NO_MEMORY && owner != current_device)
            word |= (uintptr_t)1 << 54;
        memcpy((char *)launch->argument + at, &word, sizeof word);
    }
}

static cudaError_t enqueue(const emulated_launch *launch)
{
    const dim3 grid = launch->config.gridDim, block = launch->config.blockDim;
    if (!grid.x || grid.x > INT32_MAX || !block.x || block.x > MOST_THREADS)
        return cudaErrorInvalidConfiguration;
    if (grid.y != 1 || grid.z != 1 || block.y != 1 || block.z != 1 || block.x % WARP_LANES)
        emulator_stop("only rows of blocks, each a row of whole warps, are emulated");
    const int allowed = *allowance_of(launch->kernel);
    if (launch->config.dynamicSmemBytes > (size_t)(allowed ? allowed : SHARED_BYTES_UNASKED))
        return cudaErrorInvalidValue;
    spoil_foreign_pointers(launch);
    return submit(named(launch->config.stream), &(work){.launch = *launch});
}

cudaError_t emulator_enqueue(const emulated_launch *launch)
{
    return LOCKED(enqueue(launch));
}

cudaError_t cudaMemsetAsync(void *to, int byte, size_t bytes, cudaStream_t stream)
{
    const work model = {.to = to, .byte = byte, .bytes = bytes};
    return LOCKED(emulator_owner((uintptr_t)to) == current_device ? submit(named(stream), &model)
                                                                  : cudaErrorInvalidValue);
}

static cudaError_t allocate(void **memory, size_t bytes)
{
    for (queue *s = streams; s; s = s->next)
        if (s->is_capturing)
            return spoil_capture(s);
    *memory = bytes ? emulator_allocate(current_device, bytes) : NULL;
    return *memory || !bytes ? cudaSuccess : cudaErrorMemoryAllocation;
}

cudaError_t cudaMalloc(void **memory, size_t bytes)
{
    return LOCKED(allocate(memory, bytes));
}

static cudaError_t release(void *memory)
{
    const cudaError_t waited = drain(NULL);
    return waited || !memory || emulator_free(memory) ? waited : cudaErrorInvalidValue;
}

cudaError_t cudaFree(void *memory)
{
    return LOCKED(release(memory));
}

/* The host's memory is pageable, so even the asynchronous copy waits. */
static cudaError_t copy(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind,
                        const queue *s)
{
    const cudaError_t waited = drain(s);
    if (waited || !bytes)
        return waited;
    const void *on_device = kind == cudaMemcpyHostToDevice ? to : from;
    if (kind != cudaMemcpyDefault && emulator_owner((uintptr_t)on_device) < 0)
        return cudaErrorInvalidValue;
    emulator_open_memory(true);
    memcpy(to, from, bytes);
    emulator_open_memory(false);
    return cudaSuccess;
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind)
{
    return LOCKED(copy(to, from, bytes, kind, NULL));
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind,
                            cudaStream_t stream)
{
    return LOCKED(copy(to, from, bytes, kind, named(stream)));
}

cudaError_t cudaDeviceSynchronize(void)
{
    return LOCKED(drain(NULL));
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    return LOCKED(drain(named(stream)));
}

static cudaError_t create(cudaStream_t *made)
{
    *made = malloc(sizeof **made);
    if (!*made)
        return cudaErrorMemoryAllocation;
    **made = (queue){.next = streams, .device = current_device};
    streams = *made;
    return cudaSuccess;
}

cudaError_t cudaStreamCreate(cudaStream_t *stream)
{
    return LOCKED(create(stream));
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags)
{
    return flags == cudaStreamNonBlocking ? cudaStreamCreate(stream) : cudaErrorInvalidValue;
}

static cudaError_t destroy(queue *doomed)
{
    for (queue **link = &streams; *link; link = &(*link)->next) {
        if (*link == doomed) {
            const cudaError_t waited = drain(doomed);
            *link = doomed->next;
            free(doomed);
            return waited;
        }
    }
    return cudaErrorInvalidResourceHandle;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream)
{
    return LOCKED(destroy(stream));
}

/* Graphs are for one thread at a time. */
cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode)
{
    (void)mode;
    if (!stream)
        return cudaErrorStreamCaptureUnsupported;
    stream->is_capturing = true;
    stream->capture_is_spoilt = false;
    return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph)
{
    *graph = stream->captured;
    stream->captured = NULL;
    stream->is_capturing = false;
    return stream->capture_is_spoilt ? cudaErrorStreamCaptureUnsupported : cudaSuccess;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *instance, cudaGraph_t graph,
                                 unsigned long long flags)
{
    (void)flags;
    *instance = NULL;
    push_all(instance, graph);
    return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t instance, cudaStream_t stream)
{
    push_all(&named(stream)->pending, instance);
    return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t instance)
{
    return cudaGraphDestroy(instance);
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph)
{
    discard(graph);
    return cudaSuccess;
}
