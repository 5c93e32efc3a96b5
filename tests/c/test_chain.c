/* Chains and sums against their steps called one by one. */
#include "c/chain_cases.h"

static sqw_dtype random_precision(void)
{
    return one_in(4) ? SQW_FLOAT64 : SQW_FLOAT32;
}

static void a_chain_has_the_bits_of_its_steps(void **state)
{
    (void)state;
    require_cpu();
    for (int64_t round = 0; round < rounds(80); round++) {
        const sqw_dtype dtype = random_precision();
        const int64_t channels = random_int(1, 9);
        const network *net = random_network(dtype, channels, !one_in(3));
        describe_case("%s", sqw_plan_text(net->plan));
        const sqw_tensor *input =
            one_in(3) ? random_tensor(dtype, SHAPE(2, random_int(0, 90), channels), random_layout())
                      : random_batch(dtype, channels, 90);
        if (element_count(input) && one_in(4))
            set_scalar(input, random_int(0, element_count(input) - 1), NAN);
        assert_same_bits(run_forward(net->plan, input, random_layout()), step_by_step(net, input));
        release_all();
    }
}

static void a_stream_has_the_bits_of_the_whole_and_keeps_to_its_latency(void **state)
{
    (void)state;
    require_cpu();
    for (int64_t round = 0; round < rounds(60); round++) {
        const sqw_dtype dtype = random_precision();
        const int64_t channels = random_int(1, 9), length = random_int(0, 200);
        const network *net = random_network(dtype, channels, true);
        describe_case("%s", sqw_plan_text(net->plan));
        const sqw_tensor *input = random_tensor(dtype, SHAPE(length, channels), CONTIGUOUS);
        sqw_streamer *streamer = new_streamer(net->plan);
        assert_same_bits(stream_in_chunks(streamer, input, random_int(1, 60), SQW_AUTO),
                         step_by_step(net, input));

        sqw_chain_info info = {.size = sizeof info};
        assert_ok(sqw_chain_describe(net->plan, &info));
        sqw_tensor longer = sqw_matrix(NULL, dtype, 6000, channels), ready, later;
        sqw_streamer_reset(streamer);
        assert_ok(sqw_output_shape(net->plan, &longer, &ready));
        longer.shape[0] *= 2;
        assert_ok(sqw_output_shape(net->plan, &longer, &later));
        const int64_t rows_per_6000 = later.shape[0] - ready.shape[0];
        longer.shape[0] = length + info.latency;
        assert_ok(sqw_streamer_push_shape(streamer, &longer, &ready));
        assert_true(ready.shape[0] * 6000 >= length * rows_per_6000);
        release_all();
    }
}

/* Long enough for many rounds, and with short sequences between the long ones. */
static void long_sequences_pass_in_blocks_of_a_fixed_workspace(void **state)
{
    (void)state;
    require_cpu();
    sqw_plan *relu = PLAN("activation", sqw_text_value("act", "relu"));
    sqw_plan *steps[] = {plain_conv(3, 2, 256, 1), relu, plain_conv(5, 256, 3, 2)};
    const sqw_plan *chain = chain_of(steps, COUNT(steps));
    const sqw_tensor *input = as_ragged(random_tensor(SQW_FLOAT32, SHAPE(9000, 2), CONTIGUOUS),
                                        OFFSETS(0, 3, 4000, 4000, 4100, 8990, 9000));
    const sqw_tensor *expected = input;
    for (int i = 0; i < COUNT(steps); i++)
        expected = run_forward(steps[i], expected, CONTIGUOUS);
    assert_same_bits(run_forward(chain, input, CONTIGUOUS), expected);

    size_t bytes[2];
    for (int i = 0; i < 2; i++) {
        const sqw_tensor clip = sqw_matrix(NULL, SQW_FLOAT32, i ? 100000000 : 10000, 2);
        sqw_args args = sqw_args_defaults();
        args.input = &clip;
        args.threads = 1;
        assert_ok(sqw_workspace_size(chain, &args, &bytes[i]));
    }
    assert_int_equal(bytes[0], bytes[1]);
    assert_in_range(bytes[0], 1, 8 << 20);
}

static void activations_and_residuals_are_fused(void **state)
{
    (void)state;
    require_cpu();
    sqw_plan *gelu = PLAN("activation", sqw_text_value("act", "gelu"));
    sqw_plan *branch = chain_of(STEPS(plain_conv(3, 4, 4, 1), gelu, plain_conv(3, 4, 4, 1), gelu));
    const char *text = sqw_plan_text(sum_of(STEPS(chain_of(NULL, 0), branch), 1));
    assert_non_null(strstr(text, "\non cpu: 2 kernels on blocks of rows, latency 2"));
    assert_non_null(strstr(text, "3: activation(act=gelu)"));
}

