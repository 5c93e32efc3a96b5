/* SIGINT, SIGTERM and SIGHUP end the process whatever it is doing, even inside a long call of a
 * library. A thread that waits for them removes the temporary files first. */
#ifndef SEQWAVE_CLI_INTERRUPT_H
#define SEQWAVE_CLI_INTERRUPT_H

#include <stdbool.h>

/* A second signal of the same kind ends the process at once. */
void catch_interrupts(void);

/* A file to remove on a signal. The caller keeps the struct and the path until it is untracked. */
typedef struct tracked_file {
    const char *path;
    struct tracked_file *next;
} tracked_file;

void track_temporary(tracked_file *file, const char *path);
void untrack_temporary(tracked_file *file);

/* From now on a signal leaves the process a second to stop by itself, as a corpus run does to save
 * its manifest. */
void allow_grace_period(void);

bool interrupted(void);

/* Fails once a signal has come. */
bool may_continue(void);

/* Dies of the signal, if one came, so that a shell's loop stops too. */
void reraise_interrupt(void);

#endif
