/* sequence_pool, forward and backward. */
#include "c/conv_cases.h"
#include "reference/sequence_pool.h"

static const char *const types[] = {"sum", "average", "sqrt", "max", "first", "last"};

static sqw_status try_create(const char *type, double pad_value, sqw_plan **plan)
{
    sqw_sequence_pool_options options = sqw_sequence_pool_defaults();
    options.device = test_device();
    options.pool_type = type;
    options.pad_value = pad_value;
    return sqw_sequence_pool_create(&options, plan);
}

static sqw_plan *pool_plan(const char *type, double pad_value)
{
    sqw_plan *plan;
    assert_ok(try_create(type, pad_value, &plan));
    return arena_plan(plan);
}

static void each_type_gives_its_own_row(void **state)
{
    (void)state;
    const sqw_tensor *rows = tensor_of(SQW_FLOAT32, SHAPE(5, 1), VALUES(1, 6, 2, 3, -7));
    const long double of_four[] = {12, 3, 6, 6, 1, 3};
    for (int64_t i = 0; i < COUNT(types); i++) {
        const sqw_tensor *result =
            run_forward(pool_plan(types[i], 9), as_ragged(rows, OFFSETS(0, 4, 4, 5)), CONTIGUOUS);
        assert_shape(result, SHAPE(3, 1));
        assert_null(result->offsets);
        assert_values(result, 0, VALUES(of_four[i], 9, -7));
    }
}

static void dense_input_loses_its_time_axis(void **state)
{
    (void)state;
    const sqw_plan *plan = pool_plan("SUM", 0);
    assert_shape(new_output(plan, new_tensor(SQW_FLOAT32, SHAPE(2, 3, 4), CONTIGUOUS), CONTIGUOUS),
                 SHAPE(2, 4));
    assert_shape(new_output(plan, new_tensor(SQW_FLOAT32, SHAPE(3, 4), CONTIGUOUS), CONTIGUOUS),
                 SHAPE(4));
}

static void the_first_of_equal_maxima_takes_the_gradient_and_a_nan_wins(void **state)
{
    (void)state;
    const sqw_tensor *rows = tensor_of(SQW_FLOAT32, SHAPE(3, 3),
                                       VALUES(1, 1, -INFINITY, 5, NAN, -INFINITY, 5, 2, -INFINITY));
    const sqw_tensor *grad_output = tensor_of(SQW_FLOAT32, SHAPE(3), VALUES(7, 8, 9));
    for (const char *tier = next_tier(NULL); tier; tier = next_tier(tier)) {
        const sqw_plan *plan = pool_plan("max", 0);
        assert_values(run_forward(plan, rows, CONTIGUOUS), 0, VALUES(5, NAN, -INFINITY));
        assert_values(run_backward(plan, rows, grad_output, CONTIGUOUS), 0,
                      VALUES(0, 0, 9, 7, 8, 0, 0, 0, 0));
    }
}

static void check_on_every_tier(const char *type, const sqw_tensor *input)
{
    const int64_t columns = input->shape[input->rank - 1];
    const long double pad_value = -2.5;
    describe_case("%s of %" PRId64 " columns in %s", type, columns, sqw_dtype_name(input->dtype));
    const sqw_tensor *grad_output =
        random_like(new_output(pool_plan(type, 0), input, CONTIGUOUS), random_layout());
    const long double *values = scalars_of(input);
    long double *result = scalars_of(grad_output), *gradient = scalars_of(input);
    for (int64_t s = 0, start = 0; s < count_sequences(input);
         start += length_of(input, s++) * columns) {
        const int64_t length = length_of(input, s);
        for (int64_t c = 0; c < columns; c++) {
            const long double given = result[s * columns + c];
            result[s * columns + c] = length ? reference_pool(type, values + start + c, length,
                                                              columns, gradient + start + c)
                                             : pad_value;
            for (int64_t row = 0; row < length; row++)
                gradient[start + row * columns + c] *= given;
        }
    }

    const sqw_tensor *first_result = NULL, *first_gradient = NULL;
    for (const char *tier = next_tier(NULL); tier; tier = next_tier(tier)) {
        const sqw_plan *plan = pool_plan(type, (double)pad_value);
        const sqw_tensor *pooled = run_forward(plan, input, random_layout());
        const sqw_tensor *spread = run_backward(plan, input, grad_output, random_layout());
        assert_matches(pooled, result);
        assert_matches(spread, gradient);
        assert_tiers_agree(&first_result, tier, pooled);
        assert_tiers_agree(&first_gradient, tier, spread);
        if (input->offsets && input->sequences) {
            const int64_t s = random_int(0, input->sequences - 1);
            assert_same_bits(run_forward(plan, sequence_of(input, s), CONTIGUOUS),
                             selected(pooled, 0, s));
        }
    }
}

