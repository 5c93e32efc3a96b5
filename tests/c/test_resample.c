/* resample: forward, backward and streamed. */
#include <math.h>

#include "reference/resample.h"
#include "support/cap.h"
#include "support/support.h"

static const char *const methods[] = {"hq", "torchaudio", "scipy"};

static sqw_resample_options options_for(int64_t orig_rate, int64_t new_rate, const char *method)
{
    sqw_resample_options options = sqw_resample_defaults();
    options.orig_rate = orig_rate;
    options.new_rate = new_rate;
    options.method = method;
    return options;
}

static sqw_plan *plan_of(sqw_resample_options options)
{
    sqw_plan *plan;
    assert_ok(sqw_resample_create(&options, &plan));
    return arena_plan(plan);
}

static sqw_status try_options(sqw_resample_options options)
{
    sqw_plan *plan;
    const sqw_status status = sqw_resample_create(&options, &plan);
    arena_plan(plan);
    return status;
}

static sqw_resample_options random_options(void)
{
    static const int64_t common[] = {8000, 11025, 16000, 22050, 24000, 44100, 48000, 96000};
    static const double rolloffs[] = {0.3, 0.85, 0.9475937167399596, 1}, betas[] = {0, 8.5, 40};
    sqw_resample_options options =
        options_for(RANDOM_PICK(common), RANDOM_PICK(common), RANDOM_PICK(methods));
    if (one_in(3))
        options.orig_rate = random_int(1, 12), options.new_rate = random_int(1, 12);
    else if (one_in(3) && strcmp(options.method, "scipy") != 0) /* whose reference would be slow */
        options.orig_rate = random_int(8000, 50000);
    options.dtype = one_in(2) ? SQW_FLOAT32 : SQW_FLOAT64;
    if (!strcmp(options.method, "torchaudio") && !one_in(4)) {
        options.lowpass_filter_width = one_in(3) ? 1 : random_int(2, 40);
        options.rolloff = &RANDOM_PICK(rolloffs);
        options.resampling_method = one_in(2) ? "sinc_interp_kaiser" : NULL;
        options.beta = options.resampling_method && !one_in(4) ? &RANDOM_PICK(betas) : NULL;
    }
    describe_case("%s from %" PRId64 " to %" PRId64 " in %s, width %" PRId64, options.method,
                  options.orig_rate, options.new_rate, sqw_dtype_name(options.dtype),
                  options.lowpass_filter_width);
    return options;
}

/* The input samples that make about `samples` at the higher of the rates. */
static int64_t input_length(const sqw_resample_options *options, int64_t samples)
{
    return options->orig_rate > options->new_rate
               ? samples
               : samples * options->orig_rate / options->new_rate + 1;
}

static void random_batches_match_the_definition(void **state)
{
    (void)state;
    require_cpu();
    for (int64_t round = 0; round < rounds(60); round++) {
        const sqw_resample_options options = random_options();
        const int64_t length = input_length(&options, random_int(200, 700));
        const int64_t offsets[] = {0, length, length, length + 1, length + random_int(1, 30)};
        const sqw_tensor *x =
            as_ragged(random_tensor(options.dtype, SHAPE(offsets[4]), random_layout()), 4, offsets);
        const sqw_tensor *grad_y =
            random_like(new_output(plan_of(options), x, CONTIGUOUS), random_layout());
        long double *y = arena_array(grad_y->shape[0], sizeof *y);
        long double *grad_x = arena_array(x->shape[0], sizeof *grad_x);
        for (int64_t s = 0; s < x->sequences; s++) {
            const int64_t at = grad_y->offsets[s], samples = offsets[s + 1] - offsets[s];
            assert_int_equal(grad_y->offsets[s + 1] - at,
                             reference_resampled_length(&options, samples));
            reference_resample(&options, samples, scalars_of(x) + offsets[s], y + at);
            reference_resample_gradient(&options, samples, scalars_of(grad_y) + at,
                                        grad_x + offsets[s]);
        }

        const double tolerance = options.dtype == SQW_FLOAT32 ? 1e-6 : 2e-14;
        const sqw_tensor *first_result = NULL, *first_gradient = NULL;
        for (const char *tier = next_tier(NULL); tier; tier = next_tier(tier)) {
            const sqw_plan *plan = plan_of(options);
            const sqw_tensor *result = run_forward(plan, x, random_layout());
            const sqw_tensor *gradient = run_backward(plan, x, grad_y, random_layout());
            assert_close(result, y, tolerance);
            assert_close(gradient, grad_x, tolerance);
            assert_tiers_agree(&first_result, tier, result);
            assert_tiers_agree(&first_gradient, tier, gradient);
        }
        release_all();
    }
}

