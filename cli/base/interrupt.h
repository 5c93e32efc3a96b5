/* Ctrl-C and its kin only raise a flag, so that work in progress can remove its temporary files. */
#ifndef SEQWAVE_CLI_INTERRUPT_H
#define SEQWAVE_CLI_INTERRUPT_H

#include <stdbool.h>

/* A second signal of the same kind ends the process at once. */
void catch_interrupts(void);

bool interrupted(void);

/* Fails once a signal has come. */
bool may_continue(void);

/* Dies of the signal, if one came, so that a shell's loop stops too. */
void reraise_interrupt(void);

#endif
