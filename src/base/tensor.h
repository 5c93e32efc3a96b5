/* Checks on tensors. `name` is the tensor's role, for the message. */
#ifndef SQW_BASE_TENSOR_H
#define SQW_BASE_TENSOR_H

#include <stdbool.h>

#include "base/error.h"
#include "seqwave/tensor.h"

bool sqw_is_complex(sqw_dtype dtype);

/* The type of a complex type's parts; any other type itself. */
sqw_dtype sqw_part_dtype(sqw_dtype dtype);

int64_t sqw_element_count(const sqw_tensor *tensor);
void sqw_make_contiguous(sqw_tensor *tensor);

/* Copies the elements of a tensor in host memory to `to`, in row-major order. */
void sqw_copy_elements(void *to, const sqw_tensor *from);

/* Everything but the data: type, device, rank, shape, strides and offsets. */
sqw_status sqw_check_tensor(const char *name, const sqw_tensor *tensor);

/* The data of a checked tensor: present, aligned, and on `device`. */
sqw_status sqw_check_data(const char *name, const sqw_tensor *tensor, sqw_device device);

/* Both of the above, for an array in a plan's options: dense and in host memory. */
sqw_status sqw_check_host_array(const char *name, const sqw_tensor *tensor);

sqw_status sqw_check_float32_or_64(const char *name, const sqw_tensor *tensor);

/* The type and shape of `expected`, which a message shows. */
sqw_status sqw_check_shape(const char *name, const sqw_tensor *tensor, const sqw_tensor *expected);

/* No two indices of a tensor that is written may mean the same element. */
sqw_status sqw_check_writable(const char *name, const sqw_tensor *tensor);

/* Whether the address ranges that two checked tensors span meet. */
bool sqw_tensors_overlap(const sqw_tensor *a, const sqw_tensor *b);

/* For messages: sqw_shape_text(t).text is "[2, 3]", sqw_device_text(d).text is "cuda:0". */
typedef struct sqw_text {
    char text[SQW_MAX_RANK * 24];
} sqw_text;

sqw_text sqw_shape_text(const sqw_tensor *tensor);
sqw_text sqw_device_text(sqw_device device);

#endif
