/* resample from its definition, one tap at a time. */
#ifndef REFERENCE_RESAMPLE_H
#define REFERENCE_RESAMPLE_H

#include "seqwave/resample.h"

int64_t reference_resampled_length(const sqw_resample_options *options, int64_t length);

/* For one clip of `length` input samples. Both add to their last argument. */
void reference_resample(const sqw_resample_options *options, int64_t length, const long double *x,
                        long double *y);
void reference_resample_gradient(const sqw_resample_options *options, int64_t length,
                                 const long double *grad_y, long double *grad_x);

#endif
