/* Each activation and its slope, through a convolution that only copies its input, and by itself.
 */
#include <float.h>

#include "c/conv_cases.h"

static const char *const names[] = {"relu",
                                    "relu6",
                                    "leaky_relu",
                                    "elu",
                                    "sigmoid",
                                    "hard_sigmoid",
                                    "tanh",
                                    "stanh",
                                    "gelu",
                                    "silu",
                                    "swish",
                                    "hard_swish",
                                    "softplus",
                                    "softsign",
                                    "exp",
                                    "tanh_shrink",
                                    "hard_shrink",
                                    "softshrink",
                                    "thresholded_relu",
                                    "mish",
                                    "selu",
                                    "celu",
                                    "logsigmoid",
                                    "db"};

typedef struct curve {
    const sqw_tensor *values, *slopes;
} curve;

/* The results for a matrix of arguments, and the gradient for `grad_output`, or for ones. */
static curve trace(reference_activation act, const sqw_tensor *arguments,
                   const sqw_tensor *grad_output)
{
    const sqw_tensor *ones =
        new_tensor(arguments->dtype, SHAPE(1, 1, arguments->shape[1]), CONTIGUOUS);
    fill_with(ones, 1);
    sqw_sequence_conv_options options = sqw_sequence_conv_defaults();
    options.device = test_device();
    options.weight = ones;
    options.groups = arguments->shape[1];
    options.act = act.name;
    options.act_param = act.constant;
    sqw_plan *plan;
    assert_ok(sqw_sequence_conv_create(&options, &plan));

    sqw_args args = sqw_args_defaults();
    args.input = arguments;
    args.output = run_forward(arena_plan(plan), arguments, random_layout());
    args.grad_output = grad_output ? grad_output : new_like(arguments, CONTIGUOUS);
    if (!grad_output)
        fill_with(args.grad_output, 1);
    args.grad_input = new_like(arguments, CONTIGUOUS);
    assert_ok(try_backward(plan, &args));
    assert_same_bits(run_backward(plan, arguments, args.grad_output, CONTIGUOUS), args.grad_input);
    if (on_cpu()) {
        sqw_activation_options alone = sqw_activation_defaults();
        alone.act = act.name;
        alone.act_param = act.constant;
        assert_ok(sqw_activation_create(&alone, &plan));
        const sqw_tensor *input = copy_of(arguments, random_layout());
        assert_same_bits(run_forward(arena_plan(plan), input, random_layout()), args.output);
        /* The convolution's sum turns a gradient of -0 into 0. */
        assert_values(run_backward(plan, input, args.grad_output, random_layout()), 0,
                      element_count(input), scalars_of(args.grad_input));
    }
    return (curve){args.output, args.grad_input};
}

static curve trace_points(const char *name, sqw_dtype dtype, int64_t count,
                          const long double *points)
{
    describe_case("%s in %s", name, sqw_dtype_name(dtype));
    return trace((reference_activation){name, NULL},
                 tensor_of(dtype, SHAPE(count, 1), count, points), NULL);
}

/* From far below the epsilon up to 64, in both signs; half of them where the curves bend. */
static sqw_tensor *spread_arguments(sqw_dtype dtype)
{
    sqw_tensor *arguments = random_tensor(dtype, SHAPE(rounds(60), 19), CONTIGUOUS);
    for (int64_t i = 0; i < element_count(arguments); i++)
        set_scalar(arguments, i,
                   ldexpl(get_scalar(arguments, i), (int)random_int(i % 2 ? -40 : 0, 6)));
    return arguments;
}

/* A value's error is relative to it, except at hard_sigmoid's foot, where its rounded constant
 * cancels. A slope that follows from a result near 1 cannot be relatively exact either. */
static void check_accuracy(reference_activation act, const sqw_tensor *arguments, curve found,
                           bool exact_tier)
{
    const bool narrow = arguments->dtype == SQW_FLOAT32;
    const long double epsilon = narrow ? FLT_EPSILON : DBL_EPSILON;
    const long double noise =
        strcmp(act.name, "hard_sigmoid") != 0 ? (narrow ? FLT_MIN : DBL_MIN) : epsilon;
    for (int64_t i = 0; i < element_count(arguments); i++) {
        const long double x = get_scalar(arguments, i);
        long double value = x, slope = 1;
        reference_activate(act, &value, 1);
        reference_pull_back(act, &x, &slope, 1);
        describe_case("%s(%.17Lg) in %s", act.name, x, sqw_dtype_name(arguments->dtype));
        const long double allowed =
            epsilon * (exact_tier || strcmp(act.name, "gelu") != 0 ? 5 : 5 + x * x / 2);
        assert_near(get_scalar(found.values, i), value, allowed * fabsl(value) + noise);
        assert_near(get_scalar(found.slopes, i), slope,
                    10 * epsilon * (1 + fabsl(slope) + (x > 0 && x < 40 ? x : 0)));
    }
}

static void check_on_every_tier(reference_activation act)
{
    for (sqw_dtype dtype = SQW_FLOAT32; dtype <= SQW_FLOAT64; dtype++) {
        const sqw_tensor *arguments = spread_arguments(dtype);
        curve first = {0};
        for (const char *tier = next_tier(NULL); tier; tier = next_tier(tier)) {
            const curve found = trace(act, arguments, NULL);
            check_accuracy(act, arguments, found, tier_is_exact(tier));
            assert_tiers_agree(&first.values, tier, found.values);
            assert_tiers_agree(&first.slopes, tier, found.slopes);
        }
    }
}

