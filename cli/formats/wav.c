#include "formats/wav.h"

#include <inttypes.h>
#include <string.h>

#include "base/report.h"

bool wav_check(const sqw_tensor *array, int time_axis)
{
    if (array->dtype != SQW_FLOAT32 && array->dtype != SQW_FLOAT64)
        return fail("the result is %s, but a WAV file holds float32 or float64",
                    sqw_dtype_name(array->dtype));
    if (array->offsets && array->sequences > 1)
        return fail("the result has %" PRId64 " sequences, but a WAV file takes one; write a .npy",
                    array->sequences);
    for (int axis = 0; axis < array->rank; axis++)
        if (axis != time_axis && array->shape[axis] != 1)
            return fail("the result has %" PRId64 " %s, but a WAV file takes one; write a .npy",
                        array->shape[axis], axis < time_axis ? "sequences" : "channels");
    return sqw_tensor_bytes(array) <= UINT32_MAX - WAV_HEADER_BYTES ||
           fail("the result is past a WAV file's limit of 4 GiB; write a .npy");
}

static char *put_tag(char *at, const char *tag)
{
    return (char *)memcpy(at, tag, 4) + 4;
}

static char *put_number(char *at, uint64_t value, int bytes)
{
    for (; bytes; bytes--, value >>= 8)
        *at++ = (char)(value & 0xFF);
    return at;
}

size_t wav_header(const sqw_tensor *array, int64_t sample_rate, char header[WAV_HEADER_BYTES])
{
    enum { IEEE_FLOAT = 3, FORMAT_BYTES = 18 };
    const uint64_t bytes = sqw_tensor_bytes(array), width = sqw_dtype_size(array->dtype);
    char *at = put_number(put_tag(header, "RIFF"), WAV_HEADER_BYTES - 8 + bytes, 4);
    at = put_number(put_tag(put_tag(at, "WAVE"), "fmt "), FORMAT_BYTES, 4);
    at = put_number(at, IEEE_FLOAT, 2);
    at = put_number(at, 1, 2); /* channels */
    at = put_number(at, (uint64_t)sample_rate, 4);
    at = put_number(at, (uint64_t)sample_rate * width, 4);
    at = put_number(at, width, 2);
    at = put_number(at, 8 * width, 2);
    at = put_number(at, 0, 2); /* no extension follows */
    at = put_number(put_number(put_tag(at, "fact"), 4, 4), bytes / width, 4);
    put_number(put_tag(at, "data"), bytes, 4);
    return WAV_HEADER_BYTES;
}
