/* A build with CUDA where the GPU that is asked for is not there. This runs on any machine. */
#include <cuda_runtime_api.h>

#include "support/spectral.h"
#include "support/support.h"

static void a_missing_gpu_is_named(void **state)
{
    (void)state;
    assert_true(sqw_has_cuda());
    int count;
    const bool has_gpu = cudaGetDeviceCount(&count) == cudaSuccess;
    const sqw_status expected = has_gpu ? SQW_INVALID_VALUE : SQW_UNSUPPORTED;
    const char *reason = has_gpu ? "this machine has cuda:0" : "no GPU and driver";

    sqw_stft_options options = stft_options(16, 4);
    options.device = (sqw_device){SQW_CUDA, 1000};
    sqw_plan *plan;
    assert_refused(sqw_stft_create(&options, &plan), expected, "cuda:1000", reason);
    assert_null(plan);
    int64_t offset = 0;
    assert_refused(sqw_upload_offsets(&offset, 1, &offset, options.device, NULL), expected,
                   "cuda:1000", reason);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {TEST(a_missing_gpu_is_named)};
    return RUN_TESTS(tests, argc, argv);
}
