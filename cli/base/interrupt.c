#include "base/interrupt.h"

#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>

#include "base/report.h"

static atomic_int caught;

static void remember(int number)
{
    caught = number;
}

void catch_interrupts(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    /* Without SA_RESTART, so that a read that waits on a pipe returns. */
    struct sigaction action = {.sa_flags = SA_RESETHAND}, inherited;
    action.sa_handler = remember;
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (sigaction(numbers[i], NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN)
            sigaction(numbers[i], &action, NULL);
    signal(SIGXFSZ, SIG_IGN); /* a limit on file size is then an ordinary failed write */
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
