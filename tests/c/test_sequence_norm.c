/* sequence_norm, and the streams of the layers that take rows of any width. */
#include "c/conv_cases.h"
#include "reference/sequence_norm.h"
#include "support/stream.h"

static sqw_sequence_norm_options options_for(const char *kind)
{
    sqw_sequence_norm_options options = sqw_sequence_norm_defaults();
    options.kind = kind;
    return options;
}

static sqw_plan *plan_of(sqw_sequence_norm_options options)
{
    sqw_plan *plan;
    assert_ok(sqw_sequence_norm_create(&options, &plan));
    return arena_plan(plan);
}

typedef struct exact_norm {
    long double *result, *grad_input, *grad_weight, *grad_bias;
} exact_norm;

static exact_norm exact_pass(sqw_sequence_norm_options options, const sqw_tensor *input,
                             const sqw_tensor *grad_output)
{
    const int64_t columns = input->shape[input->rank - 1], count = element_count(input);
    const long double *given = scalars_of(grad_output);
    const exact_norm exact = {scalars_of(input), scalars_of(grad_output),
                              arena_array(columns, sizeof *given),
                              arena_array(columns, sizeof *given)};
    for (int64_t i = 0; options.weight && i < count; i++)
        exact.grad_input[i] *= get_scalar(options.weight, i % columns);
    const bool by_rows = strcmp(options.kind, "layer") == 0;
    for (int64_t at = 0; by_rows && at < count; at += columns)
        reference_normalise(exact.result + at, exact.grad_input + at, columns, 1, options.epsilon);
    for (int64_t s = 0, at = 0; !by_rows && at < count; at += length_of(input, s++) * columns)
        for (int64_t c = at; c < at + columns; c++)
            reference_normalise(exact.result + c, exact.grad_input + c, length_of(input, s),
                                columns, options.epsilon);
    for (int64_t i = 0; i < count; i++) {
        exact.grad_weight[i % columns] += given[i] * exact.result[i];
        exact.grad_bias[i % columns] += given[i];
        exact.result[i] *= options.weight ? get_scalar(options.weight, i % columns) : 1;
        exact.result[i] += options.bias ? get_scalar(options.bias, i % columns) : 0;
    }
    return exact;
}

static void check_on_every_tier(sqw_sequence_norm_options options, const sqw_tensor *input)
{
    const sqw_tensor *grad_output = random_rows_like(input), *first[4] = {0};
    const sqw_tensor row = sqw_vector(NULL, input->dtype, input->shape[input->rank - 1]);
    const exact_norm exact = exact_pass(options, input, grad_output);
    for (const char *tier = next_tier(NULL); tier; tier = next_tier(tier)) {
        sqw_sequence_norm_options own = options;
        sqw_args args = sqw_args_defaults();
        if (one_in(2)) {
            args.weight = own.weight, args.bias = own.bias;
            own.weight = own.bias = NULL;
        }
        const sqw_plan *plan = plan_of(own);
        args.threads = random_int(1, 3);
        args.input = input;
        args.output = new_rows_like(input);
        assert_ok(try_run(plan, &args));
        assert_matches(args.output, exact.result);
        assert_gaps_untouched(args.output);
        if (input->offsets && input->sequences) {
            const int64_t s = random_int(0, input->sequences - 1);
            assert_same_bits(run_forward(plan_of(options),
                                         copy_of(sequence_of(input, s), random_layout()),
                                         CONTIGUOUS),
                             sequence_of(args.output, s));
        }

        args.grad_output = grad_output;
        args.grad_input = new_rows_like(input);
        args.grad_weight = new_like(&row, random_layout());
        args.grad_bias = new_like(&row, random_layout());
        assert_ok(try_backward(plan, &args));
        assert_matches(args.grad_input, exact.grad_input);
        assert_matches(args.grad_weight, exact.grad_weight);
        assert_matches(args.grad_bias, exact.grad_bias);
        const sqw_tensor *found[] = {args.output, args.grad_input, args.grad_weight,
                                     args.grad_bias};
        for (int i = 0; i < COUNT(found); i++)
            assert_tiers_agree(&first[i], tier, found[i]);

        args.grad_input = args.grad_bias = NULL;
        args.grad_weight = new_like(&row, CONTIGUOUS);
        args.threads = 4 - args.threads;
        assert_ok(try_backward(plan, &args));
        assert_same_bits(args.grad_weight, found[2]);
    }
}

static void random_batches_match_the_definition(void **state)
{
    (void)state;
    require_cpu();
    for (int64_t round = 0; round < rounds(120); round++) {
        const int64_t columns = one_in(8) ? random_int(500, 2100) : random_width();
        const sqw_tensor *input =
            random_rows(random_real_type(), columns, columns < 100 ? 200 : 30);
        sqw_sequence_norm_options options = options_for(round % 2 ? "layer" : "instance");
        options.epsilon = 0.01;
        options.weight =
            one_in(3) ? NULL : random_tensor(input->dtype, SHAPE(columns), random_layout());
        options.bias =
            one_in(3) ? NULL : random_tensor(input->dtype, SHAPE(columns), random_layout());
        describe_case("%s of %" PRId64 " columns in %s", options.kind, columns,
                      sqw_dtype_name(input->dtype));
        check_on_every_tier(options, input);
        release_all();
    }
}

