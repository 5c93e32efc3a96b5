/* The text of feature settings: what is derived, saved, loaded and refused. */
#include <stdio.h>

#include "support/recipes.h"
#include "support/spectral.h"
#include "support/support.h"

static char *settings_of(const sqw_plan *plan)
{
    size_t needed, again;
    assert_ok(sqw_features_settings(plan, NULL, 0, &needed));
    char *text = arena_guarded(needed);
    assert_ok(sqw_features_settings(plan, text, needed, &again));
    assert_int_equal(again, needed);
    assert_int_equal(strlen(text) + 1, needed);
    return text;
}

static sqw_plan *loaded(const char *settings, const char *overrides)
{
    sqw_features_options options = features_options(NULL, overrides);
    options.settings = settings;
    return features_plan(&options);
}

static void assert_holds(const char *settings, const char *part)
{
    if (!strstr(settings, part))
        FAIL("\"%s\" is not in:\n%s", part, settings);
}

static void saved_settings_give_the_same_bits(void **state)
{
    (void)state;
    for (int64_t round = rounds(150); round > 0; round--) {
        recipe r = random_full_recipe(40, true);
        r.time_major = one_in(2);
        r.input_scale = random_real();
        const sqw_plan *plan = recipe_plan(&r, one_in(2) ? SQW_FLOAT32 : SQW_FLOAT64);
        const char *text = settings_of(plan);
        const sqw_plan *twin = loaded(text, NULL);
        assert_string_equal(settings_of(twin), text);
        const sqw_tensor *clip = random_tensor(SQW_FLOAT64, SHAPE(200), CONTIGUOUS);
        assert_same_bits(run_forward(twin, clip, CONTIGUOUS), run_forward(plan, clip, CONTIGUOUS));
        release_all();
    }
}

static void saved_presets_are_versioned_and_resolved(void **state)
{
    (void)state;
    static const char *const presets[] = {"whisper", "kaldi", "nemo", "librosa", "torchaudio"};
    const sqw_tensor *clips =
        as_ragged(random_tensor(SQW_FLOAT32, SHAPE(3000), CONTIGUOUS), OFFSETS(0, 900, 3000));
    for (int64_t p = 0; p < COUNT(presets); p++) {
        describe_case("%s", presets[p]);
        const sqw_plan *plan = preset_plan(presets[p], NULL);
        const char *text = settings_of(plan);
        assert_memory_equal(text, "version=1\n", 10);
        const sqw_plan *twin = loaded(text, NULL);
        assert_same_bits(run_forward(twin, clips, STRIDED), run_forward(plan, clips, STRIDED));
        assert_holds(settings_of(loaded(text, "n_mels=17")), "\nn_mels=17\n");
    }
}

static void unset_values_are_derived_after_the_overrides(void **state)
{
    (void)state;
    static const struct {
        const char *preset, *overrides;
        int n_fft, win_length, hop_length;
    } cases[] = {
        {"kaldi", "sample_rate=8000", 256, 200, 80},
        {"kaldi", "sample_rate=44100", 2048, 1102, 441},
        {"kaldi", "frame_length_ms=32\nframe_shift_ms=12.5", 512, 512, 200},
        {"kaldi", "win_length=513", 1024, 513, 160},
        {"torchaudio", "n_fft=1024", 1024, 1024, 512},
        {"torchaudio", "n_fft=1024\nwin_length=601", 1024, 601, 300},
        {"librosa", "n_fft=1024", 1024, 1024, 512},
    };
    for (int64_t i = 0; i < COUNT(cases); i++) {
        describe_case("%s with %s", cases[i].preset, cases[i].overrides);
        const sqw_plan *plan = preset_plan(cases[i].preset, cases[i].overrides);
        sqw_features_info info = {.size = sizeof info};
        assert_ok(sqw_features_describe(plan, &info));
        assert_int_equal(info.n_fft, cases[i].n_fft);
        assert_int_equal(info.hop_length, cases[i].hop_length);
        char line[40];
        (void)snprintf(line, sizeof line, "\nwin_length=%d\n", cases[i].win_length);
        assert_holds(settings_of(plan), line);
    }
    assert_holds(settings_of(preset_plan("librosa", "log=db")), "\ndynamic_range=80\n");
    assert_holds(settings_of(preset_plan("librosa", "log=DB\ndynamic_range=None")),
                 "\ndynamic_range=none\n");
}

static void a_plan_describes_itself(void **state)
{
    (void)state;
    sqw_features_info info = {.size = sizeof info};
    assert_ok(sqw_features_describe(preset_plan("kaldi", "dtype=bfloat16"), &info));
    assert_true(info.dtype == SQW_BFLOAT16 && info.time_major);
    assert_true(info.sample_rate == 16000 && info.bands == 23);
    assert_ok(sqw_features_describe(preset_plan("librosa", "n_mels=0"), &info));
    assert_true(info.dtype == SQW_FLOAT32 && !info.time_major);
    assert_true(info.sample_rate == 22050 && info.bands == 1025);
}