static void random_batches_match_the_definition(void **state)
{
    (void)state;
    for (int64_t round = 0; round < rounds(180); round++) {
        const int64_t columns = one_in(6) ? random_int(120, 1100) : random_width();
        const sqw_tensor *input = random_rows(random_real_type(), columns,
                                              columns < 4     ? 2500
                                              : columns < 100 ? 40
                                                              : 4);
        if (element_count(input) && one_in(4))
            set_scalar(input, random_int(0, element_count(input) - 1), NAN);
        check_on_every_tier(types[round % COUNT(types)], input);
        release_all();
    }
}

static void std_matches_its_definition_in_any_layout(void **state)
{
    (void)state;
    const sqw_tensor *rows = tensor_of(SQW_FLOAT32, SHAPE(4, 1), VALUES(1e6 + 1, 1e6 + 5, 7, 7));
    assert_values(
        run_forward(pool_plan("std", 9), as_ragged(rows, OFFSETS(0, 2, 2, 4)), CONTIGUOUS), 0,
        VALUES(2, 9, 0));
    for (int64_t round = 0; round < rounds(40); round++) {
        const int64_t columns = one_in(6) ? random_int(120, 1100) : random_width();
        const sqw_tensor *input = random_rows(SQW_FLOAT32, columns, columns < 100 ? 200 : 9);
        check_on_every_tier("std", input);
        assert_same_bits(run_forward(pool_plan("std", 0), input, CONTIGUOUS),
                         run_forward(pool_plan("std", 0), copy_of(input, STRIDED), CONTIGUOUS));
        release_all();
    }
    check_on_every_tier("std", random_tensor(SQW_FLOAT64, SHAPE(3, 50, 300), STRIDED));
}

static sqw_tensor *flattened(const sqw_tensor *tensor, int64_t columns)
{
    const void *data = copy_of(tensor, CONTIGUOUS)->data;
    return view_of(sqw_matrix(data, tensor->dtype, tensor->shape[0], columns));
}

static void the_rows_of_a_ragged_batch_may_have_any_shape(void **state)
{
    (void)state;
    for (int64_t round = 0; round < rounds(90); round++) {
        int64_t shape[SQW_MAX_RANK] = {13, 3, 17}, columns = 1;
        const int rank = round ? (int)random_int(1, SQW_MAX_RANK) : 3;
        for (int axis = 1; axis < rank; axis++) {
            if (round)
                shape[axis] = one_in(30) ? 0 : random_int(1, rank > 3 ? 3 : 20);
            columns *= shape[axis];
        }
        const sqw_plan *plan = pool_plan(types[round % COUNT(types)], 9);
        const sqw_tensor *values = random_tensor(random_real_type(), rank, shape, random_layout());
        const sqw_tensor *input = as_ragged(values, OFFSETS(0, 4, 5, 5, 13));
        const sqw_tensor *pooled = run_forward(plan, input, random_layout());
        shape[0] = 4;
        assert_shape(pooled, rank, shape);

        const sqw_tensor *flat = as_ragged(flattened(values, columns), OFFSETS(0, 4, 5, 5, 13));
        assert_same_bits(flattened(pooled, columns), run_forward(plan, flat, CONTIGUOUS));
        const sqw_tensor *given = random_like(pooled, random_layout());
        assert_same_bits(
            flattened(run_backward(plan, input, given, random_layout()), columns),
            flattened(run_backward(plan, flat, flattened(given, columns), CONTIGUOUS), columns));
        release_all();
    }
}

