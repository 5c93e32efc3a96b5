/* test_acl_missing_device NAME PHRASE: with SEQWAVE_ACL_DEVICE=NAME, no call falls back on the
 * host, and each says PHRASE. */
#include <stdlib.h>

#include "aclnnop/acl_stft.h"
#include "checks.h"

static void every_call_says_why(void **state)
{
    const char *phrase = *state;
    void *handle;
    assert_failure(aclInit(NULL), FAILURE, phrase);
    assert_failure(aclrtSetDevice(0), FAILURE, phrase);
    assert_failure(aclrtCreateContext(&handle, 0), FAILURE, phrase);
    assert_failure(aclrtCreateStream(&handle), FAILURE, phrase);
    assert_failure(aclrtMalloc(&handle, 8, ACL_MEM_MALLOC_HUGE_FIRST), FAILURE, phrase);

    aclTensor *tensor =
        aclCreateTensor((const int64_t[]){4}, 1, ACL_FLOAT, NULL, 0, ACL_FORMAT_ND, NULL, 0, NULL);
    uint64_t bytes;
    aclOpExecutor *executor;
    assert_failure(aclStftGetWorkspaceSize(tensor, NULL, tensor, 4, 0, 0, false, true, true, &bytes,
                                           &executor),
                   FAILURE, phrase);
    assert_success(aclDestroyTensor(tensor));
}

int main(int argc, char **argv)
{
    if (argc != 3 || setenv("SEQWAVE_ACL_DEVICE", argv[1], 1))
        return EXIT_FAILURE;
    const struct CMUnitTest tests[] = {cmocka_unit_test_prestate(every_call_says_why, argv[2])};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
