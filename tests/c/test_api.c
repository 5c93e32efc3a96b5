/* What the verbs that all operators share accept and refuse. */
#include "support/specimens.h"
#include "support/spectral.h"
#include "support/support.h"

static void tensors_are_checked(void **state)
{
    (void)state;
    sqw_tensor tensor = sqw_matrix(NULL, SQW_COMPLEX64, 3, 5);
    assert_ok(sqw_tensor_check(&tensor));
    assert_int_equal(sqw_tensor_bytes(&tensor), 120);

    tensor.shape[1] = -5;
    assert_refused(sqw_tensor_check(&tensor), SQW_INVALID_VALUE, "-5", "negative");
    assert_int_equal(sqw_tensor_bytes(&tensor), 0);
    tensor = sqw_matrix(NULL, SQW_FLOAT32, INT64_C(1) << 32, INT64_C(1) << 32);
    assert_refused(sqw_tensor_check(&tensor), SQW_OUT_OF_MEMORY, "4294967296");
    tensor = sqw_vector(NULL, SQW_FLOAT32, 3);
    tensor.strides[0] = INT64_MIN;
    assert_refused(sqw_tensor_check(&tensor), SQW_INVALID_VALUE, "strides");
    tensor = sqw_vector(NULL, (sqw_dtype)99, 3);
    assert_refused(sqw_tensor_check(&tensor), SQW_INVALID_TYPE, "99");
    tensor = sqw_dense(NULL, SQW_INT8, SHAPE(1, 1, 1, 1, 1, 1, 1, 1, 1));
    assert_refused(sqw_tensor_check(&tensor), SQW_INVALID_VALUE, "rank 9", "8");
    assert_refused(sqw_tensor_check(NULL), SQW_INVALID_VALUE, "NULL");
}

static void wrong_offsets_are_named_by_position(void **state)
{
    (void)state;
    const sqw_tensor *values = new_tensor(SQW_FLOAT32, SHAPE(5), CONTIGUOUS);
    assert_ok(sqw_tensor_check(as_ragged(values, OFFSETS(0, 0, 5, 5))));
    assert_refused(sqw_tensor_check(as_ragged(values, OFFSETS(1, 5))), SQW_INVALID_VALUE,
                   "offsets[0] is 1");
    assert_refused(sqw_tensor_check(as_ragged(values, OFFSETS(0, 4, 3, 5))), SQW_INVALID_VALUE,
                   "offsets[2] is 3", "4");
    assert_refused(sqw_tensor_check(as_ragged(values, OFFSETS(0, 2, 6))), SQW_INVALID_VALUE,
                   "offsets[2] is 6", "5");
    assert_refused(sqw_tensor_check(as_ragged(values, OFFSETS(0))), SQW_INVALID_VALUE,
                   "offsets[0] is 0", "5");
    sqw_tensor *negative = as_ragged(values, OFFSETS(0, 5));
    negative->sequences = -1;
    assert_refused(sqw_tensor_check(negative), SQW_INVALID_VALUE, "-1 sequences");
}

#define assert_null_refused(status) assert_refused(status, SQW_INVALID_VALUE, "NULL")

static void null_pointers_are_refused(void **state)
{
    (void)state;
    sqw_plan *made;
    assert_null_refused(sqw_mirror_pad_create(NULL, &made));
    assert_null_refused(sqw_stft_create(NULL, &made));
    assert_null_refused(sqw_istft_create(NULL, &made));
    assert_null_refused(sqw_features_create(NULL, &made));
    assert_null_refused(sqw_sequence_conv_create(NULL, &made));
    assert_null_refused(sqw_sequence_pool_create(NULL, &made));
    assert_null_refused(sqw_get_isa(NULL));
    sqw_plan_destroy(NULL);
    sqw_tensor_free(NULL);

    for (const specimen *s = next_specimen(NULL); s; s = next_specimen(s)) {
        const sqw_plan *plan = specimen_plan(s);
        const sqw_tensor *input = specimen_batch(s, 2, s->rows, CONTIGUOUS);
        const sqw_args args = forward_args(plan, input), empty = sqw_args_defaults();
        sqw_tensor result;
        size_t bytes;
        assert_null_refused(s->create(s, NULL));
        assert_null_refused(sqw_output_shape(NULL, input, &result));
        assert_null_refused(sqw_output_shape(plan, NULL, &result));
        assert_null_refused(sqw_output_shape(plan, input, NULL));
        assert_null_refused(sqw_output_offsets(plan, input, NULL));
        assert_null_refused(sqw_workspace_size(plan, &args, NULL));
        assert_null_refused(sqw_workspace_size(plan, NULL, &bytes));
        assert_null_refused(sqw_apply(plan, input, NULL));
        assert_null_refused(sqw_run(NULL, &args));
        assert_null_refused(sqw_run(plan, NULL));
        assert_null_refused(sqw_run(plan, &empty));
        assert_null_refused(sqw_backward(plan, &args));
        assert_untouched(args.output);
    }
}

