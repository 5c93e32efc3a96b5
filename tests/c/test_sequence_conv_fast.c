/* sequence_conv with algorithm "fast". Its gradients are tested with the others. */
#include "c/conv_cases.h"

static bool uses_winograd(const conv_case *c)
{
    return strstr(sqw_plan_text(plan_for(c)), "Winograd");
}

static double error_bound(sqw_dtype dtype)
{
    return dtype == SQW_FLOAT32 ? 5e-6 : 1e-14;
}

static const long double *exact_results(const conv_case *c)
{
    long double *results = exact_sums(c);
    for (int64_t row = 0; row < exact_rows(c); row++)
        reference_activate((reference_activation){c->act, NULL}, results + row * c->sizes.filters,
                           c->sizes.filters);
    return results;
}

static void random_convolutions_are_within_the_bound_on_every_tier(void **state)
{
    (void)state;
    require_cpu();
    int64_t with_winograd = 0;
    for (int64_t round = 0; round < rounds(150); round++) {
        const conv_case c = random_fast_case();
        with_winograd += uses_winograd(&c);
        const long double *exact = exact_results(&c);
        const sqw_tensor *first = NULL;
        for (const char *tier = next_tier(NULL); tier; tier = next_tier(tier)) {
            const sqw_tensor *result = convolve(&c, random_int(1, 3));
            assert_matches(result, exact);
            assert_close(result, exact, error_bound(c.dtype));
            assert_tiers_agree(&first, tier, result);
        }
        release_all();
    }
    assert_true(2 * with_winograd > rounds(150));
}

static void the_error_does_not_grow_with_the_depth(void **state)
{
    (void)state;
    require_cpu();
    const reference_conv sizes[] = {plain_sizes(2, 4000, 70), plain_sizes(3, 4000, 48),
                                    plain_sizes(5, 2000, 48), plain_sizes(400, 48, 48)};
    for (int64_t i = 0; i < COUNT(sizes); i++) {
        conv_case c = case_with(
            sizes[i], NULL, random_tensor(SQW_FLOAT32, SHAPE(30, sizes[i].channels), CONTIGUOUS));
        c.fast = true;
        c.values.bias = NULL;
        assert_true(uses_winograd(&c));
        assert_close(convolve(&c, 1), exact_sums(&c), error_bound(c.dtype));
        release_all();
    }
}

static void a_nan_reaches_only_the_results_that_read_it(void **state)
{
    (void)state;
    require_cpu();
    const long double values[] = {NAN, INFINITY, -INFINITY};
    for (int64_t round = 0; round < rounds(100); round++) {
        conv_case c = random_fast_case();
        const sqw_tensor *input = c.values.input;
        for (int64_t n = element_count(input) ? random_int(1, 4) : 0; n > 0; n--)
            set_scalar(input, random_int(0, element_count(input) - 1), RANDOM_PICK(values));
        const sqw_tensor *fast = convolve(&c, random_int(1, 3));
        c.fast = false;
        const sqw_tensor *direct = convolve(&c, 1);
        check_values(HERE, fast, 2 * conv_tolerance(c.dtype), element_count(direct),
                     scalars_of(direct));
        release_all();
    }
}

static void numbers_that_would_overflow_a_transform_stay_finite(void **state)
{
    (void)state;
    require_cpu();
    const sqw_tensor *input = random_tensor(SQW_FLOAT32, SHAPE(50, 64), CONTIGUOUS);
    for (int64_t row = 0; row < 50; row++)
        set_scalar(input, row * 64, row % 4 ? 3e38L : -3e38L);
    conv_case c = case_with(plain_sizes(3, 64, 64), NULL, input);
    c.fast = true;
    assert_true(uses_winograd(&c));
    assert_close(convolve(&c, 1), exact_sums(&c), error_bound(c.dtype));
}

static void a_sequence_has_the_same_bits_alone_and_streamed(void **state)
{
    (void)state;
    require_cpu();
    for (int64_t round = 0; round < rounds(100); round++) {
        conv_case c = random_fast_case();
        const sqw_tensor *batch = c.values.input;
        if (element_count(batch) && one_in(3))
            set_scalar(batch, random_int(0, element_count(batch) - 1), NAN);
        const sqw_tensor *together = convolve(&c, 2);
        c.in_arguments = false;
        const sqw_plan *plan = plan_for(&c);
        sqw_streamer *streamer = new_streamer(plan);
        for (int64_t s = 0; s < count_sequences(batch); s++) {
            const bool single = batch->rank == 2 && !batch->offsets;
            const sqw_tensor *sequence = single ? batch : sequence_of(batch, s);
            const sqw_tensor *expected = single ? together : sequence_of(together, s);
            assert_same_bits(run_forward(plan, sequence, random_layout()), expected);
            sqw_streamer_reset(streamer);
            assert_same_bits(
                stream_in_chunks(streamer, sequence, length_of(batch, s) / 3 + 1, SQW_AUTO),
                expected);
        }
        release_all();
    }
}

