/* The documented accuracy of the transforms. */
#ifndef SUPPORT_ACCURACY_H
#define SUPPORT_ACCURACY_H

#include "seqwave/tensor.h"

/* Transforms `frames` frames of uniform noise of this type on every tier, there and back. */
void check_transform_size(int64_t n_fft, sqw_dtype dtype, int64_t frames);

#endif
