/* Activations from their definitions. A NULL name is none, and a NULL constant the usual one. */
#ifndef REFERENCE_ACTIVATIONS_H
#define REFERENCE_ACTIVATIONS_H

#include <stdint.h>

typedef struct reference_activation {
    const char *name;
    const double *constant;
} reference_activation;

/* Replaces a row of arguments by the results. */
void reference_activate(reference_activation act, long double *row, int64_t count);

/* Replaces the gradient of a row of results by that of its arguments. */
void reference_pull_back(reference_activation act, const long double *arguments,
                         long double *gradient, int64_t count);

#endif