/* Zero taps must change nothing: neither next to a NaN, nor where a sum underflows to -0. */
static void chunks_and_tiers_change_no_bit_even_of_odd_values(void **state)
{
    (void)state;
    require_cpu();
    for (int64_t round = 0; round < rounds(45); round++) {
        const sqw_resample_options options = random_options();
        const int64_t length = input_length(&options, round % 5 ? 3000 : 90000);
        const sqw_tensor *x = random_tensor(options.dtype, SHAPE(length), random_layout());
        const long double tiny = options.dtype == SQW_FLOAT32 ? 0x1p-149L : 0x1p-1074L;
        for (int64_t i = 0; i < length && i < 400; i++)
            set_scalar(x, i, one_in(2) ? -tiny : tiny);
        for (int64_t i = random_int(0, 3); i > 0; i--)
            set_scalar(x, random_int(0, length - 1), one_in(2) ? NAN : INFINITY);

        const sqw_tensor *first = NULL;
        for (const char *tier = next_tier(NULL); tier; tier = next_tier(tier)) {
            const sqw_plan *plan = plan_of(options);
            const sqw_tensor *whole = run_forward(plan, x, random_layout());
            assert_tiers_agree(&first, tier, whole);
            assert_same_bits(stream_in_chunks(new_streamer(plan), x, length / 30 + 1, SQW_AUTO),
                             whole);
        }
        release_all();
    }
}

static void a_nan_spoils_only_the_outputs_that_it_reaches(void **state)
{
    (void)state;
    require_cpu();
    const sqw_tensor *x = random_tensor(SQW_FLOAT32, SHAPE(600), CONTIGUOUS);
    for (const char *tier = next_tier(NULL); tier; tier = next_tier(tier)) {
        const sqw_plan *plan = plan_of(options_for(48000, 16000, "torchaudio"));
        set_scalar(x, 301, 0);
        const sqw_tensor *expected = run_forward(plan, x, CONTIGUOUS);
        for (int64_t j = 95; j <= 106; j++) /* within 6/0.99 of 301/3 */
            set_scalar(expected, j, NAN);
        set_scalar(x, 301, NAN);
        assert_same_bits(run_forward(plan, x, CONTIGUOUS), expected);
    }
}

static void a_stream_returns_a_sample_when_its_last_tap_arrives(void **state)
{
    (void)state;
    require_cpu();
    sqw_streamer *streamer = new_streamer(plan_of(options_for(48000, 16000, "scipy")));
    const sqw_tensor *x = random_tensor(SQW_FLOAT32, SHAPE(34), CONTIGUOUS);
    assert_shape(push_chunk(streamer, sliced(x, 0, 0, 30)), SHAPE(0));
    assert_shape(push_chunk(streamer, sliced(x, 0, 30, 31)), SHAPE(1));
    assert_shape(push_chunk(streamer, sliced(x, 0, 31, 33)), SHAPE(0));
    assert_shape(push_chunk(streamer, sliced(x, 0, 33, 34)), SHAPE(1));
    assert_shape(flush_stream(streamer, SQW_AUTO), SHAPE(10));
}

static void int16_is_read_as_a_fraction_and_equal_rates_copy(void **state)
{
    (void)state;
    require_cpu();
    for (int64_t round = 0; round < 6; round++) {
        const sqw_tensor *x = random_tensor(SQW_INT16, SHAPE(2, 3, 500), (layout)(round % 2));
        const sqw_tensor *scaled = converted(x, SQW_FLOAT32);
        for (int64_t i = 0; i < scalar_count(x); i++)
            set_scalar(scaled, i, get_scalar(x, i) / 32768);
        const sqw_plan *plan = plan_of(options_for(44100, 16000, methods[round % 3]));
        const sqw_tensor *result = run_forward(plan, x, STRIDED);
        assert_shape(result, SHAPE(2, 3, 182));
        assert_same_bits(result, run_forward(plan, scaled, CONTIGUOUS));

        const sqw_plan *copy = plan_of(options_for(44100, 44100, methods[round % 3]));
        assert_same_bits(run_forward(copy, x, STRIDED), scaled);
        set_scalars(sliced(selected(selected(scaled, 0, 0), 0, 0), 0, 0, 3),
                    (const long double[]){-0.0L, NAN, -INFINITY});
        assert_same_bits(run_forward(copy, scaled, STRIDED), scaled);
    }
}

