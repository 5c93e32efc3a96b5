#include "support/device.h"

#include <stdlib.h>
#include <string.h>

#include "support/harness.h"

static sqw_device device;

sqw_device test_device(void)
{
    return device;
}

bool on_cpu(void)
{
    return device.kind == SQW_CPU;
}

void require_cpu(void)
{
    if (!on_cpu())
        skip();
}

const char *open_test_device(void)
{
    const char *name = getenv("SEQWAVE_TEST_DEVICE");
    if (!name || strcmp(name, "cpu") == 0)
        return NULL;
    if (strcmp(name, "cuda") != 0) {
        print_error("SEQWAVE_TEST_DEVICE is \"%s\"; it must be cpu or cuda\n", name);
        exit(EXIT_FAILURE);
    }
    device.kind = SQW_CUDA;
    return "SEQWAVE_TEST_DEVICE is cuda, and these tests were built without CUDA";
}

const sqw_tensor *to_device(const sqw_tensor *host)
{
    return host;
}

void from_device(const sqw_tensor *host, const sqw_tensor *moved)
{
    assert_ptr_equal(host, moved);
}

void *device_stream(void)
{
    return NULL;
}
