#include "base/tensor.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"

static const struct {
    const char *name;
    size_t size;
} dtypes[] = {
    {"unknown", 0},
    [SQW_BOOL] = {"bool", 1},
    [SQW_INT8] = {"int8", 1},
    [SQW_UINT8] = {"uint8", 1},
    [SQW_INT16] = {"int16", 2},
    [SQW_UINT16] = {"uint16", 2},
    [SQW_INT32] = {"int32", 4},
    [SQW_UINT32] = {"uint32", 4},
    [SQW_INT64] = {"int64", 8},
    [SQW_UINT64] = {"uint64", 8},
    [SQW_FLOAT16] = {"float16", 2},
    [SQW_BFLOAT16] = {"bfloat16", 2},
    [SQW_FLOAT32] = {"float32", 4},
    [SQW_FLOAT64] = {"float64", 8},
    [SQW_COMPLEX64] = {"complex64", 8},
    [SQW_COMPLEX128] = {"complex128", 16},
};

static int dtype_row(sqw_dtype dtype)
{
    return (unsigned)dtype < (unsigned)SQW_COUNT(dtypes) ? (int)dtype : 0;
}

size_t sqw_dtype_size(sqw_dtype dtype)
{
    return dtypes[dtype_row(dtype)].size;
}

const char *sqw_dtype_name(sqw_dtype dtype)
{
    return dtypes[dtype_row(dtype)].name;
}

bool sqw_is_complex(sqw_dtype dtype)
{
    return sqw_part_dtype(dtype) != dtype;
}

sqw_dtype sqw_part_dtype(sqw_dtype dtype)
{
    return dtype == SQW_COMPLEX64 ? SQW_FLOAT32 : dtype == SQW_COMPLEX128 ? SQW_FLOAT64 : dtype;
}

int64_t sqw_element_count(const sqw_tensor *tensor)
{
    int64_t count = 1;
    for (int axis = 0; axis < tensor->rank; axis++)
        count = sqw_size_product(count, tensor->shape[axis]);
    return count;
}

void sqw_make_contiguous(sqw_tensor *tensor)
{
    int64_t stride = 1;
    for (int axis = (int)sqw_clamp(tensor->rank, 0, SQW_MAX_RANK) - 1; axis >= 0; axis--) {
        tensor->strides[axis] = stride;
        stride = sqw_size_product(stride, sqw_max(tensor->shape[axis], 1));
    }
}

sqw_tensor sqw_dense(const void *data, sqw_dtype dtype, int32_t rank, const int64_t *shape)
{
    sqw_tensor tensor = {.data = (void *)data, .dtype = dtype, .rank = shape ? rank : 0};
    for (int axis = 0; axis < sqw_min(tensor.rank, SQW_MAX_RANK); axis++)
        tensor.shape[axis] = shape[axis];
    sqw_make_contiguous(&tensor);
    return tensor;
}

sqw_tensor sqw_vector(const void *data, sqw_dtype dtype, int64_t length)
{
    return sqw_dense(data, dtype, 1, &length);
}

sqw_tensor sqw_matrix(const void *data, sqw_dtype dtype, int64_t rows, int64_t columns)
{
    return sqw_dense(data, dtype, 2, (const int64_t[]){rows, columns});
}

sqw_tensor sqw_ragged(sqw_tensor values, int64_t sequences, const int64_t *offsets)
{
    values.sequences = sequences;
    values.offsets = offsets;
    return values;
}

sqw_text sqw_shape_text(const sqw_tensor *tensor)
{
    sqw_text shape = {"["};
    size_t used = 1;
    /* A chain fits its steps with rows that have only a type and a width. */
    const bool any_length = tensor->offsets && !tensor->data && tensor->rank && !tensor->shape[0];
    if (any_length)
        shape.text[used++] = 'T';
    for (int axis = any_length; axis < tensor->rank; axis++)
        used += (size_t)snprintf(shape.text + used, sizeof shape.text - used, "%s%" PRId64,
                                 axis ? ", " : "", tensor->shape[axis]);
    shape.text[used] = ']';
    return shape;
}

sqw_text sqw_device_text(sqw_device device)
{
    sqw_text name = {"cpu"};
    if (device.kind != SQW_CPU)
        (void)snprintf(name.text, sizeof name.text, "cuda:%d", device.index);
    return name;
}

