/* aclStft on small cases worked out by hand, its executors, and each bad argument. */
#include <math.h>
#include <pthread.h>

#include "aclnnop/acl_stft.h"
#include "checks.h"

enum { CAPACITY = 64 };

/* The samples 1, 2, 3, ..., the window 1, 2, 3, ..., and room for a result, on the device. */
static void *samples, *taps, *spectrum;

/* The arguments of aclCreateTensor; a storage of 0 is left unstated. */
typedef struct tensor {
    void *data;
    uint64_t rank;
    int64_t dims[9], offset, storage;
    const int64_t *strides;
    aclDataType type;
    aclFormat format;
} tensor;

typedef struct call {
    tensor self, window, out; /* no window if its data is NULL */
    int64_t n_fft, hop, win_length;
    bool normalized, onesided, return_complex;
    uint64_t workspace_size;
    aclOpExecutor *executor;
} call;

static aclError upload(void *to, const float *values)
{
    const size_t bytes = CAPACITY * sizeof *values;
    return aclrtMemcpy(to, bytes, values, bytes, ACL_MEMCPY_HOST_TO_DEVICE);
}

static int allocate(void **state)
{
    (void)state;
    float counting[CAPACITY];
    for (int i = 0; i < CAPACITY; i++)
        counting[i] = (float)i + 1;
    void **buffers[] = {&samples, &taps, &spectrum};
    for (int i = 0; i < 3; i++)
        if (aclrtMalloc(buffers[i], sizeof counting, ACL_MEM_MALLOC_HUGE_FIRST) ||
            upload(*buffers[i], counting))
            return -1;
    return 0;
}

static int release(void **state)
{
    (void)state;
    return aclrtFree(samples) || aclrtFree(taps) || aclrtFree(spectrum) || aclFinalize();
}

/* Two frames of four from six samples. */
static call usual_call(void)
{
    return (call){
        .self = {.data = samples, .rank = 1, .dims = {6}, .format = ACL_FORMAT_ND},
        .window = {.rank = 1, .dims = {4}, .format = ACL_FORMAT_ND},
        .out = {.data = spectrum, .rank = 3, .dims = {3, 2, 2}, .format = ACL_FORMAT_ND},
        .n_fft = 4,
        .hop = 2,
        .onesided = true,
    };
}

static aclTensor *create(const tensor *t)
{
    return aclCreateTensor(t->dims, t->rank, t->type, t->strides, t->offset, t->format,
                           t->storage ? &t->storage : NULL, t->storage != 0, t->data);
}

/* The first call. The tensors' handles are gone when it returns. */
static aclnnStatus prepare(call *c)
{
    aclTensor *self = create(&c->self), *out = create(&c->out);
    aclTensor *window = c->window.data ? create(&c->window) : NULL;
    const aclnnStatus status =
        aclStftGetWorkspaceSize(self, window, out, c->n_fft, c->hop, c->win_length, c->normalized,
                                c->onesided, c->return_complex, &c->workspace_size, &c->executor);
    aclDestroyTensor(self);
    aclDestroyTensor(window);
    aclDestroyTensor(out);
    return status;
}

static aclnnStatus execute(const call *c)
{
    void *workspace;
    assert_success(aclrtMalloc(&workspace, c->workspace_size, ACL_MEM_MALLOC_HUGE_FIRST));
    const aclnnStatus status = aclStft(workspace, c->workspace_size, c->executor, NULL);
    assert_success(aclrtSynchronizeStream(NULL));
    assert_success(aclrtFree(workspace));
    return status;
}

static void run(call c)
{
    assert_success(prepare(&c));
    assert_success(execute(&c));
}

static bool spectrum_starts_with(const float *expected, size_t bytes)
{
    float values[CAPACITY];
    assert_success(aclrtMemcpy(values, sizeof values, spectrum, bytes, ACL_MEMCPY_DEVICE_TO_HOST));
    for (size_t i = 0; i < bytes / sizeof *values; i++) {
        if (!(fabsf(values[i] - expected[i]) < 1e-5F)) {
            print_error("number %zu is %g, not %g\n", i, values[i], expected[i]);
            return false;
        }
    }
    return true;
}

#define assert_spectrum(...)                                                                       \
    assert_true(spectrum_starts_with((const float[]){__VA_ARGS__}, sizeof((float[]){__VA_ARGS__})))

/* The usual call, after `change`, is refused with this phrase and gives no executor. */
#define assert_invalid(change, phrase)                                                             \
    do {                                                                                           \
        call c = usual_call();                                                                     \
        (void)(change);                                                                            \
        assert_failure(prepare(&c), PARAM_INVALID, phrase);                                        \
        assert_null(c.executor);                                                                   \
    } while (0)

