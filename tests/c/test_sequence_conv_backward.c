/* The gradients of sequence_conv. */
#include "c/conv_cases.h"

enum { INPUT = 1, WEIGHT = 2, BIAS = 4, PADDING_DATA = 8, ALL = 15 };

static const sqw_tensor *random_grad_output(const conv_case *c)
{
    return random_rows_like(new_output(plan_for(c), c->values.input, CONTIGUOUS));
}

/* The `wanted` gradients, in random layouts. `output` may be NULL. */
static conv_tensors find_gradients(const conv_case *c, const sqw_tensor *grad_output,
                                   const sqw_tensor *output, unsigned wanted, int64_t threads)
{
    const sqw_tensor padding =
        sqw_matrix(NULL, c->dtype, reference_padding_rows(&c->sizes), c->sizes.channels);
    sqw_args args = args_for(c, threads);
    args.output = output;
    args.grad_output = grad_output;
    if (wanted & INPUT)
        args.grad_input = new_rows_like(c->values.input);
    if (wanted & WEIGHT)
        args.grad_weight = new_rows_like(c->values.weight);
    if (wanted & BIAS)
        args.grad_bias = new_tensor(c->dtype, SHAPE(c->sizes.filters), random_layout());
    if (wanted & PADDING_DATA && !c->sizes.pad_mode)
        args.grad_padding_data = new_rows_like(&padding);
    assert_ok(try_backward(plan_for(c), &args));

    const sqw_tensor *written[] = {args.grad_input, args.grad_weight, args.grad_bias,
                                   args.grad_padding_data};
    for (int i = 0; i < COUNT(written); i++)
        if (written[i])
            assert_gaps_untouched(written[i]);
    return (conv_tensors){written[0], written[1], written[2], written[3]};
}

/* Compares those that `some` has. */
static void assert_same_gradients(conv_tensors some, conv_tensors all)
{
    if (some.input)
        assert_same_bits(some.input, all.input);
    if (some.weight)
        assert_same_bits(some.weight, all.weight);
    if (some.bias)
        assert_same_bits(some.bias, all.bias);
    if (some.padding_data)
        assert_same_bits(some.padding_data, all.padding_data);
}

static long double *zeros(int64_t count)
{
    return arena_array(count, sizeof(long double));
}

static reference_conv_arrays exact_gradients(const conv_case *c, const sqw_tensor *grad_output)
{
    const reference_conv *sizes = &c->sizes;
    const long double *sums = exact_sums(c);
    long double *gradient = scalars_of(grad_output);
    for (int64_t i = 0; i < element_count(grad_output); i += sizes->filters)
        reference_pull_back((reference_activation){c->act, NULL}, sums + i, gradient + i,
                            sizes->filters);

    const reference_conv_arrays totals = {
        zeros(element_count(c->values.input)), zeros(element_count(c->values.weight)),
        zeros(sizes->filters), zeros(reference_padding_rows(sizes) * sizes->channels)};
    reference_conv_arrays values = exact_values(c), gradients = totals;
    for (int64_t s = 0; s < count_sequences(c->values.input); s++) {
        const int64_t length = length_of(c->values.input, s);
        reference_conv_backward(sizes, values, length, gradient, gradients);
        values.input += length * sizes->channels;
        gradients.input += length * sizes->channels;
        gradient += reference_conv_rows(sizes, length) * sizes->filters;
    }
    return totals;
}

/* Rounding may put a sum on either side of relu's kink, so there nothing is asked of the slope. */
static void avoid_kinks(const conv_case *c, const sqw_tensor *grad_output)
{
    const long double *sums = exact_sums(c);
    for (int64_t i = 0; i < element_count(grad_output); i++)
        if (sums[i] != 0 && fabsl(sums[i]) < 1e-4L)
            set_scalar(grad_output, i, 0);
}

static void check_on_every_tier(const conv_case *c)
{
    const sqw_tensor *grad_output = random_grad_output(c);
    avoid_kinks(c, grad_output);
    const reference_conv_arrays exact = exact_gradients(c, grad_output);
    conv_tensors first = {0};
    for (const char *tier = next_tier(NULL); tier; tier = next_tier(tier)) {
        const conv_tensors found = find_gradients(c, grad_output, NULL, ALL, 1);
        assert_matches(found.input, exact.input);
        assert_matches(found.weight, exact.weight);
        assert_matches(found.bias, exact.bias);
        assert_tiers_agree(&first.input, tier, found.input);
        assert_tiers_agree(&first.weight, tier, found.weight);
        assert_tiers_agree(&first.bias, tier, found.bias);
        if (!found.padding_data)
            continue;
        assert_matches(found.padding_data, exact.padding_data);
        assert_tiers_agree(&first.padding_data, tier, found.padding_data);
    }
}

