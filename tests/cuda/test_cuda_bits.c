/* mirror_pad, stft and features give the CPU's bits. istft does too, though it is not promised. */
#include <math.h>

#include "support/recipes.h"
#include "support/specimens.h"
#include "support/spectral.h"
#include "support/support.h"

typedef sqw_plan *plan_maker(const void *description);

static void assert_devices_agree(plan_maker *make, const void *description, const sqw_tensor *x)
{
    const char *tier;
    assert_ok(sqw_get_isa(&tier));
    if (!tier_is_exact(tier))
        skip();
    choose_device(SQW_CPU);
    const sqw_tensor *expected = run_forward(make(description), x, CONTIGUOUS);
    choose_device(SQW_CUDA);
    assert_same_bits(run_forward(make(description), x, random_layout()), expected);
    release_all();
}

static sqw_plan *make_stft(const void *description)
{
    sqw_stft_options options = *(const sqw_stft_options *)description;
    options.device = test_device();
    return stft_plan(&options);
}

static sqw_plan *make_istft(const void *description)
{
    sqw_istft_options options = *(const sqw_istft_options *)description;
    options.device = test_device();
    return istft_plan(&options);
}

static sqw_plan *make_preset(const void *description)
{
    const char *const *preset_and_overrides = description;
    return preset_plan(preset_and_overrides[0], preset_and_overrides[1]);
}

typedef struct typed_recipe {
    recipe settings;
    sqw_dtype dtype;
} typed_recipe;

static sqw_plan *make_recipe(const void *description)
{
    const typed_recipe *r = description;
    return recipe_plan(&r->settings, r->dtype);
}

static sqw_plan *make_specimen(const void *description)
{
    return specimen_plan(description);
}

static void specimens_agree(void **state)
{
    (void)state;
    for (const specimen *s = next_specimen(NULL); s; s = next_specimen(s))
        if (strncmp(s->name, "sequence_", strlen("sequence_")) != 0)
            assert_devices_agree(make_specimen, s, specimen_batch(s, 4, s->rows, random_layout()));
}

/* The sizes with kernels of their own, each radix, Bluestein's method, tiles of every width, and
 * frames that shared memory cannot hold. */
static void each_route_of_the_fft_agrees(void **state)
{
    (void)state;
    static const int64_t sizes[] = {400, 512,  1024, 2048, 1,    2,     3,     96,    105,  122,
                                    134, 1009, 4096, 8192, 9973, 16384, 32768, 65536, 20011};
    static const sqw_dtype types[] = {SQW_FLOAT32, SQW_INT16, SQW_FLOAT64, SQW_COMPLEX64};
    for (int64_t i = 0; i < COUNT(sizes); i++) {
        for (int64_t t = 0; t < (sizes[i] <= 2048 ? COUNT(types) : 1); t++) {
            sqw_stft_options options = stft_options(sizes[i], SQW_AUTO);
            options.dtype = types[t];
            options.window = "hamming";
            options.win_length = sizes[i] - (one_in(2) ? sizes[i] / 5 : 0);
            options.time_major = one_in(2);
            options.onesided = one_in(3) ? 0 : SQW_AUTO;
            describe_case("n_fft %" PRId64 ", %s", sizes[i], sqw_dtype_name(types[t]));
            const int64_t length = sizes[i] <= 2048 ? 3 * sizes[i] + 1 : sizes[i] / 2 + 1;
            assert_devices_agree(make_stft, &options,
                                 random_tensor(types[t], SHAPE(2, length), CONTIGUOUS));
        }
    }
}

static void random_transforms_agree(void **state)
{
    (void)state;
    for (int64_t round = 0; round < rounds(1000); round++) {
        const sqw_stft_options options = random_offline_stft_options(150);
        assert_devices_agree(make_stft, &options,
                             random_ragged_clips(options.dtype, 6 * options.n_fft));

        const sqw_istft_options inverse = random_istft_options(40);
        const int64_t *offsets = random_offsets(3, 100);
        const sqw_tensor model = spectrum_model(&inverse, offsets[3]);
        assert_devices_agree(make_istft, &inverse,
                             as_ragged(random_like(&model, random_layout()), 3, offsets));
    }
}

static void random_recipes_agree(void **state)
{
    (void)state;
    static const sqw_dtype results[] = {SQW_FLOAT32, SQW_FLOAT64, SQW_FLOAT16, SQW_BFLOAT16};
    static const sqw_dtype samples[] = {SQW_FLOAT32, SQW_FLOAT64, SQW_INT16};
    for (int64_t round = 0; round < rounds(2000); round++) {
        const typed_recipe r = {random_full_recipe(100, true), RANDOM_PICK(results)};
        const int64_t longest = r.settings.n_fft + 30 * r.settings.hop_length;
        assert_devices_agree(make_recipe, &r, random_ragged_clips(RANDOM_PICK(samples), longest));
    }
}

/* The clips hold noise, near-silence that is subnormal when squared, a NaN, and an infinity. */
static void presets_agree_on_awkward_clips(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"whisper", NULL},
        {"whisper", "n_mels=128\npad_to=12000\ndtype=float16"},
        {"kaldi", "snip_edges=false"},
        {"nemo", NULL},
        {"nemo", "dtype=bfloat16\ndynamic_range=30"},
        {"librosa", "log=db"},
        {"librosa", "log=db\nlog_ref=max"},
        {"whisper", "log_ref=max\ndynamic_range=none\ndtype=float16"},
        {"librosa", "n_fft=1024\npower=1"},
        {"librosa", "n_fft=65536\nhop_length=2000\nclip_norm=per_bin\ndtype=float16"},
        {"torchaudio", "n_mels=0"},
    };
    for (int64_t i = 0; i < COUNT(cases); i++) {
        describe_case("%s with %s", cases[i][0], cases[i][1] ? cases[i][1] : "its defaults");
        const int64_t length = 3000;
        const sqw_tensor *x = random_tensor(SQW_FLOAT32, SHAPE(4, length), CONTIGUOUS);
        for (int64_t k = length; k < 2 * length; k++)
            set_scalar(x, k, get_scalar(x, k) * 1e-21L);
        set_scalar(x, 2 * length + 1500, NAN);
        set_scalar(x, 3 * length + 1500, INFINITY);
        assert_devices_agree(make_preset, cases[i], x);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(specimens_agree),
        TEST(each_route_of_the_fft_agrees),
        TEST(random_transforms_agree),
        TEST(random_recipes_agree),
        TEST(presets_agree_on_awkward_clips),
    };
    return RUN_GPU_TESTS(tests, argc, argv);
}
