/* istft: the reference over all options and lengths, round trips, and what is refused. */
#include <float.h>
#include <math.h>

#include "reference/framing.h"
#include "reference/stft.h"
#include "support/spectral.h"
#include "support/support.h"

static void run_into(const sqw_plan *plan, const sqw_tensor *input, const sqw_tensor *output)
{
    sqw_args args = sqw_args_defaults();
    args.input = input;
    args.output = output;
    assert_ok(try_run(plan, &args));
    assert_gaps_untouched(output);
}

static void a_length_brings_back_the_tail(void **state)
{
    (void)state;
    sqw_stft_options forward = stft_options(4096, 1024);
    forward.window = "hann";
    const sqw_istft_options inverse = inverse_of(&forward);
    const sqw_plan *plan = istft_plan(&inverse);
    const sqw_tensor *clip = random_tensor(SQW_FLOAT32, SHAPE(5119), CONTIGUOUS);
    const sqw_tensor *spectrum = run_forward(stft_plan(&forward), clip, CONTIGUOUS);

    assert_values(run_forward(plan, spectrum, CONTIGUOUS), 2e-6, 4096, scalars_of(clip));
    const sqw_tensor *whole = new_like(clip, CONTIGUOUS);
    run_into(plan, spectrum, whole);
    assert_values(whole, 2e-6, 5119, scalars_of(clip));
}

static void a_ragged_batch_survives_the_round_trip(void **state)
{
    (void)state;
    for (int64_t round = rounds(100); round > 0; round--) {
        sqw_stft_options forward = random_stft_options(64);
        forward.center = true;
        forward.window = "hamming";
        forward.window_values = NULL;
        forward.win_length = SQW_AUTO;
        forward.hop_length = random_int(1, (forward.n_fft + 1) / 2);
        if (forward.dtype == SQW_INT16)
            forward.dtype = SQW_FLOAT32;
        const sqw_istft_options inverse = inverse_of(&forward);
        const sqw_tensor *clips = random_ragged_clips(forward.dtype, 300);
        const sqw_tensor *restored = new_like(clips, random_layout());
        run_into(istft_plan(&inverse), run_forward(stft_plan(&forward), clips, STRIDED), restored);
        assert_values(restored, 64 * epsilon_of(forward.dtype), scalar_count(clips),
                      scalars_of(clips));
        release_all();
    }
}

/* Dividing by the envelope magnifies the rounding of the frames, and that of the window. */
static void check_clip(const sqw_istft_options *options, const sqw_tensor *frames,
                       const sqw_tensor *samples)
{
    const int64_t length = samples->shape[0], parts = options->return_complex ? 2 : 1;
    assert_int_equal(is_complex(samples->dtype), options->return_complex);
    const long double *expected = reference_istft(options, frames, length);
    const long double *envelope = reference_envelope(options, frames->shape[0], length);
    const double size = options->normalized ? 2 : 2 / sqrt((double)options->n_fft);
    for (int64_t i = 0; i < length * parts; i++) {
        const double sum = (double)envelope[i / parts];
        const double slack = epsilon_of(options->dtype) * (1 + 1 / sqrt(sum)) + DBL_EPSILON / sum;
        assert_near(get_scalar(samples, i), expected[i], sum < 1e-11 ? 0 : 6 * size * slack);
    }
}

static void check_on_every_tier(const sqw_istft_options *options, const sqw_tensor *batch,
                                const sqw_tensor *model)
{
    const int clip_rank = is_complex(options->dtype) ? 2 : 3;
    const sqw_tensor *first = NULL;
    for (const char *tier = next_tier(NULL); tier; tier = next_tier(tier)) {
        const sqw_tensor *result = new_like(model, random_layout());
        run_into(istft_plan(options), batch, result);
        assert_tiers_agree(&first, tier, result);
        if (tier_is_exact(tier) && result != first)
            continue;
        for (int64_t c = 0; c < clip_count(batch, clip_rank); c++) {
            const sqw_tensor *frames = clip_of(batch, clip_rank, c);
            if (!batch->offsets && options->time_major != 1)
                frames = transposed(frames, 0, 1);
            check_clip(options, frames, clip_of(result, 1, c));
        }
    }
}

