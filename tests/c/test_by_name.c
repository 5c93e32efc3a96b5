/* The operators' tables, plans made from them, and what plans say about themselves. */
#include "support/specimens.h"
#include "support/support.h"

#define KEYED(...) ((const sqw_value[]){__VA_ARGS__}), (int)COUNT(((sqw_value[]){__VA_ARGS__}))

static const sqw_plan *named(const char *name, const sqw_value *values, int count)
{
    sqw_plan *plan;
    assert_ok(sqw_plan_create(name, values, count, test_device(), &plan));
    return arena_plan(plan);
}

static sqw_status try_named(const char *name, const sqw_value *values, int count)
{
    sqw_plan *plan;
    const sqw_status status = sqw_plan_create(name, values, count, test_device(), &plan);
    assert_true((status == SQW_OK) == (plan != NULL));
    sqw_plan_destroy(plan);
    return status;
}

static void every_operator_and_option_describes_itself(void **state)
{
    (void)state;
    int operators = 0;
    for (const sqw_operator_info *op; (op = sqw_operator_at(operators)); operators++) {
        assert_ptr_equal(sqw_find_operator(op->name), op);
        assert_true(*op->summary);
        const sqw_option_info *option;
        for (int i = 0; (option = sqw_option_at(op, i)); i++) {
            describe_case("%s of %s", option->key, op->name);
            const bool has_default = option->default_value.type == option->type;
            const bool required = option->flags & SQW_OPTION_REQUIRED;
            const bool nullable = option->flags & SQW_OPTION_NULLABLE;
            assert_int_equal(has_default + required + nullable, 1);
            assert_true(*option->help);
            assert_true((option->type == SQW_VALUE_ARRAY) == (option->role != NULL));
            assert_true((option->type == SQW_VALUE_INTEGER) == (option->low < option->high));
        }
    }
    assert_true(operators >= 6);
    assert_null(sqw_operator_at(-1));
    assert_null(sqw_option_at(NULL, 0));
    assert_null(sqw_find_operator("fft"));
    assert_non_null(strstr(sqw_last_error(), "mirror_pad, stft"));
}

