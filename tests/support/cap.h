/* A cap on the process's memory. */
#ifndef SUPPORT_CAP_H
#define SUPPORT_CAP_H

#include <stddef.h>

enum { MEGABYTE = 1000000 };

/* Until the arena is emptied, the address space may grow by `bytes`. A thread's stack would count,
 * so there is just one. There is a cap only on Linux, and not under a sanitizer, which stops if it
 * cannot map memory. */
void cap_growth(size_t bytes);

#endif
