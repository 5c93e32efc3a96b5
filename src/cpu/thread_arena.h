#ifndef SQW_CPU_THREAD_ARENA_H
#define SQW_CPU_THREAD_ARENA_H

#include "base/memory.h"
#include "ops/operator.h"

/* A thread's scratch, in a job that asked for some. An arena without memory only counts bytes,
 * so the compiler is told that this one has memory. */
static inline sqw_arena sqw_thread_arena(const sqw_job *job, int thread)
{
    char *scratch = job->per_thread + thread * job->thread_stride;
    if (!scratch)
        __builtin_unreachable();
    return (sqw_arena){scratch, 0};
}

#endif
