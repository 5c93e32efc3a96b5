/* The forward pass of sequence_conv: its values, and that their bits depend on nothing else. */
#include "c/conv_cases.h"

static sqw_tensor *column_of(int64_t count, const long double *values)
{
    return tensor_of(SQW_FLOAT32, SHAPE(count, 1), count, values);
}

static sqw_sequence_conv_options options_with(const sqw_tensor *weight, int64_t channels)
{
    sqw_sequence_conv_options options = sqw_sequence_conv_defaults();
    options.device = test_device();
    options.weight = weight;
    options.channels = channels;
    return options;
}

static sqw_tensor *run_with(sqw_sequence_conv_options options, const sqw_tensor *input)
{
    sqw_plan *plan;
    assert_ok(sqw_sequence_conv_create(&options, &plan));
    return run_forward(arena_plan(plan), input, CONTIGUOUS);
}

static sqw_tensor *three_rows_and_one(void)
{
    return as_ragged(column_of(VALUES(1, 2, 3, 4)), OFFSETS(0, 3, 4));
}

static void an_identity_weight_shows_the_padded_rows_of_paddles_example(void **state)
{
    (void)state;
    const sqw_tensor *rows = tensor_of(SQW_FLOAT32, SHAPE(4, 2), VALUES(1, 1, 2, 2, 3, 3, 4, 4));
    const sqw_tensor *identity = new_tensor(SQW_FLOAT32, SHAPE(6, 6), CONTIGUOUS);
    for (int64_t i = 0; i < 36; i++)
        set_scalar(identity, i, i % 7 == 0);
    sqw_sequence_conv_options options = options_with(identity, 2);
    options.padding_start = -1;
    const sqw_tensor *result = run_with(options, as_ragged(rows, OFFSETS(0, 3, 4)));
    assert_offsets(result, OFFSETS(0, 3, 4));
    assert_values(result, 0,
                  VALUES(0, 0, 1, 1, 2, 2, 1, 1, 2, 2, 3, 3, 2, 2, 3, 3, 0, 0, 0, 0, 4, 4, 0, 0));
}

static void no_tap_reaches_a_neighbour(void **state)
{
    (void)state;
    sqw_sequence_conv_options options = options_with(column_of(VALUES(1, 10, 100)), 1);
    assert_values(run_with(options, three_rows_and_one()), 0, VALUES(210, 321, 32, 40));
    options.padding_start = -2;
    assert_values(run_with(options, three_rows_and_one()), 0, VALUES(100, 210, 321, 400));
}

static void an_even_filter_has_more_taps_before_than_after(void **state)
{
    (void)state;
    sqw_sequence_conv_options options = options_with(column_of(VALUES(1, 10, 100, 1000)), 1);
    assert_values(run_with(options, three_rows_and_one()), 0, VALUES(2100, 3210, 321, 400));
    options.dilation = 2;
    options.stride = 2;
    const sqw_tensor *result = run_with(options, three_rows_and_one());
    assert_offsets(result, OFFSETS(0, 2, 3));
    assert_values(result, 0, VALUES(200, 20, 0));
}

static void a_conv1d_weight_is_viewed_by_taps(void **state)
{
    (void)state;
    const sqw_tensor *torch_order =
        tensor_of(SQW_FLOAT32, SHAPE(1, 2, 2), VALUES(1, 10, 100, 1000));
    const sqw_tensor weight = sqw_conv1d_weight(*torch_order);
    const sqw_tensor *rows = tensor_of(SQW_FLOAT32, SHAPE(2, 2), VALUES(1, 2, 3, 4));
    assert_values(run_with(options_with(&weight, SQW_AUTO), rows), 0, VALUES(2010, 4231));
}

static void options_as_large_as_allowed_cost_nothing(void **state)
{
    (void)state;
    const int64_t far = INT64_C(1) << 54;
    sqw_sequence_conv_options options = options_with(column_of(VALUES(1, 10, 100)), 1);
    options.dilation = far;
    assert_values(run_with(options, three_rows_and_one()), 0, VALUES(10, 20, 30, 40));
    options.stride = far;
    options.padding_start = -2 * far;
    options.padding_end = 2 * far;
    assert_values(run_with(options, three_rows_and_one()), 0, VALUES(100, 10, 1, 400, 40, 4));
}