static void options_and_arguments_carry_their_size(void **state)
{
    (void)state;
    sqw_stft_options options = stft_options(8, 2);
    const sqw_plan *plan = stft_plan(&options);
    sqw_args args = forward_args(plan, random_tensor(SQW_FLOAT32, SHAPE(20), CONTIGUOUS));
    sqw_plan *refused;
    options.size = args.size = 0;
    assert_refused(sqw_stft_create(&options, &refused), SQW_INVALID_VALUE, "size is 0");
    assert_refused(sqw_run(plan, &args), SQW_INVALID_VALUE, "size is 0");
    options.size = sizeof options + 8;
    assert_refused(sqw_stft_create(&options, &refused), SQW_INVALID_VALUE, "size", "newer");
}

/* Runs with `change` made to the input x, the output y or the arguments. */
#define assert_run_refused(change, status, ...)                                                    \
    do {                                                                                           \
        sqw_args args = *good;                                                                     \
        sqw_tensor x = *good->input, y = *good->output;                                            \
        args.input = &x;                                                                           \
        args.output = &y;                                                                          \
        (change);                                                                                  \
        assert_refused(sqw_run(plan, &args), status, __VA_ARGS__);                                 \
        assert_untouched(good->output);                                                            \
    } while (0)

static void check_refusals(const sqw_plan *plan, const sqw_args *good)
{
    static const int64_t falling[] = {0, 2, 1, 3};
    assert_run_refused(args.output = NULL, SQW_INVALID_VALUE, "output", "NULL");
    assert_run_refused(x.data = NULL, SQW_INVALID_VALUE, "input", "NULL");
    assert_run_refused(y.data = NULL, SQW_INVALID_VALUE, "output", "NULL");
    assert_run_refused(x.data = (char *)x.data + 1, SQW_INVALID_VALUE, "input", "aligned");
    assert_run_refused(x.offsets = falling, SQW_INVALID_VALUE, "input", "offsets[2]");
    assert_run_refused(x.device.kind = SQW_CUDA, SQW_INVALID_VALUE, "input", "cuda", "cpu");
    assert_run_refused(y.dtype = SQW_INT8, SQW_INVALID_TYPE, "output", "int8");
    assert_run_refused((y.shape[y.rank] = 1, y.rank++), SQW_INVALID_VALUE, "output", "shape");
    assert_run_refused(y.strides[0] = 0, SQW_INVALID_VALUE, "output", "overlaps itself");
    assert_run_refused(x.data = y.data, SQW_INVALID_VALUE, "output overlaps input");
    assert_run_refused((args.workspace = y.data, args.workspace_size = 1), SQW_INVALID_VALUE,
                       "overlaps the workspace");
    assert_run_refused(args.threads = -1, SQW_INVALID_VALUE, "threads", "-1");
    assert_run_refused(args.grad_input = &x, SQW_INVALID_VALUE, "grad_input");
    if (!good->output->offsets)
        return;
    const int64_t one_sequence[] = {0, good->output->shape[0]};
    assert_run_refused(y = sqw_ragged(y, 0, NULL), SQW_INVALID_VALUE, "output", "ragged");
    assert_run_refused(y = sqw_ragged(y, 1, one_sequence), SQW_INVALID_VALUE, "1 sequences", "3");
}

static void a_refused_run_writes_nothing(void **state)
{
    (void)state;
    require_cpu();
    for (const specimen *s = next_specimen(NULL); s; s = next_specimen(s)) {
        const sqw_plan *plan = specimen_plan(s);
        const sqw_args args = forward_args(plan, specimen_batch(s, 3, s->rows, CONTIGUOUS));
        check_refusals(plan, &args);
    }
}

static void output_offsets_must_be_the_plans(void **state)
{
    (void)state;
    const sqw_stft_options options = stft_options(4, 2);
    const sqw_plan *plan = stft_plan(&options);
    const sqw_tensor *values = random_tensor(SQW_FLOAT32, SHAPE(12), CONTIGUOUS);
    sqw_args args = forward_args(plan, as_ragged(values, OFFSETS(0, 4, 12)));
    args.output = as_ragged(args.output, OFFSETS(0, 4, 8));
    assert_refused(try_run(plan, &args), SQW_INVALID_VALUE, "output", "offsets[1] is 4", "3");
    assert_untouched(args.output);
}

