/* sequence_conv_transpose: forward, backward and streamed. */
#include "c/conv_cases.h"
#include "reference/sequence_conv_transpose.h"
#include "support/stream.h"

typedef sqw_sequence_conv_transpose_options transpose_options;

typedef struct transpose_case {
    reference_transpose sizes;
    transpose_options options;
    const sqw_tensor *input;
} transpose_case;

static sqw_plan *plan_of(transpose_options options)
{
    sqw_plan *plan;
    assert_ok(sqw_sequence_conv_transpose_create(&options, &plan));
    return arena_plan(plan);
}

static transpose_case case_of(reference_transpose s, const char *algorithm, const char *act,
                              int64_t longest)
{
    const sqw_dtype dtype = random_real_type();
    transpose_case c = {s, sqw_sequence_conv_transpose_defaults(),
                        random_rows(dtype, s.channels, longest)};
    c.options.weight =
        random_tensor(dtype, SHAPE(s.taps, s.channels / s.groups, s.filters), random_layout());
    c.options.bias = random_tensor(dtype, SHAPE(s.filters), random_layout());
    c.options.stride = s.stride;
    c.options.dilation = s.dilation;
    c.options.groups = s.groups;
    c.options.padding = s.padding;
    c.options.padding_end = s.padding_end == s.padding ? SQW_AUTO : s.padding_end;
    c.options.output_padding = s.output_padding;
    c.options.act = act;
    c.options.algorithm = algorithm;
    describe_case("%s", sqw_plan_text(plan_of(c.options)));
    return c;
}

static reference_transpose with_random_padding(reference_transpose s)
{
    s.padding = random_int(0, one_in(5) ? 20 : s.taps / 2);
    s.padding_end = one_in(3) ? random_int(0, s.taps) : s.padding;
    s.output_padding =
        one_in(2) ? 0 : random_int(0, (s.stride > s.dilation ? s.stride : s.dilation) - 1);
    return s;
}

static transpose_case any_case(void)
{
    static const char *const acts[] = {NULL, NULL, "tanh", "silu", "softmax", "log_softmax"};
    reference_transpose s = {.stride = random_int(1, 5),
                             .dilation = one_in(4) ? random_int(2, 4) : 1};
    s.taps = one_in(2) ? s.stride * random_int(1, 3) : random_int(1, 9);
    s.groups = one_in(4) ? random_int(2, 11) : 1;
    const bool depthwise = s.groups > 1 && one_in(2);
    s.channels = s.groups * (depthwise ? 1 : random_int(1, one_in(2) ? 4 : 12));
    s.filters = s.groups * (depthwise ? 1 : random_int(1, s.groups > 1 ? 5 : 21));
    return case_of(with_random_padding(s), one_in(2) ? "fast" : "direct", RANDOM_PICK(acts),
                   s.channels * s.filters < 30 && one_in(2) ? 600 : 20);
}

static transpose_case winograd_case(const char *act)
{
    reference_transpose s = {
        .stride = random_int(1, 4), .groups = 1, .channels = random_int(64, 70)};
    s.dilation = s.stride == 1 ? random_int(1, 3) : 1;
    s.taps = s.stride * random_int(s.stride == 1 ? 3 : 2, 3);
    s.filters = random_int(96, 110) / s.stride;
    s = with_random_padding(s);
    if (s.stride > 1 && s.padding_end > s.taps - s.stride)
        s.padding_end = 0;
    const transpose_case c = case_of(s, "fast", act, 40);
    assert_non_null(strstr(sqw_plan_text(plan_of(c.options)), "Winograd"));
    return c;
}

/* Returns the exact result, and fills `gradients`. */
static long double *exact_pass(const transpose_case *c, const sqw_tensor *grad_output,
                               reference_transpose_arrays *gradients)
{
    const reference_transpose s = c->sizes;
    const reference_activation act = {c->options.act, NULL};
    reference_transpose_arrays values = {scalars_of(c->input), scalars_of(c->options.weight),
                                         scalars_of(c->options.bias)};
    long double *result = arena_array(element_count(grad_output), sizeof *result), *sums = result;
    long double *given = scalars_of(grad_output);
    *gradients =
        (reference_transpose_arrays){arena_array(element_count(c->input), sizeof *result),
                                     arena_array(element_count(c->options.weight), sizeof *result),
                                     arena_array(s.filters, sizeof *result)};
    reference_transpose_arrays to = *gradients;
    for (int64_t i = 0; i < count_sequences(c->input); i++) {
        const int64_t length = length_of(c->input, i), rows = reference_transpose_rows(s, length);
        assert_int_equal(length_of(grad_output, i), rows);
        reference_conv_transpose(s, values, length, sums);
        for (int64_t row = 0; row < rows; row++, sums += s.filters) {
            reference_pull_back(act, sums, given + row * s.filters, s.filters);
            reference_activate(act, sums, s.filters);
        }
        reference_conv_transpose_backward(s, values, length, given, to);
        given += rows * s.filters;
        values.input += length * s.channels;
        to.input += length * s.channels;
    }
    return result;
}

