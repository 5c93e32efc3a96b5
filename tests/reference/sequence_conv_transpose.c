#include "reference/sequence_conv_transpose.h"

int64_t reference_transpose_rows(reference_transpose sizes, int64_t length)
{
    const int64_t rows = (length - 1) * sizes.stride + (sizes.taps - 1) * sizes.dilation + 1 -
                         sizes.padding - sizes.padding_end + sizes.output_padding;
    return length && rows > 0 ? rows : 0;
}

/* Runs a statement for every product, with the indices of its input x, weight w and sum y. */
#define FOR_EACH_PRODUCT(statement)                                                                \
    const int64_t per_group = sizes.channels / sizes.groups;                                       \
    for (int64_t t = 0; t < length; t++)                                                           \
        for (int64_t j = 0; j < sizes.taps; j++) {                                                 \
            const int64_t row = t * sizes.stride + j * sizes.dilation - sizes.padding;             \
            for (int64_t c = 0; row >= 0 && row < rows && c < sizes.filters; c++) {                \
                const int64_t group = c / (sizes.filters / sizes.groups),                          \
                              y = row * sizes.filters + c;                                         \
                for (int64_t k = 0; k < per_group; k++) {                                          \
                    const int64_t x = t * sizes.channels + group * per_group + k;                  \
                    const int64_t w = (j * per_group + k) * sizes.filters + c;                     \
                    statement;                                                                     \
                }                                                                                  \
            }                                                                                      \
        }

void reference_conv_transpose(reference_transpose sizes, reference_transpose_arrays values,
                              int64_t length, long double *sums)
{
    const int64_t rows = reference_transpose_rows(sizes, length);
    for (int64_t i = 0; i < rows * sizes.filters; i++)
        sums[i] = values.bias[i % sizes.filters];
    FOR_EACH_PRODUCT(sums[y] += values.input[x] * values.weight[w])
}

void reference_conv_transpose_backward(reference_transpose sizes, reference_transpose_arrays values,
                                       int64_t length, const long double *given,
                                       reference_transpose_arrays gradients)
{
    const int64_t rows = reference_transpose_rows(sizes, length);
    for (int64_t i = 0; i < rows * sizes.filters; i++)
        gradients.bias[i % sizes.filters] += given[i];
    FOR_EACH_PRODUCT((gradients.input[x] += given[y] * values.weight[w],
                      gradients.weight[w] += given[y] * values.input[x]))
}
