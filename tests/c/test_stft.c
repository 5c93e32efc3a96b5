/* stft: known values, the reference over all options, and what is refused. */
#include <math.h>

#include "reference/framing.h"
#include "reference/stft.h"
#include "support/spectral.h"
#include "support/support.h"

#define CLIP(...)                                                                                  \
    tensor_of(SQW_FLOAT32, SHAPE(COUNT(((double[]){__VA_ARGS__}))), VALUES(__VA_ARGS__))

static sqw_tensor *transform(const sqw_stft_options *options, const sqw_tensor *input)
{
    return run_forward(stft_plan(options), input, random_layout());
}

static void a_last_frame_sees_only_its_own_clip(void **state)
{
    (void)state;
    const sqw_stft_options options = stft_options(4, 2);
    const sqw_tensor *batch =
        as_ragged(CLIP(1, 2, 3, 4, 0, 1, 2, 3, 4, 5, 6, 7), OFFSETS(0, 4, 12));
    const sqw_tensor *frames = transform(&options, batch);
    assert_offsets(frames, OFFSETS(0, 3, 8));
    assert_values(selected(frames, 0, 2), 1e-5, VALUES(12, 0, 0, -2, 0, 0));
}

static void a_clip_shorter_than_the_pad_keeps_folding(void **state)
{
    (void)state;
    sqw_stft_options options = stft_options(8, 2);
    options.time_major = 1;
    assert_values(transform(&options, CLIP(1, 2, 3)), 1e-5,
                  VALUES(16, 0, 0, 0, -4, 0, 0, 0, 0, 0, 16, 0, 0, 0, 4, 0, 0, 0, 0, 0));
}

static void an_odd_size_has_no_extra_frame(void **state)
{
    (void)state;
    const sqw_stft_options options = stft_options(3, 2);
    const sqw_tensor *spectrum = transform(&options, CLIP(1, 2, 3, 4, 5, 6));
    assert_shape(spectrum, SHAPE(2, 3));
    assert_values(selected(spectrum, 0, 0), 1e-5, VALUES(5, 0, 9, 0, 15, 0));
}

static void a_short_window_sits_where_it_is_told(void **state)
{
    (void)state;
    sqw_stft_options options = stft_options(4, 2);
    options.win_length = 2;
    options.center = false;
    options.time_major = 1;
    const sqw_tensor *clip = CLIP(1, 2, 3, 4, 5, 6);
    assert_values(transform(&options, clip), 1e-5, VALUES(5, 0, -3, -2, 1, 0, 9, 0, -5, -4, 1, 0));
    options.window_align = "LEFT";
    assert_values(transform(&options, clip), 1e-5, VALUES(3, 0, 1, -2, -1, 0, 7, 0, 3, -4, -1, 0));
}

static void views_are_read_through_their_strides(void **state)
{
    (void)state;
    sqw_stft_options options = stft_options(4, 4);
    options.center = false;
    sqw_tensor *view = sliced(CLIP(0, 1, 2, 3, 4, 5, 6, 7), 0, 0, 4);
    view->strides[0] = 2;
    assert_values(transform(&options, view), 1e-5, VALUES(12, 0, -4, 4, -4, 0));
    view = sliced(CLIP(5, 1, 2, 3), 0, 0, 4);
    view->strides[0] = 0;
    assert_values(transform(&options, view), 1e-5, VALUES(20, 0, 0, 0, 0, 0));
}

static void one_plan_takes_int16_and_float32_alike(void **state)
{
    (void)state;
    const sqw_tensor *integers = random_tensor(SQW_INT16, SHAPE(700), CONTIGUOUS);
    set_scalar(integers, 0, -32768);
    const sqw_tensor *floats = tensor_of(SQW_FLOAT32, SHAPE(700), 700, reference_samples(integers));
    sqw_stft_options options = stft_options(40, 9);
    options.window = "hamming";
    const sqw_tensor *expected = transform(&options, floats);
    assert_same_bits(transform(&options, integers), expected);
    options.dtype = SQW_INT16;
    assert_same_bits(transform(&options, floats), expected);
}

