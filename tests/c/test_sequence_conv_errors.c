/* What sequence_conv refuses, and what it says. */
#include <math.h>

#include "support/support.h"

static sqw_tensor *floats(int rank, const int64_t *shape)
{
    return random_tensor(SQW_FLOAT32, rank, shape, CONTIGUOUS);
}

/* 3 taps, 4 channels and 6 filters. */
static sqw_sequence_conv_options good_options(void)
{
    sqw_sequence_conv_options options = sqw_sequence_conv_defaults();
    options.device = test_device();
    options.weight = floats(SHAPE(3, 4, 6));
    return options;
}

static sqw_status try_create(const sqw_sequence_conv_options *options)
{
    sqw_plan *plan;
    const sqw_status status = sqw_sequence_conv_create(options, &plan);
    assert_int_equal(plan != NULL, status == SQW_OK);
    sqw_plan_destroy(plan);
    return status;
}

#define assert_option_refused(field, value, ...)                                                   \
    do {                                                                                           \
        sqw_sequence_conv_options changed = options;                                               \
        changed.field = (value);                                                                   \
        assert_refused(try_create(&changed), __VA_ARGS__);                                         \
    } while (0)

static void bad_arrays_are_named(void **state)
{
    (void)state;
    const sqw_sequence_conv_options options = good_options();
    assert_ok(try_create(&options));
    assert_option_refused(weight, NULL, SQW_INVALID_VALUE, "weight is NULL");
    assert_option_refused(weight, floats(SHAPE(3)), SQW_INVALID_VALUE, "weight", "[3]");
    assert_option_refused(weight, floats(SHAPE(1, 3, 4, 6)), SQW_INVALID_VALUE, "[1, 3, 4, 6]");
    assert_option_refused(weight, floats(SHAPE(0, 4, 6)), SQW_INVALID_VALUE, "[0, 4, 6]", "empty");
    assert_option_refused(weight, floats(SHAPE(12, 6)), SQW_INVALID_VALUE, "[12, 6]", "channels");
    assert_option_refused(weight, as_ragged(options.weight, OFFSETS(0, 3)), SQW_INVALID_VALUE,
                          "weight is ragged");
    assert_option_refused(weight, converted(options.weight, SQW_INT32), SQW_INVALID_TYPE,
                          "weight is int32", "float32");
    assert_option_refused(bias, floats(SHAPE(5)), SQW_INVALID_VALUE, "bias", "[5]", "[6]");
    assert_option_refused(bias, converted(floats(SHAPE(6)), SQW_FLOAT64), SQW_INVALID_TYPE,
                          "bias is float64");
    assert_option_refused(bias, view_of(sqw_vector(NULL, SQW_FLOAT32, 6)), SQW_INVALID_VALUE,
                          "bias", "NULL");
    assert_option_refused(padding_data, floats(SHAPE(3, 4)), SQW_INVALID_VALUE, "padding_data",
                          "[3, 4]", "[2, 4]");
    if (on_cpu())
        assert_option_refused(weight, converted(options.weight, SQW_BFLOAT16), SQW_INVALID_TYPE,
                              "CPU", "bfloat16");
}

static void bad_sizes_are_named(void **state)
{
    (void)state;
    sqw_sequence_conv_options options = good_options();
    assert_option_refused(stride, 0, SQW_INVALID_VALUE, "stride is 0", "from 1");
    assert_option_refused(dilation, 0, SQW_INVALID_VALUE, "dilation is 0");
    assert_option_refused(dilation, INT64_C(1) << 56, SQW_INVALID_VALUE, "dilation");
    assert_option_refused(padding_start, INT64_MIN + 1, SQW_INVALID_VALUE, "padding_start");
    assert_option_refused(padding_end, INT64_MAX, SQW_INVALID_VALUE, "padding_end");
    assert_option_refused(groups, 0, SQW_INVALID_VALUE, "groups is 0");
    assert_option_refused(groups, 4, SQW_INVALID_VALUE, "groups is 4", "6 filters");
    assert_option_refused(channels, 0, SQW_INVALID_VALUE, "channels is 0");
    assert_option_refused(channels, 5, SQW_INVALID_VALUE, "[3, 4, 6]", "[taps, 5, filters]");
    options.weight = floats(SHAPE(12, 6));
    assert_option_refused(channels, 5, SQW_INVALID_VALUE, "[12, 6]", "[taps*5, filters]");
    options.channels = 4;
    assert_option_refused(groups, 3, SQW_INVALID_VALUE, "groups is 3", "4 channels");
}