/* Rows this wide leave a stream no room beyond what it must keep. */
static void long_sequences_have_the_same_bits_on_threads_and_streamed(void **state)
{
    (void)state;
    require_cpu();
    const reference_conv sizes[] = {
        {3, 4096, 48, 1, 1, 1, -1, 1, NULL},        {3, 4096, 96, 1, 2, 3, -9, -2, NULL},
        {7, 2048, 48, 1, 1, 5, -15, 15, "reflect"}, {3, 512, 48, 1, 1, 130, -260, 0, "replicate"},
        {7, 32, 32, 1, 1, 1, -3, 3, NULL},
    };
    for (int64_t i = 0; i < COUNT(sizes); i++) {
        const int64_t rows = 1200000 / sizes[i].channels;
        conv_case c = case_with(
            sizes[i], NULL, random_tensor(SQW_FLOAT32, SHAPE(rows, sizes[i].channels), CONTIGUOUS));
        c.in_arguments = false;
        const long double *direct = scalars_of(convolve(&c, 1));
        c.fast = true;
        assert_true(uses_winograd(&c));
        const sqw_tensor *alone = convolve(&c, 1);
        assert_close(alone, direct, error_bound(c.dtype));
        assert_same_bits(convolve(&c, 3), alone);
        assert_same_bits(
            stream_in_chunks(new_streamer(plan_for(&c)), c.values.input, rows / 7, SQW_AUTO),
            alone);
        release_all();
    }
}

static void a_stream_returns_whole_tiles(void **state)
{
    (void)state;
    require_cpu();
    const sqw_tensor *row = random_tensor(SQW_FLOAT32, SHAPE(1, 64), CONTIGUOUS);
    conv_case c = case_with((reference_conv){3, 64, 64, 1, 1, 2, -4, 0, NULL}, NULL, row);
    c.in_arguments = false;
    c.fast = true;
    assert_non_null(strstr(sqw_plan_text(plan_for(&c)), "F(6, 3)"));
    sqw_streamer *streamer = new_streamer(plan_for(&c));
    for (int seen = 1; seen <= 29; seen++)
        assert_int_equal(push_chunk(streamer, row)->shape[0], seen % 12 ? 0 : 12);
    assert_int_equal(flush_stream(streamer, SQW_AUTO)->shape[0], 5);
}

static void shapes_that_would_not_gain_have_the_direct_bits(void **state)
{
    (void)state;
    require_cpu();
    const reference_conv sizes[] = {plain_sizes(1, 64, 64),
                                    plain_sizes(10, 1, 64),
                                    plain_sizes(5, 64, 2),
                                    {7, 64, 64, 64, 1, 1, -3, 3, NULL},
                                    {4, 64, 64, 1, 4, 1, 0, 0, NULL}};
    for (int64_t i = 0; i < COUNT(sizes); i++) {
        conv_case c = case_with(
            sizes[i], NULL, random_tensor(SQW_FLOAT32, SHAPE(40, sizes[i].channels), CONTIGUOUS));
        const sqw_tensor *direct = convolve(&c, 1);
        c.fast = true;
        assert_false(uses_winograd(&c));
        assert_same_bits(convolve(&c, 1), direct);
    }
}

static sqw_status try_modes(const char *algorithm, const char *pad_mode, const sqw_tensor *padding)
{
    sqw_sequence_conv_options options = sqw_sequence_conv_defaults();
    options.device = test_device();
    options.weight = random_tensor(SQW_FLOAT32, SHAPE(3, 2, 2), CONTIGUOUS);
    options.padding_data = padding;
    options.algorithm = algorithm;
    options.pad_mode = pad_mode;
    sqw_plan *plan;
    const sqw_status status = sqw_sequence_conv_create(&options, &plan);
    sqw_plan_destroy(plan);
    return status;
}

static void wrong_algorithms_and_pad_modes_are_refused(void **state)
{
    (void)state;
    assert_refused(try_modes("winograd", "constant", NULL), SQW_INVALID_VALUE, "algorithm",
                   "direct, fast");
    assert_refused(try_modes("direct", "circular", NULL), SQW_INVALID_VALUE, "pad_mode",
                   "reflect, symmetric, constant, replicate");
    if (test_device().kind != SQW_CPU) {
        assert_refused(try_modes("fast", "constant", NULL), SQW_UNSUPPORTED, "algorithm=fast");
        assert_refused(try_modes("direct", "reflect", NULL), SQW_UNSUPPORTED, "pad_mode=reflect");
        return;
    }
    const sqw_tensor *rows = random_tensor(SQW_FLOAT32, SHAPE(2, 2), CONTIGUOUS);
    assert_refused(try_modes("direct", "reflect", rows), SQW_INVALID_VALUE, "padding_data",
                   "must be constant");
    conv_case c = case_with((reference_conv){3, 2, 2, 1, 1, 1, -1, 1, "reflect"}, NULL, rows);
    sqw_args args = args_for(&c, 1);
    args.output = new_output(plan_for(&c), rows, CONTIGUOUS);
    args.padding_data = rows;
    assert_refused(try_run(plan_for(&c), &args), SQW_INVALID_VALUE, "must be constant");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(random_convolutions_are_within_the_bound_on_every_tier),
        TEST(the_error_does_not_grow_with_the_depth),
        TEST(a_nan_reaches_only_the_results_that_read_it),
        TEST(numbers_that_would_overflow_a_transform_stay_finite),
        TEST(a_sequence_has_the_same_bits_alone_and_streamed),
        TEST(long_sequences_have_the_same_bits_on_threads_and_streamed),
        TEST(a_stream_returns_whole_tiles),
        TEST(shapes_that_would_not_gain_have_the_direct_bits),
        TEST(wrong_algorithms_and_pad_modes_are_refused),
    };
    return RUN_TESTS(tests, argc, argv);
}