static void check_clip(const sqw_stft_options *options, const sqw_tensor *clip,
                       const sqw_tensor *frames, const long double *expected)
{
    const int64_t shape[] = {reference_stft_frames(options, clip->shape[0]),
                             reference_stft_bins(options), 2};
    assert_shape(frames, options->return_complex ? 2 : 3, shape);
    assert_int_equal(is_complex(frames->dtype), options->return_complex);
    assert_true(epsilon_of(frames->dtype) == epsilon_of(clip->dtype));
    const int64_t count = scalar_count(frames);
    const double scale = 1 + largest_magnitude(expected, count);
    assert_values(frames, 4 * epsilon_of(clip->dtype) * scale, count, expected);
}

static void check_on_every_tier(const sqw_stft_options *options, const sqw_tensor *batch)
{
    const int64_t clips = clip_count(batch, 1);
    const long double **expected = arena_array(clips, sizeof *expected);
    for (int64_t c = 0; c < clips; c++)
        expected[c] = reference_stft(options, clip_of(batch, 1, c));

    const sqw_tensor *first = NULL;
    for (const char *tier = next_tier(NULL); tier; tier = next_tier(tier)) {
        const sqw_tensor *result = transform(options, batch);
        assert_tiers_agree(&first, tier, result);
        for (int64_t c = 0; c < clips; c++) {
            const sqw_tensor *frames = clip_of(result, options->return_complex ? 2 : 3, c);
            if (!batch->offsets && options->time_major != 1)
                frames = transposed(frames, 0, 1);
            check_clip(options, clip_of(batch, 1, c), frames, expected[c]);
        }
    }
}

static void dense_batches_match_the_reference(void **state)
{
    (void)state;
    static const int64_t layouts[] = {SQW_AUTO, 0, 1, 1};
    for (int64_t round = rounds(400); round > 0; round--) {
        sqw_stft_options options = random_offline_stft_options(40);
        options.time_major = RANDOM_PICK(layouts);
        const int64_t hop = reference_hop(options.hop_length, options.n_fft);
        const int64_t length =
            (options.center ? 1 : options.n_fft) + random_int(0, (one_in(3) ? 40 : 3) * hop);
        check_on_every_tier(&options, random_dense_batch(options.dtype, SHAPE(length)));
        release_all();
    }
}

static void ragged_batches_match_the_reference(void **state)
{
    (void)state;
    for (int64_t round = rounds(400); round > 0; round--) {
        sqw_stft_options options = random_offline_stft_options(40);
        options.time_major = one_in(2) ? 1 : SQW_AUTO;
        const int64_t hop = reference_hop(options.hop_length, options.n_fft);
        const int64_t longest = options.n_fft + (one_in(3) ? 40 : 3) * hop;
        check_on_every_tier(&options, random_ragged_clips(options.dtype, longest));
        release_all();
    }
}

static void a_run_may_bring_its_own_window(void **state)
{
    (void)state;
    for (int64_t round = rounds(60); round > 0; round--) {
        sqw_stft_options options = random_stft_options(40);
        options.win_length = random_int(1, options.n_fft);
        options.window_values = NULL;
        options.window = "hann";
        const sqw_plan *plan = stft_plan(&options);

        const sqw_dtype real =
            options.dtype == SQW_INT16 ? SQW_FLOAT32 : scalar_type(options.dtype);
        sqw_args args = sqw_args_defaults();
        args.input = random_ragged_clips(options.dtype, 200);
        args.output = new_output(plan, args.input, random_layout());
        args.window = random_tensor(real, SHAPE(options.win_length), random_layout());
        assert_ok(try_run(plan, &args));

        options.window = NULL;
        options.window_values = args.window;
        assert_same_bits(args.output, transform(&options, args.input));
        release_all();
    }
}

