/* Running out of memory, at each allocation of a whole program. */
#include <aclnnop/acl_stft.h>

#include "checks.h"
#include "support/heap.h"

enum { SAMPLES = 64, N_FFT = 16, BINS = N_FFT / 2 + 1, FRAMES = SAMPLES / N_FFT };

static aclTensor *create_tensor(const int64_t *shape, uint64_t rank, void *data)
{
    return aclCreateTensor(shape, rank, ACL_FLOAT, NULL, 0, ACL_FORMAT_ND, shape, rank, data);
}

static bool transform(aclrtStream stream)
{
    static float samples[SAMPLES], spectrum[BINS][FRAMES][2];
    aclTensor *self = create_tensor((const int64_t[]){SAMPLES}, 1, samples);
    aclTensor *out = create_tensor((const int64_t[]){BINS, FRAMES, 2}, 3, spectrum);
    uint64_t bytes;
    aclOpExecutor *executor;
    void *workspace = NULL;
    bool done = self && out &&
                aclStftGetWorkspaceSize(self, NULL, out, N_FFT, N_FFT, N_FFT, false, true, false,
                                        &bytes, &executor) == ACL_SUCCESS;
    if (done && aclrtMalloc(&workspace, bytes, ACL_MEM_MALLOC_HUGE_FIRST) == ACL_SUCCESS) {
        assert_success(aclStft(workspace, bytes, executor, stream));
        assert_success(aclrtFree(workspace));
    } else if (done) {
        assert_success(aclDestroyAclOpExecutor(executor));
        done = false;
    }
    (void)aclDestroyTensor(self);
    (void)aclDestroyTensor(out);
    return done;
}

static bool whole_program(const void *unused)
{
    (void)unused;
    aclrtContext context;
    aclrtStream stream;
    bool done = false;
    assert_success(aclInit(NULL));
    if (aclrtCreateContext(&context, 0) == ACL_SUCCESS) {
        if (aclrtCreateStream(&stream) == ACL_SUCCESS) {
            done = transform(stream);
            assert_success(aclrtDestroyStream(stream));
        }
        assert_success(aclrtDestroyContext(context));
    }
    assert_success(aclFinalize());
    return done;
}

static void every_allocation_may_fail(void **state)
{
    (void)state;
    fail_each_allocation(whole_program, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_allocation_may_fail)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
