#include "formats/arrays.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/interrupt.h"
#include "base/output.h"
#include "formats/npy.h"
#include "formats/wav.h"

/* The header comes first, so that a bad file of any size is refused without being read. */
static bool read_array(array *loaded, const char *path)
{
    const int descriptor = open_input(path);
    if (descriptor < 0)
        return false;
    buffer *file = &loaded->memory;
    size_t size;
    const bool ok = read_up_to(descriptor, NPY_MAX_DATA_START, file) &&
                    npy_measure(file->data, file->size, &size) &&
                    read_up_to(descriptor, size, file) &&
                    npy_parse(file->data, file->size, &loaded->tensor);
    close(descriptor);
    return ok;
}

bool array_load(array *loaded, const char *path)
{
    return !path || read_array(loaded, path) || blame(input_name(path));
}

const sqw_tensor *array_or_null(const array *loaded)
{
    return loaded->tensor.data ? &loaded->tensor : NULL;
}

bool array_allocate(array *made)
{
    sqw_tensor *tensor = &made->tensor;
    const sqw_tensor packed = sqw_dense(NULL, tensor->dtype, tensor->rank, tensor->shape);
    memcpy(tensor->strides, packed.strides, sizeof packed.strides);
    if (!succeeded(sqw_tensor_check(&packed)) ||
        !buffer_reserve(&made->memory, sqw_tensor_bytes(&packed)))
        return false;
    tensor->data = made->memory.data;
    return true;
}

void array_free(array *owned)
{
    buffer_free(&owned->memory);
}

static void append_integer(buffer *values, int64_t value)
{
    buffer_append(values, (const char *)&value, sizeof value);
}

static bool parse_integers(const char *text, buffer *values)
{
    static const char separators[] = ", []()";
    for (const char *at = text; *(at += strspn(at, separators));) {
        char *end;
        errno = 0;
        append_integer(values, strtoll(at, &end, 10));
        if (errno || !strchr(separators, *end))
            return fail("'%s' is neither a list of integers nor a .npy file", text);
        at = end;
    }
    return true;
}

static bool flatten_integers(const sqw_tensor *from, buffer *values)
{
    if (from->dtype != SQW_INT32 && from->dtype != SQW_INT64)
        return fail("its type is %s; allowed are int32 and int64", sqw_dtype_name(from->dtype));
    if (from->rank > 2)
        return fail("it has %d axes; allowed are 1 and 2", from->rank);
    const int64_t columns = from->rank == 2 ? from->shape[1] : 1;
    for (int64_t i = 0; i < from->shape[0] * columns; i++) {
        const int64_t at = i / columns * from->strides[0] + i % columns * from->strides[1];
        append_integer(values, from->dtype == SQW_INT32 ? ((const int32_t *)from->data)[at]
                                                        : ((const int64_t *)from->data)[at]);
    }
    return true;
}

bool array_load_integers(array *loaded, const char *path_or_text)
{
    if (!path_or_text)
        return true;
    array file = {0};
    buffer *values = &loaded->memory;
    const bool ok = ends_with(path_or_text, ".npy")
                        ? array_load(&file, path_or_text) &&
                              (flatten_integers(&file.tensor, values) || blame(path_or_text))
                        : parse_integers(path_or_text, values);
    array_free(&file);
    loaded->tensor = sqw_vector(values->data, SQW_INT64, (int64_t)(values->size / sizeof(int64_t)));
    return ok && (values->size || fail("'%s' holds no integers", path_or_text));
}

static bool save(const char *header, size_t start, const sqw_tensor *tensor, const char *path)
{
    output file;
    if (!may_continue() || !output_open(&file, path))
        return false;
    const bool complete =
        output_write(&file, header, start, 0) &&
        output_write(&file, tensor->data, sqw_tensor_bytes(tensor), (int64_t)start);
    return output_close(&file, complete);
}

bool array_save(const sqw_tensor *tensor, const char *path)
{
    char header[NPY_MAX_HEADER_WRITTEN];
    return save(header, npy_header(tensor, header), tensor, path);
}

bool array_save_wav(const sqw_tensor *tensor, int64_t sample_rate, const char *path)
{
    char header[WAV_HEADER_BYTES];
    return save(header, wav_header(tensor, sample_rate, header), tensor, path);
}
