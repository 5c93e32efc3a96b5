/* Tensors describe memory that the caller owns, as a dense array or a ragged batch. */
#ifndef SEQWAVE_TENSOR_H
#define SEQWAVE_TENSOR_H

#include <stddef.h>
#include <stdint.h>

#include "seqwave/status.h"

#define SQW_MAX_RANK 8

/* In an integer option: derive the value from the other options. */
#define SQW_AUTO INT64_MIN

typedef enum sqw_dtype {
    SQW_BOOL = 1,
    SQW_INT8 = 2,
    SQW_UINT8 = 3,
    SQW_INT16 = 4,
    SQW_UINT16 = 5,
    SQW_INT32 = 6,
    SQW_UINT32 = 7,
    SQW_INT64 = 8,
    SQW_UINT64 = 9,
    SQW_FLOAT16 = 10,
    SQW_BFLOAT16 = 11,
    SQW_FLOAT32 = 12,
    SQW_FLOAT64 = 13,
    SQW_COMPLEX64 = 14,
    SQW_COMPLEX128 = 15
} sqw_dtype;

typedef enum sqw_device_kind { SQW_CPU = 0, SQW_CUDA = 1 } sqw_device_kind;

/* All zeros is the CPU. */
typedef struct sqw_device {
    sqw_device_kind kind;
    int32_t index;
} sqw_device;

/* Element (i, j, ...) is data[i*strides[0] + j*strides[1] + ...]. Strides count elements and may
 * be negative, or zero in a tensor that is only read. `data` is aligned to its scalar type.
 *
 * With `offsets` the tensor is a ragged batch: sequence s is rows offsets[s] to offsets[s+1] - 1
 * of axis 0. The offsets rise from 0 to shape[0]; equal neighbours are an empty sequence. */
typedef struct sqw_tensor {
    void *data;
    sqw_dtype dtype;
    int32_t rank;
    sqw_device device;
    int64_t shape[SQW_MAX_RANK];
    int64_t strides[SQW_MAX_RANK];
    int64_t sequences;
    const int64_t *offsets;        /* [sequences + 1], always in host memory; NULL if dense */
    const int64_t *device_offsets; /* on a GPU, a copy of them there; see sqw_upload_offsets */
} sqw_tensor;

/* Contiguous row-major tensors on the CPU. They are checked when they are used. */
SQW_API sqw_tensor sqw_dense(const void *data, sqw_dtype dtype, int32_t rank, const int64_t *shape);
SQW_API sqw_tensor sqw_vector(const void *data, sqw_dtype dtype, int64_t length);
SQW_API sqw_tensor sqw_matrix(const void *data, sqw_dtype dtype, int64_t rows, int64_t columns);

/* `values`, cut into sequences along axis 0. */
SQW_API sqw_tensor sqw_ragged(sqw_tensor values, int64_t sequences, const int64_t *offsets);

/* Checks the type, rank, shape, strides and offsets, as every call that takes a tensor does.
 * Neither reads nor needs `data`. */
SQW_API sqw_status sqw_tensor_check(const sqw_tensor *tensor);

/* The size of a contiguous tensor of this type and shape; 0 if they are not valid. */
SQW_API size_t sqw_tensor_bytes(const sqw_tensor *tensor);

/* Bytes per element and NumPy's name; 0 and "unknown" for a value that is no type. */
SQW_API size_t sqw_dtype_size(sqw_dtype dtype);
SQW_API const char *sqw_dtype_name(sqw_dtype dtype);

#endif
