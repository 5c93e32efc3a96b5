#include "tensor.h"

#include <stdlib.h>
#include <string.h>

#include "error.h"

/* Far more elements than any memory holds, and few enough that sums of them cannot overflow. */
static const int64_t unbounded = INT64_C(1) << 58;

struct aclTensor {
    sqw_tensor view; /* its data is the start of the storage */
    uint64_t rank;
    aclDataType type;
    aclFormat format;
    int64_t offset, storage; /* in elements */
};

static sqw_dtype dtype_of(aclDataType type)
{
    switch (type) {
    case ACL_FLOAT:
        return SQW_FLOAT32;
    case ACL_FLOAT16:
        return SQW_FLOAT16;
    case ACL_INT32:
        return SQW_INT32;
    case ACL_DOUBLE:
        return SQW_FLOAT64;
    case ACL_COMPLEX64:
        return SQW_COMPLEX64;
    case ACL_COMPLEX128:
        return SQW_COMPLEX128;
    default:
        return (sqw_dtype)0;
    }
}

static int64_t storage_elements(const int64_t *dims, uint64_t count)
{
    int64_t elements = dims && count ? 1 : unbounded;
    for (uint64_t i = 0; dims && i < count; i++) {
        if (dims[i] <= 0)
            return 0;
        elements = elements > unbounded / dims[i] ? unbounded : elements * dims[i];
    }
    return elements;
}

aclTensor *aclCreateTensor(const int64_t *viewDims, uint64_t viewDimsNum, aclDataType dataType,
                           const int64_t *stride, int64_t offset, aclFormat format,
                           const int64_t *storageDims, uint64_t storageDimsNum, void *tensorData)
{
    if (!viewDims && viewDimsNum)
        return ACL_FAIL(NULL, "viewDims is NULL, but viewDimsNum is %" PRIu64, viewDimsNum);
    aclTensor *tensor = malloc(sizeof *tensor);
    if (!tensor)
        return ACL_FAIL(NULL, "there is no memory for a tensor");
    const int32_t rank = viewDimsNum <= SQW_MAX_RANK ? (int32_t)viewDimsNum : 0;
    *tensor = (aclTensor){
        .view = sqw_dense(tensorData, dtype_of(dataType), rank, viewDims),
        .rank = viewDimsNum,
        .type = dataType,
        .format = format,
        .offset = offset,
        .storage = storage_elements(storageDims, storageDimsNum),
    };
    if (stride)
        memcpy(tensor->view.strides, stride, (size_t)rank * sizeof *stride);
    return tensor;
}

aclnnStatus aclDestroyTensor(const aclTensor *tensor)
{
    free((void *)tensor);
    return ACLNN_SUCCESS;
}

/* The view is well-formed. */
static aclnnStatus check_storage(const char *name, const aclTensor *tensor)
{
    if (tensor->offset < 0 || tensor->offset > tensor->storage)
        return ACL_FAIL(ACLNN_ERR_PARAM_INVALID,
                        "%s has offset %" PRId64 ", but it must lie within the storage", name,
                        tensor->offset);
    int64_t lowest = tensor->offset, highest = tensor->offset;
    for (int axis = 0; axis < tensor->view.rank; axis++) {
        if (!tensor->view.shape[axis])
            return ACLNN_SUCCESS;
        const int64_t reach = (tensor->view.shape[axis] - 1) * tensor->view.strides[axis];
        *(reach < 0 ? &lowest : &highest) += reach;
    }
    if (lowest < 0)
        return ACL_FAIL(ACLNN_ERR_PARAM_INVALID,
                        "%s reaches element %" PRId64 ", before the start of its storage", name,
                        lowest);
    if (highest >= tensor->storage)
        return ACL_FAIL(ACLNN_ERR_PARAM_INVALID,
                        "%s reaches element %" PRId64 ", but its storageDims hold only %" PRId64,
                        name, highest, tensor->storage);
    return ACLNN_SUCCESS;
}

aclnnStatus sqw_acl_view(const char *name, const aclTensor *tensor, sqw_device device,
                         sqw_tensor *view)
{
    if (!tensor->view.dtype)
        return ACL_FAIL(ACLNN_ERR_PARAM_INVALID, "%s has dataType %d, which is no aclDataType",
                        name, (int)tensor->type);
    if (tensor->format != ACL_FORMAT_ND && tensor->format != ACL_FORMAT_NCHW)
        return ACL_FAIL(ACLNN_ERR_PARAM_INVALID,
                        "%s has format %d, but must have ACL_FORMAT_ND or ACL_FORMAT_NCHW", name,
                        (int)tensor->format);
    if (!tensor->view.rank)
        return ACL_FAIL(ACLNN_ERR_PARAM_INVALID,
                        "%s has %" PRIu64 " dimensions, but a tensor must have 1 to %d", name,
                        tensor->rank, SQW_MAX_RANK);
    if (sqw_tensor_check(&tensor->view) != SQW_OK)
        return ACL_FAIL(ACLNN_ERR_PARAM_INVALID, "%s: %s", name, sqw_last_error());
    ACL_TRY(check_storage(name, tensor));
    *view = tensor->view;
    view->device = device;
    if (view->data)
        view->data = (char *)view->data + tensor->offset * (int64_t)sqw_dtype_size(view->dtype);
    return ACLNN_SUCCESS;
}
