/* The transposed convolution of one sequence, and its gradients, from the definition. */
#ifndef REFERENCE_SEQUENCE_CONV_TRANSPOSE_H
#define REFERENCE_SEQUENCE_CONV_TRANSPOSE_H

#include <stdint.h>

typedef struct reference_transpose {
    int64_t taps, channels, filters, groups, stride, dilation;
    int64_t padding, padding_end, output_padding;
} reference_transpose;

/* Contiguous values, or their gradients. */
typedef struct reference_transpose_arrays {
    long double *input, *weight, *bias;
} reference_transpose_arrays;

int64_t reference_transpose_rows(reference_transpose sizes, int64_t length);

/* Writes the sums before the activation. */
void reference_conv_transpose(reference_transpose sizes, reference_transpose_arrays values,
                              int64_t length, long double *sums);

/* Adds to `gradients`, given the gradient of those sums. */
void reference_conv_transpose_backward(reference_transpose sizes, reference_transpose_arrays values,
                                       int64_t length, const long double *given,
                                       reference_transpose_arrays gradients);

#endif
