/* Features: the presets and every option against the reference, and degenerate clips. */
#include <math.h>

#include "reference/framing.h"
#include "support/recipes.h"
#include "support/spectral.h"
#include "support/stream.h"
#include "support/support.h"

static const char *const presets[] = {"whisper",    "kaldi",      "nemo",         "librosa",
                                      "torchaudio", "kaldi_mfcc", "librosa_mfcc", "torchaudio_mfcc",
                                      "hifigan",    "vits",       "lhotse"};

static sqw_tensor *silence(int64_t length)
{
    sqw_tensor *clip = new_tensor(SQW_FLOAT32, SHAPE(length), CONTIGUOUS);
    fill_with(clip, 0);
    return clip;
}

static sqw_tensor *features_of(const char *preset, const char *overrides, const sqw_tensor *input)
{
    return run_forward(preset_plan(preset, overrides), input, random_layout());
}

static void assert_all_equal(const sqw_tensor *tensor, double value)
{
    assert_true(scalar_count(tensor) > 0);
    for (int64_t i = 0; i < scalar_count(tensor); i++)
        assert_near(get_scalar(tensor, i), value, 1e-6);
}

static void a_loud_neighbour_does_not_raise_whispers_floor(void **state)
{
    (void)state;
    const sqw_tensor *batch = as_ragged(silence(32000), OFFSETS(0, 16000, 32000));
    for (int64_t i = 0; i < 16000; i++)
        set_scalar(batch, i, sin(0.2 * (double)i));
    assert_all_equal(sequence_of(features_of("whisper", NULL, batch), 1), -1.5);
}

static void whispers_frames_are_centred_on_their_hop(void **state)
{
    (void)state;
    const sqw_tensor *impulse = silence(3200);
    set_scalar(impulse, 1600, 1);
    const sqw_tensor *mel = features_of("whisper", NULL, impulse);
    assert_shape(mel, SHAPE(80, 20));
    assert_values(selected(mel, 1, 9), 1e-5, 80, scalars_of(selected(mel, 1, 11)));
    for (int64_t b = 0; b < 80; b++)
        assert_true(get_scalar(mel, b * 20 + 10) > get_scalar(mel, b * 20 + 9) + 0.1);
}

static void a_single_frame_normalises_to_zeros(void **state)
{
    (void)state;
    const sqw_tensor *clip = random_tensor(SQW_FLOAT32, SHAPE(200), CONTIGUOUS);
    const sqw_tensor *mel = features_of("nemo", NULL, clip);
    assert_shape(mel, SHAPE(80, 1));
    assert_all_equal(mel, 0);
    assert_all_equal(features_of("nemo", NULL, silence(16000)), 0);
    assert_all_equal(features_of("nemo", "clip_norm_epsilon=0", silence(16000)), 0);
}

static void short_clips_have_no_frames(void **state)
{
    (void)state;
    assert_shape(features_of("whisper", NULL, silence(159)), SHAPE(80, 0));
    assert_shape(features_of("kaldi", NULL, silence(399)), SHAPE(0, 23));
    assert_shape(features_of("kaldi", NULL, silence(400)), SHAPE(1, 23));
    assert_shape(features_of("kaldi", "snip_edges=false", silence(79)), SHAPE(0, 23));
    assert_shape(features_of("kaldi", "snip_edges=false", silence(80)), SHAPE(1, 23));
    assert_shape(features_of("librosa", NULL, silence(0)), SHAPE(128, 0));
    assert_shape(features_of("whisper", "pad_to=480", silence(0)), SHAPE(80, 3));
}

static void a_clip_longer_than_pad_to_is_refused(void **state)
{
    (void)state;
    const sqw_plan *plan = preset_plan("whisper", "pad_to=800");
    const sqw_tensor *batch = as_ragged(silence(1601), OFFSETS(0, 800, 1601));
    sqw_tensor shape;
    assert_refused(try_output_shape(plan, batch, &shape), SQW_INVALID_VALUE, "801", "800", "pad_to",
                   "truncate");
    assert_refused(try_output_shape(plan, silence(801), &shape), SQW_INVALID_VALUE, "pad_to");
    assert_refused(try_output_shape(plan, new_tensor(SQW_INT32, SHAPE(9), CONTIGUOUS), &shape),
                   SQW_INVALID_TYPE, "int32");
}