static sqw_status check_offsets(const char *name, const sqw_tensor *tensor)
{
    const int64_t *offsets = tensor->offsets, last = tensor->sequences;
    if (last < 0 || last > SQW_MAX_SIZE)
        return sqw_invalid("%s has %" PRId64 " sequences, but must have from 0 to 2^56", name,
                           last);
    if (offsets[0] != 0)
        return sqw_invalid("%s: offsets[0] is %" PRId64 ", but must be 0", name, offsets[0]);
    for (int64_t s = 1; s <= last; s++)
        if (offsets[s] < offsets[s - 1])
            return sqw_invalid("%s: offsets[%" PRId64 "] is %" PRId64 ", after %" PRId64
                               "; offsets must not fall",
                               name, s, offsets[s], offsets[s - 1]);
    if (offsets[last] != tensor->shape[0])
        return sqw_invalid("%s: offsets[%" PRId64 "] is %" PRId64
                           ", but the last offset must be the number of rows, %" PRId64,
                           name, last, offsets[last], tensor->shape[0]);
    return SQW_OK;
}

static sqw_status check_extent(const char *name, const sqw_tensor *tensor)
{
    /* Empty axes count as 1, so that no product of the other axes can overflow either. */
    const int64_t size = (int64_t)sqw_dtype_size(tensor->dtype);
    int64_t bytes = size, reach = 0, longest_step = 0;
    for (int axis = 0; axis < tensor->rank; axis++) {
        if (tensor->shape[axis] < 0)
            return sqw_invalid("%s has shape %s, but sizes must not be negative", name,
                               sqw_shape_text(tensor).text);
        bytes = sqw_size_product(bytes, sqw_max(tensor->shape[axis], 1));
        const int64_t step = llabs(sqw_max(tensor->strides[axis], -INT64_MAX));
        reach = sqw_size_sum(reach, sqw_size_product(step, sqw_max(tensor->shape[axis] - 1, 0)));
        longest_step = sqw_max(longest_step, step);
    }
    if (bytes > SQW_MAX_SIZE)
        return sqw_fail(SQW_OUT_OF_MEMORY, "%s of shape %s would take over 2^56 bytes", name,
                        sqw_shape_text(tensor).text);
    if (sqw_size_product(sqw_max(reach, longest_step), size) > SQW_MAX_SIZE)
        return sqw_invalid("%s has strides that reach over 2^56 bytes", name);
    return SQW_OK;
}

sqw_status sqw_check_tensor(const char *name, const sqw_tensor *tensor)
{
    if (!tensor)
        return sqw_invalid("%s is NULL", name);
    if (!sqw_dtype_size(tensor->dtype))
        return sqw_fail(SQW_INVALID_TYPE, "%s has dtype %d, which is no sqw_dtype", name,
                        (int)tensor->dtype);
    if (tensor->device.kind != SQW_CPU && tensor->device.kind != SQW_CUDA)
        return sqw_invalid("%s has device kind %d, but must have SQW_CPU or SQW_CUDA", name,
                           (int)tensor->device.kind);
    if (tensor->rank < 1 || tensor->rank > SQW_MAX_RANK)
        return sqw_invalid("%s has rank %d, but must have rank 1 to %d", name, tensor->rank,
                           SQW_MAX_RANK);
    SQW_TRY(check_extent(name, tensor));
    if (tensor->offsets)
        return check_offsets(name, tensor);
    if (tensor->sequences)
        return sqw_invalid("%s has %" PRId64 " sequences but no offsets", name, tensor->sequences);
    return SQW_OK;
}

sqw_status sqw_tensor_check(const sqw_tensor *tensor)
{
    return sqw_check_tensor("tensor", tensor);
}

size_t sqw_tensor_bytes(const sqw_tensor *tensor)
{
    if (!tensor)
        return 0;
    const sqw_tensor values = sqw_ragged(*tensor, 0, NULL); /* a fresh result has no offsets yet */
    if (sqw_tensor_check(&values) != SQW_OK)
        return 0;
    return (size_t)sqw_element_count(tensor) * sqw_dtype_size(tensor->dtype);
}

sqw_status sqw_check_data(const char *name, const sqw_tensor *tensor, sqw_device device)
{
    const bool on_gpu = device.kind != SQW_CPU;
    if (tensor->device.kind != device.kind || (on_gpu && tensor->device.index != device.index))
        return sqw_invalid("%s is on %s, but must be on %s", name,
                           sqw_device_text(tensor->device).text, sqw_device_text(device).text);
    if (on_gpu && tensor->offsets && !tensor->device_offsets)
        return sqw_invalid("%s is a ragged batch on a GPU, but has no device_offsets", name);
    if (!sqw_element_count(tensor))
        return SQW_OK;
    if (!tensor->data)
        return sqw_invalid("%s has shape %s, but its data is NULL", name,
                           sqw_shape_text(tensor).text);
    const size_t alignment = sqw_dtype_size(sqw_part_dtype(tensor->dtype));
    if ((uintptr_t)tensor->data & (alignment - 1))
        return sqw_invalid("%s has its data at %p, but %s must be aligned to %zu bytes", name,
                           tensor->data, sqw_dtype_name(tensor->dtype), alignment);
    return SQW_OK;
}

