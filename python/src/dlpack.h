/* The memory layout of DLPack's DLTensor. A capsule named "dltensor" points to a DLManagedTensor,
 * which starts with one. torch's to_dlpack gives that unversioned kind, and so must any __dlpack__
 * that is called without max_version. */
#ifndef SQW_PYTHON_DLPACK_H
#define SQW_PYTHON_DLPACK_H

#include <stdint.h>

#define DLPACK_CAPSULE "dltensor"

enum { DLPACK_CPU = 1, DLPACK_CUDA = 2, DLPACK_CUDA_HOST = 3, DLPACK_CUDA_MANAGED = 13 };

typedef struct dlpack_tensor {
    void *data;
    int32_t device_type, device_id;
    int32_t rank;
    uint8_t type_code, type_bits;
    uint16_t type_lanes;
    const int64_t *shape;
    const int64_t *strides; /* in elements; NULL if contiguous */
    uint64_t byte_offset;
} dlpack_tensor;

#endif