static void each_is_accurate_near_zero_and_in_its_tails(void **state)
{
    (void)state;
    for (int64_t i = 0; i < COUNT(names); i++)
        check_on_every_tier((reference_activation){names[i], NULL});
}

static void act_param_replaces_the_constant(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        double constant;
    } cases[] = {{"relu6", 1.5},           {"leaky_relu", 0.25}, {"leaky_relu", -0.5},
                 {"leaky_relu", 0},        {"elu", -2},          {"hard_sigmoid", 0.125},
                 {"stanh", 1.5},           {"softplus", 0.5},    {"hard_shrink", 2},
                 {"softshrink", 0},        {"softshrink", 3},    {"thresholded_relu", 4},
                 {"thresholded_relu", -1}, {"celu", 0.25}};
    for (int64_t i = 0; i < COUNT(cases); i++)
        check_on_every_tier((reference_activation){cases[i].name, &cases[i].constant});
}

static void slopes_at_kinks_are_paddles(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        long double at, value, slope;
    } kinks[] = {
        {"relu", 0, 0, 0},
        {"relu6", 0, 0, 0},
        {"relu6", 6, 6, 0},
        {"leaky_relu", 0, 0, 1},
        {"elu", 0, 0, 1},
        {"hard_sigmoid", -2.5, 0, 0},
        {"hard_sigmoid", 2.5, 1, 0},
        {"hard_swish", -3, 0, 0},
        {"hard_swish", 3, 3, 1},
        {"hard_shrink", 0.5, 0, 0},
        {"hard_shrink", -0.5, 0, 0},
        {"softshrink", 0.5, 0, 0},
        {"softshrink", -0.5, 0, 0},
        {"thresholded_relu", 1, 0, 0},
    };
    for (const char *tier = next_tier(NULL); tier; tier = next_tier(tier)) {
        for (int64_t i = 0; i < 2 * COUNT(kinks); i++) {
            const curve found = trace_points(kinks[i / 2].name, i % 2 ? SQW_FLOAT64 : SQW_FLOAT32,
                                             1, &kinks[i / 2].at);
            assert_values(found.values, 0, VALUES(kinks[i / 2].value));
            assert_values(found.slopes, 0, VALUES(kinks[i / 2].slope));
        }
    }
}

static void a_nan_survives_and_huge_numbers_make_none(void **state)
{
    (void)state;
    for (const char *tier = next_tier(NULL); tier; tier = next_tier(tier)) {
        for (int64_t i = 0; i < 2 * COUNT(names); i++) {
            const curve found = trace_points(names[i / 2], i % 2 ? SQW_FLOAT64 : SQW_FLOAT32,
                                             VALUES(NAN, FLT_MAX, -FLT_MAX));
            for (int point = 0; point < 3; point++) {
                assert_int_equal(!isnan(get_scalar(found.values, point)), point > 0);
                assert_int_equal(!isnan(get_scalar(found.slopes, point)), point > 0);
            }
        }
    }
}

static void bounded_curves_reach_their_limits_at_infinity(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        long double low, high;
    } limits[] = {{"relu", 0, INFINITY},    {"relu6", 0, 6}, {"elu", -1, INFINITY},
                  {"sigmoid", 0, 1},        {"tanh", -1, 1}, {"exp", 0, INFINITY},
                  {"softplus", 0, INFINITY}};
    for (int64_t i = 0; i < COUNT(limits); i++)
        assert_values(trace_points(limits[i].name, SQW_FLOAT32, VALUES(-INFINITY, INFINITY)).values,
                      0, VALUES(limits[i].low, limits[i].high));
}

/* One argument of each row, in each place in turn, lies so far above the rest that missing it as
 * the maximum would overflow. */
static void check_any_width_and_range(reference_activation softmax)
{
    for (int64_t width = 1; width <= 35; width++) {
        const sqw_tensor *arguments =
            random_tensor(random_real_type(), SHAPE(width + 2, width), CONTIGUOUS);
        for (int64_t i = 0; i < width; i++) {
            set_scalar(arguments, i * width + i, 1000);
            set_scalar(arguments, width * width + i, -200 - i % 3);
        }
        const sqw_tensor *grad_output = random_like(arguments, random_layout());
        long double *values = scalars_of(arguments), *gradient = scalars_of(grad_output);
        for (int64_t i = 0; i < element_count(arguments); i += width) {
            reference_pull_back(softmax, values + i, gradient + i, width);
            reference_activate(softmax, values + i, width);
        }
        describe_case("width %" PRId64, width);
        for (const char *tier = next_tier(NULL); tier; tier = next_tier(tier)) {
            const curve found = trace(softmax, arguments, grad_output);
            assert_matches(found.values, values);
            assert_matches(found.slopes, gradient);
        }
        release_all();
    }
}

static void softmax_takes_any_width_and_range(void **state)
{
    (void)state;
    check_any_width_and_range((reference_activation){"softmax", NULL});
    check_any_width_and_range((reference_activation){"log_softmax", NULL});
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(each_is_accurate_near_zero_and_in_its_tails),
        TEST(act_param_replaces_the_constant),
        TEST(slopes_at_kinks_are_paddles),
        TEST(a_nan_survives_and_huge_numbers_make_none),
        TEST(bounded_curves_reach_their_limits_at_infinity),
        TEST(softmax_takes_any_width_and_range),
    };
    return RUN_TESTS(tests, argc, argv);
}