static void arguments_replace_the_plans_arrays_one_by_one(void **state)
{
    (void)state;
    sqw_sequence_conv_options options = options_with(column_of(VALUES(1, 10)), 1);
    options.bias = tensor_of(SQW_FLOAT32, SHAPE(1), VALUES(100));
    options.padding_data = column_of(VALUES(7));
    sqw_plan *plan;
    assert_ok(sqw_sequence_conv_create(&options, &plan));
    fill_with(options.weight, NAN); /* the plan has copies */
    fill_with(options.bias, NAN);
    fill_with(options.padding_data, NAN);

    sqw_args args = sqw_args_defaults();
    args.input = column_of(VALUES(2));
    args.output = run_forward(arena_plan(plan), args.input, CONTIGUOUS);
    assert_values(args.output, 0, VALUES(127));
    args.bias = tensor_of(SQW_FLOAT32, SHAPE(1), VALUES(300));
    assert_ok(try_run(plan, &args));
    assert_values(args.output, 0, VALUES(327));
    args.padding_data = column_of(VALUES(9));
    assert_ok(try_run(plan, &args));
    assert_values(args.output, 0, VALUES(329));
    args.weight = column_of(VALUES(1, 20));
    assert_ok(try_run(plan, &args));
    assert_values(args.output, 0, VALUES(349));
}

static void check_on_every_tier(const conv_case *c)
{
    long double *exact = exact_sums(c);
    const int64_t rows = exact_rows(c), filters = c->sizes.filters;
    for (int64_t row = 0; row < rows; row++)
        reference_activate((reference_activation){c->act, NULL}, exact + row * filters, filters);
    const sqw_tensor *first = NULL;
    for (const char *tier = next_tier(NULL); tier; tier = next_tier(tier)) {
        const sqw_tensor *result = convolve(c, 1);
        assert_int_equal(element_count(result), rows * filters);
        assert_matches(result, exact);
        assert_tiers_agree(&first, tier, result);
    }
}

static void random_convolutions_match_the_definition(void **state)
{
    (void)state;
    for (int64_t round = 0; round < rounds(500); round++) {
        const conv_case c = random_case();
        check_on_every_tier(&c);
        release_all();
    }
}

static void deep_weights_are_summed_in_several_slabs(void **state)
{
    (void)state;
    const reference_conv sizes[] = {plain_sizes(2, 6200, 9), plain_sizes(7, 900, 17),
                                    plain_sizes(3, 800, 70)};
    /* Several times, so that some results end at a guard page. */
    for (int64_t round = 0; round < 6 * COUNT(sizes); round++) {
        const reference_conv size = sizes[round % COUNT(sizes)];
        const conv_case c = case_with(
            size, "relu", random_tensor(random_real_type(), SHAPE(7, size.channels), CONTIGUOUS));
        check_on_every_tier(&c);
        release_all();
    }
}

/* A batch of mostly empty sequences may hold as many pieces as rows, and one long sequence among
 * short ones fills the line before the rows. */
static void lopsided_batches_match_the_definition(void **state)
{
    (void)state;
    enum { SEQUENCES = 300 };
    for (int64_t round = 0; round < rounds(30); round++) {
        int64_t *offsets = arena_array(SEQUENCES + 1, sizeof *offsets);
        const int64_t giant = one_in(2) ? 1500 : 0;
        for (int64_t s = 0; s < SEQUENCES; s++)
            offsets[s + 1] = offsets[s] + (s == 7 ? giant : 1);
        reference_conv sizes = random_sizes();
        sizes.channels = random_int(1, 2);
        sizes.groups = 1;
        sizes.filters = one_in(2) ? 1 : 9;
        const sqw_tensor *rows =
            random_tensor(SQW_FLOAT32, SHAPE(offsets[SEQUENCES], sizes.channels), random_layout());
        const conv_case c = case_with(sizes, NULL, as_ragged(rows, SEQUENCES, offsets));
        check_on_every_tier(&c);
        release_all();
    }
}

/* These may take the whole batch as one sequence, if their taps are near and the layout allows. */
static void few_filters_that_keep_lengths_match_the_definition(void **state)
{
    (void)state;
    for (int64_t round = 0; round < rounds(100); round++) {
        reference_conv sizes =
            plain_sizes(one_in(5) ? 40 : random_int(1, 3), random_int(1, 12), random_int(1, 3));
        sizes.dilation = sizes.taps > 3 ? 1 : one_in(3) ? 150 : random_int(1, 8);
        const int64_t reach = (sizes.taps - 1) * sizes.dilation;
        sizes.padding_start = (one_in(2) ? -reach : 0) + random_int(-2, 2);
        sizes.padding_end = sizes.padding_start + reach;
        conv_case c = case_with(sizes, NULL, random_rows(random_real_type(), sizes.channels, 200));
        c.values.padding_data = NULL;
        check_on_every_tier(&c);
        release_all();
    }
}