/* `tolerance` is relative to the clip's largest value, if that is over 1. */
static void check_clips(const recipe *r, const sqw_tensor *batch, const sqw_tensor *result,
                        const long double **expected, double tolerance)
{
    for (int64_t c = 0; c < clip_count(batch, 1); c++) {
        const sqw_tensor *clip = clip_of(batch, 1, c), *rows = clip_of(result, 2, c);
        if (!batch->offsets && !r->time_major)
            rows = transposed(rows, 0, 1);
        assert_shape(rows, SHAPE(recipe_rows(r, clip->shape[0]), recipe_columns(r)));
        if (!expected[c])
            expected[c] = reference_features(r, clip);
        const int64_t count = scalar_count(rows);
        assert_values(rows, tolerance * (1 + largest_magnitude(expected[c], count)), count,
                      expected[c]);
    }
}

static void the_presets_follow_their_recipes(void **state)
{
    (void)state;
    for (int64_t p = 0; p < COUNT(presets); p++) {
        describe_case("%s", presets[p]);
        const recipe r = preset_recipe(presets[p]);
        if (r.n_mfcc && test_device().kind != SQW_CPU)
            continue;
        const sqw_tensor *clip = random_tensor(SQW_INT16, SHAPE(11 * r.hop_length + 7), CONTIGUOUS);
        fill_with(sliced(clip, 0, 2 * r.hop_length, 7 * r.hop_length), 0);
        const long double *expected = NULL;
        for (const char *tier = next_tier(NULL); tier; tier = next_tier(tier)) {
            check_clips(&r, clip, features_of(presets[p], NULL, clip), &expected, 2e-5);
            check_clips(&r, clip, features_of(presets[p], "dtype=float64", clip), &expected, 1e-12);
        }
    }
}

static void long_clips_are_normalised_over_all_their_frames(void **state)
{
    (void)state;
    recipe r = preset_recipe("nemo");
    r.n_fft = r.win_length = 16, r.hop_length = 4, r.n_mels = 5;
    const sqw_tensor *clip = random_tensor(SQW_FLOAT32, SHAPE(700 * r.hop_length), CONTIGUOUS);
    const long double *expected = NULL;
    for (const char *tier = next_tier(NULL); tier; tier = next_tier(tier))
        check_clips(&r, clip, run_forward(recipe_plan(&r, SQW_FLOAT32), clip, CONTIGUOUS),
                    &expected, 2e-5);
}

/* Several tiles, whose deltas and stacks reach into each other. */
static void long_clips_match_the_reference(void **state)
{
    (void)state;
    for (int64_t round = rounds(30); round > 0; round--) {
        recipe r = random_full_recipe(8, true);
        r.pad_to = 0;
        r.pad_frames_to *= 30;
        r.truncate = r.pad_frames_to;
        r.time_major = one_in(2);
        const sqw_tensor *clip =
            random_tensor(SQW_FLOAT64, SHAPE(random_int(250, 700) * r.hop_length), CONTIGUOUS);
        const long double *expected = NULL;
        check_clips(&r, clip, run_forward(recipe_plan(&r, SQW_FLOAT64), clip, random_layout()),
                    &expected, 1e-11);
        release_all();
    }
}

/* Its bands are too many to keep, so every pass computes them, on all the threads or on one. */
static void a_very_long_clip_has_the_bits_of_a_stream(void **state)
{
    (void)state;
    require_cpu();
    const sqw_plan *plan =
        preset_plan("torchaudio_mfcc", "n_fft=32\nhop_length=3\nn_mfcc=3\ndeltas=1\nclip_norm=per_"
                                       "bin\ndynamic_range=9\ntime_major=true");
    const sqw_tensor *clip = random_tensor(SQW_FLOAT32, SHAPE(40000), CONTIGUOUS), *expected = NULL;
    sqw_streamer *streamer;
    int passes;
    assert_ok(sqw_streamer_create_multipass(plan, &streamer, &passes));
    arena_streamer(streamer);
    for (int pass = 0; pass < passes; pass++)
        expected = stream_in_chunks(streamer, clip, 9000, SQW_AUTO);
    for (int threads = 1; threads <= 3; threads++) {
        assert_ok(sqw_set_num_threads(threads));
        assert_same_bits(run_forward(plan, clip, CONTIGUOUS), expected);
    }
}

static void a_nan_spoils_the_cepstra_that_follow_the_peak(void **state)
{
    (void)state;
    require_cpu();
    const sqw_tensor *clip = random_tensor(SQW_FLOAT32, SHAPE(4000), CONTIGUOUS);
    set_scalar(clip, 2000, NAN);
    const sqw_tensor *cepstra = features_of("torchaudio_mfcc", NULL, clip);
    for (int64_t i = 0; i < scalar_count(cepstra); i++)
        assert_true(isnan(get_scalar(cepstra, i)));
}

