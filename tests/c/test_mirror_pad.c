/* mirror_pad on inputs small enough to work out by hand, and what it refuses. */
#include "support/support.h"

#define PADS(...) (int)COUNT(((int64_t[][2]){__VA_ARGS__})), ((const int64_t[][2]){__VA_ARGS__})

static sqw_mirror_pad_options options_of(const char *mode, int rank, const int64_t (*pads)[2])
{
    sqw_mirror_pad_options options = sqw_mirror_pad_defaults();
    options.device = test_device();
    options.mode = mode;
    options.rank = rank;
    memcpy(options.paddings, pads, (size_t)rank * sizeof *pads);
    return options;
}

static const sqw_plan *plan_of(sqw_mirror_pad_options options)
{
    sqw_plan *plan;
    assert_ok(sqw_mirror_pad_create(&options, &plan));
    return arena_plan(plan);
}

static const sqw_plan *once(const char *mode, int rank, const int64_t (*pads)[2])
{
    return plan_of(options_of(mode, rank, pads));
}

static const sqw_plan *repeating(const char *mode, int rank, const int64_t (*pads)[2])
{
    sqw_mirror_pad_options options = options_of(mode, rank, pads);
    options.repeat = true;
    return plan_of(options);
}

/* 1, 2, 3, ... in row-major order. */
static sqw_tensor *counting(int rank, const int64_t *shape)
{
    sqw_tensor *x = new_tensor(SQW_FLOAT32, rank, shape, CONTIGUOUS);
    for (int64_t i = 0; i < element_count(x); i++)
        set_scalar(x, i, (long double)i + 1);
    return x;
}

static sqw_tensor *pad(const sqw_plan *plan, const sqw_tensor *x)
{
    return run_forward(plan, x, CONTIGUOUS);
}

static sqw_tensor *gradient_of_sum(const sqw_plan *plan, const sqw_tensor *x)
{
    const sqw_tensor *ones = new_output(plan, x, CONTIGUOUS);
    fill_with(ones, 1);
    return run_backward(plan, x, ones, CONTIGUOUS);
}

static sqw_status try_create(sqw_mirror_pad_options options)
{
    sqw_plan *plan;
    const sqw_status status = sqw_mirror_pad_create(&options, &plan);
    sqw_plan_destroy(plan);
    return status;
}

static sqw_status try_input(const sqw_plan *plan, const sqw_tensor *x)
{
    sqw_tensor y;
    return try_output_shape(plan, x, &y);
}

static void mindspores_examples_hold(void **state)
{
    (void)state;
    const sqw_tensor *row = counting(SHAPE(4));
    assert_values(pad(once("REFLECT", PADS({2, 2})), row), 0, VALUES(3, 2, 1, 2, 3, 4, 3, 2));
    assert_values(pad(once("SYMMETRIC", PADS({2, 2})), row), 0, VALUES(2, 1, 1, 2, 3, 4, 4, 3));

    const sqw_tensor *square = converted(counting(SHAPE(3, 3)), SQW_INT64);
    const sqw_tensor *y = pad(once("REFLECT", PADS({1, 1}, {2, 2})), square);
    assert_shape(y, SHAPE(5, 7));
    assert_values(y, 0,
                  VALUES(6, 5, 4, 5, 6, 5, 4, 3, 2, 1, 2, 3, 2, 1, 6, 5, 4, 5, 6, 5, 4, 9, 8, 7, 8,
                         9, 8, 7, 6, 5, 4, 5, 6, 5, 4));
    assert_values(pad(once("SYMMETRIC", PADS({1, 1}, {2, 2})), square), 0,
                  VALUES(2, 1, 1, 2, 3, 3, 2, 2, 1, 1, 2, 3, 3, 2, 5, 4, 4, 5, 6, 6, 5, 8, 7, 7, 8,
                         9, 9, 8, 8, 7, 7, 8, 9, 9, 8));
}

static void the_largest_legal_pads_mirror_the_whole_axis(void **state)
{
    (void)state;
    const sqw_tensor *x = counting(SHAPE(3));
    assert_values(pad(once("symmetric", PADS({3, 0})), x), 0, VALUES(3, 2, 1, 1, 2, 3));
    assert_values(pad(once("symmetric", PADS({0, 3})), x), 0, VALUES(1, 2, 3, 3, 2, 1));
    assert_values(pad(once("reflect", PADS({2, 2})), x), 0, VALUES(3, 2, 1, 2, 3, 2, 1));
}

