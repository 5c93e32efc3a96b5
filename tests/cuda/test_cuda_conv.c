/* sequence_conv on whole tiles, and the half-precision types, against float64 on the CPU. */
#include "c/conv_cases.h"
#include "support/spectral.h"

static const sqw_dtype types[] = {SQW_FLOAT16, SQW_BFLOAT16, SQW_FLOAT32, SQW_FLOAT64};

/* A few roundings of the largest value. Summing in half precision would be far outside it. */
static void assert_rounds_like(const sqw_tensor *tensor, const sqw_tensor *exact, double roundings)
{
    const long double *expected = scalars_of(exact);
    const double unit = tensor->dtype == SQW_FLOAT16    ? 0x1p-11 * roundings
                        : tensor->dtype == SQW_BFLOAT16 ? 0x1p-8 * roundings
                                                        : conv_tolerance(tensor->dtype);
    const double largest = fmax(largest_magnitude(expected, element_count(exact)), 1);
    check_values(HERE, tensor, unit * largest, element_count(exact), expected);
}

static const sqw_tensor *widened(const sqw_tensor *tensor)
{
    return tensor ? converted(tensor, SQW_FLOAT64) : NULL;
}

static conv_tensors gradients_of(const conv_case *c, const sqw_tensor *grad_output)
{
    const conv_tensors *v = &c->values;
    sqw_args args = args_for(c, 0);
    args.grad_output = grad_output;
    args.grad_input = new_rows_like(v->input);
    args.grad_weight = new_like(v->weight, random_layout());
    args.grad_bias = v->bias ? new_like(v->bias, random_layout()) : NULL;
    args.grad_padding_data = v->padding_data ? new_like(v->padding_data, random_layout()) : NULL;
    assert_ok(try_backward(plan_for(c), &args));
    return (conv_tensors){args.grad_input, args.grad_weight, args.grad_bias,
                          args.grad_padding_data};
}

static void check_both_passes(const conv_case *c)
{
    const conv_tensors *v = &c->values;
    conv_case exact = *c;
    exact.values = (conv_tensors){widened(v->input), widened(v->weight), widened(v->bias),
                                  widened(v->padding_data)};
    const sqw_tensor *y = convolve(c, 0), *grad_output = random_rows_like(y);
    const conv_tensors got = gradients_of(c, grad_output);

    choose_device(SQW_CPU);
    const sqw_tensor *exact_y = convolve(&exact, 0);
    const conv_tensors expected = gradients_of(&exact, widened(grad_output));
    choose_device(SQW_CUDA);

    /* Softmax, and the way back through an activation, go through values that were rounded. */
    assert_rounds_like(y, exact_y, c->act && strcmp(c->act, "softmax") == 0 ? 4 : 1.01);
    const double roundings = c->act ? 16 : 1.01;
    assert_rounds_like(got.input, expected.input, roundings);
    assert_rounds_like(got.weight, expected.weight, roundings);
    if (got.bias)
        assert_rounds_like(got.bias, expected.bias, roundings);
    if (got.padding_data)
        assert_rounds_like(got.padding_data, expected.padding_data, roundings);
    release_all();
}

/* Several tiles each way, whole and ragged at their edges, on rows that can be copied in chunks. */
static void wide_banks_match(void **state)
{
    (void)state;
    const reference_conv grouped = {2, 72, 48, 2, 2, 3, -2, 1, NULL};
    const reference_conv shapes[] = {plain_sizes(3, 48, 144), plain_sizes(1, 139, 17), grouped};
    for (int64_t t = 0; t < COUNT(types); t++) {
        for (int64_t i = 0; i < COUNT(shapes); i++) {
            const sqw_tensor *rows =
                random_tensor(types[t], SHAPE(150, shapes[i].channels), CONTIGUOUS);
            const conv_case c = case_with(shapes[i], i ? NULL : "gelu",
                                          as_ragged(rows, OFFSETS(0, 1, 1, 131, 150)));
            check_both_passes(&c);
        }
    }
}

static void half_precision_matches(void **state)
{
    (void)state;
    static const char *const acts[] = {NULL, NULL, "tanh", "silu", "softmax"};
    for (int64_t round = 0; round < rounds(400); round++) {
        const reference_conv sizes = random_sizes();
        const conv_case c =
            case_with(sizes, RANDOM_PICK(acts), random_rows(types[round % 2], sizes.channels, 30));
        check_both_passes(&c);
    }
}

static void a_sequence_has_the_same_bits_in_any_tile(void **state)
{
    (void)state;
    for (int64_t t = 0; t < COUNT(types); t++) {
        const sqw_tensor *batch =
            as_ragged(random_tensor(types[t], SHAPE(140, 24), CONTIGUOUS), OFFSETS(0, 117, 140));
        conv_case c = case_with(plain_sizes(3, 24, 32), "relu", batch);
        const sqw_tensor *together = convolve(&c, 0);
        c.values.input = copy_of(sequence_of(batch, 1), STRIDED);
        assert_same_bits(convolve(&c, 0), sequence_of(together, 1));
    }
}

static void half_precision_pools(void **state)
{
    (void)state;
    static const char *const pools[] = {"sum", "average", "sqrt", "max", "first", "last"};
    for (int64_t i = 0; i < 2 * COUNT(pools); i++) {
        sqw_sequence_pool_options options = sqw_sequence_pool_defaults();
        options.pool_type = pools[i / 2];
        sqw_plan *exact, *plan;
        assert_ok(sqw_sequence_pool_create(&options, &exact));
        options.device = test_device();
        assert_ok(sqw_sequence_pool_create(&options, &plan));
        const sqw_tensor *x =
            as_ragged(random_tensor(types[i % 2], SHAPE(300, 37), STRIDED), OFFSETS(0, 2, 2, 300));
        const sqw_tensor *y = run_forward(arena_plan(plan), x, STRIDED);
        const sqw_tensor *grad_x = run_backward(plan, x, y, STRIDED);

        choose_device(SQW_CPU);
        const sqw_tensor *exact_y = run_forward(arena_plan(exact), widened(x), CONTIGUOUS);
        const sqw_tensor *exact_grad_x = run_backward(exact, widened(x), widened(y), CONTIGUOUS);
        choose_device(SQW_CUDA);
        assert_rounds_like(y, exact_y, 1.01);
        assert_rounds_like(grad_x, exact_grad_x, 1.01);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(wide_banks_match),
        TEST(half_precision_matches),
        TEST(a_sequence_has_the_same_bits_in_any_tile),
        TEST(half_precision_pools),
    };
    return RUN_GPU_TESTS(tests, argc, argv);
}
