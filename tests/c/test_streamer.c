/* Streams give the offline bits, each row as soon as it is final. */
#include <math.h>

#include "reference/framing.h"
#include "reference/stft.h"
#include "support/recipes.h"
#include "support/specimens.h"
#include "support/spectral.h"
#include "support/support.h"

/* As a ragged batch, for a dense clip with no frames is an error. */
static sqw_tensor *offline(const sqw_plan *plan, const sqw_tensor *sequence)
{
    const sqw_tensor *batch = as_ragged(sequence, OFFSETS(0, sequence->shape[0]));
    return sequence_of(run_forward(plan, batch, CONTIGUOUS), 0);
}

static void check_stream(const sqw_plan *plan, const sqw_tensor *sequence)
{
    const int64_t longest = 1 + sequence->shape[0] / random_int(1, 8);
    assert_same_bits(stream_in_chunks(new_streamer(plan), sequence, longest, SQW_AUTO),
                     offline(plan, sequence));
}

static sqw_tensor *random_samples(sqw_dtype dtype, int64_t n_fft, int64_t hop_length)
{
    const int64_t length = random_int(0, one_in(3) ? n_fft : n_fft + 30 * hop_length);
    return random_tensor(dtype, SHAPE(length), CONTIGUOUS);
}

static void stft_streams_give_the_offline_bits(void **state)
{
    (void)state;
    require_cpu();
    for (int64_t round = rounds(200); round > 0; round--) {
        const sqw_stft_options o = random_stft_options(40);
        check_stream(stft_plan(&o),
                     random_samples(o.dtype, o.n_fft, reference_hop(o.hop_length, o.n_fft)));
        release_all();
    }
}

static void feature_streams_give_the_offline_bits(void **state)
{
    (void)state;
    require_cpu();
    static const sqw_dtype inputs[] = {SQW_FLOAT32, SQW_FLOAT64, SQW_INT16};
    static const sqw_dtype results[] = {SQW_FLOAT32, SQW_FLOAT64, SQW_FLOAT16};
    for (int64_t round = rounds(200); round > 0; round--) {
        const recipe r = random_full_recipe(40, false);
        const sqw_plan *plan = recipe_plan(&r, RANDOM_PICK(results));
        check_stream(plan, random_samples(RANDOM_PICK(inputs), r.n_fft, r.hop_length));
        release_all();
    }
}

static void istft_streams_give_the_offline_bits_at_any_length(void **state)
{
    (void)state;
    require_cpu();
    for (int64_t round = rounds(200); round > 0; round--) {
        sqw_istft_options options = random_istft_options(40);
        options.time_major = 1;
        const sqw_plan *plan = istft_plan(&options);
        const sqw_tensor model = spectrum_model(&options, random_int(0, one_in(3) ? 3 : 40));
        const sqw_tensor *frames = random_like(&model, CONTIGUOUS);
        check_stream(plan, frames);

        sqw_args args = forward_args(plan, frames);
        const int64_t length = args.output->shape[0] + random_int(0, 2 * options.n_fft);
        args.output = new_tensor(args.output->dtype, SHAPE(length), CONTIGUOUS);
        assert_ok(try_run(plan, &args));
        assert_same_bits(stream_in_chunks(new_streamer(plan), frames, 9, length), args.output);
        release_all();
    }
}

/* A streamer's buffer holds some 65,536 scalars, and only a longer stream makes it forget any. */
static void long_streams_keep_what_they_will_read(void **state)
{
    (void)state;
    require_cpu();
    for (int64_t round = rounds(8); round > 0; round--) {
        recipe r = random_full_recipe(200, false);
        r.hop_length += 30;
        check_stream(recipe_plan(&r, SQW_FLOAT32),
                     random_tensor(SQW_INT16, SHAPE(140000), CONTIGUOUS));

        sqw_stft_options forward = random_stft_options(200);
        forward.hop_length = random_int(60, 300);
        check_stream(stft_plan(&forward), random_tensor(forward.dtype, SHAPE(70000), CONTIGUOUS));

        const sqw_istft_options inverse = random_istft_options(200);
        sqw_tensor model = spectrum_model(&inverse, 1);
        model.shape[0] += 70000 / model.shape[1];
        check_stream(istft_plan(&inverse), random_like(&model, CONTIGUOUS));
        release_all();
    }
}

