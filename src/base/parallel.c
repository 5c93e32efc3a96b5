#define _GNU_SOURCE /* for dladdr */

#include "base/parallel.h"

#include <stdatomic.h>
#include <string.h>

#include "base/cpu_quota.h"
#include "base/float_mode.h"
#include "base/options.h"
#include "base/sizes.h"
#include "seqwave/runtime.h"

#ifdef _OPENMP
#include <dlfcn.h>
#include <omp.h>
#include <pthread.h>
#endif

enum {
    CYCLES_PER_THREAD = 150000, /* several times the cost of waking a sleeping thread */
    SMALLEST_TASKS_PER_SHARE = 48,
};

static atomic_int thread_limit;

sqw_status sqw_set_num_threads(int threads)
{
    SQW_TRY(sqw_check_range("threads", threads, 0, SQW_MAX_THREADS));
    atomic_store(&thread_limit, threads);
    return SQW_OK;
}

int sqw_useful_threads(int threads, double cycles)
{
    const double useful = cycles / CYCLES_PER_THREAD;
    return useful >= threads ? threads : (int)sqw_max((int)useful, 1);
}

#ifdef _OPENMP

/* libgomp's pool does not survive a fork: the child's next parallel region would hang. So the pool
 * is released before a fork, or failing that avoided after it. LLVM's runtime needs no help. */
static bool pool_is_orphaned;

#ifndef KMP_VERSION_MAJOR
static int (*pause_resources)(omp_pause_resource_t kind);

static void release_pool(void)
{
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

/* The pool may be another library's doing, so this runs at load. A libgomp before GCC 9, which
 * torch 2.6 brings, cannot release its pool, so the function is looked up and not linked. It must
 * come from the runtime that runs our regions, since a process may hold several. */
__attribute__((constructor)) static void watch_forks(void)
{
    void *pause = dlsym(RTLD_DEFAULT, "omp_pause_resource_all");
    if (pause && library_of(pause) == library_of(dlsym(RTLD_DEFAULT, "GOMP_parallel"))) {
        memcpy((void *)&pause_resources, (void *)&pause, sizeof pause);
        (void)pthread_atfork(release_pool, NULL, NULL);
    } else {
        (void)pthread_atfork(NULL, NULL, note_orphaned_pool);
    }
}
#endif

static int default_limit = SQW_MAX_THREADS;

/* At load, because a run must not allocate. */
__attribute__((constructor)) static void read_default_limit(void)
{
    default_limit = sqw_default_thread_limit("");
}

int sqw_get_num_threads(void)
{
    const int limit = atomic_load(&thread_limit);
    return limit ? limit : (int)sqw_min(omp_get_max_threads(), default_limit);
}

/* Each thread starts on a share of its own, so that its tasks are neighbours and a second pass
 * finds them in its cache. Then it helps with the others' shares, in case they start late or run
 * slowly. Tasks shrink with what is left of a share, so the threads end together. All counts are
 * grains. */
static void run_team(int threads, int64_t count, int64_t grain, sqw_task *task, const void *context)
{
    const int64_t grains = sqw_ceil_div(count, grain), share = sqw_ceil_div(grains, threads);
    const int64_t least = sqw_ceil_div(share, SMALLEST_TASKS_PER_SHARE);
    _Atomic int64_t next[SQW_MAX_THREADS];
    for (int owner = 0; owner < threads; owner++)
        atomic_init(&next[owner], owner * share);
#pragma omp parallel num_threads(threads)
    {
        const int thread = omp_get_thread_num();
        const uint64_t mode = sqw_enter_float_mode();
        for (int i = 0; i < threads; i++) {
            const int owner = (thread + i) % threads;
            const int64_t limit = sqw_min((owner + 1) * share, grains);
            for (int64_t first; (first = atomic_load(&next[owner])) < limit;) {
                const int64_t end = sqw_min(first + sqw_max((limit - first) / 3, least), limit);
                if (atomic_compare_exchange_weak(&next[owner], &first, end))
                    task(context, first * grain, sqw_min(end * grain, count), thread);
            }
        }
        sqw_leave_float_mode(mode);
    }
}

#else

int sqw_get_num_threads(void)
{
    return 1;
}

#endif

void sqw_parallel_for(int threads, int64_t count, int64_t grain, sqw_task *task,
                      const void *context)
{
    threads = (int)sqw_min(threads, sqw_ceil_div(count, grain));
#ifdef _OPENMP
    if (threads > 1 && pool_is_orphaned) {
        /* libgomp starts new threads for a nested region, and leaves the pool alone. */
#pragma omp parallel num_threads(1)
        run_team(threads, count, grain, task, context);
        return;
    }
    if (threads > 1) {
        run_team(threads, count, grain, task, context);
        return;
    }
#endif
    if (threads > 0) {
        const uint64_t mode = sqw_enter_float_mode();
        task(context, 0, count, 0);
        sqw_leave_float_mode(mode);
    }
}
