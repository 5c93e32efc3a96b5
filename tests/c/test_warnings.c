/* Likely mistakes get one warning that says what to write, and correct calls get none. */
#include "support/support.h"

static sqw_status create(const char *preset, const char *overrides, sqw_plan **plan)
{
    sqw_features_options options = sqw_features_defaults();
    options.device = test_device();
    options.preset = preset;
    options.overrides = overrides;
    return sqw_features_create(&options, plan);
}

static const sqw_plan *features(const char *preset, const char *overrides)
{
    sqw_plan *plan;
    assert_ok(create(preset, overrides, &plan));
    return arena_plan(plan);
}

static void each_mistake_is_named_and_its_remedy_is_silent(void **state)
{
    (void)state;
    static const struct {
        const char *preset, *mistake, *phrase, *remedy;
    } cases[] = {
        {"librosa", "n_fft=256", "20 of the 128 mel filters", "n_fft=256\nn_mels=40"},
        {"kaldi", "window=hamming", "hamming_symmetric", "window=hamming_symmetric"},
        {"kaldi", "window=blackman", "blackman_periodic", "window=blackman_periodic"},
        {"lhotse", "window=sine", "Kaldi's is sin", "window=sine_periodic"},
        {"nemo", "window=bartlett", "bartlett_symmetric", "window=kaiser"},
        {"nemo", "window=hann", "symmetric in NeMo", "window=hann_periodic"},
        {"nemo", "pad_to=16", "multiple of frames", "pad_to=16000"},
        {"torchaudio", "log=db", "dynamic_range=None", "log=db\ndynamic_range=80"},
        {"librosa", "log=db\npower=1", "log_scale=2", "log=db\npower=1\nlog_scale=1"},
        {"librosa", "dtype=float16", "overflows float16", "dtype=float16\nlog=db"},
        {"librosa", "dtype=float16", "bfloat16", "dtype=bfloat16"},
    };
    for (int i = 0; i < COUNT(cases); i++) {
        describe_case("%s with %s", cases[i].preset, cases[i].mistake);
        const sqw_plan *plan = features(cases[i].preset, cases[i].mistake);
        assert_non_null(sqw_plan_warning(plan, 0));
        assert_non_null(strstr(sqw_plan_warning(plan, 0), cases[i].phrase));
        assert_null(sqw_plan_warning(plan, 1));
        assert_null(sqw_plan_warning(plan, -1));
        assert_null(sqw_plan_warning(features(cases[i].preset, cases[i].remedy), 0));
        assert_null(sqw_plan_warning(features(cases[i].preset, NULL), 0));
    }
}

static void the_suffix_periodic_changes_nothing_else(void **state)
{
    (void)state;
    const sqw_plan *plain = features("whisper", "window=hamming");
    const sqw_plan *suffixed = features("whisper", "window=hamming_periodic");
    const sqw_tensor *clip = random_tensor(SQW_FLOAT32, SHAPE(1000), CONTIGUOUS);
    assert_same_bits(run_forward(suffixed, clip, CONTIGUOUS), run_forward(plain, clip, CONTIGUOUS));
    assert_string_equal(sqw_plan_text(suffixed), sqw_plan_text(plain));
}

static void an_unknown_key_suggests_the_nearest(void **state)
{
    (void)state;
    sqw_plan *plan;
    assert_refused(create("whisper", "n_mel=80", &plan), SQW_INVALID_VALUE, "mean n_mels?");
    assert_refused(create("whisper", "fmax=8000", &plan), SQW_INVALID_VALUE, "mean f_max?");
    assert_refused(create("whisper", "sr=8000", &plan), SQW_INVALID_VALUE, "mean sample_rate?");
    assert_refused(create("whisper", "top_db=80", &plan), SQW_INVALID_VALUE, "dynamic_range?");
    assert_refused(create("whisper", "colour=red", &plan), SQW_INVALID_VALUE, "one of", "n_fft");
}

static const char *warning_for(const sqw_plan *plan, int rank, const int64_t *shape)
{
    const sqw_tensor input = sqw_dense(NULL, SQW_FLOAT32, rank, shape);
    return sqw_input_warning(plan, &input);
}

static void channels_that_come_last_are_noticed(void **state)
{
    (void)state;
    sqw_plan *stft;
    const sqw_value n_fft = sqw_integer_value("n_fft", 512);
    assert_ok(sqw_plan_create("stft", &n_fft, 1, test_device(), &stft));
    const sqw_plan *plans[] = {arena_plan(stft), features("whisper", NULL),
                               features("kaldi", NULL)};
    for (int i = 0; i < COUNT(plans); i++) {
        assert_non_null(strstr(warning_for(plans[i], SHAPE(16000, 2)), "time must be the last"));
        assert_non_null(warning_for(plans[i], SHAPE(16000, 1)));
        assert_non_null(warning_for(plans[i], SHAPE(4, 16000, 8)));
        assert_null(warning_for(plans[i], SHAPE(2, 16000)));
        assert_null(warning_for(plans[i], SHAPE(16000, 400)));
        assert_null(warning_for(plans[i], SHAPE(32, 2)));
        assert_null(warning_for(plans[i], SHAPE(2)));
        assert_null(sqw_input_warning(plans[i], NULL));
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(each_mistake_is_named_and_its_remedy_is_silent),
        TEST(the_suffix_periodic_changes_nothing_else),
        TEST(an_unknown_key_suggests_the_nearest),
        TEST(channels_that_come_last_are_noticed),
    };
    return RUN_TESTS(tests, argc, argv);
}
