/* Devices, contexts, streams and memory: the checks, in front of the device's own functions. */
#include <stdlib.h>

#include "device.h"
#include "error.h"
#include "plans.h"

aclError aclInit(const char *configPath)
{
    (void)configPath;
    const sqw_acl_device *device;
    ACL_TRY(sqw_acl_get_device(&device));
    sqw_device current;
    return device->current(&current);
}

aclError aclFinalize(void)
{
    sqw_acl_drop_idle_plans();
    return ACL_SUCCESS;
}

static aclError get_numbered_device(int32_t deviceId, const sqw_acl_device **device)
{
    if (deviceId < 0)
        return ACL_FAIL(ACL_ERROR_INVALID_PARAM, "deviceId is %" PRId32 ", but must be at least 0",
                        deviceId);
    return sqw_acl_get_device(device);
}

aclError aclrtSetDevice(int32_t deviceId)
{
    const sqw_acl_device *device;
    ACL_TRY(get_numbered_device(deviceId, &device));
    return device->choose(deviceId);
}

aclError aclrtResetDevice(int32_t deviceId)
{
    const sqw_acl_device *device;
    ACL_TRY(get_numbered_device(deviceId, &device));
    return device->wait(deviceId);
}

/* A context is the address of its device's number. */
aclError aclrtCreateContext(aclrtContext *context, int32_t deviceId)
{
    ACL_REQUIRE(context, ACL_ERROR_INVALID_PARAM);
    ACL_TRY(aclrtSetDevice(deviceId));
    int32_t *number = malloc(sizeof *number);
    if (!number)
        return ACL_FAIL(ACL_ERROR_BAD_ALLOC, "there is no memory for a context");
    *number = deviceId;
    *context = number;
    return ACL_SUCCESS;
}

aclError aclrtDestroyContext(aclrtContext context)
{
    ACL_REQUIRE(context, ACL_ERROR_INVALID_PARAM);
    free(context);
    return ACL_SUCCESS;
}

aclError aclrtSetCurrentContext(aclrtContext context)
{
    ACL_REQUIRE(context, ACL_ERROR_INVALID_PARAM);
    return aclrtSetDevice(*(const int32_t *)context);
}

aclError aclrtCreateStream(aclrtStream *stream)
{
    ACL_REQUIRE(stream, ACL_ERROR_INVALID_PARAM);
    const sqw_acl_device *device;
    ACL_TRY(sqw_acl_get_device(&device));
    return device->create_stream(stream);
}

aclError aclrtDestroyStream(aclrtStream stream)
{
    ACL_REQUIRE(stream, ACL_ERROR_INVALID_PARAM);
    const sqw_acl_device *device;
    ACL_TRY(sqw_acl_get_device(&device));
    return device->destroy_stream(stream);
}

aclError aclrtSynchronizeStream(aclrtStream stream)
{
    const sqw_acl_device *device;
    ACL_TRY(sqw_acl_get_device(&device));
    return device->wait_for_stream(stream);
}

aclError aclrtMalloc(void **devPtr, size_t size, aclrtMemMallocPolicy policy)
{
    ACL_REQUIRE(devPtr, ACL_ERROR_INVALID_PARAM);
    *devPtr = NULL;
    if ((unsigned)policy > ACL_MEM_MALLOC_NORMAL_ONLY)
        return ACL_FAIL(ACL_ERROR_INVALID_PARAM,
                        "policy is %d, but must be an aclrtMemMallocPolicy, from 0 to 2",
                        (int)policy);
    const sqw_acl_device *device;
    ACL_TRY(sqw_acl_get_device(&device));
    return device->allocate(devPtr, size);
}

aclError aclrtFree(void *devPtr)
{
    const sqw_acl_device *device;
    ACL_TRY(sqw_acl_get_device(&device));
    return device->release(devPtr);
}

aclError aclrtMemcpy(void *dst, size_t destMax, const void *src, size_t count, aclrtMemcpyKind kind)
{
    if ((unsigned)kind > ACL_MEMCPY_DEVICE_TO_DEVICE)
        return ACL_FAIL(ACL_ERROR_INVALID_PARAM,
                        "kind is %d, but must be an aclrtMemcpyKind, from 0 to 3", (int)kind);
    if (count > destMax)
        return ACL_FAIL(ACL_ERROR_INVALID_PARAM, "count is %zu, but must be at most destMax, %zu",
                        count, destMax);
    if (!count)
        return ACL_SUCCESS;
    ACL_REQUIRE(dst, ACL_ERROR_INVALID_PARAM);
    ACL_REQUIRE(src, ACL_ERROR_INVALID_PARAM);
    const sqw_acl_device *device;
    ACL_TRY(sqw_acl_get_device(&device));
    return device->copy(dst, src, count);
}
