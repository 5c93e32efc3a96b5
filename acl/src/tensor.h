#ifndef SQW_ACL_TENSOR_H
#define SQW_ACL_TENSOR_H

#include "acl/acl.h"
#include "seqwave/tensor.h"

/* Judges what aclCreateTensor was given for the argument `name`, and describes it to seqwave. */
aclnnStatus sqw_acl_view(const char *name, const aclTensor *tensor, sqw_device device,
                         sqw_tensor *view);

#endif
