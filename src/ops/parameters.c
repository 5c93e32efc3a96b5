#include "ops/parameters.h"

#include "base/memory.h"

/* Gives `own`, of rank 3 at most, a copy of a tensor of its shape. */
static sqw_status copy_array(sqw_tensor *own, const sqw_tensor *given)
{
    const size_t size = sqw_dtype_size(own->dtype);
    char *to = own->data = sqw_alloc(sqw_element_count(own), size);
    if (!to)
        return SQW_OUT_OF_MEMORY;
    int64_t shape[3] = {1, 1, 1}, strides[3] = {0};
    for (int axis = 0; axis < given->rank; axis++) {
        shape[3 - given->rank + axis] = given->shape[axis];
        strides[3 - given->rank + axis] = given->strides[axis] * (int64_t)size;
    }
    const int64_t run = strides[2] == (int64_t)size ? shape[2] : 1;
    for (int64_t i = 0; i < shape[0]; i++)
        for (int64_t j = 0; j < shape[1]; j++)
            for (int64_t k = 0; k < shape[2]; k += run, to += run * size)
                memcpy(to, (char *)given->data + (i * strides[0] + j * strides[1] + k * strides[2]),
                       run * size);
    return SQW_OK;
}

sqw_status sqw_keep_array(const char *name, sqw_tensor *own, const sqw_tensor *given)
{
    if (!given)
        return SQW_OK;
    SQW_TRY(sqw_check_host_array(name, given));
    SQW_TRY(sqw_check_shape(name, given, own));
    return copy_array(own, given);
}

sqw_status sqw_check_divisible(const char *name, int64_t count, int64_t groups)
{
    if (count % groups)
        return sqw_invalid("groups is %" PRId64 ", but must divide the %" PRId64 " %s", groups,
                           count, name);
    return SQW_OK;
}
