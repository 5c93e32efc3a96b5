/* An FFT's factorisation as text, for the engines to name their kernels. Host code only. */
#ifndef SQW_MATH_FFT_NAME_H
#define SQW_MATH_FFT_NAME_H

#include <stdio.h>

#include "math/fft_layout.h"

/* Room for the words, two 32-bit numbers, and "*61" for every pass. */
enum { SQW_FFT_NAME_BYTES = 64 + 3 * SQW_MAX_PASSES };

/* Such as "real FFT 400 = 2*8*5*5", where the 2 is the packing of two samples into a point, or
 * "real FFT 67 by Bluestein on 144 = 6*6*4". */
static inline void sqw_name_fft(const sqw_fft *fft, char name[SQW_FFT_NAME_BYTES])
{
    const char *const end = name + SQW_FFT_NAME_BYTES;
    const char *separator = " = ";
    name += snprintf(name, (size_t)(end - name), "%s FFT %d",
                     fft->kind == SQW_FFT_COMPLEX ? "complex" : "real", (int)fft->length);
    if (fft->points > fft->size) {
        name += snprintf(name, (size_t)(end - name), " by Bluestein on %d", (int)fft->points);
    } else if (fft->kind == SQW_FFT_REAL_EVEN) {
        name += snprintf(name, (size_t)(end - name), " = 2");
        separator = "*";
    }
    for (int p = 0; p < fft->pass_count; p++, separator = "*")
        name += snprintf(name, (size_t)(end - name), "%s%d", separator, (int)fft->passes[p].radix);
}

#endif