static void bad_activations_are_named(void **state)
{
    (void)state;
    sqw_sequence_conv_options options = good_options();
    assert_option_refused(act, "glu", SQW_INVALID_VALUE, "act is \"glu\"", "relu, relu6",
                          "softmax");
    assert_option_refused(act_param, &(double){2}, SQW_INVALID_VALUE, "act_param is 2", "no act");
    options.act = "TANH";
    assert_ok(try_create(&options));
    assert_option_refused(act_param, &(double){2}, SQW_INVALID_VALUE, "tanh has no constant");
    options.act = "softplus";
    assert_option_refused(act_param, &(double){0}, SQW_INVALID_VALUE, "act_param is 0", "softplus");
    options.act = "softshrink";
    assert_option_refused(act_param, &(double){-1}, SQW_INVALID_VALUE, "act_param is -1", "from 0");
    assert_option_refused(act_param, &(double){NAN}, SQW_INVALID_VALUE, "act_param is nan");
    assert_option_refused(act_param, &(double){INFINITY}, SQW_INVALID_VALUE, "act_param is inf");
}

static sqw_plan *plan_of(const sqw_sequence_conv_options *options)
{
    sqw_plan *plan;
    assert_ok(sqw_sequence_conv_create(options, &plan));
    return arena_plan(plan);
}

static void bad_inputs_are_named(void **state)
{
    (void)state;
    sqw_sequence_conv_options options = good_options();
    const sqw_plan *plan = plan_of(&options);
    sqw_tensor shape;
    assert_refused(try_output_shape(plan, floats(SHAPE(4, 5)), &shape), SQW_INVALID_VALUE, "[4, 5]",
                   "4 channels");
    assert_refused(try_output_shape(plan, floats(SHAPE(4)), &shape), SQW_INVALID_VALUE,
                   "[time, channels]");
    assert_refused(try_output_shape(plan, as_ragged(floats(SHAPE(1, 2, 4)), OFFSETS(0, 1)), &shape),
                   SQW_INVALID_VALUE, "[1, 2, 4]", "[rows, channels]");
    assert_refused(try_output_shape(plan, converted(floats(SHAPE(2, 4)), SQW_FLOAT64), &shape),
                   SQW_INVALID_TYPE, "input is float64", "float32");
    options.padding_end = INT64_C(1) << 56;
    assert_refused(try_output_shape(plan_of(&options), floats(SHAPE(2, 4)), &shape),
                   SQW_OUT_OF_MEMORY, "2^56");
}

static void bad_arguments_leave_the_results_untouched(void **state)
{
    (void)state;
    const sqw_sequence_conv_options options = good_options();
    const sqw_plan *plan = plan_of(&options);
    sqw_args args = sqw_args_defaults();
    args.input = floats(SHAPE(5, 4));
    args.grad_output = floats(SHAPE(5, 6));
    args.grad_input = new_like(args.input, CONTIGUOUS);
    const struct {
        const sqw_tensor **role;
        const char *name, *shape;
    } roles[] = {
        {&args.weight, "weight", "[12, 6]"},
        {&args.bias, "bias", "[6]"},
        {&args.padding_data, "padding_data", "[2, 4]"},
        {&args.grad_weight, "grad_weight", "[12, 6]"},
        {&args.grad_bias, "grad_bias", "[6]"},
        {&args.grad_padding_data, "grad_padding_data", "[2, 4]"},
    };
    for (int64_t i = 0; i < COUNT(roles); i++) {
        *roles[i].role = floats(SHAPE(7, 7));
        assert_refused(try_backward(plan, &args), SQW_INVALID_VALUE, roles[i].name, "[7, 7]",
                       roles[i].shape);
        assert_untouched(args.grad_input);
        *roles[i].role = NULL;
    }
}

static void a_plan_without_a_weight_needs_one_in_each_run(void **state)
{
    (void)state;
    sqw_sequence_conv_options options = good_options();
    options.weight = view_of(sqw_dense(NULL, SQW_FLOAT32, SHAPE(3, 4, 6)));
    const sqw_plan *plan = plan_of(&options);
    sqw_args args = sqw_args_defaults();
    args.input = floats(SHAPE(5, 4));
    args.output = new_output(plan, args.input, CONTIGUOUS);
    assert_refused(try_run(plan, &args), SQW_INVALID_VALUE, "weight is NULL");
    assert_untouched(args.output);
    require_cpu();
    sqw_streamer *streamer;
    assert_refused(sqw_streamer_create(plan, &streamer), SQW_INVALID_VALUE, "needs the weight");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(bad_arrays_are_named),
        TEST(bad_sizes_are_named),
        TEST(bad_activations_are_named),
        TEST(bad_inputs_are_named),
        TEST(bad_arguments_leave_the_results_untouched),
        TEST(a_plan_without_a_weight_needs_one_in_each_run),
    };
    return RUN_TESTS(tests, argc, argv);
}
