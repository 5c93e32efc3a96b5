/* What the library runs on: its version, the CPU's vector tier, threads and CUDA. */
#ifndef SEQWAVE_RUNTIME_H
#define SEQWAVE_RUNTIME_H

#include <stdbool.h>

#include "seqwave/tensor.h"

#define SQW_VERSION "0.2.0"
#define SQW_MAX_THREADS 1024

/* SQW_VERSION of the library that is loaded. */
SQW_API const char *sqw_version(void);

/* The tier that new plans use: "generic", "avx2", "avx512" or "neon". It is the best that the CPU
 * has, unless the environment's SEQWAVE_ISA or sqw_set_isa names another. All tiers but "generic"
 * give the same bits. If SEQWAVE_ISA names one that cannot run, this and making a plan fail. */
SQW_API sqw_status sqw_get_isa(const char **name);
SQW_API sqw_status sqw_set_isa(const char *name); /* NULL restores the default */

/* The most threads that a run uses. 0 restores the default: OMP_NUM_THREADS, or else the number of
 * cores, but no more than a container's CPU quota. */
SQW_API sqw_status sqw_set_num_threads(int threads);
SQW_API int sqw_get_num_threads(void);

/* An application's own threads. `run` calls work(argument, i) for each i below `threads`, in any
 * order and on any threads, and returns when those calls have returned. The calls share one job and
 * never wait for each other, so `run` may leave out all but one. Several callers may be in `run` at
 * once. `default_threads` takes the place of OMP_NUM_THREADS and the number of cores. Either may
 * be NULL, for the library's own. */
typedef void sqw_work(void *argument, int thread);
typedef struct sqw_thread_pool {
    size_t size; /* sizeof(sqw_thread_pool) */
    void (*run)(void *context, int threads, sqw_work *work, void *argument);
    int (*default_threads)(void *context);
    void *context;
} sqw_thread_pool;

/* Later runs use this pool, or with NULL the library's own. It is not copied, so it must last until
 * it is replaced and the runs that use it have ended. */
SQW_API sqw_status sqw_set_thread_pool(const sqw_thread_pool *pool);

/* Whether the CUDA back end was compiled in. */
SQW_API bool sqw_has_cuda(void);

/* Fills the device copy of a ragged batch's `count` offsets, in order on a CUDA stream. It does
 * not wait for the device, and `offsets` may be freed as soon as it returns. */
SQW_API sqw_status sqw_upload_offsets(const int64_t *offsets, int64_t count,
                                      int64_t *device_offsets, sqw_device device, void *stream);

#endif
