/* All that the library asks of the operating system beyond standard C. */
#ifndef SQW_BASE_SYSTEM_H
#define SQW_BASE_SYSTEM_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* `bytes` is a multiple of `alignment`. */
void *sqw_system_alloc(size_t alignment, size_t bytes);
void sqw_system_free(void *memory);

/* For reading. On Windows the path is UTF-8. */
FILE *sqw_open_file(const char *path);

/* Leaves the file at its start. -1 sets errno. */
int64_t sqw_file_size(FILE *file);

/* Gives the calling thread the C locale. It returns what restores the old one, or NULL if there is
 * no memory. */
void *sqw_enter_c_locale(void);
void sqw_leave_c_locale(void *previous);

/* The cores that the process may run on. */
int sqw_count_cores(void);

/* Starts a thread that takes no signal and never ends. Every call holds the lock, and gives the
 * same function. */
bool sqw_start_thread(void (*run)(void));

/* The one lock of the library's threads, and its two condition variables. */
typedef enum sqw_condition { SQW_WORK_CAME, SQW_WORK_ENDED, SQW_CONDITIONS } sqw_condition;
void sqw_lock(void);
void sqw_unlock(void);
void sqw_wait(sqw_condition condition);
void sqw_wake(sqw_condition condition, bool all);

/* From now on the child of a fork has the lock free, and calls `forget`. Call it once. */
void sqw_after_fork(void (*forget)(void));

#endif