/* The header's defaults and the table's are the same if the two plans print the same. */
#define assert_same_defaults(name, change, ...)                                                    \
    do {                                                                                           \
        sqw_##name##_options options = sqw_##name##_defaults();                                    \
        options.device = test_device();                                                            \
        (change);                                                                                  \
        sqw_plan *typed;                                                                           \
        assert_ok(sqw_##name##_create(&options, &typed));                                          \
        assert_string_equal(sqw_plan_text(arena_plan(typed)),                                      \
                            sqw_plan_text(named(#name, KEYED(__VA_ARGS__))));                      \
    } while (0)

static void the_tables_have_the_defaults_of_the_headers(void **state)
{
    (void)state;
    const sqw_tensor *weight = random_tensor(SQW_FLOAT32, SHAPE(3, 4, 5), CONTIGUOUS);
    const sqw_value paddings = {"paddings", SQW_VALUE_PAIRS, 1, .pairs = (int64_t[]){0, 2}};
    assert_same_defaults(mirror_pad, options.paddings[0][1] = 2, paddings);
    assert_same_defaults(stft, options.n_fft = 16, sqw_integer_value("n_fft", 16));
    assert_same_defaults(istft, options.n_fft = 16, sqw_integer_value("n_fft", 16));
    assert_same_defaults(features, options.preset = "nemo", sqw_text_value("preset", "nemo"));
    assert_same_defaults(sequence_conv, options.weight = weight, sqw_array_value("weight", weight));
    assert_same_defaults(sequence_pool, options.pool_type = "max",
                         sqw_text_value("pool_type", "MAX"));
    if (!on_cpu())
        return;
    assert_same_defaults(activation, options.act = "elu", sqw_text_value("act", "elu"));
    assert_same_defaults(sequence_conv_transpose, options.weight = weight,
                         sqw_array_value("weight", weight));
    assert_same_defaults(sequence_norm, options.kind = "layer", sqw_text_value("kind", "layer"));
    assert_same_defaults(resample, (options.orig_rate = 3, options.new_rate = 2),
                         sqw_integer_value("orig_rate", 3), sqw_integer_value("new_rate", 2));
}

static void values_of_each_type_reach_the_result(void **state)
{
    (void)state;
    const sqw_tensor *x = tensor_of(SQW_FLOAT32, SHAPE(4, 1), VALUES(1, 2, -4, 8));
    const sqw_tensor *weight = tensor_of(SQW_FLOAT32, SHAPE(1, 1, 1), VALUES(3));
    const sqw_plan *conv = named(
        "sequence_conv", KEYED(sqw_array_value("weight", weight), sqw_integer_value("stride", 2),
                               sqw_none_value("bias"), sqw_text_value("act", "leaky_relu"),
                               sqw_real_value("act_param", 0.5)));
    assert_values(run_forward(conv, x, CONTIGUOUS), 0, VALUES(3, -6));
    assert_string_equal(sqw_plan_operator(conv)->name, "sequence_conv");
    assert_int_equal(sqw_plan_traits(conv), SQW_STREAMS | SQW_BACKWARD_USES_OUTPUT);

    const sqw_value paddings = {"paddings", SQW_VALUE_PAIRS, 2, .pairs = (int64_t[]){0, 4, 0, 0}};
    const sqw_plan *pad = named("mirror_pad", KEYED(paddings, sqw_bool_value("repeat", true)));
    assert_values(run_forward(pad, x, CONTIGUOUS), 0, VALUES(1, 2, -4, 8, -4, 2, 1, 2));
}

static void wrong_values_are_refused_by_key(void **state)
{
    (void)state;
    const sqw_value n_fft = sqw_integer_value("n_fft", 8);
    assert_refused(try_named("sft", NULL, 0), SQW_INVALID_VALUE, "\"sft\"", "stft, istft");
    assert_refused(try_named(NULL, NULL, 0), SQW_INVALID_VALUE, "NULL");
    assert_refused(try_named("stft", NULL, 1), SQW_INVALID_VALUE, "values is NULL");
    assert_refused(try_named("stft", &n_fft, -1), SQW_INVALID_VALUE, "count is -1");
    assert_refused(try_named("stft", NULL, 0), SQW_INVALID_VALUE, "n_fft is not given");
    assert_refused(try_named("stft", KEYED(n_fft, n_fft)), SQW_INVALID_VALUE, "n_fft", "twice");
    assert_refused(try_named("stft", KEYED(sqw_integer_value("nfft", 8))), SQW_INVALID_VALUE,
                   "did you mean n_fft?");
    assert_refused(try_named("stft", KEYED(sqw_integer_value("colour", 8))), SQW_INVALID_VALUE,
                   "one of", "hop_length");
    assert_refused(try_named("stft", KEYED(sqw_integer_value(NULL, 8))), SQW_INVALID_VALUE, "NULL");
    assert_refused(try_named("stft", KEYED(sqw_real_value("n_fft", 8))), SQW_INVALID_TYPE, "n_fft",
                   "an integer");
    assert_refused(try_named("stft", KEYED(sqw_none_value("n_fft"))), SQW_INVALID_TYPE, "none");
    assert_refused(try_named("stft", KEYED(n_fft, sqw_integer_value("hop_length", 0))),
                   SQW_INVALID_VALUE, "hop_length is 0");
    assert_refused(try_named("stft", KEYED(n_fft, sqw_text_value("pad_mode", "wrap"))),
                   SQW_INVALID_VALUE, "pad_mode", "reflect");
    assert_refused(try_named("sequence_conv", KEYED(sqw_array_value("weight", NULL))),
                   SQW_INVALID_VALUE, "weight is NULL");
    const sqw_value paddings = {"paddings", SQW_VALUE_PAIRS, 9, .pairs = (int64_t[18]){0}};
    assert_refused(try_named("mirror_pad", &paddings, 1), SQW_INVALID_VALUE, "rank is 9");
}

static void a_plan_prints_its_derived_options_and_its_device(void **state)
{
    (void)state;
    const sqw_plan *plan =
        named("stft", KEYED(sqw_integer_value("n_fft", 400), sqw_text_value("window", "HANN")));
    const char expected[] = "stft(dtype=float32, n_fft=400, hop_length=100, win_length=400, "
                            "window=hann, center=true, normalized=false, return_complex=true, "
                            "window_align=center, pad_mode=reflect)\non c";
    assert_memory_equal(sqw_plan_text(plan), expected, sizeof expected - 1);
    plan = named("features", KEYED(sqw_text_value("preset", "kaldi")));
    assert_non_null(strstr(sqw_plan_text(plan), "n_fft=512, win_length=400, hop_length=160"));
}

static int64_t size_by_rule(sqw_axis_rule rule, const sqw_tensor *input)
{
    if (rule.input_axis < 0)
        return rule.input_axis == SQW_FIXED_SIZE ? rule.offset : input->sequences;
    const int64_t n = input->shape[rule.input_axis], top = n * rule.multiplier + rule.offset;
    return n > 0 && top > 0 ? top / rule.divisor : 0;
}

static void the_rules_for_one_length_hold_for_the_others(void **state)
{
    (void)state;
    for (const specimen *s = next_specimen(NULL); s; s = next_specimen(s)) {
        const sqw_plan *plan = specimen_plan(s);
        sqw_tensor input = *specimen_clip(s, s->rows, CONTIGUOUS), output;
        input.device = test_device(); /* its data is not read */
        sqw_axis_rule rules[SQW_MAX_RANK];
        assert_ok(sqw_output_rules(plan, &input, rules));
        for (input.shape[0] = s->rows / 2; input.shape[0] < 2 * s->rows; input.shape[0]++) {
            assert_ok(sqw_output_shape(plan, &input, &output));
            for (int axis = 0; axis < output.rank; axis++)
                assert_int_equal(output.shape[axis], size_by_rule(rules[axis], &input));
        }
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(every_operator_and_option_describes_itself),
        TEST(the_tables_have_the_defaults_of_the_headers),
        TEST(values_of_each_type_reach_the_result),
        TEST(wrong_values_are_refused_by_key),
        TEST(a_plan_prints_its_derived_options_and_its_device),
        TEST(the_rules_for_one_length_hold_for_the_others),
    };
    return RUN_TESTS(tests, argc, argv);
}
