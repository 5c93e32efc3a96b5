/* Failing with a message for aclGetRecentErrMsg. */
#ifndef SQW_ACL_ERROR_H
#define SQW_ACL_ERROR_H

#include <inttypes.h>

#include "acl/acl.h"
#include "seqwave/status.h"

__attribute__((format(printf, 1, 2))) void sqw_acl_set_message(const char *format, ...);
void sqw_acl_extend_message(const char *text);

/* Takes over seqwave's latest message, with AscendCL's names for the arguments. */
void sqw_acl_adopt_message(void);

#define ACL_FAIL(code, ...) (sqw_acl_set_message(__VA_ARGS__), (code))

#define ACL_TRY(call)                                                                              \
    do {                                                                                           \
        const aclError tried = (call);                                                             \
        if (tried != ACL_SUCCESS)                                                                  \
            return tried;                                                                          \
    } while (0)

#define ACL_REQUIRE(pointer, code)                                                                 \
    do {                                                                                           \
        if (!(pointer))                                                                            \
            return ACL_FAIL(code, "%s is NULL", #pointer);                                         \
    } while (0)

static inline aclnnStatus sqw_acl_status(sqw_status status)
{
    if (status == SQW_OK)
        return ACLNN_SUCCESS;
    sqw_acl_adopt_message();
    if (status == SQW_INVALID_VALUE || status == SQW_INVALID_TYPE)
        return ACLNN_ERR_PARAM_INVALID;
    return status == SQW_OUT_OF_MEMORY ? ACL_ERROR_BAD_ALLOC : ACL_ERROR_FAILURE;
}

#endif
