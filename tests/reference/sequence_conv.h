/* sequence_conv from its definition, one sequence at a time, on row-major arrays. */
#ifndef REFERENCE_SEQUENCE_CONV_H
#define REFERENCE_SEQUENCE_CONV_H

#include <stdint.h>

typedef struct reference_conv {
    int64_t taps, channels, filters, groups, stride, dilation, padding_start, padding_end;
    const char *pad_mode; /* NULL for constant */
} reference_conv;

/* Values or their gradients. Bias and padding_data may be NULL among the values. */
typedef struct reference_conv_arrays {
    long double *input, *weight, *bias, *padding_data;
} reference_conv_arrays;

int64_t reference_conv_rows(const reference_conv *conv, int64_t length);
int64_t reference_padding_rows(const reference_conv *conv);

/* The result before the activation. */
void reference_conv_forward(const reference_conv *conv, reference_conv_arrays values,
                            int64_t length, long double *result);

/* Adds to the gradients, given that of the result before the activation. */
void reference_conv_backward(const reference_conv *conv, reference_conv_arrays values,
                             int64_t length, const long double *grad_result,
                             reference_conv_arrays gradients);

#endif
