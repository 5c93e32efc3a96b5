/* Windows and edges, for the references of stft, istft and features. Results are in the arena. */
#ifndef REFERENCE_FRAMING_H
#define REFERENCE_FRAMING_H

#include <stdbool.h>

#include "seqwave/tensor.h"

typedef struct reference_window {
    int64_t length;
    int64_t left;              /* where in a frame of n_fft it starts */
    const long double *values; /* the real parts */
} reference_window;

/* From the options of the same names; `length` may be SQW_AUTO. */
reference_window make_reference_window(const char *name, const sqw_tensor *values, int64_t length,
                                       const char *align, int64_t n_fft);

int64_t reference_hop(int64_t hop_length, int64_t n_fft);

/* The sample that position i of a padded clip of n > 0 reads, or -1 for a zero. */
int64_t reference_source(int64_t i, int64_t n, const char *pad_mode);

/* A clip's scalars, with int16 scaled to [-1, 1). */
long double *reference_samples(const sqw_tensor *clip);

/* Whether a name, which may be NULL, is the given one. */
bool is_named(const char *name, const char *given);

#endif
