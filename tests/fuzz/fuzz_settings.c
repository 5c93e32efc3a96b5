/* The text of feature settings, and the plans that it makes. */
#include <stdio.h>

#include "choices.h"
#include "exercise.h"

enum { TEXT_SIZE = 4096 };

static const char *const sizes[] = {"1", "2", "3", "7", "8", "16", "25", "0", "auto", "none"};
static const char *const reals[] = {"0",    "1",      "0.97",  "-2.5", "80",   "20",
                                    "none", "1e-320", "1e300", "nan",  "-inf", "auto"};
static const char *const flags[] = {"true", "false", "none"};

#define ANY(values) COUNT(values), values
#define NAMES(...) COUNT(((const char *[]){__VA_ARGS__})), ((const char *const[]){__VA_ARGS__})

static const struct {
    const char *name;
    int count;
    const char *const *values;
} keys[] = {
    {"n_fft", ANY(sizes)},
    {"win_length", ANY(sizes)},
    {"hop_length", ANY(sizes)},
    {"n_mels", ANY(sizes)},
    {"pad_to", ANY(sizes)},
    {"power", NAMES("1", "2", "0.3", "30")},
    {"pad_before", NAMES("auto", "-3", "1", "40")},
    {"pad_after", NAMES("auto", "-3", "1", "40")},
    {"seed", ANY(sizes)},
    {"n_mfcc", ANY(sizes)},
    {"dct_type", NAMES("1", "2", "3")},
    {"lifter_offset", ANY(sizes)},
    {"clip_norm_ddof", ANY(sizes)},
    {"deltas", ANY(sizes)},
    {"delta_window", ANY(sizes)},
    {"stack_frames", ANY(sizes)},
    {"stack_step", ANY(sizes)},
    {"stack_left", ANY(sizes)},
    {"pad_frames_to", ANY(sizes)},
    {"dither", ANY(reals)},
    {"energy_floor", ANY(reals)},
    {"magnitude_epsilon", ANY(reals)},
    {"lifter", ANY(reals)},
    {"pad_frames_value", ANY(reals)},
    {"use_energy", ANY(flags)},
    {"raw_energy", ANY(flags)},
    {"htk_compat", ANY(flags)},
    {"mean", NAMES("none", "1", "1,2,3,4", "1,nan")},
    {"std", NAMES("none", "0", "-2", "1,2,3,4,5,6,7,8")},
    {"log_ref", NAMES("none", "max")},
    {"dct_norm", NAMES("none", "ortho")},
    {"clip_norm_epsilon_mode", NAMES("deviation", "variance")},
    {"delta_rule", NAMES("torchaudio", "kaldi")},
    {"stack_edges", NAMES("snip", "replicate")},
    {"sample_rate", NAMES("8000", "1", "441")},
    {"frame_length_ms", ANY(reals)},
    {"frame_shift_ms", ANY(reals)},
    {"input_scale", ANY(reals)},
    {"preemphasis", ANY(reals)},
    {"f_min", ANY(reals)},
    {"f_max", ANY(reals)},
    {"log_floor", ANY(reals)},
    {"log_shift", ANY(reals)},
    {"log_scale", ANY(reals)},
    {"dynamic_range", ANY(reals)},
    {"clip_norm_epsilon", ANY(reals)},
    {"center", ANY(flags)},
    {"time_major", ANY(flags)},
    {"snip_edges", ANY(flags)},
    {"drop_last_frame", ANY(flags)},
    {"remove_dc", ANY(flags)},
    {"truncate", ANY(flags)},
    {"window", NAMES("hann", "povey", "kaiser", "sine", "bartlett", "rectangular", "1,2,3",
                     "0.5,1e40", "1,")},
    {"filterbank", NAMES("none", "1,0", "0,0,0,0", "1,-2,3,4,5,0,0,1,0,1")},
    {"window_align", NAMES("left", "center")},
    {"pad_mode", NAMES("reflect", "symmetric", "constant", "replicate")},
    {"preemphasis_scope", NAMES("frame", "signal")},
    {"mel_scale", NAMES("slaney", "htk", "kaldi")},
    {"bin_frequencies", NAMES("exact", "linspace")},
    {"mel_norm", NAMES("slaney", "none")},
    {"log", NAMES("none", "ln", "log10", "db", "amplitude_db")},
    {"log_floor_mode", NAMES("max", "add")},
    {"clip_norm", NAMES("none", "per_bin", "mean", "deviation")},
    {"dtype", NAMES("float32", "float64", "float16", "bfloat16")},
};

