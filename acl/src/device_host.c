/* The host as a device: its work is done when a call returns, so there is nothing to wait for. */
#include <stdlib.h>
#include <string.h>

#include "device.h"
#include "error.h"

enum { CACHE_LINE = 64 };

static aclError accept_index(int32_t index)
{
    (void)index;
    return ACL_SUCCESS;
}

static aclError current(sqw_device *device)
{
    *device = (sqw_device){SQW_CPU, 0};
    return ACL_SUCCESS;
}

static aclError accept_stream(aclrtStream stream)
{
    (void)stream;
    return ACL_SUCCESS;
}

static aclError allocate(void **memory, size_t bytes)
{
    if (bytes > PTRDIFF_MAX || posix_memalign(memory, CACHE_LINE, bytes ? bytes : 1))
        return ACL_FAIL(ACL_ERROR_BAD_ALLOC, "%zu bytes cannot be allocated", bytes);
    return ACL_SUCCESS;
}

static aclError release(void *memory)
{
    free(memory);
    return ACL_SUCCESS;
}

/* Programs may tell streams apart by their handles, so each has an address of its own. */
static aclError create_stream(aclrtStream *stream)
{
    return allocate(stream, 1);
}

static aclError copy(void *to, const void *from, size_t bytes)
{
    memmove(to, from, bytes);
    return ACL_SUCCESS;
}

const sqw_acl_device sqw_acl_host = {
    .choose = accept_index,
    .current = current,
    .wait = accept_index,
    .create_stream = create_stream,
    .destroy_stream = release,
    .wait_for_stream = accept_stream,
    .allocate = allocate,
    .release = release,
    .copy = copy,
};