/* One option changes at a time, so a plan that was wrongly reused would show. */
static void each_option_takes_effect(void **state)
{
    (void)state;
    call c = usual_call();
    run(c);
    assert_spectrum(10, 0, 18, 0, -2, 2, -2, 2, -2, 0, -2, 0);
    c.normalized = true;
    run(c);
    assert_spectrum(5, 0, 9, 0, -1, 1, -1, 1, -1, 0, -1, 0);
    c.onesided = false;
    c.out.dims[0] = 4;
    run(c);
    assert_spectrum(5, 0, 9, 0, -1, 1, -1, 1, -1, 0, -1, 0, -1, -1, -1, -1);
    c.return_complex = true;
    c.out.rank = 2;
    c.out.type = ACL_COMPLEX64;
    run(c);
    assert_spectrum(5, 0, 9, 0, -1, 1, -1, 1, -1, 0, -1, 0, -1, -1, -1, -1);
    c.hop = 0; /* nFft/4 */
    c.out.dims[1] = 3;
    run(c);
    assert_spectrum(5, 0, 7, 0, 9, 0, -1, 1);
    c.self.type = ACL_COMPLEX64; /* 1 + 2i, 3 + 4i, ... */
    run(c);
    assert_spectrum(8, 10, 12, 14, 16, 18, -4, 0);
}

static void a_short_window_is_centred(void **state)
{
    (void)state;
    call c = usual_call();
    c.win_length = 2;
    run(c);
    assert_spectrum(5, 0, 9, 0, -3, -2, -5, -4, 1, 0, 1, 0);
    c.window.data = taps;
    c.window.dims[0] = 2;
    run(c);
    assert_spectrum(8, 0, 14, 0, -6, -2, -10, -4, 4, 0, 6, 0);
}

static void strides_and_offsets_count_elements(void **state)
{
    (void)state;
    call c = usual_call();
    c.self =
        (tensor){samples, 2, {2, 4}, 1, 9, (const int64_t[]){1, 2}, ACL_FLOAT, ACL_FORMAT_NCHW};
    c.out = (tensor){spectrum,     3, {2, 3, 1}, 1, 6, (const int64_t[]){-1, 2, 1}, ACL_COMPLEX64,
                     ACL_FORMAT_ND};
    c.return_complex = true;
    run(c); /* of 2, 4, 6, 8 and 3, 5, 7, 9, interleaved and with the second first */
    assert_spectrum(24, 0, 20, 0, -4, 4, -4, 4, -4, 0, -4, 0);
}

static void a_repeatable_executor_reads_the_data_at_each_run(void **state)
{
    (void)state;
    call c = usual_call();
    c.self.data = c.window.data = taps;
    assert_success(prepare(&c));
    assert_success(aclSetAclOpExecutorRepeatable(c.executor));
    assert_success(execute(&c));
    assert_spectrum(30, 0, 50, 0);

    float saved[CAPACITY];
    assert_success(aclrtMemcpy(saved, sizeof saved, taps, sizeof saved, ACL_MEMCPY_DEVICE_TO_HOST));
    assert_success(upload(taps, (const float[CAPACITY]){2, 0, 0, 1, 0, 7}));
    assert_success(execute(&c));
    assert_spectrum(5, 0, 7, 0);
    assert_success(upload(taps, saved));
    assert_success(aclDestroyAclOpExecutor(c.executor));
}

/* Makes and destroys executors of more sizes than the library keeps plans for. */
static void *churn(void *failures)
{
    for (int64_t i = 0; i < 100; i++) {
        call c = usual_call();
        c.self.dims[0] = c.n_fft = 5 + i % 20;
        c.out.dims[0] = c.n_fft / 2 + 1;
        c.out.dims[1] = 1;
        *(int *)failures += prepare(&c) || aclDestroyAclOpExecutor(c.executor);
    }
    return NULL;
}

static void an_executor_outlasts_other_threads_work(void **state)
{
    (void)state;
    call c = usual_call();
    assert_success(prepare(&c));
    pthread_t threads[3];
    int failures[3] = {0};
    for (int i = 0; i < 3; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, churn, &failures[i]), 0);
    for (int i = 0; i < 3; i++)
        assert_int_equal(pthread_join(threads[i], NULL), 0);
    assert_int_equal(failures[0] + failures[1] + failures[2], 0);
    assert_success(aclFinalize());
    assert_success(execute(&c));
    assert_spectrum(10, 0, 18, 0, -2, 2);
}

static void null_pointers_are_named(void **state)
{
    (void)state;
    call c = usual_call();
    aclTensor *self = create(&c.self), *out = create(&c.out);
    static const char *const phrases[] = {"self is NULL", "out is NULL", "workspaceSize is NULL",
                                          "executor is NULL"};
    for (int i = 0; i < 4; i++)
        assert_failure(aclStftGetWorkspaceSize(
                           i == 0 ? NULL : self, NULL, i == 1 ? NULL : out, 4, 2, 0, false, true,
                           false, i == 2 ? NULL : &c.workspace_size, i == 3 ? NULL : &c.executor),
                       PARAM_NULLPTR, phrases[i]);
    assert_failure(aclStft(NULL, 0, NULL, NULL), PARAM_NULLPTR, "executor is NULL");
    assert_failure(aclSetAclOpExecutorRepeatable(NULL), PARAM_NULLPTR, "executor is NULL");
    assert_failure(aclDestroyAclOpExecutor(NULL), PARAM_NULLPTR, "executor is NULL");
    assert_null(aclCreateTensor(NULL, 1, ACL_FLOAT, NULL, 0, ACL_FORMAT_ND, NULL, 0, samples));
    assert_non_null(strstr(aclGetRecentErrMsg(), "viewDims is NULL"));
    aclDestroyTensor(self);
    aclDestroyTensor(out);
}

