#include "base/interrupt.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <unistd.h>

#include "base/report.h"

enum { GRACE_SECONDS = 1, WATCHER_STACK_BYTES = 1 << 18 };

static atomic_int caught;
static atomic_bool has_grace_period;
static int signalled[2]; /* a pipe, since macOS has no unnamed semaphores */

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
    const int error = errno;
    (void)!write(signalled[1], "", 1);
    errno = error;
}

static void *watch(void *unused)
{
    while (read(signalled[0], &(char){0}, 1) != 1)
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

/* Its ends must not take the place of a standard stream that is closed. */
static bool open_pipe(void)
{
    int ends[2];
    if (pipe(ends) != 0)
        return false;
    for (int i = 0; i < 2; i++) {
        signalled[i] = fcntl(ends[i], F_DUPFD, STDERR_FILENO + 1);
        close(ends[i]);
    }
    return signalled[0] >= 0 && signalled[1] >= 0;
}

static bool start_watcher(void)
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, WATCHER_STACK_BYTES);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    const bool started = open_pipe() && pthread_create(&thread, &attributes, watch, NULL) == 0;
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