static void random_gradients_match_the_definition(void **state)
{
    (void)state;
    for (int64_t round = 0; round < rounds(400); round++) {
        const conv_case c = random_case();
        check_on_every_tier(&c);
        release_all();
    }
}

static void fast_gradients_match_the_definition(void **state)
{
    (void)state;
    require_cpu();
    for (int64_t round = 0; round < rounds(60); round++) {
        const conv_case c = random_fast_case();
        check_on_every_tier(&c);
        const sqw_tensor *grad_output = random_grad_output(&c);
        assert_same_gradients(find_gradients(&c, grad_output, convolve(&c, 1), ALL, 3),
                              find_gradients(&c, grad_output, NULL, ALL, 1));
        release_all();
    }
}

static void long_batches_are_summed_in_parts(void **state)
{
    (void)state;
    const reference_conv sizes[] = {plain_sizes(3, 2, 3), {5, 9, 9, 9, 1, 1, -2, 2, NULL}};
    for (int64_t i = 0; i < COUNT(sizes); i++) {
        const sqw_tensor *rows =
            random_tensor(SQW_FLOAT32, SHAPE(6301, sizes[i].channels), STRIDED);
        const conv_case c =
            case_with(sizes[i], NULL, as_ragged(rows, OFFSETS(0, 9, 4000, 4000, 6301)));
        check_on_every_tier(&c);
    }
}

static void far_apart_taps_and_rows_cost_nothing(void **state)
{
    (void)state;
    const int64_t far = INT64_C(1) << 54;
    const reference_conv sizes[] = {{3, 9, 9, 1, far, 1, -1, 1, NULL},
                                    {3, 9, 9, 1, far, far, -far, 2 * far, NULL},
                                    {3, 9, 9, 9, 3, far, -far, far, NULL}};
    for (int64_t i = 0; i < COUNT(sizes) * (test_device().kind == SQW_CPU ? 2 : 1); i++) {
        conv_case c = {.sizes = sizes[i % COUNT(sizes)], .dtype = SQW_FLOAT64};
        c.sizes.pad_mode = i < COUNT(sizes) ? NULL : "reflect";
        c.values.input = random_tensor(c.dtype, SHAPE(2, 7, 9), CONTIGUOUS);
        c.values.weight = random_tensor(c.dtype, SHAPE(3, 9 / c.sizes.groups, 9), CONTIGUOUS);
        const sqw_tensor *grad_output = random_grad_output(&c);
        const conv_tensors found = find_gradients(&c, grad_output, NULL, INPUT | WEIGHT, 1);
        const long double loss = inner_product(convolve(&c, 1), grad_output);
        assert_near(inner_product(c.values.input, found.input), loss, 1e-12);
        assert_near(inner_product(c.values.weight, found.weight), loss, 1e-12);
    }
}

/* Without an activation the result is linear in the input and padding together, and in the weight.
 */
static void the_backward_pass_is_the_adjoint(void **state)
{
    (void)state;
    for (int64_t round = 0; round < rounds(100); round++) {
        const reference_conv sizes = random_sizes();
        const conv_case c = case_with(sizes, NULL, random_rows(SQW_FLOAT64, sizes.channels, 20));
        const conv_tensors *v = &c.values;
        const sqw_tensor *grad_output = random_grad_output(&c);
        const conv_tensors found = find_gradients(&c, grad_output, NULL, ALL, 1);
        const long double loss = inner_product(convolve(&c, 1), grad_output) -
                                 (v->bias ? inner_product(v->bias, found.bias) : 0);
        assert_near(inner_product(v->weight, found.weight), loss, 1e-11);
        assert_near(inner_product(v->input, found.input) +
                        (v->padding_data ? inner_product(v->padding_data, found.padding_data) : 0),
                    loss, 1e-11);
        release_all();
    }
}

static void check_by_differences(const conv_case *c, const sqw_tensor *grad_output,
                                 const sqw_tensor *values, const sqw_tensor *gradient)
{
    if (!values || !element_count(values))
        return;
    const int64_t i = random_int(0, element_count(values) - 1);
    const long double centre = get_scalar(values, i), step = 0x1p-20L;
    set_scalar(values, i, centre + step);
    const long double above = inner_product(convolve(c, 1), grad_output);
    set_scalar(values, i, centre - step);
    const long double below = inner_product(convolve(c, 1), grad_output);
    set_scalar(values, i, centre);
    assert_near(get_scalar(gradient, i), (above - below) / (2 * step), 1e-7);
}

