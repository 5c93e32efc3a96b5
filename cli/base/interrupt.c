#include "base/interrupt.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <unistd.h>

#include "base/report.h"

enum { GRACE_SECONDS = 1, WATCHER_STACK_BYTES = 1 << 18 };

static atomic_int caught;
static atomic_bool has_grace_period;
static sem_t signalled;

static pthread_mutex_t tracked_lock = PTHREAD_MUTEX_INITIALIZER;
static tracked_file *tracked;

void track_temporary(tracked_file *file, const char *path)
{
    pthread_mutex_lock(&tracked_lock);
    *file = (tracked_file){.path = path, .next = tracked};
    tracked = file;
    pthread_mutex_unlock(&tracked_lock);
}

void untrack_temporary(tracked_file *file)
{
    pthread_mutex_lock(&tracked_lock);
    tracked_file **link = &tracked;
    while (*link != file)
        link = &(*link)->next;
    *link = file->next;
    pthread_mutex_unlock(&tracked_lock);
}

static void on_signal(int number)
{
    caught = number;
    sem_post(&signalled);
}

static void *watch(void *unused)
{
    while (sem_wait(&signalled) != 0)
        continue;
    if (has_grace_period)
        sleep(GRACE_SECONDS);
    pthread_mutex_lock(
        &tracked_lock); /* never released, so that the other threads get no further */
    for (const tracked_file *file = tracked; file; file = file->next)
        unlink(file->path);
    progress_abandon();
    reraise_interrupt();
    return unused;
}

static bool start_watcher(void)
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, WATCHER_STACK_BYTES);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    const bool started =
        sem_init(&signalled, 0, 0) == 0 && pthread_create(&thread, &attributes, watch, NULL) == 0;
    pthread_attr_destroy(&attributes);
    return started;
}

void catch_interrupts(void)
{
    signal(SIGXFSZ, SIG_IGN); /* a limit on file size is then an ordinary failed write */
    if (!start_watcher())
        return; /* the signals keep their default action, which also ends the process */

    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    /* Without SA_RESTART, so that a read that waits on a pipe returns. */
    struct sigaction action = {.sa_flags = SA_RESETHAND}, inherited;
    action.sa_handler = on_signal;
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (sigaction(numbers[i], NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN)
            sigaction(numbers[i], &action, NULL);
}

void allow_grace_period(void)
{
    has_grace_period = true;
}

bool interrupted(void)
{
    return caught != 0;
}

bool may_continue(void)
{
    return !interrupted() || fail("interrupted");
}

void reraise_interrupt(void)
{
    if (interrupted())
        raise(caught);
}