/* What truncation drops is not kept, though it counts for the peak. */
static void long_streams_go_past_the_rows_they_need(void **state)
{
    (void)state;
    require_cpu();
    static const char *const overrides[] = {"pad_frames_to=9\ntruncate=true\ndeltas=2",
                                            "pad_to=3000\ntruncate=true\ndeltas=1\nstack_frames=4"};
    const sqw_tensor *clip = random_tensor(SQW_FLOAT32, SHAPE(150000), CONTIGUOUS);
    set_scalar(clip, 149990, 1e4);
    for (int64_t i = 0; i < COUNT(overrides); i++) {
        const sqw_plan *plan = preset_plan("whisper", overrides[i]);
        sqw_streamer *streamer;
        int passes;
        assert_ok(sqw_streamer_create_multipass(plan, &streamer, &passes));
        (void)stream_in_chunks(arena_streamer(streamer), clip, 50000, SQW_AUTO);
        assert_same_bits(stream_in_chunks(streamer, clip, 50000, SQW_AUTO), offline(plan, clip));
    }
}

static void a_complex_window_can_be_streamed(void **state)
{
    (void)state;
    require_cpu();
    for (int64_t round = rounds(30); round > 0; round--) {
        sqw_stft_options options = random_stft_options(40);
        make_window_complex(&options);
        check_stream(stft_plan(&options), random_tensor(options.dtype, SHAPE(200), CONTIGUOUS));
        release_all();
    }
}

static void rows_wait_only_for_the_frames_they_read(void **state)
{
    (void)state;
    require_cpu();
    sqw_streamer *streamer = new_streamer(preset_plan("kaldi_mfcc", "deltas=2\nstack_frames=3"));
    const sqw_tensor *clip = random_tensor(SQW_FLOAT32, SHAPE(400 + 6 * 160), CONTIGUOUS);
    assert_int_equal(push_chunk(streamer, sliced(clip, 0, 0, clip->shape[0] - 1))->shape[0], 0);
    assert_int_equal(push_chunk(streamer, sliced(clip, 0, 0, 1))->shape[0], 1);
    assert_int_equal(flush_stream(streamer, SQW_AUTO)->shape[0], 1);
}

static void a_stream_keeps_the_sample_before_a_frame_for_pre_emphasis(void **state)
{
    (void)state;
    require_cpu();
    check_stream(preset_plan("nemo", "clip_norm=none\nwindow=hamming"),
                 random_tensor(SQW_INT16, SHAPE(70000), CONTIGUOUS));
}

/* With a window of whole hops and one sample, the oldest frame reaches just one sample ahead. */
static void an_istft_stream_keeps_a_frame_for_its_last_sample(void **state)
{
    (void)state;
    require_cpu();
    const sqw_istft_options options = istft_options(65, 32);
    check_stream(istft_plan(&options), random_tensor(SQW_COMPLEX64, SHAPE(2100, 33), CONTIGUOUS));
}

/* Rows are final if every way of going on, up to `ahead` more, gives them too. The input goes on
 * with NaNs, which show in every row that reads one. */
static int64_t final_rows(const sqw_plan *plan, const sqw_tensor *seen, int64_t ahead)
{
    const int64_t mark = arena_mark(), length = seen->shape[0];
    sqw_tensor model = *seen;
    model.shape[0] += ahead;
    const sqw_tensor *longest = new_like(&model, CONTIGUOUS), *ended = offline(plan, seen);
    copy_elements(sliced(longest, 0, 0, length), seen);

    int64_t rows = ended->shape[0];
    const size_t row_bytes = (size_t)ended->strides[0] * sqw_dtype_size(ended->dtype);
    for (int64_t more = 1; more <= ahead; more++) {
        const int64_t offsets[] = {0, length + more};
        const sqw_tensor batch = sqw_ragged(*sliced(longest, 0, 0, length + more), 1, offsets);
        sqw_tensor other;
        assert_ok(sqw_apply(plan, &batch, &other));
        while (rows && memcmp(other.data, ended->data, (size_t)rows * row_bytes) != 0)
            rows--;
        sqw_tensor_free(&other);
    }
    release_to(mark);
    return rows;
}

static void check_latency(const sqw_plan *plan, const sqw_tensor *sequence, int64_t ahead)
{
    sqw_streamer *streamer = new_streamer(plan);
    int64_t returned = 0;
    for (int64_t seen = 1; seen <= sequence->shape[0]; seen++) {
        returned += push_chunk(streamer, sliced(sequence, 0, seen - 1, seen))->shape[0];
        const int64_t final = final_rows(plan, sliced(sequence, 0, 0, seen), ahead);
        if (returned != final)
            FAIL("after %" PRId64 " inputs %" PRId64 " rows are final, but %" PRId64 " came back",
                 seen, final, returned);
    }
}