static void repeat_keeps_folding(void **state)
{
    (void)state;
    const sqw_tensor *x = counting(SHAPE(3));
    assert_values(pad(repeating("reflect", PADS({3, 0})), x), 0, VALUES(2, 3, 2, 1, 2, 3));
    assert_values(pad(repeating("symmetric", PADS({0, 7})), x), 0,
                  VALUES(1, 2, 3, 3, 2, 1, 1, 2, 3, 3));
    assert_values(pad(repeating("reflect", PADS({2, 1})), counting(SHAPE(1))), 0,
                  VALUES(1, 1, 1, 1));
}

static void each_sequence_is_padded_at_its_own_ends(void **state)
{
    (void)state;
    const sqw_tensor *x = as_ragged(counting(SHAPE(5)), OFFSETS(0, 0, 3, 3, 5, 5));
    const sqw_plan *plan = once("reflect", PADS({1, 1}));
    const sqw_tensor *y = pad(plan, x);
    assert_offsets(y, OFFSETS(0, 0, 5, 5, 9, 9));
    assert_values(y, 0, VALUES(2, 1, 2, 3, 2, 5, 4, 5, 4));
    assert_values(gradient_of_sum(plan, x), 0, VALUES(1, 3, 1, 2, 2));
}

static void nothing_padded_stays_nothing(void **state)
{
    (void)state;
    const sqw_plan *plan = once("reflect", PADS({0, 0}, {1, 2}));
    assert_shape(pad(plan, counting(SHAPE(0, 3))), SHAPE(0, 6));
    assert_shape(gradient_of_sum(plan, counting(SHAPE(0, 3))), SHAPE(0, 3));
    plan = once("reflect", PADS({4, 4}));
    assert_offsets(pad(plan, as_ragged(counting(SHAPE(0)), OFFSETS(0))), OFFSETS(0));
    assert_offsets(pad(plan, as_ragged(counting(SHAPE(0)), OFFSETS(0, 0, 0))), OFFSETS(0, 0, 0));
}

static void a_broadcast_input_is_read_as_it_looks(void **state)
{
    (void)state;
    sqw_tensor *x = view_of(*counting(SHAPE(2, 1)));
    x->shape[1] = 3;
    x->strides[1] = 0;
    assert_values(pad(once("reflect", PADS({1, 0}, {0, 0})), x), 0,
                  VALUES(2, 2, 2, 1, 1, 1, 2, 2, 2));
}

static void a_gradient_counts_the_readers(void **state)
{
    (void)state;
    const sqw_tensor *x = counting(SHAPE(4));
    assert_values(gradient_of_sum(once("reflect", PADS({2, 2})), x), 0, VALUES(1, 3, 3, 1));
    assert_values(gradient_of_sum(once("symmetric", PADS({2, 2})), x), 0, VALUES(2, 2, 2, 2));
}

/* What autograd passes for a sum: one number, seen through strides of 0. */
static void a_broadcast_gradient_is_read_as_it_looks(void **state)
{
    (void)state;
    sqw_tensor *ones = view_of(sqw_matrix(counting(SHAPE(1))->data, SQW_FLOAT32, 2, 6));
    ones->strides[0] = ones->strides[1] = 0;
    const sqw_plan *plan = once("reflect", PADS({0, 0}, {1, 1}));
    assert_values(run_backward(plan, counting(SHAPE(2, 4)), ones, CONTIGUOUS), 0,
                  VALUES(1, 2, 2, 1, 1, 2, 2, 1));
}

static void half_gradients_are_summed_in_float32(void **state)
{
    (void)state;
    /* Sums of ones in these types themselves would stall at 2,048 and 256. */
    const sqw_plan *plan = repeating("reflect", PADS({4095, 0}));
    const sqw_tensor *x = counting(SHAPE(1));
    assert_values(gradient_of_sum(plan, converted(x, SQW_FLOAT16)), 0, VALUES(4096));
    assert_values(gradient_of_sum(plan, converted(x, SQW_BFLOAT16)), 0, VALUES(4096));
}

static void a_gradient_keeps_the_sign_of_zero(void **state)
{
    (void)state;
    const sqw_plan *plan = once("reflect", PADS({1, 1}, {1, 1}));
    const sqw_dtype types[] = {SQW_FLOAT32, SQW_FLOAT64};
    for (int i = 0; i < COUNT(types); i++) {
        const sqw_tensor *zeros = new_tensor(types[i], SHAPE(5, 5), CONTIGUOUS);
        const sqw_tensor *padded = new_output(plan, zeros, CONTIGUOUS);
        fill_with(zeros, -0.0L);
        fill_with(padded, -0.0L);
        assert_same_bits(run_backward(plan, zeros, padded, CONTIGUOUS), zeros);
    }
}