/* Half the time, the arrays come with the run. */
static sqw_args args_and_plan(const transpose_case *c, const sqw_plan **plan)
{
    transpose_options options = c->options;
    sqw_args args = sqw_args_defaults();
    args.input = c->input;
    args.threads = random_int(1, 3);
    if (one_in(2)) {
        args.weight = options.weight;
        args.bias = options.bias;
        options.weight = view_of(sqw_dense(NULL, args.weight->dtype, 3, args.weight->shape));
        options.bias = NULL;
    }
    *plan = plan_of(options);
    return args;
}

static void check_stream(const transpose_case *c, const sqw_tensor *output)
{
    if (!count_sequences(c->input))
        return;
    const bool whole = c->input->rank == 2 && !c->input->offsets;
    const int64_t s = random_int(0, count_sequences(c->input) - 1);
    const sqw_tensor *clip = whole ? c->input : sequence_of(c->input, s);
    const sqw_tensor *expected = whole ? output : sequence_of(output, s);
    const sqw_plan *plan = plan_of(c->options);
    assert_same_bits(run_forward(plan, clip, CONTIGUOUS), expected);
    assert_same_bits(stream_in_chunks(new_streamer(plan), clip, random_int(1, 20), SQW_AUTO),
                     expected);
}

static void check_case(const transpose_case *c)
{
    const sqw_tensor *grad_output =
        random_rows_like(new_output(plan_of(c->options), c->input, CONTIGUOUS));
    reference_transpose_arrays exact;
    const long double *result = exact_pass(c, grad_output, &exact);
    const sqw_tensor *first[4] = {0};
    for (const char *tier = next_tier(NULL); tier; tier = next_tier(tier)) {
        const sqw_plan *plan;
        sqw_args args = args_and_plan(c, &plan);
        const sqw_tensor *output = args.output = new_rows_like(grad_output);
        assert_ok(try_run(plan, &args));
        assert_matches(output, result);
        assert_gaps_untouched(output);
        check_stream(c, output);

        args.output = one_in(2) ? output : NULL;
        args.grad_output = grad_output;
        args.grad_input = new_rows_like(c->input);
        args.grad_weight = new_like(c->options.weight, random_layout());
        args.grad_bias = new_like(c->options.bias, random_layout());
        assert_ok(try_backward(plan, &args));
        assert_matches(args.grad_input, exact.input);
        assert_matches(args.grad_weight, exact.weight);
        assert_matches(args.grad_bias, exact.bias);
        const sqw_tensor *found[] = {output, args.grad_input, args.grad_weight, args.grad_bias};
        for (int i = 0; i < COUNT(found); i++)
            assert_tiers_agree(&first[i], tier, found[i]);
    }
    release_all();
}

static void a_worked_example(void **state)
{
    (void)state;
    require_cpu();
    transpose_options options = sqw_sequence_conv_transpose_defaults();
    options.weight = tensor_of(SQW_FLOAT32, SHAPE(4, 1, 1), VALUES(1, 10, 100, 1000));
    options.stride = 2;
    options.padding = 1;
    const sqw_tensor *rows = tensor_of(SQW_FLOAT32, SHAPE(3, 1), VALUES(1, 2, 3));
    const sqw_tensor *result =
        run_forward(plan_of(options), as_ragged(rows, OFFSETS(0, 2, 2, 3)), CONTIGUOUS);
    assert_offsets(result, OFFSETS(0, 4, 4, 6));
    assert_values(result, 0, VALUES(10, 102, 1020, 200, 30, 300));
}

static void random_layers_match_the_definition(void **state)
{
    (void)state;
    require_cpu();
    for (int64_t round = 0; round < rounds(300); round++) {
        const transpose_case c = any_case();
        check_case(&c);
    }
}

static void winograds_method_matches_the_definition(void **state)
{
    (void)state;
    require_cpu();
    for (int64_t round = 0; round < rounds(24); round++) {
        const transpose_case c = winograd_case(NULL);
        check_case(&c);
    }
}

