/* A program written for release 0.1.0. It must build and pass against every later one, so it is
 * never edited: a new release that adds to the interface adds a client of its own. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include <seqwave/seqwave.h>

#define EXPECT(condition) expect(condition, #condition)

static void expect(bool holds, const char *text)
{
    if (!holds) {
        printf("failed: %s\nlast error: %s\n", text, sqw_last_error());
        exit(1);
    }
}

static bool holds(const sqw_tensor *tensor, const float *expected, size_t count)
{
    const float *values = tensor->data;
    bool same = sqw_tensor_bytes(tensor) == count * sizeof(float);
    for (size_t i = 0; same && i < count; i++)
        same = fabsf(values[i] - expected[i]) < 1e-5F;
    return same;
}

static const float ramp[] = {1, 2, 3, 4, 5};
static const int64_t offsets[] = {0, 3, 3, 5};

static void pad_and_its_gradient(void)
{
    sqw_mirror_pad_options options = sqw_mirror_pad_defaults();
    options.paddings[0][0] = 2;
    options.paddings[0][1] = 1;
    sqw_plan *plan;
    EXPECT(sqw_mirror_pad_create(&options, &plan) == SQW_OK);
    sqw_tensor input = sqw_vector(ramp, SQW_FLOAT32, 3), padded;
    EXPECT(sqw_apply(plan, &input, &padded) == SQW_OK);
    EXPECT(holds(&padded, (float[]){3, 2, 1, 2, 3, 2}, 6));

    float sums[3];
    const sqw_tensor gradient = sqw_vector(sums, SQW_FLOAT32, 3);
    sqw_args args = sqw_args_defaults();
    args.grad_output = &padded;
    args.grad_input = &gradient;
    EXPECT(sqw_backward(plan, &args) == SQW_OK);
    EXPECT(holds(&gradient, (float[]){1, 6, 6}, 3));
    sqw_tensor_free(&padded);

    input.shape[0] = 2;
    EXPECT(sqw_apply(plan, &input, &padded) == SQW_INVALID_VALUE);
    sqw_plan_destroy(plan);
}

static void transform_and_invert(void)
{
    sqw_stft_options forward = sqw_stft_defaults();
    forward.n_fft = forward.hop_length = 4;
    forward.center = false;
    sqw_istft_options inverse = sqw_istft_defaults();
    inverse.n_fft = inverse.hop_length = 4;
    inverse.center = false;
    sqw_plan *stft, *istft;
    EXPECT(sqw_stft_create(&forward, &stft) == SQW_OK);
    EXPECT(sqw_istft_create(&inverse, &istft) == SQW_OK);

    sqw_tensor clip = sqw_vector(ramp, SQW_FLOAT32, 4), spectrum, restored;
    EXPECT(sqw_apply(stft, &clip, &spectrum) == SQW_OK);
    EXPECT(spectrum.dtype == SQW_COMPLEX64 && spectrum.shape[0] == 3 && spectrum.shape[1] == 1);
    EXPECT(holds(&spectrum, (float[]){10, 0, -2, 2, -2, 0}, 6));
    EXPECT(sqw_apply(istft, &spectrum, &restored) == SQW_OK);
    EXPECT(holds(&restored, ramp, 4));
    sqw_tensor_free(&spectrum);
    sqw_tensor_free(&restored);
    sqw_plan_destroy(stft);
    sqw_plan_destroy(istft);
}

static void features_through_saved_settings(void)
{
    sqw_features_options options = sqw_features_defaults();
    options.preset = "whisper";
    options.overrides = "n_mels=128";
    sqw_plan *plan;
    EXPECT(sqw_features_create(&options, &plan) == SQW_OK);
    char text[4096];
    size_t needed;
    EXPECT(sqw_features_settings(plan, text, sizeof text, &needed) == SQW_OK);
    sqw_plan_destroy(plan);

    options = sqw_features_defaults();
    options.settings = text;
    EXPECT(sqw_features_create(&options, &plan) == SQW_OK);
    sqw_features_info info = {.size = sizeof info};
    EXPECT(sqw_features_describe(plan, &info) == SQW_OK);
    EXPECT(info.sample_rate == 16000 && info.bands == 128 && !info.time_major);

    static const int16_t silence[480];
    float at_the_floor[128 * 3];
    for (int i = 0; i < 128 * 3; i++)
        at_the_floor[i] = -1.5F;
    sqw_tensor clip = sqw_vector(silence, SQW_INT16, 480), features;
    EXPECT(sqw_apply(plan, &clip, &features) == SQW_OK);
    EXPECT(holds(&features, at_the_floor, sizeof at_the_floor / sizeof(float)));
    sqw_tensor_free(&features);
    sqw_plan_destroy(plan);
}

static void convolve_the_long_way(const sqw_plan *plan)
{
    sqw_tensor input = sqw_ragged(sqw_matrix(ramp, SQW_FLOAT32, 5, 1), 3, offsets), output;
    int64_t output_offsets[4];
    float values[5];
    EXPECT(sqw_output_shape(plan, &input, &output) == SQW_OK);
    EXPECT(output.sequences == 3 && sqw_tensor_bytes(&output) == sizeof values);
    EXPECT(sqw_output_offsets(plan, &input, output_offsets) == SQW_OK);
    output.data = values;
    output.offsets = output_offsets;

    sqw_args args = sqw_args_defaults();
    args.input = &input;
    args.output = &output;
    args.threads = 1;
    EXPECT(sqw_workspace_size(plan, &args, &args.workspace_size) == SQW_OK);
    args.workspace = malloc(args.workspace_size + 1);
    EXPECT(sqw_run(plan, &args) == SQW_OK);
    EXPECT(holds(&output, (float[]){8, 14, 8, 23, 14}, 5));
    free(args.workspace);
}

static void convolve_a_stream(const sqw_plan *plan)
{
    sqw_streamer *streamer;
    EXPECT(sqw_streamer_create(plan, &streamer) == SQW_OK);
    float values[3];
    int64_t rows;
    const sqw_tensor chunk = sqw_matrix(ramp, SQW_FLOAT32, 3, 1);
    const sqw_tensor all = sqw_matrix(values, SQW_FLOAT32, 3, 1);
    const sqw_tensor last = sqw_matrix(values + 2, SQW_FLOAT32, 1, 1);
    EXPECT(sqw_streamer_push(streamer, &chunk, &all, &rows) == SQW_OK && rows == 2);
    EXPECT(sqw_streamer_flush(streamer, SQW_AUTO, &last, &rows) == SQW_OK && rows == 1);
    EXPECT(holds(&all, (float[]){8, 14, 8}, 3));
    sqw_streamer_destroy(streamer);
}

static void convolve(void)
{
    const sqw_tensor weight = sqw_dense(ramp, SQW_FLOAT32, 3, (int64_t[]){3, 1, 1});
    sqw_sequence_conv_options options = sqw_sequence_conv_defaults();
    options.weight = &weight;
    options.act = "relu";
    sqw_plan *plan;
    EXPECT(sqw_sequence_conv_create(&options, &plan) == SQW_OK);
    convolve_the_long_way(plan);
    convolve_a_stream(plan);
    sqw_plan_destroy(plan);
}

static void pool(void)
{
    sqw_sequence_pool_options options = sqw_sequence_pool_defaults();
    options.pool_type = "average";
    options.pad_value = -1;
    sqw_plan *plan;
    EXPECT(sqw_sequence_pool_create(&options, &plan) == SQW_OK);
    sqw_tensor input = sqw_ragged(sqw_matrix(ramp, SQW_FLOAT32, 5, 1), 3, offsets), pooled;
    EXPECT(sqw_apply(plan, &input, &pooled) == SQW_OK);
    EXPECT(holds(&pooled, (float[]){2, -1, 4.5F}, 3));
    sqw_tensor_free(&pooled);
    sqw_plan_destroy(plan);
}

int main(void)
{
    pad_and_its_gradient();
    transform_and_invert();
    features_through_saved_settings();
    convolve();
    pool();
    puts("ok");
    return 0;
}
