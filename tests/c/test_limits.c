/* The manual's limits: each is reached, and one past it is refused by name in little memory. */
#include <stdio.h>

#include "support/cap.h"
#include "support/spectral.h"
#include "support/support.h"

#define TWO_TO(power) (INT64_C(1) << (power))

/* Any number of elements in the memory of one. */
static sqw_tensor *repeated(int rank, const int64_t *shape)
{
    sqw_tensor *tensor =
        view_of(sqw_dense(arena_array(1, sizeof(float)), SQW_FLOAT32, rank, shape));
    memset(tensor->strides, 0, sizeof tensor->strides);
    return tensor;
}

static sqw_status try_stft(sqw_stft_options options)
{
    sqw_plan *plan;
    const sqw_status status = sqw_stft_create(&options, &plan);
    sqw_plan_destroy(plan);
    return status;
}

static sqw_status try_features(sqw_features_options options)
{
    sqw_plan *plan;
    const sqw_status status = sqw_features_create(&options, &plan);
    sqw_plan_destroy(plan);
    return status;
}

static sqw_status try_overrides(const char *overrides)
{
    return try_features(features_options("kaldi", overrides));
}

static sqw_status try_conv(sqw_sequence_conv_options options)
{
    sqw_plan *plan;
    const sqw_status status = sqw_sequence_conv_create(&options, &plan);
    sqw_plan_destroy(plan);
    return status;
}

static sqw_sequence_conv_options conv_options(int64_t taps)
{
    sqw_sequence_conv_options options = sqw_sequence_conv_defaults();
    options.weight = repeated(SHAPE(taps, 1, 1));
    return options;
}

static void ranks_and_bytes(void **state)
{
    (void)state;
    require_cpu();
    cap_growth(MEGABYTE);
    sqw_tensor *tensor = repeated(SHAPE(1, 1, 1, 1, 1, 1, 1, 16)), shape;
    assert_ok(sqw_tensor_check(tensor));
    const sqw_stft_options options = stft_options(4, 1);
    assert_refused(sqw_output_shape(stft_plan(&options), tensor, &shape), SQW_INVALID_VALUE,
                   "rank 1 to 7");
    tensor->rank++;
    assert_refused(sqw_tensor_check(tensor), SQW_INVALID_VALUE, "rank 9", "1 to 8");

    assert_ok(sqw_tensor_check(repeated(SHAPE(TWO_TO(54)))));
    assert_refused(sqw_tensor_check(repeated(SHAPE(TWO_TO(54) + 1))), SQW_OUT_OF_MEMORY, "2^56");
    assert_ok(sqw_tensor_check(view_of(sqw_dense(NULL, SQW_FLOAT32, SHAPE(1, 0, TWO_TO(54))))));
    tensor = repeated(SHAPE(2));
    tensor->strides[0] = -TWO_TO(54);
    assert_ok(sqw_tensor_check(tensor));
    tensor->strides[0]--;
    assert_refused(sqw_tensor_check(tensor), SQW_INVALID_VALUE, "strides", "2^56");
    tensor->shape[0] = 1;
    assert_refused(sqw_tensor_check(tensor), SQW_INVALID_VALUE, "strides", "2^56");
}

static void frames(void **state)
{
    (void)state;
    require_cpu();
    cap_growth(MEGABYTE);
    assert_refused(try_stft(stft_options(TWO_TO(20) + 1, 1)), SQW_INVALID_VALUE, "n_fft",
                   "1048576");
    assert_ok(try_stft(stft_options(8, INT32_MAX)));
    assert_refused(try_stft(stft_options(8, TWO_TO(31))), SQW_INVALID_VALUE, "hop_length",
                   "2147483647");
    sqw_stft_options options = stft_options(8, 1);
    options.window_values = repeated(SHAPE(TWO_TO(40)));
    assert_refused(try_stft(options), SQW_INVALID_VALUE, "the window's length", "n_fft, 8");

    sqw_plan *plan;
    const sqw_istft_options gaps = istft_options(8, TWO_TO(31));
    assert_refused(sqw_istft_create(&gaps, &plan), SQW_INVALID_VALUE, "hop_length", "2147483647");
}

static void taps_and_their_reach(void **state)
{
    (void)state;
    require_cpu();
    cap_growth(MEGABYTE);
    assert_refused(try_conv(conv_options(TWO_TO(20) + 1)), SQW_INVALID_VALUE, "1048577 taps",
                   "at most 1048576");
    sqw_sequence_conv_options options = conv_options(4);
    options.dilation = TWO_TO(54);
    options.stride = options.padding_end = TWO_TO(56);
    options.padding_start = -TWO_TO(56);
    assert_ok(try_conv(options));

    const struct {
        int64_t *value, step;
        const char *name, *limit;
    } fields[] = {
        {&options.dilation, 1, "dilation", "2^56"},
        {&options.stride, 1, "stride", "72057594037927936"},
        {&options.padding_start, -1, "padding_start", "-72057594037927936"},
        {&options.padding_end, 1, "padding_end", "72057594037927936"},
    };
    for (int64_t i = 0; i < COUNT(fields); i++) {
        *fields[i].value += fields[i].step;
        assert_refused(try_conv(options), SQW_INVALID_VALUE, fields[i].name, fields[i].limit);
        *fields[i].value -= fields[i].step;
    }
}