static void dense_batches_match_the_reference(void **state)
{
    (void)state;
    static const int64_t layouts[] = {SQW_AUTO, 0, 1, 1};
    for (int64_t round = rounds(300); round > 0; round--) {
        sqw_istft_options options = random_istft_options(40);
        options.time_major = RANDOM_PICK(layouts);
        const int64_t frames = random_int(0, one_in(3) ? 70 : 5);
        const sqw_tensor *clip = view_of(spectrum_model(&options, frames));
        if (options.time_major != 1)
            clip = transposed(clip, 0, 1);
        const sqw_tensor *batch = random_dense_batch(options.dtype, clip->rank, clip->shape);
        if (!options.return_complex && one_in(2))
            options.onesided = SQW_AUTO;

        sqw_tensor *model = new_output(istft_plan(&options), batch, CONTIGUOUS);
        int64_t *length = &model->shape[model->rank - 1];
        assert_int_equal(*length, reference_istft_length(&options, frames));
        if (one_in(2))
            *length = random_int(0, *length + 2 * options.n_fft);
        check_on_every_tier(&options, batch, model);
        release_all();
    }
}

static void ragged_batches_match_the_reference(void **state)
{
    (void)state;
    for (int64_t round = rounds(300); round > 0; round--) {
        const sqw_istft_options options = random_istft_options(40);
        const int64_t clips = random_int(0, 6), *rows = random_offsets(clips, one_in(3) ? 50 : 5);
        const sqw_tensor *values = view_of(spectrum_model(&options, rows[clips]));
        const sqw_tensor *batch = as_ragged(random_like(values, random_layout()), clips, rows);

        int64_t *offsets = arena_array(clips + 1, sizeof *offsets);
        for (int64_t c = 0; c < clips; c++)
            offsets[c + 1] = offsets[c] + reference_istft_length(&options, rows[c + 1] - rows[c]);
        sqw_tensor *model = new_output(istft_plan(&options), batch, CONTIGUOUS);
        assert_offsets(model, clips, offsets);
        if (clips && one_in(2)) {
            model->offsets = random_offsets(clips, 2 * (offsets[clips] / clips + options.n_fft));
            model->shape[0] = model->offsets[clips];
        }
        check_on_every_tier(&options, batch, model);
        release_all();
    }
}

static void a_crowd_of_short_clips_matches_the_reference(void **state)
{
    (void)state;
    sqw_istft_options options = istft_options(4, 4);
    options.center = false;
    const int64_t clips = 500, *rows = random_offsets(clips, 2);
    const sqw_tensor *values = view_of(spectrum_model(&options, rows[clips]));
    const sqw_tensor *batch = as_ragged(random_like(values, CONTIGUOUS), clips, rows);
    check_on_every_tier(&options, batch, new_output(istft_plan(&options), batch, CONTIGUOUS));
}

static void only_samples_under_a_bad_frame_change(void **state)
{
    (void)state;
    for (int64_t round = rounds(100); round > 0; round--) {
        sqw_istft_options options = random_istft_options(24);
        options.time_major = 1;
        const int64_t n = options.n_fft, frames = random_int(1, 40),
                      bad = random_int(0, frames - 1);
        const sqw_tensor *clean = random_like(view_of(spectrum_model(&options, frames)), STRIDED);
        const sqw_tensor *spoilt = copy_of(clean, random_layout());
        fill_with(selected(spoilt, 0, bad), NAN);

        const reference_window window = make_reference_window(
            options.window, options.window_values, options.win_length, options.window_align, n);
        const int64_t start =
            bad * reference_hop(options.hop_length, n) + window.left - (options.center ? n / 2 : 0);
        const int64_t length = reference_istft_length(&options, frames);
        const long double *envelope = reference_envelope(&options, frames, length);
        for (const char *tier = next_tier(NULL); tier; tier = next_tier(tier)) {
            const sqw_plan *plan = istft_plan(&options);
            const sqw_tensor *expected = run_forward(plan, clean, CONTIGUOUS);
            for (int64_t i = start; i < start + window.length; i++)
                if (i >= 0 && i < length && envelope[i] >= 1e-11)
                    fill_with(sliced(expected, 0, i, i + 1), NAN);
            assert_same_bits(run_forward(plan, spoilt, random_layout()), expected);
        }
        release_all();
    }
}

