#include "device.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "error.h"

static char name[32];

/* Only once, because memory must go back to the device that it came from. */
static void read_name(void)
{
    const char *value = getenv("SEQWAVE_ACL_DEVICE");
    (void)snprintf(name, sizeof name, "%s", value && *value ? value : "cpu");
}

aclError sqw_acl_get_device(const sqw_acl_device **device)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_name);
    if (strcasecmp(name, "cpu") == 0) {
        *device = &sqw_acl_host;
        return ACL_SUCCESS;
    }
    if (strcasecmp(name, "cuda") != 0)
        return ACL_FAIL(ACL_ERROR_FAILURE, "SEQWAVE_ACL_DEVICE is \"%s\", but must be cpu or cuda",
                        name);
#ifdef SQW_ACL_WITH_CUDA
    *device = &sqw_acl_cuda;
    return ACL_SUCCESS;
#else
    return ACL_FAIL(ACL_ERROR_FAILURE,
                    "SEQWAVE_ACL_DEVICE is cuda, but seqwave was built without CUDA");
#endif
}
