/* Devices, contexts, streams, memory and messages. */
#include <pthread.h>

#include "checks.h"

static void a_programs_setup_and_teardown_succeed(void **state)
{
    (void)state;
    aclrtContext context;
    aclrtStream first, second;
    assert_success(aclInit("no such file.json"));
    assert_success(aclrtSetDevice(0));
    assert_success(aclrtCreateContext(&context, 0));
    assert_success(aclrtSetCurrentContext(context));
    assert_success(aclrtCreateStream(&first));
    assert_success(aclrtCreateStream(&second));
    assert_true(first && second && first != second);
    assert_success(aclrtSynchronizeStream(first));
    assert_success(aclrtSynchronizeStream(NULL));
    assert_success(aclrtDestroyStream(first));
    assert_success(aclrtDestroyStream(second));
    assert_success(aclrtDestroyContext(context));
    assert_success(aclrtResetDevice(0));
    assert_success(aclFinalize());
}

static void bytes_survive_every_kind_of_copy(void **state)
{
    (void)state;
    void *first, *second;
    char back[] = "------", again[] = "------";
    assert_success(aclrtMalloc(&first, 4, ACL_MEM_MALLOC_HUGE_ONLY));
    assert_success(aclrtMalloc(&second, 4, ACL_MEM_MALLOC_NORMAL_ONLY));
    assert_success(aclrtMemcpy(first, 4, "wave", 4, ACL_MEMCPY_HOST_TO_DEVICE));
    assert_success(aclrtMemcpy(second, 4, first, 4, ACL_MEMCPY_DEVICE_TO_DEVICE));
    assert_success(aclrtMemcpy(back, sizeof back, second, 4, ACL_MEMCPY_DEVICE_TO_HOST));
    assert_success(aclrtMemcpy(again, sizeof again, back, 5, ACL_MEMCPY_HOST_TO_HOST));
    assert_string_equal(again, "wave--");
    assert_success(aclrtFree(first));
    assert_success(aclrtFree(second));
}

static void nothing_may_be_allocated_copied_and_freed(void **state)
{
    (void)state;
    void *memory;
    assert_success(aclrtMalloc(&memory, 0, ACL_MEM_MALLOC_HUGE_FIRST));
    assert_success(aclrtMemcpy(memory, 0, NULL, 0, ACL_MEMCPY_HOST_TO_DEVICE));
    assert_success(aclrtFree(memory));
    assert_success(aclrtFree(NULL));
    assert_success(aclDestroyTensor(NULL));
}

static void bad_handles_and_devices_are_named(void **state)
{
    (void)state;
    aclrtContext context;
    assert_failure(aclrtSetDevice(-1), INVALID_PARAM, "deviceId is -1");
    assert_failure(aclrtResetDevice(-2), INVALID_PARAM, "deviceId is -2");
    assert_failure(aclrtCreateContext(&context, -3), INVALID_PARAM, "deviceId is -3");
    assert_failure(aclrtCreateContext(NULL, 0), INVALID_PARAM, "context is NULL");
    assert_failure(aclrtCreateStream(NULL), INVALID_PARAM, "stream is NULL");
    assert_failure(aclrtSetCurrentContext(NULL), INVALID_PARAM, "context is NULL");
    assert_failure(aclrtDestroyStream(NULL), INVALID_PARAM, "stream is NULL");
    assert_failure(aclrtDestroyContext(NULL), INVALID_PARAM, "context is NULL");
}

static void bad_allocations_and_copies_are_named(void **state)
{
    (void)state;
    char text[] = "keep";
    void *memory = text;
    assert_failure(aclrtMalloc(NULL, 8, ACL_MEM_MALLOC_HUGE_FIRST), INVALID_PARAM,
                   "devPtr is NULL");
    assert_failure(aclrtMalloc(&memory, 8, (aclrtMemMallocPolicy)3), INVALID_PARAM, "policy is 3");
    assert_failure(aclrtMalloc(&memory, SIZE_MAX, ACL_MEM_MALLOC_HUGE_FIRST), BAD_ALLOC, "");
    assert_null(memory);

    const aclrtMemcpyKind kind = ACL_MEMCPY_HOST_TO_HOST;
    assert_failure(aclrtMemcpy(text, 3, "lose", 4, kind), INVALID_PARAM,
                   "count is 4, but must be at most destMax, 3");
    assert_failure(aclrtMemcpy(text, 4, "lose", 4, (aclrtMemcpyKind)4), INVALID_PARAM, "kind is 4");
    assert_failure(aclrtMemcpy(NULL, 4, "lose", 4, kind), INVALID_PARAM, "dst is NULL");
    assert_failure(aclrtMemcpy(text, 4, NULL, 4, kind), INVALID_PARAM, "src is NULL");
    assert_string_equal(text, "keep");
}

static void *fail_elsewhere(void *started_clean)
{
    *(bool *)started_clean = !*aclGetRecentErrMsg();
    aclrtSetDevice(-7);
    return NULL;
}

static void each_thread_has_its_own_message(void **state)
{
    (void)state;
    assert_failure(aclrtSetDevice(-1), INVALID_PARAM, "-1");
    pthread_t thread;
    bool started_clean = false;
    assert_int_equal(pthread_create(&thread, NULL, fail_elsewhere, &started_clean), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
    assert_true(started_clean);
    assert_non_null(strstr(aclGetRecentErrMsg(), "deviceId is -1"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_programs_setup_and_teardown_succeed),
        cmocka_unit_test(bytes_survive_every_kind_of_copy),
        cmocka_unit_test(nothing_may_be_allocated_copied_and_freed),
        cmocka_unit_test(bad_handles_and_devices_are_named),
        cmocka_unit_test(bad_allocations_and_copies_are_named),
        cmocka_unit_test(each_thread_has_its_own_message),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