static void samples_are_rows_of_one_channel(void **state)
{
    (void)state;
    require_cpu();
    sqw_plan *resample =
        PLAN("resample", sqw_integer_value("orig_rate", 3), sqw_integer_value("new_rate", 2));
    sqw_plan *conv = plain_conv(4, 1, 1, 2),
             *features = PLAN("features", sqw_text_value("preset", "kaldi"));
    const sqw_plan *chain = chain_of(STEPS(resample, conv, features));
    const sqw_tensor *clips = random_tensor(SQW_FLOAT32, SHAPE(2, 9000), STRIDED);
    const sqw_tensor *resampled = run_forward(resample, clips, CONTIGUOUS);
    const sqw_tensor *rows = run_forward(
        conv, view_of(sqw_dense(resampled->data, SQW_FLOAT32, SHAPE(2, 6000, 1))), CONTIGUOUS);
    const sqw_tensor *expected = run_forward(features, selected(rows, 2, 0), CONTIGUOUS);
    assert_same_bits(run_forward(chain, clips, STRIDED), expected);
    assert_same_bits(stream_in_chunks(new_streamer(chain), sequence_of(clips, 1), 700, SQW_AUTO),
                     sequence_of(expected, 1));
}

static void pooling_can_end_a_chain(void **state)
{
    (void)state;
    require_cpu();
    sqw_plan *conv = plain_conv(3, 2, 5, 1),
             *pool = PLAN("sequence_pool", sqw_text_value("pool_type", "max"));
    sqw_plan *chain = chain_of(STEPS(conv, pool));
    const sqw_tensor *inputs[] = {random_batch(SQW_FLOAT32, 2, 9),
                                  random_tensor(SQW_FLOAT32, SHAPE(7, 2), STRIDED),
                                  random_tensor(SQW_FLOAT32, SHAPE(3, 7, 2), STRIDED)};
    for (int i = 0; i < COUNT(inputs); i++) {
        const sqw_tensor *rows = run_forward(conv, inputs[i], CONTIGUOUS),
                         *pooled = run_forward(pool, rows, CONTIGUOUS);
        assert_same_bits(run_forward(chain, inputs[i], STRIDED), pooled);
        const sqw_tensor *gradient = random_like(pooled, STRIDED);
        assert_same_bits(run_backward(chain, inputs[i], gradient, STRIDED),
                         run_backward(conv, inputs[i],
                                      run_backward(pool, rows, gradient, CONTIGUOUS), CONTIGUOUS));
    }
    assert_refused(sqw_chain_create(STEPS(pool, conv), &chain), SQW_INVALID_VALUE,
                   "steps[0] (sequence_pool)", "only end");
}

static const sqw_tensor *gradient_by_steps(const network *net, int first, const sqw_tensor *input,
                                           const sqw_tensor *gradient)
{
    if (!net->is_composite)
        return run_backward(net->plan, input, gradient, CONTIGUOUS);
    if (net->is_sum) {
        const sqw_tensor *scaled = combined(gradient, net->scale, NULL), *total = NULL;
        for (int i = 0; i < net->count; i++) {
            const sqw_tensor *term = gradient_by_steps(net->parts[i], 0, input, scaled);
            total = i ? combined(total, 1, term) : term;
        }
        return total;
    }
    if (first == net->count)
        return gradient;
    const network *step = net->parts[first];
    return gradient_by_steps(
        step, 0, input, gradient_by_steps(net, first + 1, step_by_step(step, input), gradient));
}

static void the_gradient_is_that_of_the_steps(void **state)
{
    (void)state;
    require_cpu();
    for (int64_t round = 0; round < rounds(30); round++) {
        const sqw_dtype dtype = random_precision();
        const network *net = random_network(dtype, 3, one_in(2));
        describe_case("%s", sqw_plan_text(net->plan));
        const sqw_tensor *input = random_batch(dtype, 3, 40);
        const sqw_tensor *gradient =
            random_like(new_output(net->plan, input, CONTIGUOUS), random_layout());
        assert_same_bits(run_backward(net->plan, input, gradient, random_layout()),
                         gradient_by_steps(net, 0, input, gradient));
        release_all();
    }
}

