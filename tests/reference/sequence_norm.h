/* Normalises `count` numbers that are `stride` apart, from the definition. */
#ifndef REFERENCE_SEQUENCE_NORM_H
#define REFERENCE_SEQUENCE_NORM_H

#include <stdint.h>

/* Replaces the values by the normalised ones, and the gradient of those by that of the values. */
void reference_normalise(long double *values, long double *gradient, int64_t count, int64_t stride,
                         long double epsilon);

#endif