static void a_plan_fails_just_when_the_windows_leave_a_gap(void **state)
{
    (void)state;
    for (int64_t round = rounds(400); round > 0; round--) {
        const sqw_stft_options forward = random_stft_options(12);
        const sqw_istft_options options = inverse_of(&forward);
        sqw_plan *plan;
        if (reference_is_invertible(&options))
            istft_plan(&options);
        else
            assert_refused(sqw_istft_create(&options, &plan), SQW_INVALID_VALUE, "window", "hop");
        release_all();
    }
}

static void the_least_envelope_is_1e_minus_11(void **state)
{
    (void)state;
    sqw_istft_options options = istft_options(2, 2);
    options.center = false;
    options.window_values = tensor_of(SQW_FLOAT64, SHAPE(2), VALUES(3.1e-6, 1));
    sqw_plan *plan;
    assert_refused(sqw_istft_create(&options, &plan), SQW_INVALID_VALUE, "window", "hop");

    options.hop_length = 1;
    const sqw_tensor *frame = tensor_of(SQW_COMPLEX64, SHAPE(2, 1), VALUES(2, 0, 0, 0));
    assert_values(run_forward(istft_plan(&options), frame, CONTIGUOUS), 1e-6, VALUES(0, 1));
    set_scalar(options.window_values, 0, 3.2e-6);
    assert_values(run_forward(istft_plan(&options), frame, CONTIGUOUS), 0.1, VALUES(312500, 1));
}

static void wrong_spectra_are_named(void **state)
{
    (void)state;
    sqw_istft_options options = istft_options(8, 2);
    const sqw_plan *plan = istft_plan(&options);
    sqw_tensor shape;
    assert_refused(try_output_shape(plan, new_tensor(SQW_COMPLEX64, SHAPE(6, 3), STRIDED), &shape),
                   SQW_INVALID_VALUE, "6", "5");
    assert_refused(try_output_shape(plan, new_tensor(SQW_COMPLEX64, SHAPE(5), STRIDED), &shape),
                   SQW_INVALID_VALUE, "input");
    assert_refused(try_output_shape(plan, new_tensor(SQW_FLOAT32, SHAPE(5, 3, 3), STRIDED), &shape),
                   SQW_INVALID_TYPE, "last axis of 2");
    assert_refused(try_output_shape(plan, new_tensor(SQW_COMPLEX128, SHAPE(5, 3), STRIDED), &shape),
                   SQW_INVALID_TYPE, "complex128");

    options.onesided = 0;
    plan = istft_plan(&options);
    assert_refused(try_output_shape(plan, new_tensor(SQW_COMPLEX64, SHAPE(5, 3), STRIDED), &shape),
                   SQW_INVALID_VALUE, "5", "8");

    sqw_plan *refused;
    options.onesided = 1;
    options.return_complex = true;
    assert_refused(sqw_istft_create(&options, &refused), SQW_INVALID_VALUE, "return_complex");
    options = istft_options(8, 2);
    options.dtype = SQW_INT16;
    assert_refused(sqw_istft_create(&options, &refused), SQW_INVALID_TYPE, "int16");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(a_length_brings_back_the_tail),
        TEST(a_ragged_batch_survives_the_round_trip),
        TEST(dense_batches_match_the_reference),
        TEST(ragged_batches_match_the_reference),
        TEST(a_crowd_of_short_clips_matches_the_reference),
        TEST(only_samples_under_a_bad_frame_change),
        TEST(a_plan_fails_just_when_the_windows_leave_a_gap),
        TEST(the_least_envelope_is_1e_minus_11),
        TEST(wrong_spectra_are_named),
    };
    return RUN_TESTS(tests, argc, argv);
}
