/* Long work and absurd requests, under a cap on the process's memory. */
#include <math.h>

#include "support/cap.h"
#include "support/specimens.h"
#include "support/spectral.h"
#include "support/support.h"

static void a_million_calls_leave_nothing_behind(void **state)
{
    (void)state;
    require_cpu();
    const sqw_stft_options options = stft_options(8, 4);
    const sqw_plan *plan = stft_plan(&options);
    const sqw_tensor *clips =
        as_ragged(random_tensor(SQW_FLOAT32, SHAPE(12), STRIDED), OFFSETS(0, 5, 12));
    cap_growth(MEGABYTE);
    for (int call = 0; call < 1000000; call++) {
        sqw_tensor result;
        assert_ok(sqw_apply(plan, clips, &result));
        sqw_tensor_free(&result);
    }

    for (const specimen *s = next_specimen(NULL); s; s = next_specimen(s)) {
        plan = specimen_plan(s);
        const sqw_tensor *clip = specimen_clip(s, s->rows / 10, CONTIGUOUS);
        const sqw_args forward = forward_args(plan, clip), backward = backward_args(plan, clip);
        size_t workspace;
        assert_ok(sqw_workspace_size(plan, &forward, &workspace));
        cap_growth(workspace + (size_t)2 * MEGABYTE);
        for (int call = 0; call < 5000; call++) {
            assert_ok(sqw_run(plan, &forward));
            assert_ok(sqw_backward(plan, &backward));
        }
    }
}

static void a_stream_may_run_past_2_to_the_32_samples(void **state)
{
    (void)state;
    require_cpu();
    enum { CHUNK = 160000, FRAMES = 10, PUSHES = 27000 }; /* three days at 16 kHz */
    const sqw_plan *plan = preset_plan("kaldi", "hop_length=16000");
    sqw_streamer *streamer = new_streamer(plan);
    const sqw_tensor *chunk = random_tensor(SQW_FLOAT32, SHAPE(CHUNK), CONTIGUOUS);
    const sqw_tensor *expected = run_forward(plan, chunk, CONTIGUOUS);
    const sqw_tensor *room = new_like(expected, CONTIGUOUS);
    cap_growth(MEGABYTE);
    for (int push = 0; push < PUSHES; push++) {
        int64_t rows;
        assert_ok(sqw_streamer_push(streamer, chunk, room, &rows));
        assert_int_equal(rows, FRAMES);
        assert_same_bits(room, expected);
    }
}

static void three_hours_need_the_output_and_ten_megabytes(void **state)
{
    (void)state;
    require_cpu();
    static const char *const presets[] = {"whisper", "kaldi", "nemo", "librosa", "torchaudio"};
    for (int64_t p = 0; p < 2 * COUNT(presets); p++) {
        describe_case("%s", presets[p / 2]);
        const sqw_plan *plan = preset_plan(presets[p / 2], p % 2 ? "dtype=float16" : NULL);
        sqw_features_info info = {.size = sizeof info};
        assert_ok(sqw_features_describe(plan, &info));
        sqw_tensor *clip = tensor_of(SQW_INT16, SHAPE(1), VALUES(1000)), result;
        clip->shape[0] = 3 * 3600 * info.sample_rate;
        clip->strides[0] = 0;
        assert_ok(sqw_output_shape(plan, clip, &result));

        cap_growth(sqw_tensor_bytes(&result) + (size_t)10 * MEGABYTE);
        assert_ok(sqw_apply(plan, clip, &result));
        assert_true(isfinite(get_scalar(&result, scalar_count(&result) - 1)));
        sqw_tensor_free(&result);
        release_all();
    }
}

static void legal_requests_that_do_not_fit_are_refused(void **state)
{
    (void)state;
    require_cpu();
    const sqw_tensor *clip = random_tensor(SQW_FLOAT32, SHAPE(100), CONTIGUOUS);
    cap_growth((size_t)2 * MEGABYTE);
    sqw_plan *plan;
    sqw_tensor result;
    const sqw_stft_options largest = stft_options(SQW_MAX_N_FFT - 3, 1);
    assert_refused(sqw_stft_create(&largest, &plan), SQW_OUT_OF_MEMORY, "cannot allocate");
    assert_refused(sqw_apply(preset_plan("whisper", "pad_to=1000000000000"), clip, &result),
                   SQW_OUT_OF_MEMORY, "cannot allocate");

    sqw_tensor weight = sqw_dense(clip->data, SQW_FLOAT32, SHAPE(1, INT64_C(1) << 40, 1));
    weight.strides[0] = weight.strides[1] = 0;
    sqw_sequence_conv_options endless = sqw_sequence_conv_defaults();
    endless.weight = &weight;
    assert_refused(sqw_sequence_conv_create(&endless, &plan), SQW_OUT_OF_MEMORY, "cannot allocate");

    sqw_mirror_pad_options padding = sqw_mirror_pad_defaults();
    padding.repeat = true;
    padding.paddings[0][1] = INT64_C(1) << 40;
    assert_ok(sqw_mirror_pad_create(&padding, &plan));
    assert_refused(sqw_apply(arena_plan(plan), clip, &result), SQW_OUT_OF_MEMORY,
                   "cannot allocate");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(legal_requests_that_do_not_fit_are_refused),
        TEST(a_million_calls_leave_nothing_behind),
        TEST(a_stream_may_run_past_2_to_the_32_samples),
        TEST(three_hours_need_the_output_and_ten_megabytes),
    };
    return RUN_TESTS(tests, argc, argv);
}