static void a_nan_spoils_only_the_rows_that_it_reaches(void **state)
{
    (void)state;
    require_cpu();
    for (int64_t round = 0; round < rounds(60); round++) {
        const transpose_case c = round % 2 ? any_case() : winograd_case("relu");
        const int64_t count = element_count(c.input);
        if (count)
            set_scalar(c.input,
                       one_in(2)   ? random_int(0, count - 1)
                       : one_in(2) ? 0
                                   : count - 1,
                       NAN);
        transpose_options direct = c.options;
        direct.algorithm = "direct";
        const sqw_tensor *expected = run_forward(plan_of(direct), c.input, CONTIGUOUS);
        const sqw_tensor *output = run_forward(plan_of(c.options), c.input, random_layout());
        assert_matches(output, scalars_of(expected));
        check_stream(&c, output);

        transpose_case linear = c;
        linear.options.act = direct.act = NULL;
        reference_transpose_arrays unused;
        assert_matches(run_forward(plan_of(direct), c.input, CONTIGUOUS),
                       exact_pass(&linear, expected, &unused));
        release_all();
    }
}

static void long_sequences_keep_their_bits_on_threads_and_in_streams(void **state)
{
    (void)state;
    require_cpu();
    for (int64_t round = 0; round < rounds(8); round++) {
        transpose_case c = round % 2 ? any_case() : winograd_case("gelu");
        const int64_t rows = 150000 / c.sizes.channels / (c.sizes.channels < 8 ? 4 : 1);
        c.input =
            as_ragged(random_tensor(c.input->dtype, SHAPE(rows, c.sizes.channels), CONTIGUOUS),
                      OFFSETS(0, rows));
        const sqw_plan *plan = plan_of(c.options);
        sqw_args args = sqw_args_defaults();
        args.input = c.input;
        args.output = new_output(plan, c.input, CONTIGUOUS);
        args.threads = 3;
        assert_ok(try_run(plan, &args));
        assert_same_bits(
            stream_in_chunks(new_streamer(plan), sequence_of(c.input, 0), 700, SQW_AUTO),
            sequence_of(args.output, 0));
        release_all();
    }
}

static void a_stream_returns_each_row_once_it_is_final(void **state)
{
    (void)state;
    require_cpu();
    for (int64_t taps = 7; taps <= 8; taps++) {
        const transpose_case c =
            case_of((reference_transpose){taps, 2, 3, 1, 4, 1, 2, 2, 0}, "direct", NULL, 1);
        sqw_streamer *streamer = new_streamer(plan_of(c.options));
        const sqw_tensor *row = random_tensor(c.input->dtype, SHAPE(1, 2), CONTIGUOUS);
        assert_shape(push_chunk(streamer, row), SHAPE(2, 3));
        assert_shape(push_chunk(streamer, row), SHAPE(4, 3));
        assert_shape(flush_stream(streamer, SQW_AUTO), SHAPE(taps - 6, 3));
    }
}

#define assert_option_refused(field, value, ...)                                                   \
    do {                                                                                           \
        transpose_options changed = good;                                                          \
        sqw_plan *plan;                                                                            \
        changed.field = (value);                                                                   \
        assert_refused(sqw_sequence_conv_transpose_create(&changed, &plan), __VA_ARGS__);          \
    } while (0)

static void bad_options_and_inputs_are_named(void **state)
{
    (void)state;
    require_cpu();
    transpose_options good = sqw_sequence_conv_transpose_defaults();
    good.weight = random_tensor(SQW_FLOAT32, SHAPE(4, 2, 3), CONTIGUOUS);
    good.stride = 2;
    assert_option_refused(output_padding, 2, SQW_INVALID_VALUE, "output_padding is 2", "stride, 2");
    assert_option_refused(padding, -1, SQW_INVALID_VALUE, "padding is -1");
    assert_option_refused(stride, (1 << 20) + 1, SQW_INVALID_VALUE, "stride is 1048577");
    assert_option_refused(groups, 2, SQW_INVALID_VALUE, "groups is 2", "3 filters");
    assert_option_refused(bias, good.weight, SQW_INVALID_VALUE, "bias", "[3]");
    assert_option_refused(weight, selected(good.weight, 0, 0), SQW_INVALID_VALUE,
                          "weight has shape [2, 3]");
    assert_option_refused(weight, converted(good.weight, SQW_FLOAT16), SQW_INVALID_TYPE, "float16");
    assert_option_refused(device.kind, SQW_CUDA, SQW_UNSUPPORTED, "cuda:0");
    sqw_tensor shape;
    assert_refused(
        try_output_shape(plan_of(good), new_tensor(SQW_FLOAT32, SHAPE(2, 3), CONTIGUOUS), &shape),
        SQW_INVALID_VALUE, "[2, 3]", "2 channels");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(a_worked_example),
        TEST(random_layers_match_the_definition),
        TEST(winograds_method_matches_the_definition),
        TEST(a_nan_spoils_only_the_rows_that_it_reaches),
        TEST(long_sequences_keep_their_bits_on_threads_and_in_streams),
        TEST(a_stream_returns_each_row_once_it_is_final),
        TEST(bad_options_and_inputs_are_named),
    };
    return RUN_TESTS(tests, argc, argv);
}