sqw_status sqw_check_host_array(const char *name, const sqw_tensor *tensor)
{
    SQW_TRY(sqw_check_tensor(name, tensor));
    if (tensor->offsets)
        return sqw_invalid("%s is ragged, but must be dense", name);
    return sqw_check_data(name, tensor, (sqw_device){SQW_CPU, 0});
}

sqw_status sqw_check_float32_or_64(const char *name, const sqw_tensor *tensor)
{
    if (tensor->dtype != SQW_FLOAT32 && tensor->dtype != SQW_FLOAT64)
        return sqw_fail(SQW_INVALID_TYPE, "%s is %s, but must be float32 or float64", name,
                        sqw_dtype_name(tensor->dtype));
    return SQW_OK;
}

sqw_status sqw_check_shape(const char *name, const sqw_tensor *tensor, const sqw_tensor *expected)
{
    if (tensor->dtype != expected->dtype)
        return sqw_fail(SQW_INVALID_TYPE, "%s is %s, but must be %s", name,
                        sqw_dtype_name(tensor->dtype), sqw_dtype_name(expected->dtype));
    bool same = tensor->rank == expected->rank;
    for (int axis = 0; same && axis < tensor->rank; axis++)
        same = tensor->shape[axis] == expected->shape[axis];
    if (!same)
        return sqw_invalid("%s has shape %s, but must have shape %s", name,
                           sqw_shape_text(tensor).text, sqw_shape_text(expected).text);
    return SQW_OK;
}

sqw_status sqw_check_writable(const char *name, const sqw_tensor *tensor)
{
    if (!sqw_element_count(tensor))
        return SQW_OK;
    /* Each axis must step over all that the axes of smaller stride reach together. */
    for (int axis = 0; axis < tensor->rank; axis++) {
        const int64_t step = llabs(tensor->strides[axis]);
        int64_t reach = 0;
        for (int other = 0; other < tensor->rank; other++)
            if (other != axis && llabs(tensor->strides[other]) <= step)
                reach += llabs(tensor->strides[other]) * (tensor->shape[other] - 1);
        if (tensor->shape[axis] > 1 && step <= reach)
            return sqw_invalid("%s overlaps itself: axis %d has stride %" PRId64
                               ", but needs at least %" PRId64,
                               name, axis, tensor->strides[axis], reach + 1);
    }
    return SQW_OK;
}

static void address_range(const sqw_tensor *tensor, uintptr_t *first, uintptr_t *end)
{
    const int64_t size = (int64_t)sqw_dtype_size(tensor->dtype);
    *first = (uintptr_t)tensor->data;
    *end = *first + (uintptr_t)size;
    for (int axis = 0; axis < tensor->rank; axis++) {
        const int64_t reach = tensor->strides[axis] * (tensor->shape[axis] - 1) * size;
        *(reach < 0 ? first : end) += (uintptr_t)reach;
    }
}

bool sqw_tensors_overlap(const sqw_tensor *a, const sqw_tensor *b)
{
    if (!sqw_element_count(a) || !sqw_element_count(b))
        return false;
    uintptr_t a_first, a_end, b_first, b_end;
    address_range(a, &a_first, &a_end);
    address_range(b, &b_first, &b_end);
    return a_first < b_end && b_first < a_end;
}

static char *copy_from_axis(char *to, const char *data, const sqw_tensor *from, int axis)
{
    const int64_t size = (int64_t)sqw_dtype_size(from->dtype);
    const bool is_run = axis == from->rank - 1 && from->strides[axis] == 1;
    if (axis == from->rank || is_run) {
        const size_t bytes = (size_t)(is_run ? from->shape[axis] * size : size);
        return (char *)memcpy(to, data, bytes) + bytes;
    }
    for (int64_t i = 0; i < from->shape[axis]; i++)
        to = copy_from_axis(to, data + i * from->strides[axis] * size, from, axis + 1);
    return to;
}

void sqw_copy_elements(void *to, const sqw_tensor *from)
{
    if (sqw_element_count(from))
        (void)copy_from_axis(to, from->data, from, 0);
}