static void a_sequence_has_the_same_bits_alone_and_streamed(void **state)
{
    (void)state;
    require_cpu();
    for (int64_t round = 0; round < rounds(150); round++) {
        conv_case c = random_case();
        const sqw_tensor *batch = c.values.input, *together = convolve(&c, 1);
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

/* With wide rows the streamer's buffer holds few, and has to drop them again and again. */
static void a_stream_keeps_all_the_rows_that_it_needs(void **state)
{
    (void)state;
    require_cpu();
    enum { CHANNELS = 16384 };
    const reference_conv sizes[] = {
        {3, CHANNELS, 1, 1, 1, 3, -3, 3, NULL},        {2, CHANNELS, 1, 1, 2, 1, -9, -7, NULL},
        {2, CHANNELS, 1, 1, 11, 1, 0, 0, NULL},        {3, CHANNELS, 1, 1, 1, 1, 9, 11, NULL},
        {2, CHANNELS, 1, 1, 1, 1, -9, 0, "reflect"},   {2, CHANNELS, 1, 1, 3, 1, 2, 12, "reflect"},
        {3, CHANNELS, 1, 1, 1, 2, -7, 9, "symmetric"}, {1, CHANNELS, 1, 1, 9, 1, 0, 9, "replicate"},
    };
    const sqw_tensor *input = random_tensor(SQW_FLOAT32, SHAPE(40, CHANNELS), CONTIGUOUS);
    for (int64_t i = 0; i < COUNT(sizes); i++) {
        conv_case c = case_with(sizes[i], NULL, input);
        c.in_arguments = false;
        const sqw_plan *plan = plan_for(&c);
        assert_same_bits(stream_in_chunks(new_streamer(plan), input, 12, SQW_AUTO),
                         run_forward(plan, input, CONTIGUOUS));
    }
}

static void threads_change_no_bit(void **state)
{
    (void)state;
    const reference_conv sizes[] = {
        plain_sizes(3, 40, 50), plain_sizes(9, 30, 2), {9, 100, 100, 100, 1, 1, -4, 4, NULL}};
    for (int64_t i = 0; i < COUNT(sizes); i++) {
        const sqw_tensor *rows =
            random_tensor(SQW_FLOAT32, SHAPE(12000, sizes[i].channels), CONTIGUOUS);
        const conv_case c =
            case_with(sizes[i], "tanh", as_ragged(rows, OFFSETS(0, 5, 5, 7001, 12000)));
        assert_same_bits(convolve(&c, 3), convolve(&c, 1));
        release_all();
    }
}

static void a_nan_reaches_exactly_the_results_that_read_it(void **state)
{
    (void)state;
    for (int64_t round = 0; round < rounds(150); round++) {
        const conv_case c = random_case();
        if (element_count(c.values.input)) {
            const sqw_tensor *expected = convolve(&c, 1);
            set_scalar(c.values.input, random_int(0, element_count(c.values.input) - 1), NAN);
            const long double *sums = exact_sums(&c);
            const int64_t filters = c.sizes.filters;
            const bool whole_row = c.act && strcmp(c.act, "softmax") == 0;
            for (int64_t i = 0; i < element_count(expected); i++)
                for (int64_t f = 0; isnan(sums[i]) && f < (whole_row ? filters : 1); f++)
                    set_scalar(expected, whole_row ? i - i % filters + f : i, NAN);
            assert_same_bits(convolve(&c, 1), expected);
        }
        release_all();
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(an_identity_weight_shows_the_padded_rows_of_paddles_example),
        TEST(no_tap_reaches_a_neighbour),
        TEST(an_even_filter_has_more_taps_before_than_after),
        TEST(a_conv1d_weight_is_viewed_by_taps),
        TEST(options_as_large_as_allowed_cost_nothing),
        TEST(arguments_replace_the_plans_arrays_one_by_one),
        TEST(random_convolutions_match_the_definition),
        TEST(deep_weights_are_summed_in_several_slabs),
        TEST(lopsided_batches_match_the_definition),
        TEST(few_filters_that_keep_lengths_match_the_definition),
        TEST(a_sequence_has_the_same_bits_alone_and_streamed),
        TEST(a_stream_keeps_all_the_rows_that_it_needs),
        TEST(threads_change_no_bit),
        TEST(a_nan_reaches_exactly_the_results_that_read_it),
    };
    return RUN_TESTS(tests, argc, argv);
}