static void steps_that_do_not_fit_are_refused_by_position(void **state)
{
    (void)state;
    require_cpu();
    sqw_plan *plan, *wide = plain_conv(3, 2, 5, 1), *same = plain_conv(3, 5, 5, 1);
    sqw_plan *relu = PLAN("activation", sqw_text_value("act", "relu"));
    assert_refused(sqw_chain_create(STEPS(wide, relu, wide), &plan), SQW_INVALID_VALUE,
                   "steps[2] (sequence_conv)", "takes 2 channels");
    assert_refused(
        sqw_chain_create(STEPS(same, sum_of(STEPS(chain_of(STEPS(relu, wide))), 1)), &plan),
        SQW_INVALID_VALUE, "steps[1] (sum): branches[0] (chain): steps[1] (sequence_conv)");
    assert_refused(sqw_sum_create(STEPS(relu, wide), 1, &plan), SQW_INVALID_VALUE, "branches[1]",
                   "rows of 5", "rows of 2");
    assert_refused(sqw_chain_create(STEPS(relu, NULL), &plan), SQW_INVALID_VALUE,
                   "steps[1] is NULL");
    assert_refused(sqw_sum_create(NULL, 0, 1, &plan), SQW_INVALID_VALUE, "branches");
    assert_refused(sqw_sum_create(STEPS(relu), NAN, &plan), SQW_INVALID_VALUE, "scale");

    sqw_streamer *streamer;
    sqw_plan *norm = PLAN("sequence_norm", sqw_text_value("kind", "instance"));
    assert_int_not_equal(sqw_streamer_create(chain_of(STEPS(same, norm)), &streamer), SQW_OK);
    assert_non_null(strstr(sqw_last_error(), "steps[1] (sequence_norm)"));
}

static void lengths_that_differ_in_a_sum_are_refused_when_it_runs(void **state)
{
    (void)state;
    require_cpu();
    sqw_plan *up = PLAN("sequence_conv_transpose",
                        sqw_array_value("weight", random_weight(SQW_FLOAT32, 2, 3, 3)),
                        sqw_integer_value("stride", 2));
    const sqw_plan *sum =
        sum_of(STEPS(chain_of(NULL, 0), chain_of(STEPS(plain_conv(2, 3, 3, 2), up))), 1);
    const sqw_tensor *even = random_tensor(SQW_FLOAT32, SHAPE(40, 3), CONTIGUOUS),
                     *odd = sliced(even, 0, 0, 7);
    sqw_streamer *streamer = new_streamer(sum);
    assert_same_bits(stream_in_chunks(streamer, even, 3, SQW_AUTO),
                     run_forward(sum, even, CONTIGUOUS));

    sqw_tensor output;
    assert_refused(sqw_output_shape(sum, odd, &output), SQW_INVALID_VALUE, "branches[1] (chain)",
                   "8 rows", "gives 7");
    sqw_streamer_reset(streamer);
    (void)push_chunk(streamer, odd);
    assert_refused(sqw_streamer_flush_shape(streamer, SQW_AUTO, &output), SQW_INVALID_VALUE,
                   "branches[1]");
}

static void chains_past_the_limits_are_refused(void **state)
{
    (void)state;
    require_cpu();
    sqw_plan *plan = chain_of(NULL, 0), *refused;
    for (int depth = 1; depth < SQW_MAX_CHAIN_DEPTH; depth++)
        plan = chain_of(STEPS(plan));
    assert_refused(sqw_chain_create(STEPS(plan), &refused), SQW_INVALID_VALUE, "depth");
    plan = plain_conv(1, 1, 1, 1);
    for (int doublings = 0; doublings < 11; doublings++)
        plan = chain_of(STEPS(plan, plan));
    assert_refused(sqw_chain_create(STEPS(plan, plan), &refused), SQW_INVALID_VALUE,
                   "number of steps");
}

static void a_chain_outlives_the_steps_that_it_was_given(void **state)
{
    (void)state;
    require_cpu();
    sqw_plan *step;
    assert_ok(sqw_plan_create("activation", (sqw_value[]){sqw_text_value("act", "relu")}, 1,
                              (sqw_device){SQW_CPU, 0}, &step));
    const sqw_plan *sum = sum_of(STEPS(step, step), 0.25);
    sqw_plan_destroy(step);
    assert_values(run_forward(sum, tensor_of(SQW_FLOAT32, SHAPE(2), VALUES(-1, 6)), CONTIGUOUS), 0,
                  VALUES(0, 3));
    assert_string_equal(sqw_plan_option(sqw_chain_step(sum, 1), "act")->text, "relu");
    assert_null(sqw_chain_step(sum, 2));
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(a_chain_has_the_bits_of_its_steps),
        TEST(a_stream_has_the_bits_of_the_whole_and_keeps_to_its_latency),
        TEST(long_sequences_pass_in_blocks_of_a_fixed_workspace),
        TEST(activations_and_residuals_are_fused),
        TEST(samples_are_rows_of_one_channel),
        TEST(pooling_can_end_a_chain),
        TEST(the_gradient_is_that_of_the_steps),
        TEST(steps_that_do_not_fit_are_refused_by_position),
        TEST(lengths_that_differ_in_a_sum_are_refused_when_it_runs),
        TEST(chains_past_the_limits_are_refused),
        TEST(a_chain_outlives_the_steps_that_it_was_given),
    };
    return RUN_TESTS(tests, argc, argv);
}