static void bad_options_are_named(void **state)
{
    (void)state;
    assert_invalid(c.n_fft = 0, "nFft is 0");
    assert_invalid(c.n_fft = INT64_MAX, "nFft is 9223372036854775807");
    assert_invalid(c.n_fft = 7, "self has 6 samples");
    assert_invalid(c.hop = -1, "hopLength is -1");
    assert_invalid(c.hop = INT64_MIN, "hopLength is -9223372036854775808");
    assert_invalid(c.win_length = -1, "winLength is -1");
    assert_invalid(c.win_length = 5, "is 5, but must be from 1 to nFft, 4");
    assert_invalid(c.self.type = ACL_COMPLEX64, "onesided is true");
}

static void bad_inputs_are_named(void **state)
{
    (void)state;
    assert_invalid(c.self.rank = 0, "self has 0 dimensions");
    assert_invalid(c.self.rank = 3, "self has 3 dimensions");
    assert_invalid(c.self.rank = 9, "self has 9 dimensions");
    assert_invalid(c.self.dims[0] = -6, "self: tensor has shape [-6]");
    assert_invalid(c.self.dims[0] = INT64_MAX, "2^56");
    assert_invalid(c.self.type = ACL_INT32, "int32");
    assert_invalid(c.self.type = ACL_FLOAT16, "float16");
    assert_invalid(c.self.type = (aclDataType)2, "self has dataType 2");
    assert_invalid(c.self.format = (aclFormat)3, "self has format 3");
    assert_invalid(c.self.offset = -1, "self has offset -1");
    assert_invalid(c.self.offset = INT64_MAX, "self has offset 9223372036854775807");
    assert_invalid(c.self.storage = 5, "self reaches element 5, but its storageDims hold only 5");
    assert_invalid(c.self.strides = (const int64_t[]){-1}, "self reaches element -5");
    assert_invalid((c.window.data = taps, c.window.dims[0] = 3), "window has shape [3]");
    assert_invalid((c.window.data = taps, c.window.rank = 2), "window has shape [4, 0]");
    assert_invalid((c.window.data = taps, c.window.type = ACL_INT32), "window is int32");
}

static void bad_outputs_are_named(void **state)
{
    (void)state;
    assert_invalid(c.out.dims[0] = 4, "out has shape [4, 2, 2], but must have shape [3, 2, 2]");
    assert_null(strstr(aclGetRecentErrMsg(), "not padded"));
    assert_invalid(c.out.dims[1] = 6 / 2 + 1, "T = 1 + (L - nFft)/hopLength");
    assert_invalid(c.out.rank = 2, "out has shape [3, 2]");
    assert_invalid(c.out.type = ACL_DOUBLE, "out is float64, but must be float32");
    assert_invalid(c.return_complex = true, "out is float32, but must be complex64");
}

static void bad_memory_is_named_by_the_second_call(void **state)
{
    (void)state;
    assert_success(upload(spectrum, (const float[CAPACITY]){7, 7}));
    call c = usual_call();
    c.self.data = NULL;
    assert_success(prepare(&c));
    assert_failure(execute(&c), PARAM_INVALID, "self has shape [6], but its data is NULL");
    c.self.data = spectrum;
    assert_success(prepare(&c));
    assert_failure(execute(&c), PARAM_INVALID, "out overlaps self");

    c = usual_call();
    assert_success(prepare(&c));
    assert_success(aclSetAclOpExecutorRepeatable(c.executor));
    if (c.workspace_size) { /* a GPU may need none */
        assert_failure(aclStft(NULL, c.workspace_size, c.executor, NULL), PARAM_INVALID,
                       "workspace is NULL");
        c.workspace_size--;
        assert_failure(execute(&c), PARAM_INVALID, "workspaceSize is");
    }
    assert_success(aclDestroyAclOpExecutor(c.executor));
    assert_spectrum(7, 7, 0, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_option_takes_effect),
        cmocka_unit_test(a_short_window_is_centred),
        cmocka_unit_test(strides_and_offsets_count_elements),
        cmocka_unit_test(a_repeatable_executor_reads_the_data_at_each_run),
        cmocka_unit_test(an_executor_outlasts_other_threads_work),
        cmocka_unit_test(null_pointers_are_named),
        cmocka_unit_test(bad_options_are_named),
        cmocka_unit_test(bad_inputs_are_named),
        cmocka_unit_test(bad_outputs_are_named),
        cmocka_unit_test(bad_memory_is_named_by_the_second_call),
    };
    return cmocka_run_group_tests(tests, allocate, release);
}