static void the_filterbank_can_be_read(void **state)
{
    (void)state;
    for (int64_t round = rounds(100); round > 0; round--) {
        const recipe r = random_recipe(300, false);
        if (r.n_mels) {
            const sqw_tensor *bank =
                new_tensor(SQW_FLOAT64, SHAPE(r.n_mels, r.n_fft / 2 + 1), random_layout());
            assert_ok(sqw_features_filterbank(recipe_plan(&r, SQW_FLOAT64), bank));
            assert_values(bank, 1e-12, scalar_count(bank), reference_filterbank(&r));
            assert_gaps_untouched(bank);
        }
        release_all();
    }
    const sqw_plan *whisper = preset_plan("whisper", NULL);
    const sqw_tensor *bank = new_tensor(SQW_FLOAT32, SHAPE(80, 201), CONTIGUOUS);
    assert_refused(sqw_features_filterbank(whisper, sliced(bank, 1, 0, 200)), SQW_INVALID_VALUE,
                   "200", "201");
    assert_untouched(bank);
    assert_ok(sqw_features_filterbank(whisper, bank));
    int weights = 0;
    for (int64_t i = 0; i < scalar_count(bank); i++)
        weights += get_scalar(bank, i) > 1e-12;
    assert_int_equal(weights, 391);
}

static void wrong_overrides_are_named(void **state)
{
    (void)state;
    static const struct {
        const char *overrides;
        sqw_status status;
        const char *name, *value;
    } cases[] = {
        {"n_mel=80", SQW_INVALID_VALUE, "n_mel", "n_mels"},
        {"n_mels", SQW_INVALID_VALUE, "n_mels", "="},
        {"n_mels=many", SQW_INVALID_TYPE, "n_mels", "many"},
        {"n_mels=1.5", SQW_INVALID_TYPE, "n_mels", "1.5"},
        {"n_mels=-1", SQW_INVALID_VALUE, "n_mels", "-1"},
        {"snip_edges=true\ncenter=true", SQW_INVALID_VALUE, "snip_edges", "center"},
        {"truncate=true", SQW_INVALID_VALUE, "truncate", "pad_to"},
        {"log_scale=-1", SQW_INVALID_VALUE, "log_scale", "-1"},
        {"clip_norm_epsilon=-1", SQW_INVALID_VALUE, "clip_norm_epsilon", "-1"},
        {"center=7", SQW_INVALID_TYPE, "center", "7"},
        {"f_min=low", SQW_INVALID_TYPE, "f_min", "low"},
        {"f_min=-1", SQW_INVALID_VALUE, "f_min", "-1"},
        {"f_max=8001", SQW_INVALID_VALUE, "f_max", "8001"},
        {"f_min=5000\nf_max=4000", SQW_INVALID_VALUE, "f_min", "5000"},
        {"sample_rate=0", SQW_INVALID_VALUE, "sample_rate", "0"},
        {"n_fft=1048577", SQW_INVALID_VALUE, "n_fft", "1048577"},
        {"hop_length=0", SQW_INVALID_VALUE, "hop_length", "0"},
        {"win_length=401", SQW_INVALID_VALUE, "win_length", "401"},
        {"window=tukey", SQW_INVALID_VALUE, "tukey", "hann"},
        {"mel_scale=bark", SQW_INVALID_VALUE, "mel_scale", "htk"},
        {"power=0", SQW_INVALID_VALUE, "power", "0"},
        {"pad_mode=circular", SQW_INVALID_VALUE, "pad_mode", "circular"},
        {"pad_before=3", SQW_INVALID_VALUE, "pad_before", "center"},
        {"snip_edges=false\npad_after=3", SQW_INVALID_VALUE, "pad_after", "snip_edges"},
        {"center=false\npad_after=1.5", SQW_INVALID_TYPE, "pad_after", "1.5"},
        {"center=false\npad_before=1e9", SQW_INVALID_VALUE, "pad_before", "1e9"},
        {"dither=1\ninput_scale=0", SQW_INVALID_VALUE, "dither", "input_scale"},
        {"log=none\nlog_ref=max", SQW_INVALID_VALUE, "log_ref", "logarithm"},
        {"n_mfcc=81", SQW_INVALID_VALUE, "n_mfcc is 81", "n_mels, 80"},
        {"num_ceps=13", SQW_INVALID_VALUE, "num_ceps", "n_mfcc"},
        {"n_mels=1\nn_mfcc=1\ndct_type=1", SQW_INVALID_VALUE, "dct_type", "n_mels"},
        {"deltas=5", SQW_INVALID_VALUE, "deltas", "4"},
        {"stack_frames=2\nstack_left=2", SQW_INVALID_VALUE, "stack_left", "stack_frames"},
        {"log=log2", SQW_INVALID_VALUE, "log2", "log10"},
        {"log_floor=1e-50", SQW_INVALID_VALUE, "log_floor", "1e-50"},
        {"log_floor=-1", SQW_INVALID_VALUE, "log_floor", "-1"},
        {"dynamic_range=-5", SQW_INVALID_VALUE, "dynamic_range", "-5"},
        {"clip_norm=global", SQW_INVALID_VALUE, "clip_norm", "per_bin"},
        {"pad_to=-1", SQW_INVALID_VALUE, "pad_to", "-1"},
        {"filterbank=1,2,3", SQW_INVALID_VALUE, "filterbank", "201"},
    };
    for (int64_t i = 0; i < COUNT(cases); i++) {
        describe_case("%s", cases[i].overrides);
        const sqw_features_options options = features_options("whisper", cases[i].overrides);
        sqw_plan *plan;
        assert_refused(sqw_features_create(&options, &plan), cases[i].status, cases[i].name,
                       cases[i].value);
    }
}