static void the_most_taps_and_the_widest_dilation_compute(void **state)
{
    (void)state;
    require_cpu();
    const sqw_tensor *rows = tensor_of(SQW_FLOAT32, SHAPE(2, 1), VALUES(1, 2));
    sqw_sequence_conv_options options = conv_options(TWO_TO(20));
    *(float *)options.weight->data = 10;
    sqw_plan *plan;
    assert_ok(sqw_sequence_conv_create(&options, &plan));
    assert_values(run_forward(arena_plan(plan), rows, CONTIGUOUS), 0, VALUES(30, 30));

    options.weight = tensor_of(SQW_FLOAT32, SHAPE(3, 1, 1), VALUES(1, 10, 100));
    options.dilation = TWO_TO(56) / 3;
    cap_growth((size_t)2 * MEGABYTE);
    assert_ok(sqw_sequence_conv_create(&options, &plan));
    assert_values(run_forward(arena_plan(plan), rows, CONTIGUOUS), 0, VALUES(10, 20));
    sqw_streamer *streamer;
    assert_refused(sqw_streamer_create(plan, &streamer), SQW_OUT_OF_MEMORY, "over 2^56 bytes");
}

static void settings(void **state)
{
    (void)state;
    require_cpu();
    static const struct {
        const char *key, *limit, *past;
    } keys[] = {
        {"n_mels", "4096", "4097"},
        {"sample_rate", NULL, "2147483648"},
        {"hop_length", "2147483647", "2147483648"},
        {"pad_to", "281474976710656", "281474976710657"},
        {"n_fft", NULL, "1048577"},
        {"win_length", NULL, "1048577"},
        {"frame_length_ms", NULL, "1e300"},
        {"frame_shift_ms", NULL, "1e300"},
    };
    cap_growth(MEGABYTE);
    for (int64_t i = 0; i < COUNT(keys); i++) {
        char line[64];
        (void)snprintf(line, sizeof line, "%s=%s", keys[i].key, keys[i].past);
        assert_refused(try_overrides(line), SQW_INVALID_VALUE, keys[i].key, "must be from");
        if (!keys[i].limit)
            continue;
        (void)snprintf(line, sizeof line, "%s=%s", keys[i].key, keys[i].limit);
        assert_ok(try_overrides(line));
    }
    assert_refused(try_overrides("frame_length_ms=1e9"), SQW_INVALID_VALUE, "win_length",
                   "1048576");
    assert_refused(try_overrides("frame_shift_ms=1e9"), SQW_INVALID_VALUE, "hop_length",
                   "2147483647");
}

static void a_number_has_63_characters(void **state)
{
    (void)state;
    require_cpu();
    static const char *const keys[] = {"n_mels", "f_min", "window"};
    for (int64_t i = 0; i < COUNT(keys); i++) {
        char line[100];
        (void)snprintf(line, sizeof line, "%s=%063d", keys[i], 1);
        assert_ok(try_overrides(line));
        (void)snprintf(line, sizeof line, "%s=%064d", keys[i], 1);
        assert_refused(try_overrides(line), SQW_INVALID_VALUE, keys[i], "at most 63 characters");
    }
}

/* `start`, and then `count` of a character. */
static char *long_text(const char *start, char filler, int64_t count)
{
    const size_t length = strlen(start);
    char *text = memcpy(arena_array((int64_t)length + count + 1, 1), start, length + 1);
    memset(text + length, filler, (size_t)count);
    return text;
}

static void arrays_have_the_same_limits_as_text_and_as_tensors(void **state)
{
    (void)state;
    require_cpu();
    const char *window = long_text("window=1", ',', TWO_TO(20));
    const char *filterbank = long_text("filterbank=1", ',', TWO_TO(23));
    cap_growth(MEGABYTE);
    assert_refused(try_overrides(window), SQW_INVALID_VALUE, "window has 1048577", "1048576");
    assert_refused(try_overrides(filterbank), SQW_INVALID_VALUE, "filterbank has 8388609",
                   "8388608");

    sqw_features_options options = features_options("kaldi", NULL);
    options.filterbank = repeated(SHAPE(1, TWO_TO(23) + 1));
    assert_refused(try_features(options), SQW_INVALID_VALUE, "filterbank", "8388608");
    options.window_values = repeated(SHAPE(TWO_TO(20) + 1));
    assert_refused(try_features(options), SQW_INVALID_VALUE, "window", "1048576");
}

static void settings_text(void **state)
{
    (void)state;
    require_cpu();
    char *comment = long_text("", '#', TWO_TO(28) + 1);
    assert_ok(try_overrides(comment + 1));
    cap_growth(MEGABYTE);
    assert_refused(try_overrides(comment), SQW_INVALID_VALUE, "limit of 268435456 bytes");
}

static void threads(void **state)
{
    (void)state;
    require_cpu();
    const sqw_stft_options options = stft_options(8, 4);
    const sqw_plan *plan = stft_plan(&options);
    sqw_args args = sqw_args_defaults();
    args.input = repeated(SHAPE(16));
    size_t bytes;
    cap_growth(MEGABYTE);
    args.threads = 1024;
    assert_ok(sqw_workspace_size(plan, &args, &bytes));
    args.threads++;
    assert_refused(sqw_workspace_size(plan, &args, &bytes), SQW_INVALID_VALUE, "threads", "1024");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(ranks_and_bytes),
        TEST(frames),
        TEST(taps_and_their_reach),
        TEST(the_most_taps_and_the_widest_dilation_compute),
        TEST(settings),
        TEST(a_number_has_63_characters),
        TEST(arrays_have_the_same_limits_as_text_and_as_tensors),
        TEST(settings_text),
        TEST(threads),
    };
    return RUN_TESTS(tests, argc, argv);
}
