/* What this build is. */
#include "seqwave/runtime.h"

#include "base/tensor.h"

const char *sqw_version(void)
{
    return SQW_VERSION;
}

bool sqw_has_cuda(void)
{
#ifdef SQW_WITH_CUDA
    return true;
#else
    return false;
#endif
}

#ifndef SQW_WITH_CUDA
// NOLINTNEXTLINE(readability-non-const-parameter): the CUDA build writes through it
sqw_status sqw_upload_offsets(const int64_t *offsets, int64_t count, int64_t *device_offsets,
                              sqw_device device, void *stream)
{
    (void)offsets, (void)count, (void)device_offsets, (void)stream;
    return sqw_fail(SQW_UNSUPPORTED, "the device is %s, but seqwave was built without CUDA",
                    sqw_device_text(device).text);
}
#endif
