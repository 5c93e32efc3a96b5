/* Gradients of stft, istft and features. The forward passes are checked elsewhere. */
#include <math.h>

#include "reference/framing.h"
#include "reference/stft.h"
#include "support/recipes.h"
#include "support/spectral.h"
#include "support/support.h"

static double norm(const sqw_tensor *tensor)
{
    return sqrt((double)inner_product(tensor, tensor));
}

/* <A x, g> = <x, A* g>. The backward pass of a linear operator needs no input. */
static void check_adjoint(const sqw_plan *plan, const sqw_tensor *x, const sqw_tensor *g,
                          const sqw_tensor *window)
{
    sqw_args forward = sqw_args_defaults(), backward = sqw_args_defaults();
    forward.input = x;
    forward.output = new_like(g, CONTIGUOUS);
    backward.input = one_in(2) ? x : NULL;
    backward.grad_output = g;
    backward.grad_input = new_like(x, random_layout());
    forward.window = backward.window = window;
    assert_ok(try_run(plan, &forward));
    assert_ok(try_backward(plan, &backward));
    assert_gaps_untouched(backward.grad_input);

    const double size = norm(forward.output) * norm(g) + norm(x) * norm(backward.grad_input);
    assert_true(isfinite(size));
    assert_near(inner_product(x, backward.grad_input), inner_product(forward.output, g),
                8 * epsilon_of(x->dtype) * (size + 1));
}

static void stft_backward_is_the_adjoint(void **state)
{
    (void)state;
    for (int64_t round = rounds(400); round > 0; round--) {
        sqw_stft_options o = random_offline_stft_options(one_in(8) ? 150 : 40);
        if (o.dtype == SQW_INT16)
            o.dtype = SQW_FLOAT64;
        const int64_t reach = (one_in(3) ? 50 : 3) * reference_hop(o.hop_length, o.n_fft);
        const int64_t length = (o.center ? 1 : o.n_fft) + random_int(0, reach);
        const sqw_tensor *x = one_in(2) ? random_ragged_clips(o.dtype, o.n_fft + reach)
                                        : random_dense_batch(o.dtype, SHAPE(length));
        o.time_major = one_in(2) ? 1 : SQW_AUTO;
        const sqw_tensor *window = NULL;
        if (o.win_length != SQW_AUTO && one_in(4))
            window = random_tensor(scalar_type(o.dtype), SHAPE(o.win_length), STRIDED);
        const sqw_tensor *g = new_output(stft_plan(&o), x, random_layout());
        fill_random(g);
        for (const char *tier = next_tier(NULL); tier; tier = next_tier(tier))
            check_adjoint(stft_plan(&o), x, g, window);
        release_all();
    }
}

static sqw_tensor *random_spectra(sqw_istft_options *options)
{
    const int64_t clips = random_int(0, 5), *offsets = random_offsets(clips, one_in(3) ? 40 : 4);
    const sqw_tensor *rows = view_of(spectrum_model(options, offsets[clips]));
    if (one_in(2))
        return as_ragged(random_like(rows, random_layout()), clips, offsets);
    options->time_major = one_in(2);
    if (!options->time_major)
        rows = transposed(rows, 0, 1);
    return random_dense_batch(options->dtype, rows->rank, rows->shape);
}

static void istft_backward_is_the_adjoint_at_any_length(void **state)
{
    (void)state;
    for (int64_t round = rounds(400); round > 0; round--) {
        sqw_istft_options options = random_istft_options(40);
        const sqw_tensor *x = random_spectra(&options);
        sqw_tensor *model = new_output(istft_plan(&options), x, CONTIGUOUS);
        int64_t *length = &model->shape[model->rank - 1];
        if (one_in(2) && model->offsets) {
            model->offsets = random_offsets(model->sequences, *length + options.n_fft);
            *length = model->offsets[model->sequences];
        } else if (one_in(2) && !model->offsets) {
            *length = random_int(0, *length + 2 * options.n_fft);
        }
        const sqw_tensor *g = random_like(model, random_layout());
        for (const char *tier = next_tier(NULL); tier; tier = next_tier(tier))
            check_adjoint(istft_plan(&options), x, g, NULL);
        release_all();
    }
}

/* The slope of <f(x), g> along `direction`, by central differences. */
static long double slope(const sqw_plan *plan, const sqw_tensor *x, const sqw_tensor *g,
                         const sqw_tensor *direction, double step)
{
    long double rise = 0;
    for (int side = -1; side <= 1; side += 2) {
        const sqw_tensor *moved = new_like(x, CONTIGUOUS);
        for (int64_t i = 0; i < scalar_count(x); i++)
            set_scalar(moved, i, get_scalar(x, i) + side * step * get_scalar(direction, i));
        rise += side * inner_product(run_forward(plan, moved, CONTIGUOUS), g);
    }
    return rise / (2 * step);
}

static void check_slope(const sqw_plan *plan, const sqw_tensor *x, const sqw_tensor *g,
                        const sqw_tensor *gradient)
{
    const sqw_tensor *direction = random_like(x, CONTIGUOUS);
    assert_true(isfinite(norm(gradient)));
    assert_near(inner_product(gradient, direction), slope(plan, x, g, direction, 0x1p-26),
                1e-5 * (1 + norm(gradient)));
}

