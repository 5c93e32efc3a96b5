/* A cap on the process's memory. */
#ifndef SUPPORT_CAP_H
#define SUPPORT_CAP_H

#include <stddef.h>

enum { MEGABYTE = 1000000 };

/* Until the arena is emptied, the address space may grow by `bytes`. A thread's stack would count,
 * so there is just one. Under a sanitizer, which stops if it cannot map memory, there is no cap. */
void cap_growth(size_t bytes);

#endif
