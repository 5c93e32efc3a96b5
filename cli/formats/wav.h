/* WAV files of one channel of floats, which keep a result's bits and never clip. */
#ifndef SEQWAVE_CLI_WAV_H
#define SEQWAVE_CLI_WAV_H

#include <stdbool.h>

#include "seqwave/tensor.h"

enum { WAV_HEADER_BYTES = 58, WAV_MAX_RATE = 1 << 24 };

/* Whether a WAV file can hold the array, whose time is on `time_axis`. */
bool wav_check(const sqw_tensor *array, int time_axis);

size_t wav_header(const sqw_tensor *array, int64_t sample_rate, char header[WAV_HEADER_BYTES]);

#endif
