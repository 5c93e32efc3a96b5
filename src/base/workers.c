/* A pool of sleeping threads, for a build without OpenMP. It grows when a run needs more. */
#include <stdlib.h>

#include "base/sizes.h"
#include "base/system.h"
#include "base/threads.h"

/* It lives on its caller's stack, and is in `open_jobs` while it has a place for a helper. */
typedef struct job {
    struct job *next;
    sqw_work *work;
    void *argument;
    int threads, joined, running;
} job;

static job *open_jobs;
static int workers, default_count = 1;

static void forget_workers(void)
{
    open_jobs = NULL;
    workers = 0;
}

__attribute__((constructor)) static void prepare(void)
{
    const char *wanted = getenv("OMP_NUM_THREADS");
    const int64_t count = wanted ? strtoll(wanted, NULL, 10) : 0;
    default_count = (int)sqw_clamp(count > 0 ? count : sqw_count_cores(), 1, SQW_MAX_THREADS);
    sqw_after_fork(forget_workers);
}

static void close_job(const job *closed)
{
    job **link = &open_jobs;
    while (*link && *link != closed)
        link = &(*link)->next;
    if (*link)
        *link = closed->next;
}

static void serve(void)
{
    for (sqw_lock();;) {
        while (!open_jobs)
            sqw_wait(SQW_WORK_CAME);
        job *taken = open_jobs;
        const int thread = taken->joined++;
        if (taken->joined == taken->threads)
            close_job(taken);
        taken->running++;
        sqw_unlock();
        taken->work(taken->argument, thread);
        sqw_lock();
        if (!--taken->running)
            sqw_wake(SQW_WORK_ENDED, true);
    }
}

/* The caller works too, and does not wait for helpers that are busy or could not be started. */
static void run(void *context, int threads, sqw_work *work, void *argument)
{
    (void)context;
    sqw_lock();
    while (workers < threads - 1 && sqw_start_thread(serve))
        workers++;
    job own = {open_jobs, work, argument, threads, .joined = 1};
    open_jobs = &own;
    const bool needs_all = threads - 1 >= workers;
    sqw_unlock();
    for (int helpers = needs_all ? 1 : threads - 1; helpers > 0; helpers--)
        sqw_wake(SQW_WORK_CAME, needs_all);

    work(argument, 0);
    sqw_lock();
    close_job(&own);
    while (own.running)
        sqw_wait(SQW_WORK_ENDED);
    sqw_unlock();
} // NOLINT(clang-analyzer-core.StackAddressEscape): close_job has taken `own` off the list

static int default_threads(void *context)
{
    (void)context;
    return default_count;
}

const sqw_thread_pool sqw_own_threads = {sizeof sqw_own_threads, run, default_threads, NULL};
