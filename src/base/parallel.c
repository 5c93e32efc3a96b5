#include "base/parallel.h"

#include <stdatomic.h>

#include "base/cpu_quota.h"
#include "base/float_mode.h"
#include "base/options.h"
#include "base/sizes.h"
#include "base/threads.h"

enum {
    CYCLES_PER_THREAD = 150000, /* several times the cost of waking a sleeping thread */
    SMALLEST_TASKS_PER_SHARE = 48,
};

static atomic_int thread_limit;
static int default_limit = SQW_MAX_THREADS;
static const sqw_thread_pool *_Atomic current_pool = &sqw_own_threads;

/* At load, because a run must not allocate. */
__attribute__((constructor)) static void read_default_limit(void)
{
    default_limit = sqw_default_thread_limit("");
}

sqw_status sqw_set_num_threads(int threads)
{
    SQW_TRY(sqw_check_range("threads", threads, 0, SQW_MAX_THREADS));
    atomic_store(&thread_limit, threads);
    return SQW_OK;
}

int sqw_get_num_threads(void)
{
    const int limit = atomic_load(&thread_limit);
    const sqw_thread_pool *pool = atomic_load(&current_pool);
    pool = pool->default_threads ? pool : &sqw_own_threads;
    return limit ? limit : (int)sqw_clamp(pool->default_threads(pool->context), 1, default_limit);
}

sqw_status sqw_set_thread_pool(const sqw_thread_pool *pool)
{
    if (pool && pool->size != sizeof *pool)
        return sqw_invalid("pool.size is %zu, but must be %zu", pool->size, sizeof *pool);
    atomic_store(&current_pool, pool ? pool : &sqw_own_threads);
    return SQW_OK;
}

int sqw_useful_threads(int threads, double cycles)
{
    const double useful = cycles / CYCLES_PER_THREAD;
    return useful >= threads ? threads : (int)sqw_max((int)useful, 1);
}

typedef struct team {
    int threads;
    int64_t count, grain;
    sqw_task *task;
    const void *context;
    int64_t grains, share;                 /* in all, and for each thread */
    _Atomic int64_t next[SQW_MAX_THREADS]; /* the first grain that is left of each share */
} team;

/* Each thread starts on a share of its own, so that its tasks are neighbours and a second pass
 * finds them in its cache. Then it helps with the others' shares, in case they start late, run
 * slowly or never come. Tasks shrink with what is left of a share, so the threads end together. */
static void work_in_team(void *argument, int thread)
{
    team *t = argument;
    const int64_t least = sqw_ceil_div(t->share, SMALLEST_TASKS_PER_SHARE);
    const uint64_t mode = sqw_enter_float_mode();
    for (int i = 0; i < t->threads; i++) {
        const int owner = (thread + i) % t->threads;
        const int64_t limit = sqw_min((owner + 1) * t->share, t->grains);
        for (int64_t first; (first = atomic_load(&t->next[owner])) < limit;) {
            const int64_t end = sqw_min(first + sqw_max((limit - first) / 3, least), limit);
            if (atomic_compare_exchange_weak(&t->next[owner], &first, end))
                t->task(t->context, first * t->grain, sqw_min(end * t->grain, t->count), thread);
        }
    }
    sqw_leave_float_mode(mode);
}

/* Not inlined, so that one thread alone does not pay for the team's 8 KB of stack. */
__attribute__((noinline)) static void run_team(int threads, int64_t count, int64_t grain,
                                               sqw_task *task, const void *context)
{
    team t = {threads, count, grain, task, context, .grains = sqw_ceil_div(count, grain)};
    t.share = sqw_ceil_div(t.grains, threads);
    for (int owner = 0; owner < threads; owner++)
        atomic_init(&t.next[owner], owner * t.share);
    const sqw_thread_pool *pool = atomic_load(&current_pool);
    pool = pool->run ? pool : &sqw_own_threads;
    pool->run(pool->context, threads, work_in_team, &t);
}

void sqw_parallel_for(int threads, int64_t count, int64_t grain, sqw_task *task,
                      const void *context)
{
    threads = (int)sqw_min(threads, sqw_ceil_div(count, grain));
    if (threads > 1) {
        run_team(threads, count, grain, task, context);
    } else if (threads == 1) {
        const uint64_t mode = sqw_enter_float_mode();
        task(context, 0, count, 0);
        sqw_leave_float_mode(mode);
    }
}