static void features_backward_matches_finite_differences(void **state)
{
    (void)state;
    for (int64_t round = rounds(300); round > 0; round--) {
        recipe r = random_full_recipe(40, !one_in(3));
        const int64_t longest = r.n_fft + (one_in(3) ? 40 : 3) * r.hop_length;
        const int64_t length = random_int(0, longest);
        const sqw_tensor *x = one_in(2) ? random_ragged_clips(SQW_FLOAT64, longest)
                                        : random_dense_batch(SQW_FLOAT64, SHAPE(length));
        r.time_major = x->offsets || one_in(2);
        const sqw_tensor *g = new_output(recipe_plan(&r, SQW_FLOAT64), x, random_layout());
        fill_random(g);
        for (const char *tier = next_tier(NULL); tier; tier = next_tier(tier)) {
            const sqw_plan *plan = recipe_plan(&r, SQW_FLOAT64);
            check_slope(plan, x, g, run_backward(plan, x, g, random_layout()));
        }
        release_all();
    }
}

static const char *const presets[] = {"whisper",    "kaldi",   "nemo",       "librosa",
                                      "torchaudio", "hifigan", "kaldi_mfcc", "librosa_mfcc"};

/* A GPU has no cepstra. */
static int64_t preset_count(void)
{
    return COUNT(presets) - (test_device().kind == SQW_CPU ? 0 : 2);
}

static void every_preset_has_a_gradient_in_every_type(void **state)
{
    (void)state;
    for (int64_t p = 0; p < preset_count(); p++) {
        describe_case("%s", presets[p]);
        const sqw_tensor *x = random_tensor(SQW_FLOAT32, SHAPE(2, 3000), CONTIGUOUS);
        const sqw_plan *half = preset_plan(presets[p], "dtype=bfloat16");
        const sqw_tensor *g = random_like(new_output(half, x, CONTIGUOUS), STRIDED);

        const sqw_plan *exact = preset_plan(presets[p], "dtype=float64");
        const sqw_tensor *exact_x = converted(x, SQW_FLOAT64), *exact_g = converted(g, SQW_FLOAT64);
        const sqw_tensor *gradient = run_backward(exact, exact_x, exact_g, CONTIGUOUS);
        check_slope(exact, exact_x, exact_g, gradient);

        const long double *expected = scalars_of(gradient);
        const sqw_plan *single = preset_plan(presets[p], NULL);
        const sqw_tensor *single_g = converted(g, SQW_FLOAT32);
        assert_close(run_backward(exact, x, exact_g, STRIDED), expected, 1e-7);
        assert_close(run_backward(single, x, single_g, STRIDED), expected, 1e-4);
        assert_close(run_backward(single, exact_x, single_g, STRIDED), expected, 1e-4);
        assert_close(run_backward(half, x, g, STRIDED), expected, 1e-4);
        release_all();
    }
}

static void the_forward_result_does_not_change_the_gradient(void **state)
{
    (void)state;
    for (int64_t round = rounds(100); round > 0; round--) {
        const recipe r = random_full_recipe(40, true);
        const sqw_plan *plan = recipe_plan(&r, SQW_FLOAT64);
        sqw_args args = sqw_args_defaults();
        args.input = random_ragged_clips(SQW_FLOAT64, 300);
        args.output = run_forward(plan, args.input, random_layout());
        args.grad_output = random_like(args.output, random_layout());
        args.grad_input = new_like(args.input, random_layout());
        assert_ok(try_backward(plan, &args));
        const sqw_tensor *expected = run_backward(plan, args.input, args.grad_output, CONTIGUOUS);
        assert_values(args.grad_input, 1e-10, scalar_count(expected), scalars_of(expected));
        release_all();
    }
}

static void silence_has_a_zero_gradient(void **state)
{
    (void)state;
    const sqw_tensor *silence = new_tensor(SQW_FLOAT32, SHAPE(3000), CONTIGUOUS);
    fill_with(silence, 0);
    for (const char *tier = next_tier(NULL); tier; tier = next_tier(tier))
        for (int64_t i = 0; i < 2 * preset_count(); i++) {
            describe_case("%s, power %d", presets[i / 2], (int)i % 2 + 1);
            const sqw_plan *plan = preset_plan(presets[i / 2], i % 2 ? "power=2" : "power=1");
            const sqw_tensor *g = random_like(new_output(plan, silence, CONTIGUOUS), CONTIGUOUS);
            assert_values(run_backward(plan, silence, g, CONTIGUOUS), 0, 3000, scalars_of(silence));
        }
}

static void integer_samples_have_no_gradient(void **state)
{
    (void)state;
    const sqw_plan *plan = preset_plan("kaldi", NULL);
    sqw_args args = sqw_args_defaults();
    args.input = random_tensor(SQW_INT16, SHAPE(800), CONTIGUOUS);
    args.grad_output = run_forward(plan, args.input, CONTIGUOUS);
    args.grad_input = new_like(args.input, CONTIGUOUS);
    assert_refused(try_backward(plan, &args), SQW_INVALID_TYPE, "int16");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(stft_backward_is_the_adjoint),
        TEST(istft_backward_is_the_adjoint_at_any_length),
        TEST(features_backward_matches_finite_differences),
        TEST(every_preset_has_a_gradient_in_every_type),
        TEST(the_forward_result_does_not_change_the_gradient),
        TEST(silence_has_a_zero_gradient),
        TEST(integer_samples_have_no_gradient),
    };
    return RUN_TESTS(tests, argc, argv);
}
