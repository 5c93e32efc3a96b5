/* The named windows. */
#ifndef SQW_OPS_WINDOW_H
#define SQW_OPS_WINDOW_H

#include <stdint.h>

/* Ends with NULL. The first is the window of ones. */
extern const char *const sqw_window_names[];

/* Value k of the window that has this index among the names. */
double sqw_window_value(int window, int64_t k, int64_t length);

#endif