/* Well-formed lines reach the kernels, and raw bytes the parser. */
static char *choose_overrides(void)
{
    char text[TEXT_SIZE] = "n_fft=16\nwin_length=12\nhop_length=5\nn_mels=4\n";
    size_t used = choose(8) == 1 ? 0 : strlen(text);
    for (int lines = choose(12); lines > 0; lines--) {
        const int key = choose(COUNT(keys));
        const char *value = keys[key].values[choose(keys[key].count)];
        if (rarely())
            used +=
                (size_t)sprintf(text + used, "%s=%" PRId64 "\n", keys[key].name, choose_like(-1));
        else
            used += (size_t)sprintf(text + used, "%s=%s\n", keys[key].name, value);
    }
    for (int raw = choose(4) == 1 ? choose(100) : 0; raw > 0; raw--)
        text[used++] = (char)choose(256);
    return memcpy(arena_array((int64_t)used + 1, 1), text, used);
}

static char *settings_of(const sqw_plan *plan)
{
    size_t needed;
    REQUIRE(sqw_features_settings(plan, NULL, 0, &needed) == SQW_OK);
    char *text = arena_array((int64_t)needed, 1);
    REQUIRE(sqw_features_settings(plan, text, needed, &needed) == SQW_OK);
    return text;
}

static void reload(const sqw_plan *plan)
{
    char *text = settings_of(plan);
    sqw_features_options options = sqw_features_defaults();
    options.settings = text;
    sqw_plan *twin;
    REQUIRE(sqw_features_create(&options, &twin) == SQW_OK);
    REQUIRE(strcmp(settings_of(arena_plan(twin)), text) == 0);

    const size_t length = strlen(text);
    for (int damage = choose(4); damage > 0; damage--) {
        const size_t high = (size_t)choose(256), at = (high * 256 + (size_t)choose(256)) % length;
        text[at] = (char)choose(256);
    }
    if (sqw_features_create(&options, &twin) == SQW_OK)
        arena_plan(twin);
}

/* An input that starts like saved settings is their text. What follows a NUL makes the choices. */
static sqw_features_options choose_start(const uint8_t *data, size_t size)
{
    static const char *const presets[] = {
        "whisper",      "kaldi",           "nemo",    "librosa", "torchaudio", "kaldi_mfcc",
        "librosa_mfcc", "torchaudio_mfcc", "hifigan", "vits",    "lhotse"};
    sqw_features_options options = sqw_features_defaults();
    if (size && data[0] == 'v') {
        const size_t length = strnlen((const char *)data, size);
        const size_t used = length + (length < size);
        start_choices(data + used, size - used);
        options.settings = memcpy(arena_array((int64_t)length + 1, 1), data, length);
        options.overrides = choose(4) == 1 ? choose_overrides() : NULL;
    } else {
        start_choices(data, size);
        options.preset = CHOOSE_FROM(presets);
        options.overrides = choose_overrides();
    }
    return options;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const sqw_dtype types[] = {SQW_FLOAT32, SQW_FLOAT64, SQW_INT16};
    sqw_features_options options = choose_start(data, size);
    REQUIRE(sqw_set_isa(choose(2) ? "generic" : NULL) == SQW_OK);
    if (choose(8) == 1)
        options.window_values = choose_tensor(sqw_vector(NULL, SQW_FLOAT32, choose_size(11, 13)));
    if (choose(8) == 1)
        options.filterbank = choose_tensor(sqw_matrix(NULL, SQW_FLOAT64, choose_size(3, 5), 9));

    if (choose(8) == 1)
        options.mean = choose_tensor(sqw_vector(NULL, SQW_FLOAT32, choose_size(1, 5)));
    if (choose(8) == 1)
        options.std = choose_tensor(sqw_vector(NULL, SQW_FLOAT64, choose_size(1, 5)));

    sqw_plan *plan;
    if (sqw_features_create(&options, &plan) == SQW_OK) {
        sqw_features_info info = {.size = sizeof info};
        REQUIRE(sqw_features_describe(arena_plan(plan), &info) == SQW_OK);
        if (info.n_fft <= 2048 && info.bands <= 2048) {
            reload(plan);
            sqw_args args = sqw_args_defaults();
            const sqw_dtype dtype = CHOOSE_FROM(types);
            args.input = choose_batch(sqw_vector(NULL, dtype, choose_size(0, 255)));
            exercise(plan, args);
        }
    }
    release_all();
    return 0;
}