static void a_plan_copies_its_window(void **state)
{
    (void)state;
    sqw_stft_options options = stft_options(2, 2);
    options.center = false;
    options.window_values = CLIP(2, 3);
    const sqw_plan *plan = stft_plan(&options);
    fill_with(options.window_values, NAN);
    assert_values(run_forward(plan, CLIP(1, 10), CONTIGUOUS), 0, VALUES(32, 0, -28, 0));
}

static bool frame_reads(const sqw_stft_options *options, int64_t m, int64_t sample, int64_t length)
{
    const int64_t n = options->n_fft;
    const reference_window window = make_reference_window(
        options->window, options->window_values, options->win_length, options->window_align, n);
    const int64_t start =
        m * reference_hop(options->hop_length, n) + window.left - (options->center ? n / 2 : 0);
    for (int64_t k = 0; k < window.length; k++)
        if (reference_source(start + k, length, options->pad_mode) == sample)
            return true;
    return false;
}

static void only_frames_that_read_a_bad_sample_change(void **state)
{
    (void)state;
    for (int64_t round = rounds(150); round > 0; round--) {
        sqw_stft_options options = random_stft_options(24);
        options.time_major = 1;
        if (options.dtype == SQW_INT16)
            options.dtype = SQW_FLOAT32;
        const int64_t length = options.n_fft + random_int(0, 100), bad = random_int(0, length - 1);
        const sqw_tensor *clean = random_tensor(options.dtype, SHAPE(length), random_layout());
        const sqw_tensor *spoilt = copy_of(clean, random_layout());
        fill_with(sliced(spoilt, 0, bad, bad + 1), one_in(2) ? NAN : INFINITY);
        for (const char *tier = next_tier(NULL); tier; tier = next_tier(tier)) {
            const sqw_tensor *before = transform(&options, clean);
            const sqw_tensor *after = transform(&options, spoilt);
            for (int64_t m = 0; m < after->shape[0]; m++) {
                if (frame_reads(&options, m, bad, length))
                    assert_false(isfinite(get_scalar(selected(after, 0, m), 0)));
                else
                    assert_same_bits(selected(after, 0, m), selected(before, 0, m));
            }
        }
        release_all();
    }
}

#define assert_option_refused(change, status, ...)                                                 \
    do {                                                                                           \
        sqw_stft_options o = stft_options(8, 2);                                                   \
        sqw_plan *plan = NULL;                                                                     \
        (change);                                                                                  \
        assert_refused(sqw_stft_create(&o, &plan), status, __VA_ARGS__);                           \
        assert_null(plan);                                                                         \
    } while (0)

static void wrong_options_are_named(void **state)
{
    (void)state;
    assert_option_refused(o.n_fft = 0, SQW_INVALID_VALUE, "n_fft", "0", "1048576");
    assert_option_refused(o.n_fft = SQW_MAX_N_FFT + 1, SQW_INVALID_VALUE, "n_fft", "1048577");
    assert_option_refused(o.hop_length = 0, SQW_INVALID_VALUE, "hop_length", "0");
    assert_option_refused(o.hop_length = -3, SQW_INVALID_VALUE, "hop_length", "-3");
    assert_option_refused(o.win_length = 0, SQW_INVALID_VALUE, "win_length", "0");
    assert_option_refused(o.win_length = 9, SQW_INVALID_VALUE, "win_length", "9", "8");
    assert_option_refused(o.onesided = 2, SQW_INVALID_VALUE, "onesided", "2");
    assert_option_refused(o.time_major = -1, SQW_INVALID_VALUE, "time_major", "-1");
    assert_option_refused(o.window = "tukey", SQW_INVALID_VALUE, "window", "tukey", "povey");
    assert_option_refused(o.window_align = "right", SQW_INVALID_VALUE, "window_align", "left");
    assert_option_refused(o.pad_mode = "wrap", SQW_INVALID_VALUE, "pad_mode", "wrap", "replicate");
    assert_option_refused(o.dtype = SQW_INT32, SQW_INVALID_TYPE, "int32", "float32");
    assert_option_refused((o.dtype = SQW_COMPLEX64, o.onesided = 1), SQW_INVALID_VALUE, "onesided");
    assert_option_refused((o.window_values = CLIP(1, 1), o.win_length = 3), SQW_INVALID_VALUE,
                          "window", "2", "3");
    assert_option_refused(o.window_values = random_tensor(SQW_FLOAT32, SHAPE(9), CONTIGUOUS),
                          SQW_INVALID_VALUE, "9", "8");
    assert_option_refused(o.window_values = random_tensor(SQW_FLOAT32, SHAPE(2, 4), CONTIGUOUS),
                          SQW_INVALID_VALUE, "window");
    assert_option_refused(o.window_values = random_tensor(SQW_INT32, SHAPE(8), CONTIGUOUS),
                          SQW_INVALID_TYPE, "window", "int32");
}

