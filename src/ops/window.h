/* The named windows. */
#ifndef SQW_OPS_WINDOW_H
#define SQW_OPS_WINDOW_H

#include <stdbool.h>
#include <stdint.h>

/* Ends with NULL. The first is the window of ones. */
extern const char *const sqw_window_names[];

/* Indices of names. Those after Povey's came with version 2 of the settings. */
enum { SQW_WINDOW_POVEY = 7, SQW_WINDOW_SINE = 12 };

/* "hann_periodic" is another name for "hann", and so on. Saved settings have the shorter one. */
int sqw_canonical_window(int window);

/* Whether the name leaves open if the window is periodic or symmetric. */
bool sqw_window_lacks_suffix(int window);

/* Value k of the window that has this index among the names. */
double sqw_window_value(int window, int64_t k, int64_t length);

#endif