static void wrong_rows_are_named(void **state)
{
    (void)state;
    require_cpu();
    static const char *const cases[][3] = {
        {"mean=1,2,3\nstack_frames=2", "mean has 3", "46"},
        {"mean=nan", "mean", "finite"},
        {"std=0", "std", "not 0"},
        {"n_mels=4096\nstack_frames=256\ndeltas=1", "stack_frames", "1048576"},
    };
    for (int64_t i = 0; i < COUNT(cases); i++) {
        const sqw_features_options options = features_options("kaldi", cases[i][0]);
        sqw_plan *plan;
        assert_refused(sqw_features_create(&options, &plan), SQW_INVALID_VALUE, cases[i][1],
                       cases[i][2]);
    }
    sqw_tensor shape;
    assert_refused(try_output_shape(preset_plan("kaldi", "pad_frames_to=3"),
                                    new_tensor(SQW_FLOAT32, SHAPE(880), CONTIGUOUS), &shape),
                   SQW_INVALID_VALUE, "4 frames", "pad_frames_to is 3", "truncate");
}

static void only_what_version_1_lacks_needs_version_2(void **state)
{
    (void)state;
    static const char *const old[] = {"window=hamming_periodic", "power=1.0",
                                      "dither=0\nn_mfcc=none", "center=false\npad_after=-0"};
    static const char *const later[] = {"window=kaiser_periodic", "power=1.5",
                                        "log=amplitude_db",       "clip_norm=mean",
                                        "clip_norm_epsilon=0",    "dither=1"};
    for (int64_t i = 0; i < COUNT(old); i++)
        assert_holds(settings_of(preset_plan("whisper", old[i])), "version=1\n");
    for (int64_t i = 0; i < COUNT(later); i++)
        assert_holds(settings_of(preset_plan("whisper", later[i])), "version=2\n");
    assert_holds(settings_of(preset_plan("hifigan", "n_fft=512\nhop_length=101")),
                 "\npad_before=205\npad_after=205\n");
}

static void a_wrong_starting_point_is_named(void **state)
{
    (void)state;
    sqw_plan *plan;
    sqw_features_options options = features_options("wisper", NULL);
    assert_refused(sqw_features_create(&options, &plan), SQW_INVALID_VALUE, "wisper", "whisper");
    options.preset = NULL;
    assert_refused(sqw_features_create(&options, &plan), SQW_INVALID_VALUE, "preset");

    char *text = settings_of(preset_plan("nemo", NULL));
    options.settings = text;
    options.preset = "nemo";
    assert_refused(sqw_features_create(&options, &plan), SQW_INVALID_VALUE, "preset", "settings");
    options.preset = NULL;
    options.settings = strchr(text, '\n') + 1;
    assert_refused(sqw_features_create(&options, &plan), SQW_INVALID_VALUE, "version");
    options.settings = text;
    strstr(text, "\nlog=")[1] = '\0';
    assert_refused(sqw_features_create(&options, &plan), SQW_INVALID_VALUE, "log");
    text[strlen("version=")] = '3';
    assert_int_not_equal(sqw_features_create(&options, &plan), SQW_OK);
    assert_holds(sqw_last_error(), "version");
}

static void the_queries_refuse_what_they_cannot_answer(void **state)
{
    (void)state;
    const sqw_tensor *small = new_tensor(SQW_UINT8, SHAPE(20), CONTIGUOUS);
    size_t needed = 0;
    assert_refused(sqw_features_settings(preset_plan("kaldi", NULL), small->data, 20, &needed),
                   SQW_INVALID_VALUE, "20");
    assert_untouched(small);

    const sqw_stft_options options = stft_options(8, 2);
    sqw_features_info info = {.size = sizeof info};
    assert_refused(sqw_features_describe(stft_plan(&options), &info), SQW_INVALID_VALUE, "stft");
    assert_refused(sqw_features_settings(NULL, NULL, 0, &needed), SQW_INVALID_VALUE, "NULL");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(saved_settings_give_the_same_bits),
        TEST(saved_presets_are_versioned_and_resolved),
        TEST(unset_values_are_derived_after_the_overrides),
        TEST(a_plan_describes_itself),
        TEST(the_filterbank_can_be_read),
        TEST(wrong_overrides_are_named),
        TEST(wrong_rows_are_named),
        TEST(only_what_version_1_lacks_needs_version_2),
        TEST(a_wrong_starting_point_is_named),
        TEST(the_queries_refuse_what_they_cannot_answer),
    };
    return RUN_TESTS(tests, argc, argv);
}