static void the_layout_changes_no_bit(void **state)
{
    (void)state;
    require_cpu();
    for (int64_t round = 0; round < rounds(60); round++) {
        const int64_t columns = random_int(2, 21), rows = random_int(1, one_in(2) ? 40 : 2400);
        const sqw_tensor *view =
            transposed(random_tensor(random_real_type(), SHAPE(columns, rows), CONTIGUOUS), 0, 1);
        for (int64_t i = 0; round % 5 == 0 && i < rows * columns; i++) /* ties, even of zeros */
            set_scalar(view, i, one_in(2) ? 0.0 : -0.0);
        const sqw_tensor *input = copy_of(view, CONTIGUOUS);
        for (const char *tier = next_tier(NULL); tier; tier = next_tier(tier)) {
            const sqw_plan *plan = pool_plan(types[round % COUNT(types)], 0);
            const sqw_tensor *pooled = run_forward(plan, input, CONTIGUOUS);
            assert_same_bits(run_forward(plan, view, CONTIGUOUS), pooled);
            assert_same_bits(run_forward(plan, sliced(view, 1, 0, 1), CONTIGUOUS),
                             sliced(pooled, 0, 0, 1));
            const sqw_tensor *given = random_like(pooled, CONTIGUOUS);
            assert_same_bits(run_backward(plan, view, given, random_layout()),
                             run_backward(plan, input, given, CONTIGUOUS));
        }
        release_all();
    }
}

static void a_long_sum_does_not_drift(void **state)
{
    (void)state;
    sqw_tensor *rows = tensor_of(SQW_FLOAT32, SHAPE(1, 1), VALUES(0.1));
    rows->shape[0] = 1 << 20;
    rows->strides[0] = 0;
    assert_values(run_forward(pool_plan("average", 0), rows, CONTIGUOUS), 2e-6, VALUES(0.1));
}

static void threads_change_no_bit(void **state)
{
    (void)state;
    const sqw_plan *plan = pool_plan("sqrt", 0);
    const sqw_tensor *rows = random_tensor(SQW_FLOAT32, SHAPE(3000, 600), CONTIGUOUS);
    sqw_args args = sqw_args_defaults();
    args.input = as_ragged(rows, OFFSETS(0, 5, 5, 2001, 3000));
    const sqw_tensor *results[2];
    for (int i = 0; i < 2; i++) {
        args.threads = 1 + 2 * i;
        args.output = results[i] = new_output(plan, args.input, CONTIGUOUS);
        assert_ok(try_run(plan, &args));
    }
    assert_same_bits(results[1], results[0]);
}

static void bad_types_and_shapes_are_named(void **state)
{
    (void)state;
    sqw_plan *plan;
    assert_refused(try_create("mean", 0, &plan), SQW_INVALID_VALUE, "pool_type is \"mean\"",
                   "sum, average, sqrt, max, first, last");
    assert_refused(try_create(NULL, 0, &plan), SQW_INVALID_VALUE, "pool_type is NULL");
    plan = pool_plan("sum", 0);
    sqw_tensor shape;
    assert_refused(try_output_shape(plan, new_tensor(SQW_INT32, SHAPE(2, 2), CONTIGUOUS), &shape),
                   SQW_INVALID_TYPE, "input is int32");
    assert_refused(try_output_shape(plan, new_tensor(SQW_FLOAT32, SHAPE(2), CONTIGUOUS), &shape),
                   SQW_INVALID_VALUE, "[2]", "[time, channels]");

    require_cpu();
    sqw_args args = sqw_args_defaults();
    args.input = random_tensor(SQW_FLOAT16, SHAPE(2, 2), CONTIGUOUS);
    args.output = new_output(plan, args.input, CONTIGUOUS);
    assert_refused(try_run(plan, &args), SQW_INVALID_TYPE, "CPU", "float16");
    assert_untouched(args.output);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(each_type_gives_its_own_row),
        TEST(dense_input_loses_its_time_axis),
        TEST(the_first_of_equal_maxima_takes_the_gradient_and_a_nan_wins),
        TEST(random_batches_match_the_definition),
        TEST(std_matches_its_definition_in_any_layout),
        TEST(the_rows_of_a_ragged_batch_may_have_any_shape),
        TEST(the_layout_changes_no_bit),
        TEST(a_long_sum_does_not_drift),
        TEST(threads_change_no_bit),
        TEST(bad_types_and_shapes_are_named),
    };
    return RUN_TESTS(tests, argc, argv);
}