static void a_large_mean_costs_an_instance_norm_nothing(void **state)
{
    (void)state;
    require_cpu();
    for (sqw_dtype dtype = SQW_FLOAT32; dtype <= SQW_FLOAT64; dtype++) {
        const sqw_tensor *rows = random_tensor(dtype, SHAPE(30000, 1), CONTIGUOUS);
        for (int64_t i = 1; i < element_count(rows); i++)
            set_scalar(rows, i, get_scalar(rows, i) + 1000);
        const long double *exact = exact_pass(options_for("instance"), rows, rows).result;
        assert_close(
            run_forward(plan_of(options_for("instance")), selected(rows, 1, 0), CONTIGUOUS), exact,
            dtype == SQW_FLOAT32 ? 2e-7 : 1e-13);
    }
}

static void a_nan_stays_in_its_row_or_its_channel(void **state)
{
    (void)state;
    require_cpu();
    const sqw_tensor *rows = tensor_of(SQW_FLOAT32, SHAPE(2, 2), VALUES(1, NAN, 3, 5));
    assert_values(run_forward(plan_of(options_for("layer")), rows, CONTIGUOUS), 1e-5,
                  VALUES(NAN, NAN, -1, 1));
    assert_values(run_forward(plan_of(options_for("instance")), rows, CONTIGUOUS), 1e-5,
                  VALUES(-1, NAN, 1, NAN));
}

static void a_stream_keeps_the_type_and_width_that_it_was_made_for(void **state)
{
    (void)state;
    require_cpu();
    const sqw_plan *plan = plan_of(options_for("layer"));
    const sqw_tensor *rows = random_tensor(SQW_FLOAT64, SHAPE(9000, 19), CONTIGUOUS);
    sqw_streamer *streamer;
    assert_true(sqw_plan_traits(plan) & SQW_ANY_WIDTH);
    assert_refused(sqw_streamer_create(plan, &streamer), SQW_INVALID_VALUE, "`channels`");
    assert_ok(sqw_streamer_create_like(plan, rows, &streamer));
    arena_streamer(streamer);
    sqw_tensor shape;
    assert_refused(sqw_streamer_push_shape(streamer, sliced(rows, 1, 0, 18), &shape),
                   SQW_INVALID_VALUE, "chunk", "rows of 19");
    assert_refused(sqw_streamer_push_shape(streamer, converted(rows, SQW_FLOAT32), &shape),
                   SQW_INVALID_TYPE, "chunk", "float64");
    assert_same_bits(stream_in_chunks(streamer, rows, 5000, SQW_AUTO),
                     run_forward(plan, rows, CONTIGUOUS));
    assert_refused(sqw_streamer_create_like(plan_of(options_for("instance")), rows, &streamer),
                   SQW_INVALID_VALUE, "kind is instance", "whole sequence");
}

static void bad_options_and_inputs_are_named(void **state)
{
    (void)state;
    require_cpu();
    sqw_plan *plan;
    sqw_sequence_norm_options options = options_for("batch");
    assert_refused(sqw_sequence_norm_create(&options, &plan), SQW_INVALID_VALUE, "layer, instance");
    options.kind = "layer";
    options.epsilon = NAN;
    assert_refused(sqw_sequence_norm_create(&options, &plan), SQW_INVALID_VALUE, "epsilon is nan");
    options.epsilon = 0;
    options.weight = random_tensor(SQW_FLOAT32, SHAPE(3), CONTIGUOUS);
    options.bias = random_tensor(SQW_FLOAT32, SHAPE(4), CONTIGUOUS);
    assert_refused(sqw_sequence_norm_create(&options, &plan), SQW_INVALID_VALUE, "bias", "[3]");

    sqw_args args = sqw_args_defaults();
    args.weight = options.bias;
    options.bias = NULL;
    plan = plan_of(options);
    sqw_tensor shape;
    assert_refused(try_output_shape(plan, new_tensor(SQW_FLOAT32, SHAPE(2, 4), CONTIGUOUS), &shape),
                   SQW_INVALID_VALUE, "[2, 4]", "3 channels");
    assert_refused(try_output_shape(plan, new_tensor(SQW_FLOAT64, SHAPE(2, 3), CONTIGUOUS), &shape),
                   SQW_INVALID_TYPE, "like the weight");
    assert_refused(try_output_shape(plan, options.weight, &shape), SQW_INVALID_VALUE, "rows of");
    args.input = random_tensor(SQW_FLOAT32, SHAPE(2, 3), CONTIGUOUS);
    args.output = new_like(args.input, CONTIGUOUS);
    assert_refused(try_run(plan, &args), SQW_INVALID_VALUE, "weight", "[4]");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(random_batches_match_the_definition),
        TEST(a_large_mean_costs_an_instance_norm_nothing),
        TEST(a_nan_stays_in_its_row_or_its_channel),
        TEST(a_stream_keeps_the_type_and_width_that_it_was_made_for),
        TEST(bad_options_and_inputs_are_named),
    };
    return RUN_TESTS(tests, argc, argv);
}