static void a_refused_backward_pass_writes_nothing(void **state)
{
    (void)state;
    require_cpu();
    for (const specimen *s = next_specimen(NULL); s; s = next_specimen(s)) {
        const sqw_plan *plan = specimen_plan(s);
        const sqw_args good = backward_args(plan, specimen_clip(s, s->rows, CONTIGUOUS));
        sqw_args args = good;
        args.grad_input = sliced(good.grad_input, 0, 0, s->rows - 1);
        assert_refused(sqw_backward(plan, &args), SQW_INVALID_VALUE, "grad_input", "shape");
        args = good;
        sqw_tensor *changed = view_of(*good.grad_output);
        args.grad_output = changed;
        changed->data = good.grad_input->data;
        assert_refused(sqw_backward(plan, &args), SQW_INVALID_VALUE, "grad_input overlaps");
        changed->dtype = SQW_INT8;
        assert_refused(sqw_backward(plan, &args), SQW_INVALID_TYPE, "grad_output", "int8");
        assert_untouched(good.grad_input);
    }
}

static void a_result_that_overflows_is_refused(void **state)
{
    (void)state;
    const sqw_stft_options forward = stft_options(4096, 1);
    sqw_tensor *input = random_tensor(SQW_FLOAT32, SHAPE(1), CONTIGUOUS), result;
    input->shape[0] = INT64_C(1) << 53;
    input->strides[0] = 0;
    assert_refused(try_output_shape(stft_plan(&forward), input, &result), SQW_OUT_OF_MEMORY,
                   "2^56");
}

static void empty_batches_give_empty_results(void **state)
{
    (void)state;
    for (const specimen *s = next_specimen(NULL); s; s = next_specimen(s)) {
        const sqw_plan *plan = specimen_plan(s);
        sqw_tensor *nothing = specimen_clip(s, 0, CONTIGUOUS);
        nothing->data = NULL;
        const sqw_tensor *batch = as_ragged(nothing, OFFSETS(0));
        const sqw_tensor *result = run_forward(plan, batch, CONTIGUOUS);
        assert_int_equal(result->shape[0], 0);
        assert_int_equal(element_count(run_backward(plan, batch, result, CONTIGUOUS)), 0);
    }
}

static void apply_is_a_run_that_allocates(void **state)
{
    (void)state;
    require_cpu();
    for (const specimen *s = next_specimen(NULL); s; s = next_specimen(s)) {
        const sqw_plan *plan = specimen_plan(s);
        const sqw_tensor *batch = specimen_batch(s, 3, s->rows, STRIDED);
        const sqw_tensor *expected = run_forward(plan, batch, CONTIGUOUS);
        sqw_tensor result;
        assert_ok(sqw_apply(plan, batch, &result));
        assert_same_bits(&result, expected);
        if (expected->offsets)
            assert_offsets(&result, 3, expected->offsets);
        sqw_tensor_free(&result);
        assert_null(result.data);
    }
}

static void the_runtime_names_what_it_refuses(void **state)
{
    (void)state;
    assert_string_equal(sqw_version(), SQW_VERSION);
    const char *tier;
    assert_ok(sqw_set_isa("GENERIC"));
    assert_refused(sqw_set_isa("mmx"), SQW_INVALID_VALUE, "mmx", "generic");
    assert_ok(sqw_get_isa(&tier));
    assert_string_equal(tier, "generic");

    assert_ok(sqw_set_num_threads(1));
    assert_refused(sqw_set_num_threads(-1), SQW_INVALID_VALUE, "threads", "-1");
    assert_refused(sqw_set_num_threads(SQW_MAX_THREADS + 1), SQW_INVALID_VALUE, "1025", "1024");
    assert_int_equal(sqw_get_num_threads(), 1);
}

static void a_build_without_cuda_says_so(void **state)
{
    (void)state;
    if (sqw_has_cuda())
        skip();
    sqw_stft_options options = stft_options(8, 2);
    options.device.kind = SQW_CUDA;
    sqw_plan *plan;
    assert_refused(sqw_stft_create(&options, &plan), SQW_UNSUPPORTED, "without CUDA");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(tensors_are_checked),
        TEST(wrong_offsets_are_named_by_position),
        TEST(null_pointers_are_refused),
        TEST(options_and_arguments_carry_their_size),
        TEST(a_refused_run_writes_nothing),
        TEST(output_offsets_must_be_the_plans),
        TEST(a_refused_backward_pass_writes_nothing),
        TEST(a_result_that_overflows_is_refused),
        TEST(empty_batches_give_empty_results),
        TEST(apply_is_a_run_that_allocates),
        TEST(the_runtime_names_what_it_refuses),
        TEST(a_build_without_cuda_says_so),
    };
    return RUN_TESTS(tests, argc, argv);
}