static void gradients_match_finite_differences(void **state)
{
    (void)state;
    static const char *const smooth[] = {"sigmoid",  "tanh", "stanh",       "gelu",   "silu",
                                         "softplus", "exp",  "tanh_shrink", "softmax"};
    for (int64_t round = 0; round < rounds(54); round++) {
        const reference_conv sizes = random_sizes();
        const conv_case c = case_with(sizes, smooth[round % COUNT(smooth)],
                                      random_rows(SQW_FLOAT64, sizes.channels, 10));
        const sqw_tensor *grad_output = random_grad_output(&c);
        const conv_tensors found = find_gradients(&c, grad_output, NULL, ALL, 1);
        check_by_differences(&c, grad_output, c.values.input, found.input);
        check_by_differences(&c, grad_output, c.values.weight, found.weight);
        check_by_differences(&c, grad_output, c.values.bias, found.bias);
        check_by_differences(&c, grad_output, c.values.padding_data, found.padding_data);
        release_all();
    }
}

static void the_output_layouts_and_other_gradients_change_no_bit(void **state)
{
    (void)state;
    for (int64_t round = 0; round < rounds(200); round++) {
        conv_case c = random_case();
        const sqw_tensor *grad_output = random_grad_output(&c);
        const conv_tensors all = find_gradients(&c, grad_output, NULL, ALL, 1);
        c.in_arguments = !c.in_arguments;
        c.values.input = copy_of(c.values.input, random_layout());
        assert_same_gradients(find_gradients(&c, copy_of(grad_output, random_layout()),
                                             convolve(&c, 1), (unsigned)random_int(1, ALL), 1),
                              all);
        release_all();
    }
}

static void a_broadcast_grad_output_is_read_like_any_other(void **state)
{
    (void)state;
    for (int axis = 0; axis < 3; axis++) {
        const conv_case c = case_with(plain_sizes(3, 4, 9), NULL,
                                      random_tensor(SQW_FLOAT32, SHAPE(3, 5, 4), CONTIGUOUS));
        sqw_tensor *repeated = random_tensor(SQW_FLOAT32, SHAPE(3, 5, 9), CONTIGUOUS);
        for (int zeroed = 0; zeroed <= axis; zeroed++)
            repeated->strides[zeroed] = 0;
        assert_same_gradients(find_gradients(&c, repeated, NULL, ALL, 1),
                              find_gradients(&c, copy_of(repeated, CONTIGUOUS), NULL, ALL, 1));
    }
}

static void threads_change_no_bit(void **state)
{
    (void)state;
    require_cpu();
    const struct {
        reference_conv sizes;
        int64_t rows;
    } cases[] = {
        {plain_sizes(3, 50, 70), 1500},
        {{3, 60, 90, 3, 2, 1, -1, 1, NULL}, 9000},
        {plain_sizes(9, 30, 2), 9000},
        {{31, 150, 150, 150, 1, 1, -15, 15, NULL}, 2000},
    };
    for (int64_t i = 0; i < COUNT(cases); i++) {
        const sqw_tensor *rows =
            random_tensor(SQW_FLOAT32, SHAPE(cases[i].rows, cases[i].sizes.channels), CONTIGUOUS);
        const conv_case c = case_with(cases[i].sizes, "tanh",
                                      as_ragged(rows, OFFSETS(0, 5, 5, 701, cases[i].rows)));
        const sqw_tensor *grad_output = random_grad_output(&c);
        const conv_tensors alone = find_gradients(&c, grad_output, NULL, ALL, 1);
        for (int64_t threads = 2; threads <= 3; threads++)
            assert_same_gradients(find_gradients(&c, grad_output, NULL, ALL, threads), alone);
        release_all();
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(random_gradients_match_the_definition),
        TEST(fast_gradients_match_the_definition),
        TEST(long_batches_are_summed_in_parts),
        TEST(far_apart_taps_and_rows_cost_nothing),
        TEST(the_backward_pass_is_the_adjoint),
        TEST(gradients_match_finite_differences),
        TEST(the_output_layouts_and_other_gradients_change_no_bit),
        TEST(a_broadcast_grad_output_is_read_like_any_other),
        TEST(threads_change_no_bit),
    };
    return RUN_TESTS(tests, argc, argv);
}