static void frames_come_as_soon_as_they_are_final(void **state)
{
    (void)state;
    require_cpu();
    for (int64_t round = rounds(80); round > 0; round--) {
        sqw_stft_options options = random_stft_options(9);
        options.dtype = is_complex(options.dtype) ? SQW_COMPLEX64 : SQW_FLOAT32;
        check_latency(stft_plan(&options), random_tensor(options.dtype, SHAPE(16), CONTIGUOUS), 10);

        recipe r = random_recipe(9, false);
        r.n_mels = 0;
        r.filterbank = NULL;
        check_latency(recipe_plan(&r, SQW_FLOAT32),
                      random_tensor(SQW_FLOAT32, SHAPE(16), CONTIGUOUS), 10);
        release_all();
    }
}

static void samples_come_as_soon_as_they_are_final(void **state)
{
    (void)state;
    require_cpu();
    for (int64_t round = rounds(100); round > 0; round--) {
        sqw_istft_options options = random_istft_options(12);
        options.window = "hamming"; /* a sample under only zeros of the window is 0 regardless */
        options.window_values = NULL;
        const sqw_tensor model = spectrum_model(&options, 6);
        check_latency(istft_plan(&options), random_like(&model, CONTIGUOUS), options.n_fft);
        release_all();
    }
}

static void several_passes_serve_whole_clip_options(void **state)
{
    (void)state;
    require_cpu();
    for (int64_t round = rounds(200); round > 0; round--) {
        const recipe r = random_full_recipe(40, true);
        const sqw_plan *plan = recipe_plan(&r, one_in(4) ? SQW_BFLOAT16 : SQW_FLOAT32);
        sqw_streamer *streamer;
        int passes;
        assert_ok(sqw_streamer_create_multipass(plan, &streamer, &passes));
        arena_streamer(streamer);
        assert_in_range(passes, 1, r.clip_norm || r.log_ref || r.dynamic_range > 0 ? 3 : 1);
        for (int use = 0; use < 2; use++) {
            const sqw_tensor *clip = random_samples(SQW_FLOAT32, r.n_fft, 3 * r.hop_length);
            const int64_t longest = 1 + clip->shape[0] / 2;
            for (int pass = 1; pass < passes; pass++)
                assert_int_equal(stream_in_chunks(streamer, clip, longest, SQW_AUTO)->shape[0], 0);
            assert_same_bits(stream_in_chunks(streamer, clip, longest, SQW_AUTO),
                             offline(plan, clip));
            sqw_streamer_reset(streamer);
        }
        release_all();
    }
}

/* With pad_to, frames that lie wholly in the centre's zeros are final before any sample comes. */
static void an_empty_chunk_returns_the_rows_it_announces(void **state)
{
    (void)state;
    require_cpu();
    const sqw_plan *plan = preset_plan("librosa", "n_fft=8\nwin_length=2\nwindow_align=left\n"
                                                  "hop_length=1\nn_mels=0\npad_to=5");
    sqw_streamer *streamer;
    int passes;
    assert_ok(sqw_streamer_create_multipass(plan, &streamer, &passes));
    const sqw_tensor *nothing = new_tensor(SQW_FLOAT32, SHAPE(0), CONTIGUOUS);
    assert_same_bits(stream_in_chunks(arena_streamer(streamer), nothing, 1, SQW_AUTO),
                     offline(plan, nothing));
}

static void whole_clip_options_are_refused_by_name(void **state)
{
    (void)state;
    require_cpu();
    sqw_streamer *streamer;
    assert_refused(sqw_streamer_create(preset_plan("whisper", NULL), &streamer), SQW_INVALID_VALUE,
                   "dynamic_range");
    assert_refused(sqw_streamer_create(preset_plan("nemo", NULL), &streamer), SQW_INVALID_VALUE,
                   "clip_norm");
    assert_refused(sqw_streamer_create(preset_plan("kaldi", "pad_to=800"), &streamer),
                   SQW_INVALID_VALUE, "pad_to");
    assert_refused(
        sqw_streamer_create(preset_plan("whisper", "log_ref=max\npad_frames_to=9"), &streamer),
        SQW_INVALID_VALUE, "dynamic_range, log_ref and pad_frames_to");
    sqw_stft_options circular = stft_options(8, 2);
    circular.pad_mode = "circular";
    assert_refused(sqw_streamer_create(stft_plan(&circular), &streamer), SQW_INVALID_VALUE,
                   "pad_mode", "circular");
    const sqw_tensor *clip = random_tensor(SQW_FLOAT32, SHAPE(2000), CONTIGUOUS);
    check_stream(preset_plan("whisper", "dynamic_range=none"), clip);
    check_stream(preset_plan("nemo", "clip_norm=none"), clip);
}