static void sweep(bool ragged)
{
    static const sqw_dtype inputs[] = {SQW_FLOAT32, SQW_FLOAT64, SQW_INT16};
    for (int64_t round = rounds(350); round > 0; round--) {
        recipe r = random_full_recipe(40, one_in(2));
        r.time_major = ragged || one_in(2);
        const sqw_dtype input = RANDOM_PICK(inputs), dtype = one_in(2) ? SQW_FLOAT32 : SQW_FLOAT64;
        const int64_t longest = r.n_fft + (one_in(3) ? 40 : 3) * r.hop_length;
        const int64_t length = random_int(0, longest);
        const sqw_tensor *batch =
            ragged ? random_ragged_clips(input, longest) : random_dense_batch(input, SHAPE(length));

        const long double **expected = arena_array(clip_count(batch, 1), sizeof *expected);
        const sqw_tensor *first = NULL;
        for (const char *tier = next_tier(NULL); tier; tier = next_tier(tier)) {
            const sqw_tensor *result = run_forward(recipe_plan(&r, dtype), batch, random_layout());
            assert_int_equal(result->dtype, dtype);
            assert_tiers_agree(&first, tier, result);
            check_clips(&r, batch, result, expected, dtype == SQW_FLOAT32 ? 1e-4 : 1e-11);
        }
        release_all();
    }
}

static void dense_batches_match_the_reference(void **state)
{
    (void)state;
    sweep(false);
}

static void ragged_batches_match_the_reference(void **state)
{
    (void)state;
    sweep(true);
}

static void the_layout_and_the_batch_change_no_bit(void **state)
{
    (void)state;
    for (int64_t round = rounds(100); round > 0; round--) {
        recipe r = random_full_recipe(40, true);
        const sqw_tensor *batch = random_ragged_clips(SQW_FLOAT32, 70 * r.hop_length);
        const sqw_tensor *together = run_forward(recipe_plan(&r, SQW_FLOAT32), batch, STRIDED);
        r.time_major = false;
        const sqw_plan *plan = recipe_plan(&r, SQW_FLOAT32);
        for (int64_t c = 0; c < batch->sequences; c++)
            assert_same_bits(transposed(run_forward(plan, sequence_of(batch, c), CONTIGUOUS), 0, 1),
                             sequence_of(together, c));
        release_all();
    }
}

/* The range is so narrow that nearly every value shows its clip's peak. */
static void a_peak_counts_whichever_thread_finds_it(void **state)
{
    (void)state;
    require_cpu();
    const sqw_plan *plan = preset_plan("whisper", "dynamic_range=1\nhop_length=8\nn_mels=2");
    const sqw_tensor *clips = random_tensor(SQW_INT16, SHAPE(rounds(100), 2000), CONTIGUOUS);
    assert_ok(sqw_set_num_threads(1));
    const sqw_tensor *expected = run_forward(plan, clips, CONTIGUOUS);
    for (int threads = 2; threads <= 3; threads++) {
        assert_ok(sqw_set_num_threads(threads));
        assert_same_bits(run_forward(plan, clips, CONTIGUOUS), expected);
    }
}

static void half_results_are_rounded_once(void **state)
{
    (void)state;
    const sqw_tensor *loud = random_tensor(SQW_FLOAT32, SHAPE(4000), CONTIGUOUS);
    assert_same_bits(features_of("kaldi", "dtype=float16", loud),
                     converted(features_of("kaldi", NULL, loud), SQW_FLOAT16));

    static const double scales[] = {1e-3, 1, 100}; /* reach subnormal and infinite halves */
    for (int64_t round = rounds(100); round > 0; round--) {
        recipe r = random_full_recipe(40, true);
        r.input_scale = RANDOM_PICK(scales);
        r.time_major = one_in(2);
        const sqw_dtype half = one_in(2) ? SQW_FLOAT16 : SQW_BFLOAT16;
        const int64_t length = random_int(0, 40 * r.hop_length);
        const sqw_tensor *batch = random_dense_batch(SQW_FLOAT32, SHAPE(length));
        for (const char *tier = next_tier(NULL); tier; tier = next_tier(tier)) {
            const sqw_tensor *single = run_forward(recipe_plan(&r, SQW_FLOAT32), batch, CONTIGUOUS);
            assert_same_bits(run_forward(recipe_plan(&r, half), batch, random_layout()),
                             converted(single, half));
        }
        release_all();
    }
}

static void appended_zeros_equal_real_ones(void **state)
{
    (void)state;
    for (int64_t round = rounds(100); round > 0; round--) {
        recipe r = random_full_recipe(40, true);
        r.pad_to = random_int(1, 70 * r.hop_length);
        const sqw_tensor *padded = silence(r.pad_to);
        const sqw_tensor *clip = sliced(padded, 0, 0, random_int(0, r.pad_to));
        fill_random(clip);
        const sqw_tensor *result =
            run_forward(recipe_plan(&r, SQW_FLOAT32), copy_of(clip, STRIDED), random_layout());
        r.pad_to = 0;
        r.truncate = r.pad_frames_to;
        assert_same_bits(result, run_forward(recipe_plan(&r, SQW_FLOAT32), padded, CONTIGUOUS));
        release_all();
    }
}

