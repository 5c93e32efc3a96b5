/* What stands in for the Ascend card. */
#ifndef SQW_ACL_DEVICE_H
#define SQW_ACL_DEVICE_H

#include "acl/acl.h"
#include "seqwave/tensor.h"

/* Each function takes checked arguments, and leaves a message if it fails. */
typedef struct sqw_acl_device {
    aclError (*choose)(int32_t index); /* for the calling thread */
    aclError (*current)(sqw_device *device);
    aclError (*wait)(int32_t index); /* for all of its streams */

    aclError (*create_stream)(aclrtStream *stream);
    aclError (*destroy_stream)(aclrtStream stream);
    aclError (*wait_for_stream)(aclrtStream stream);

    aclError (*allocate)(void **memory, size_t bytes);
    aclError (*release)(void *memory);
    aclError (*copy)(void *to, const void *from, size_t bytes);
} sqw_acl_device;

extern const sqw_acl_device sqw_acl_host;
extern const sqw_acl_device sqw_acl_cuda; /* only in a build with CUDA */

/* The one that SEQWAVE_ACL_DEVICE names. */
aclError sqw_acl_get_device(const sqw_acl_device **device);

#endif