/* A slow sine comes through as it is, so this also checks clips of many blocks. */
static void rates_at_the_limits_need_little_memory(void **state)
{
    (void)state;
    require_cpu();
    static const int64_t rates[][2] = {
        {44101, 16000},  {16000, 44101},  {44101, 48000}, {1048576, 1048575},
        {1048573, 2049}, {2049, 1048573}, {512, 1},       {1, 512},
    };
    for (int64_t i = 0; i < COUNT(rates); i++) {
        sqw_resample_options options = options_for(rates[i][0], rates[i][1], "hq");
        options.dtype = SQW_FLOAT64;
        describe_case("from %" PRId64 " to %" PRId64, rates[i][0], rates[i][1]);
        const int64_t length = input_length(&options, 300000);
        const sqw_tensor *x = new_tensor(SQW_FLOAT64, SHAPE(length), CONTIGUOUS);
        const double ratio = (double)rates[i][0] / (double)rates[i][1], step = fmin(1, 1 / ratio);
        for (int64_t k = 0; k < length; k++)
            set_scalar(x, k, sin(step * (double)k));

        cap_growth(20 * (size_t)MEGABYTE);
        const sqw_tensor *y = run_forward(plan_of(options), x, CONTIGUOUS);
        const int64_t edge = y->shape[0] / 4;
        for (int64_t j = edge; j < y->shape[0] - edge; j += 7)
            assert_near(get_scalar(y, j), sin(step * ratio * (double)j), 2e-6);
        release_all();
    }
}

static void bad_options_are_refused_by_name(void **state)
{
    (void)state;
    require_cpu();
    assert_refused(try_options(options_for(0, 16000, "hq")), SQW_INVALID_VALUE, "orig_rate is 0");
    assert_refused(try_options(options_for(16000, 0, "hq")), SQW_INVALID_VALUE, "new_rate is 0");
    assert_refused(try_options(options_for(SQW_MAX_RESAMPLE_RATE + 1, 16000, "hq")),
                   SQW_INVALID_VALUE, "orig_rate", "1048576");
    assert_refused(try_options(options_for(16, 16000, "hq")), SQW_INVALID_VALUE, "512 times");
    assert_refused(try_options(options_for(2, 1, "soxr")), SQW_INVALID_VALUE, "method", "scipy");

    sqw_resample_options options = options_for(2, 1, "hq");
    options.dtype = SQW_COMPLEX64;
    assert_refused(try_options(options), SQW_INVALID_TYPE, "complex64");
    options.dtype = SQW_FLOAT32;
    options.rolloff = &(double){NAN};
    assert_refused(try_options(options), SQW_INVALID_VALUE, "rolloff is given", "torchaudio");
    options.method = "torchaudio";
    assert_refused(try_options(options), SQW_INVALID_VALUE, "rolloff is nan");
    options.rolloff = &(double){1e-300};
    assert_refused(try_options(options), SQW_INVALID_VALUE, "taps", "131072");
    options.rolloff = NULL;
    options.beta = &(double){41};
    assert_refused(try_options(options), SQW_INVALID_VALUE, "beta is given", "sinc_interp_kaiser");
    options.resampling_method = "sinc_interp_kaiser";
    assert_refused(try_options(options), SQW_INVALID_VALUE, "beta is 41");

    options = options_for(2, 1, "hq");
    options.device.kind = SQW_CUDA;
    assert_refused(try_options(options), SQW_UNSUPPORTED,
                   sqw_has_cuda() ? "resample runs only on the CPU" : "without CUDA");
}

static void bad_input_is_refused_or_doubted(void **state)
{
    (void)state;
    require_cpu();
    const sqw_plan *plan = plan_of(options_for(1048573, 1048576, "hq"));
    sqw_tensor x = sqw_vector(NULL, SQW_FLOAT32, SQW_MAX_RESAMPLE_LENGTH), y;
    assert_ok(sqw_output_shape(plan, &x, &y));
    x.shape[0]++;
    assert_refused(sqw_output_shape(plan, &x, &y), SQW_INVALID_VALUE, "a clip's length");
    x = sqw_vector(NULL, SQW_FLOAT64, 10);
    assert_refused(sqw_output_shape(plan, &x, &y), SQW_INVALID_TYPE, "float32 or int16");
    x = sqw_matrix(NULL, SQW_FLOAT32, 1000, 2);
    assert_non_null(strstr(sqw_input_warning(plan, &x), "channels"));
    assert_refused(sqw_output_shape(plan, as_ragged(&x, OFFSETS(0, 1000)), &y), SQW_INVALID_VALUE,
                   "rank 1");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(random_batches_match_the_definition),
        TEST(chunks_and_tiers_change_no_bit_even_of_odd_values),
        TEST(a_nan_spoils_only_the_outputs_that_it_reaches),
        TEST(a_stream_returns_a_sample_when_its_last_tap_arrives),
        TEST(int16_is_read_as_a_fraction_and_equal_rates_copy),
        TEST(rates_at_the_limits_need_little_memory),
        TEST(bad_options_are_refused_by_name),
        TEST(bad_input_is_refused_or_doubted),
    };
    return RUN_TESTS(tests, argc, argv);
}
