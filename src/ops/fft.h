/* Planning an FFT. The plan depends only on the length and the precision, never on the machine. */
#ifndef SQW_OPS_FFT_H
#define SQW_OPS_FFT_H

#include <stdbool.h>

#include "math/fft_layout.h"
#include "seqwave/tensor.h"

/* `fft` is zeroed, and must be released even if this fails. */
sqw_status sqw_fft_init(sqw_fft *fft, int64_t length, bool is_complex, sqw_dtype precision);
void sqw_fft_release(sqw_fft *fft);

#endif