static bool frame_reads(const recipe *r, int64_t m, int64_t sample, int64_t length)
{
    const bool looks_back = r->preemphasis != 0 && is_named(r->preemphasis_scope, "signal");
    for (int64_t k = 0; k < r->win_length; k++) {
        const int64_t i = reference_source(recipe_frame_start(r, m) + k, length, r->pad_mode);
        if (i == sample || (looks_back && i == sample + 1))
            return true;
    }
    return false;
}

static void a_nan_spoils_just_what_reads_it(void **state)
{
    (void)state;
    for (int64_t round = rounds(200); round > 0; round--) {
        recipe r = random_recipe(24, one_in(2));
        r.n_mels = r.pad_to = 0; /* an empty band would read nothing */
        r.filterbank = NULL;
        r.truncate = false;
        const int64_t length = random_int(1, 150), bad = random_int(0, length - 1);
        const sqw_tensor *clean = as_ragged(random_tensor(SQW_FLOAT32, SHAPE(3 * length), STRIDED),
                                            OFFSETS(0, length, 2 * length, 3 * length));
        const sqw_tensor *spoilt = copy_of(clean, random_layout());
        set_scalar(spoilt, length + bad, NAN);
        for (const char *tier = next_tier(NULL); tier; tier = next_tier(tier)) {
            const sqw_plan *plan = recipe_plan(&r, SQW_FLOAT32);
            const sqw_tensor *expected = run_forward(plan, clean, CONTIGUOUS);
            const sqw_tensor *rows = sequence_of(expected, 1);
            for (int64_t m = 0; m < rows->shape[0]; m++)
                if (frame_reads(&r, m, bad, length))
                    fill_with(r.clip_norm || r.dynamic_range > 0 ? rows : selected(rows, 0, m),
                              NAN);
            assert_same_bits(run_forward(plan, spoilt, random_layout()), expected);
        }
        release_all();
    }
}

/* Both bins overflow, so the first band is infinite and the second, their difference, NaN. */
static void a_nan_in_any_band_reaches_the_peak(void **state)
{
    (void)state;
    const sqw_tensor *clip = tensor_of(SQW_FLOAT32, SHAPE(8), VALUES(1, 2, 1e30, 0, 3, 4, 5, 6));
    sqw_features_options options = features_options(
        "librosa", "n_fft=2\nhop_length=2\ncenter=false\nwindow=rectangular\nn_mels=2\nlog=db");
    options.filterbank = tensor_of(SQW_FLOAT32, SHAPE(2, 2), VALUES(1, 1, 1, -1));
    for (const char *tier = next_tier(NULL); tier; tier = next_tier(tier))
        assert_values(run_forward(features_plan(&options), clip, CONTIGUOUS), 0,
                      VALUES(NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN));
}

static void a_power_that_overflows_has_an_infinite_log(void **state)
{
    (void)state;
    const sqw_tensor *clip = tensor_of(SQW_FLOAT32, SHAPE(4), VALUES(1e30, 1, 0, 1e-20));
    for (const char *tier = next_tier(NULL); tier; tier = next_tier(tier))
        assert_values(features_of("torchaudio",
                                  "n_fft=1\nhop_length=1\nn_mels=0\nlog=log10\nlog_floor=0", clip),
                      1e-4, VALUES(INFINITY, 0, -INFINITY, -40));
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(a_loud_neighbour_does_not_raise_whispers_floor),
        TEST(whispers_frames_are_centred_on_their_hop),
        TEST(a_single_frame_normalises_to_zeros),
        TEST(short_clips_have_no_frames),
        TEST(a_clip_longer_than_pad_to_is_refused),
        TEST(the_presets_follow_their_recipes),
        TEST(long_clips_are_normalised_over_all_their_frames),
        TEST(long_clips_match_the_reference),
        TEST(a_very_long_clip_has_the_bits_of_a_stream),
        TEST(a_nan_spoils_the_cepstra_that_follow_the_peak),
        TEST(dense_batches_match_the_reference),
        TEST(ragged_batches_match_the_reference),
        TEST(the_layout_and_the_batch_change_no_bit),
        TEST(a_peak_counts_whichever_thread_finds_it),
        TEST(half_results_are_rounded_once),
        TEST(appended_zeros_equal_real_ones),
        TEST(a_nan_spoils_just_what_reads_it),
        TEST(a_nan_in_any_band_reaches_the_peak),
        TEST(a_power_that_overflows_has_an_infinite_log),
    };
    return RUN_TESTS(tests, argc, argv);
}
