/* OpenMP's threads. */
#define _GNU_SOURCE /* for dladdr */

#include <dlfcn.h>
#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/threads.h"

/* libgomp's pool does not survive a fork: the child's next parallel region would hang. So the pool
 * is released before a fork, or failing that avoided after it. LLVM's runtime needs no help. */
static bool pool_is_orphaned;

#ifndef KMP_VERSION_MAJOR
static int (*pause_resources)(omp_pause_resource_t kind);

static void release_pool(void)
{
    if (!pool_is_orphaned)
        (void)pause_resources(omp_pause_soft);
}

static void note_orphaned_pool(void)
{
    pool_is_orphaned = true;
}

static void *library_of(const void *symbol)
{
    Dl_info info;
    return symbol && dladdr(symbol, &info) ? info.dli_fbase : NULL;
}

/* Whether the process is a fork that has not called exec, as Linux tells it. */
static bool was_forked(void)
{
    enum { FIELDS_BEFORE_FLAGS = 6, PF_FORKNOEXEC = 0x40 };
    char text[256] = "";
    FILE *file = fopen("/proc/self/stat", "re");
    if (file) {
        text[fread(text, 1, sizeof text - 1, file)] = '\0';
        (void)fclose(file);
    }
    const char *at = strrchr(text, ')');
    for (int i = 0; at && i <= FIELDS_BEFORE_FLAGS; i++)
        at = strchr(at + 1, ' ');
    return at && strtoul(at, NULL, 10) & PF_FORKNOEXEC;
}

/* The pool may be another library's doing, so this runs at load. A libgomp before GCC 9, which
 * torch 2.6 brings, cannot release its pool, so the function is looked up and not linked. It must
 * come from the runtime that runs our regions, since a process may hold several. */
__attribute__((constructor)) static void watch_forks(void)
{
    pool_is_orphaned = was_forked();
    void *pause = dlsym(RTLD_DEFAULT, "omp_pause_resource_all");
    if (pause && library_of(pause) == library_of(dlsym(RTLD_DEFAULT, "GOMP_parallel"))) {
        memcpy((void *)&pause_resources, (void *)&pause, sizeof pause);
        (void)pthread_atfork(release_pool, NULL, NULL);
    } else {
        (void)pthread_atfork(NULL, NULL, note_orphaned_pool);
    }
}
#endif

static void run_region(int threads, sqw_work *work, void *argument)
{
#pragma omp parallel num_threads(threads)
    work(argument, omp_get_thread_num());
}

static void run(void *context, int threads, sqw_work *work, void *argument)
{
    (void)context;
    if (!pool_is_orphaned) {
        run_region(threads, work, argument);
        return;
    }
    /* libgomp starts new threads for a nested region, and leaves the pool alone. */
#pragma omp parallel num_threads(1)
    run_region(threads, work, argument);
}

static int default_threads(void *context)
{
    (void)context;
    return omp_get_max_threads();
}

const sqw_thread_pool sqw_own_threads = {sizeof sqw_own_threads, run, default_threads, NULL};