static void a_refused_call_consumes_nothing(void **state)
{
    (void)state;
    require_cpu();
    for (const specimen *s = next_specimen(NULL); s; s = next_specimen(s)) {
        const sqw_plan *plan = specimen_plan(s);
        sqw_streamer *streamer;
        if (!s->streams) {
            assert_int_not_equal(sqw_streamer_create(plan, &streamer), SQW_OK);
            continue;
        }
        streamer = new_streamer(plan);
        const sqw_tensor *clip = specimen_clip(s, s->rows, CONTIGUOUS);
        const sqw_tensor *room = new_output(plan, clip, CONTIGUOUS);
        sqw_tensor shape, wrong = *clip;
        int64_t rows;
        assert_ok(sqw_streamer_push_shape(streamer, clip, &shape));
        assert_refused(sqw_streamer_push(streamer, clip, sliced(room, 0, 1, shape.shape[0]), &rows),
                       SQW_INVALID_VALUE, "output");
        assert_refused(sqw_streamer_push(streamer, clip, NULL, &rows), SQW_INVALID_VALUE, "NULL");
        assert_refused(
            sqw_streamer_push(streamer, as_ragged(clip, OFFSETS(0, s->rows)), room, &rows),
            SQW_INVALID_VALUE, "ragged");
        wrong.data = room->data;
        assert_refused(sqw_streamer_push(streamer, &wrong, room, &rows), SQW_INVALID_VALUE,
                       "overlaps");
        wrong.dtype = SQW_INT8;
        assert_refused(sqw_streamer_push(streamer, &wrong, room, &rows), SQW_INVALID_TYPE, "int8");
        assert_refused(sqw_streamer_flush(streamer, -1, room, &rows), SQW_INVALID_VALUE, "length");
        assert_untouched(room);
        assert_same_bits(stream_in_chunks(streamer, clip, s->rows, SQW_AUTO), offline(plan, clip));
    }
}

static void only_a_reset_follows_a_flush(void **state)
{
    (void)state;
    require_cpu();
    for (const specimen *s = next_specimen(NULL); s; s = next_specimen(s)) {
        if (!s->streams)
            continue;
        const sqw_plan *plan = specimen_plan(s);
        sqw_streamer *streamer = new_streamer(plan);
        const sqw_tensor *clip = specimen_clip(s, s->rows, CONTIGUOUS);
        const sqw_tensor *room = new_output(plan, clip, CONTIGUOUS);
        int64_t rows;
        assert_int_equal(flush_stream(streamer, SQW_AUTO)->shape[0], 0);
        assert_refused(sqw_streamer_push(streamer, clip, room, &rows), SQW_INVALID_VALUE, "reset");
        assert_refused(sqw_streamer_flush(streamer, SQW_AUTO, room, &rows), SQW_INVALID_VALUE,
                       "reset");
        sqw_streamer_reset(streamer);
        push_chunk(streamer, new_like(clip, CONTIGUOUS));
        sqw_streamer_reset(streamer);
        assert_same_bits(stream_in_chunks(streamer, clip, s->rows, SQW_AUTO), offline(plan, clip));
    }
}

static void a_length_cannot_take_back_samples(void **state)
{
    (void)state;
    require_cpu();
    const sqw_istft_options options = istft_options(8, 2);
    sqw_streamer *streamer = new_streamer(istft_plan(&options));
    assert_shape(push_chunk(streamer, random_tensor(SQW_COMPLEX64, SHAPE(9, 5), STRIDED)),
                 SHAPE(14));
    sqw_tensor shape;
    assert_refused(sqw_streamer_flush_shape(streamer, 13, &shape), SQW_INVALID_VALUE, "13", "14");
    assert_shape(flush_stream(streamer, 15), SHAPE(1));
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(stft_streams_give_the_offline_bits),
        TEST(feature_streams_give_the_offline_bits),
        TEST(istft_streams_give_the_offline_bits_at_any_length),
        TEST(long_streams_keep_what_they_will_read),
        TEST(long_streams_go_past_the_rows_they_need),
        TEST(a_complex_window_can_be_streamed),
        TEST(rows_wait_only_for_the_frames_they_read),
        TEST(a_stream_keeps_the_sample_before_a_frame_for_pre_emphasis),
        TEST(an_istft_stream_keeps_a_frame_for_its_last_sample),
        TEST(frames_come_as_soon_as_they_are_final),
        TEST(samples_come_as_soon_as_they_are_final),
        TEST(several_passes_serve_whole_clip_options),
        TEST(an_empty_chunk_returns_the_rows_it_announces),
        TEST(whole_clip_options_are_refused_by_name),
        TEST(a_refused_call_consumes_nothing),
        TEST(only_a_reset_follows_a_flush),
        TEST(a_length_cannot_take_back_samples),
    };
    return RUN_TESTS(tests, argc, argv);
}
