#include "reference/sequence_conv.h"

#include <string.h>

static int64_t rows_above(const reference_conv *conv)
{
    return conv->padding_start < 0 ? -conv->padding_start : 0;
}

int64_t reference_padding_rows(const reference_conv *conv)
{
    return rows_above(conv) + (conv->padding_end > 0 ? conv->padding_end : 0);
}

int64_t reference_conv_rows(const reference_conv *conv, int64_t length)
{
    const int64_t span = (conv->taps - 1) * conv->dilation + 1;
    const int64_t slack = length - conv->padding_start + conv->padding_end - span;
    return length == 0 || slack < 0 ? 0 : slack / conv->stride + 1;
}

/* Bounces a position between the ends of the sequence until it lies inside. */
static int64_t mirrored(const char *mode, int64_t p, int64_t length)
{
    if (strcmp(mode, "replicate") == 0 || length == 1)
        return p < 0 ? 0 : p < length ? p : length - 1;
    const int64_t repeats_edge = strcmp(mode, "symmetric") == 0;
    p %= 2 * (length - 1 + repeats_edge);
    while (p < 0 || p >= length)
        p = p < 0 ? -p - repeats_edge : 2 * length - 2 + repeats_edge - p;
    return p;
}

/* The row that tap j of result t reads; NULL stands for zeros. */
static long double *row_read(const reference_conv *conv, reference_conv_arrays arrays,
                             int64_t length, int64_t t, int64_t j)
{
    const int64_t p = t * conv->stride + conv->padding_start + j * conv->dilation;
    if (p >= 0 && p < length)
        return arrays.input + p * conv->channels;
    if (conv->pad_mode)
        return arrays.input + mirrored(conv->pad_mode, p, length) * conv->channels;
    if (!arrays.padding_data)
        return NULL;
    return arrays.padding_data + (rows_above(conv) + (p < 0 ? p : p - length)) * conv->channels;
}

void reference_conv_forward(const reference_conv *conv, reference_conv_arrays values,
                            int64_t length, long double *result)
{
    const int64_t depth = conv->channels / conv->groups, width = conv->filters / conv->groups;
    for (int64_t t = 0; t < reference_conv_rows(conv, length); t++) {
        for (int64_t c = 0; c < conv->filters; c++) {
            const int64_t first = c / width * depth;
            long double sum = values.bias ? values.bias[c] : 0;
            for (int64_t j = 0; j < conv->taps; j++) {
                const long double *row = row_read(conv, values, length, t, j);
                for (int64_t k = 0; row && k < depth; k++)
                    sum += row[first + k] * values.weight[(j * depth + k) * conv->filters + c];
            }
            result[t * conv->filters + c] = sum;
        }
    }
}

void reference_conv_backward(const reference_conv *conv, reference_conv_arrays values,
                             int64_t length, const long double *grad_result,
                             reference_conv_arrays gradients)
{
    const int64_t depth = conv->channels / conv->groups, width = conv->filters / conv->groups;
    for (int64_t t = 0; t < reference_conv_rows(conv, length); t++) {
        for (int64_t c = 0; c < conv->filters; c++) {
            const int64_t first = c / width * depth;
            const long double g = grad_result[t * conv->filters + c];
            gradients.bias[c] += g;
            for (int64_t j = 0; j < conv->taps; j++) {
                const long double *row = row_read(conv, values, length, t, j);
                long double *grad_row = row_read(conv, gradients, length, t, j);
                for (int64_t k = 0; k < depth; k++) {
                    const int64_t w = (j * depth + k) * conv->filters + c;
                    grad_row[first + k] += g * values.weight[w];
                    gradients.weight[w] += row ? g * row[first + k] : 0;
                }
            }
        }
    }
}