static void wrong_inputs_are_named(void **state)
{
    (void)state;
    sqw_stft_options options = stft_options(8, 2);
    sqw_tensor shape;
    const sqw_plan *plan = stft_plan(&options);
    assert_refused(try_output_shape(plan, new_tensor(SQW_FLOAT64, SHAPE(9), CONTIGUOUS), &shape),
                   SQW_INVALID_TYPE, "float64", "float32");
    assert_refused(try_output_shape(plan, new_tensor(SQW_FLOAT32, SHAPE(2, 0), CONTIGUOUS), &shape),
                   SQW_INVALID_VALUE, "0");
    const sqw_tensor *rows = new_tensor(SQW_FLOAT32, SHAPE(9, 2), CONTIGUOUS);
    assert_refused(try_output_shape(plan, as_ragged(rows, OFFSETS(0, 9)), &shape),
                   SQW_INVALID_VALUE, "input");
    const sqw_tensor *deep = new_tensor(SQW_FLOAT32, SHAPE(1, 1, 1, 1, 1, 1, 1, 9), CONTIGUOUS);
    assert_refused(try_output_shape(plan, deep, &shape), SQW_INVALID_VALUE, "rank");

    options.center = false;
    options.time_major = 0;
    plan = stft_plan(&options);
    const sqw_tensor *seven = CLIP(1, 2, 3, 4, 5, 6, 7);
    assert_refused(try_output_shape(plan, seven, &shape), SQW_INVALID_VALUE, "7", "8");
    assert_refused(try_output_shape(plan, as_ragged(seven, OFFSETS(0, 7)), &shape),
                   SQW_INVALID_VALUE, "time_major");

    sqw_args args = sqw_args_defaults();
    args.input = random_tensor(SQW_FLOAT32, SHAPE(20), CONTIGUOUS);
    args.output = new_output(plan, args.input, CONTIGUOUS);
    args.window = seven;
    assert_refused(try_run(plan, &args), SQW_INVALID_VALUE, "window", "7", "8");
    assert_untouched(args.output);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(a_last_frame_sees_only_its_own_clip),
        TEST(a_clip_shorter_than_the_pad_keeps_folding),
        TEST(an_odd_size_has_no_extra_frame),
        TEST(a_short_window_sits_where_it_is_told),
        TEST(views_are_read_through_their_strides),
        TEST(one_plan_takes_int16_and_float32_alike),
        TEST(dense_batches_match_the_reference),
        TEST(ragged_batches_match_the_reference),
        TEST(a_run_may_bring_its_own_window),
        TEST(a_plan_copies_its_window),
        TEST(only_frames_that_read_a_bad_sample_change),
        TEST(wrong_options_are_named),
        TEST(wrong_inputs_are_named),
    };
    return RUN_TESTS(tests, argc, argv);
}