static void bad_options_are_named(void **state)
{
    (void)state;
    assert_refused(try_create(options_of("edge", PADS({1, 1}))), SQW_INVALID_VALUE, "mode",
                   "\"edge\"", "reflect, symmetric");
    assert_refused(try_create(options_of(NULL, PADS({1, 1}))), SQW_INVALID_VALUE, "mode is NULL");
    assert_refused(try_create(options_of("reflect", PADS({0, 0}, {1, -1}))), SQW_INVALID_VALUE,
                   "after axis 1 is -1", "at least 0");
    assert_refused(try_create(options_of("reflect", PADS({INT64_MAX, 0}))), SQW_INVALID_VALUE,
                   "before axis 0", "at most 2^56");

    sqw_mirror_pad_options options = options_of("reflect", PADS({0, 0}, {2, 0}));
    options.rank = 1;
    assert_refused(try_create(options), SQW_INVALID_VALUE, "axis 1 is 2", "rank is 1");
    options.rank = 0;
    assert_refused(try_create(options), SQW_INVALID_VALUE, "rank is 0", "1 to 8");
    options.rank = 9;
    assert_refused(try_create(options), SQW_INVALID_VALUE, "rank is 9", "1 to 8");
}

static void a_pad_past_the_limit_is_named(void **state)
{
    (void)state;
    const sqw_tensor *x = counting(SHAPE(5, 3));
    assert_refused(try_input(once("reflect", PADS({0, 0}, {3, 0})), x), SQW_INVALID_VALUE,
                   "before axis 1 is 3", "reflect", "at most 2", "size 3", "repeat");
    assert_refused(try_input(once("symmetric", PADS({5, 6}, {0, 0})), x), SQW_INVALID_VALUE,
                   "after axis 0 is 6", "symmetric", "at most 5");
    assert_refused(try_input(repeating("symmetric", PADS({0, 1})), counting(SHAPE(0))),
                   SQW_INVALID_VALUE, "after axis 0 is 1", "at most 0", "size 0");
    assert_refused(
        try_input(once("reflect", PADS({2, 0}, {0, 0})), as_ragged(x, OFFSETS(0, 3, 3, 5))),
        SQW_INVALID_VALUE, "axis 0 is 2", "at most 1", "sequence 2", "length 2");
    assert_refused(try_input(once("reflect", PADS({0, 0}, {0, 3})), as_ragged(x, OFFSETS(0, 3, 5))),
                   SQW_INVALID_VALUE, "after axis 1 is 3", "at most 2");
}

static void other_bad_inputs_are_named(void **state)
{
    (void)state;
    const sqw_tensor *x = counting(SHAPE(5, 3));
    assert_refused(try_input(once("reflect", PADS({1, 1})), x), SQW_INVALID_VALUE, "[5, 3]",
                   "paddings is for rank 1");
    const int64_t huge = INT64_C(1) << 40;
    assert_refused(try_input(repeating("reflect", PADS({huge, 0}, {huge, 0})), x),
                   SQW_OUT_OF_MEMORY, "2^56");

    const sqw_plan *plan = once("reflect", PADS({1, 1}));
    sqw_args args = sqw_args_defaults();
    args.grad_input = new_tensor(SQW_INT32, SHAPE(3), CONTIGUOUS);
    args.grad_output = random_tensor(SQW_INT32, SHAPE(5), CONTIGUOUS);
    assert_refused(try_backward(plan, &args), SQW_INVALID_TYPE, "int32", "floating");
    assert_untouched(args.grad_input);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(mindspores_examples_hold),
        TEST(the_largest_legal_pads_mirror_the_whole_axis),
        TEST(repeat_keeps_folding),
        TEST(each_sequence_is_padded_at_its_own_ends),
        TEST(nothing_padded_stays_nothing),
        TEST(a_broadcast_input_is_read_as_it_looks),
        TEST(a_gradient_counts_the_readers),
        TEST(a_broadcast_gradient_is_read_as_it_looks),
        TEST(half_gradients_are_summed_in_float32),
        TEST(a_gradient_keeps_the_sign_of_zero),
        TEST(bad_options_are_named),
        TEST(a_pad_past_the_limit_is_named),
        TEST(other_bad_inputs_are_named),
    };
    return RUN_TESTS(tests, argc, argv);
}
