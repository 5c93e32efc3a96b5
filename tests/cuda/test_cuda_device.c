/* What only a GPU has: a device copy of the offsets, streams, graphs, grids and other GPUs. */
#include <cuda_runtime_api.h>
#include <stdio.h>

#include "support/specimens.h"
#include "support/spectral.h"
#include "support/support.h"

/* A pass whose tensors and workspace stay on the device. */
typedef struct resident_pass {
    const sqw_plan *plan;
    sqw_args host, moved;
} resident_pass;

static resident_pass make_resident(const sqw_plan *plan, sqw_args host)
{
    resident_pass pass = {plan, host, args_on_device(&host)};
    size_t bytes;
    assert_ok((host.grad_output ? sqw_backward_workspace_size
                                : sqw_workspace_size)(plan, &pass.moved, &bytes));
    add_workspace(&pass.moved, bytes);
    return pass;
}

static sqw_status enqueue(const resident_pass *pass)
{
    return (pass->host.grad_output ? sqw_backward : sqw_run)(pass->plan, &pass->moved);
}

static const sqw_tensor *result_of(const resident_pass *pass)
{
    const bool backward = pass->host.grad_output;
    const sqw_tensor *result = backward ? pass->host.grad_input : pass->host.output;
    from_device(result, backward ? pass->moved.grad_input : pass->moved.output);
    return result;
}

static const sqw_tensor *plain_result(const sqw_plan *plan, const sqw_args *args)
{
    return args->grad_output ? run_backward(plan, args->input, args->grad_output, CONTIGUOUS)
                             : run_forward(plan, args->input, CONTIGUOUS);
}

static void what_only_the_cpu_has_is_refused_by_name(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"use_energy", "true"}, {"n_mfcc", "3"}, {"deltas", "1"}, {"stack_frames", "2"},
        {"stack_step", "2"},    {"mean", "1"},   {"std", "2"},    {"pad_frames_to", "9"},
    };
    sqw_plan *plan;
    for (int64_t i = 0; i < COUNT(cases); i++) {
        char line[32];
        (void)snprintf(line, sizeof line, "%s=%s", cases[i][0], cases[i][1]);
        const sqw_features_options options = features_options("kaldi", line);
        assert_refused(sqw_features_create(&options, &plan), SQW_UNSUPPORTED, cases[i][0], "CPU");
    }
    sqw_stft_options options = stft_options(8, 2);
    make_window_complex(&options);
    assert_refused(sqw_stft_create(&options, &plan), SQW_UNSUPPORTED, "window", "complex");
}

static void offsets_arrive_whole(void **state)
{
    (void)state;
    static const int64_t counts[] = {1, 495, 496, 497, 5000};
    for (int64_t i = 0; i < COUNT(counts); i++) {
        const sqw_tensor *sent = random_tensor(SQW_INT64, SHAPE(counts[i]), CONTIGUOUS);
        const sqw_tensor *doomed = copy_of(sent, CONTIGUOUS), *arrived = new_like(sent, CONTIGUOUS);
        const sqw_tensor *moved = to_device(arrived);
        assert_ok(sqw_upload_offsets(doomed->data, counts[i], moved->data, test_device(),
                                     device_stream()));
        fill_with(doomed, 0);
        from_device(arrived, moved);
        assert_same_bits(arrived, sent);
    }
    int64_t one = 0;
    assert_refused(sqw_upload_offsets(&one, -1, &one, test_device(), NULL), SQW_INVALID_VALUE,
                   "-1");
    assert_refused(sqw_upload_offsets(&one, 1, NULL, test_device(), NULL), SQW_INVALID_VALUE,
                   "device_offsets");
    assert_refused(sqw_upload_offsets(&one, 1, &one, (sqw_device){SQW_CPU, 0}, NULL),
                   SQW_INVALID_VALUE, "cpu");
}

static void spoil_offsets(const sqw_tensor *moved)
{
    if (!moved || !moved->offsets)
        return;
    const int64_t count = moved->sequences + 1, rows = moved->shape[0];
    int64_t *wrong = arena_array(count, sizeof *wrong);
    const int64_t style = random_int(0, 4);
    for (int64_t s = 0; s < count; s++) {
        const int64_t extremes[] = {INT64_MIN, -1, 0, rows, rows + 1, INT64_C(1) << 40, INT64_MAX};
        const int64_t choices[] = {moved->offsets[s], 0, random_int(0, rows), RANDOM_PICK(extremes),
                                   moved->offsets[s] + random_int(-9, 9)};
        wrong[s] = choices[one_in(5) ? random_int(0, 4) : style];
    }
    assert_ok(sqw_upload_offsets(wrong, count, (int64_t *)moved->device_offsets, test_device(),
                                 device_stream()));
}

/* The guard pages of the emulator, or compute-sanitizer, catch a stray access. */
static void run_on_wrong_offsets(const sqw_plan *plan, sqw_args args)
{
    const resident_pass pass = make_resident(plan, args);
    for (int64_t round = 0; round < 2 + rounds(40); round++) {
        spoil_offsets(pass.moved.input);
        spoil_offsets(pass.moved.output);
        spoil_offsets(pass.moved.grad_input);
        spoil_offsets(pass.moved.grad_output);
        assert_ok(enqueue(&pass));
    }
    assert_gaps_untouched(result_of(&pass));
}

static void wrong_device_offsets_stay_in_bounds(void **state)
{
    (void)state;
    for (const specimen *s = next_specimen(NULL); s; s = next_specimen(s)) {
        const sqw_plan *plan = specimen_plan(s);
        const sqw_tensor *x = specimen_batch(s, 5, s->rows / 3, CONTIGUOUS);
        sqw_args forward = forward_args(plan, x), backward = backward_args(plan, x);
        forward.output = new_like(forward.output, STRIDED);
        backward.grad_input = new_like(x, STRIDED);
        if (strcmp(s->name, "sequence_conv") == 0) {
            forward.padding_data = backward.padding_data =
                random_tensor(s->dtype, SHAPE(2, s->columns), CONTIGUOUS);
            backward.grad_padding_data = new_like(forward.padding_data, CONTIGUOUS);
            backward.grad_bias = new_tensor(s->dtype, SHAPE(s->columns), CONTIGUOUS);
            backward.grad_weight =
                new_tensor(s->dtype, SHAPE(3, s->columns / s->size, s->columns), CONTIGUOUS);
        }
        run_on_wrong_offsets(plan, forward);
        run_on_wrong_offsets(plan, backward);
    }
    const sqw_plan *plan = preset_plan("nemo", "dtype=float16\ndynamic_range=40\npad_to=900");
    const sqw_tensor *x =
        as_ragged(random_tensor(SQW_FLOAT32, SHAPE(1000), CONTIGUOUS), OFFSETS(0, 700, 700, 1000));
    run_on_wrong_offsets(plan, forward_args(plan, x));
    run_on_wrong_offsets(plan, backward_args(plan, x));
}

/* Capture fails if the pass allocates, waits or leaves its stream. */
static void check_capture(const sqw_plan *plan, sqw_args args)
{
    const sqw_tensor *expected = plain_result(plan, &args);
    const resident_pass pass = make_resident(plan, args);
    cudaGraph_t graph;
    cudaGraphExec_t instance;
    assert_cuda_ok(cudaStreamBeginCapture(device_stream(), cudaStreamCaptureModeGlobal));
    const sqw_status status = enqueue(&pass);
    assert_cuda_ok(cudaStreamEndCapture(device_stream(), &graph));
    assert_ok(status);
    assert_cuda_ok(cudaDeviceSynchronize());
    assert_untouched(result_of(&pass));

    assert_cuda_ok(cudaGraphInstantiate(&instance, graph, 0));
    for (int launch = 0; launch < 2; launch++) {
        assert_cuda_ok(cudaGraphLaunch(instance, device_stream()));
        assert_same_bits(result_of(&pass), expected);
    }
    assert_cuda_ok(cudaGraphExecDestroy(instance));
    assert_cuda_ok(cudaGraphDestroy(graph));
}

static void passes_can_be_captured_in_a_graph(void **state)
{
    (void)state;
    for (const specimen *s = next_specimen(NULL); s; s = next_specimen(s)) {
        const sqw_plan *plan = specimen_plan(s);
        const sqw_tensor *x = specimen_batch(s, 3, s->rows / 3, CONTIGUOUS);
        check_capture(plan, forward_args(plan, x));
        check_capture(plan, backward_args(plan, x));
    }
}

/* The other tests use a stream of their own. */
static void the_default_stream_works(void **state)
{
    (void)state;
    const sqw_plan *plan = preset_plan("whisper", NULL);
    const sqw_args args = forward_args(plan, random_tensor(SQW_FLOAT32, SHAPE(900), CONTIGUOUS));
    resident_pass pass = make_resident(plan, args);
    pass.moved.stream = NULL;
    assert_ok(enqueue(&pass));
    assert_cuda_ok(cudaStreamSynchronize(NULL));
    assert_same_bits(result_of(&pass), plain_result(plan, &args));
}

static sqw_plan *small_plan(int index)
{
    if (index == 0) {
        const sqw_stft_options options = stft_options(4, 4);
        return stft_plan(&options);
    }
    if (index == 1)
        return preset_plan("torchaudio", "n_fft=4\nhop_length=4\nn_mels=0\ndynamic_range=3");
    sqw_plan *plan;
    if (index == 2) {
        sqw_mirror_pad_options options = sqw_mirror_pad_defaults();
        options.device = test_device();
        options.rank = 2;
        options.paddings[0][1] = 1;
        assert_ok(sqw_mirror_pad_create(&options, &plan));
    } else {
        sqw_sequence_conv_options options = sqw_sequence_conv_defaults();
        options.device = test_device();
        options.weight = tensor_of(SQW_FLOAT32, SHAPE(3, 1, 1), VALUES(0, 1, 2));
        assert_ok(sqw_sequence_conv_create(&options, &plan));
    }
    return arena_plan(plan);
}

/* One more than a grid's second axis can count. Each of these plans is exact on both devices. */
static void a_batch_of_65537_sequences_works(void **state)
{
    (void)state;
    const int64_t sequences = 65537;
    int64_t *offsets = arena_array(sequences + 1, sizeof *offsets);
    for (int64_t s = 0; s < sequences; s++)
        offsets[s + 1] = offsets[s] + 2 + s % 2;
    const sqw_tensor *rows = random_tensor(SQW_FLOAT32, SHAPE(offsets[sequences], 1), CONTIGUOUS);
    for (int index = 0; index < 4; index++) {
        describe_case("plan %d", index);
        const sqw_tensor *x =
            as_ragged(index < 2 ? selected(rows, 1, 0) : rows, sequences, offsets);
        choose_device(SQW_CPU);
        const sqw_tensor *expected = run_forward(small_plan(index), x, CONTIGUOUS);
        choose_device(SQW_CUDA);
        assert_same_bits(run_forward(small_plan(index), x, CONTIGUOUS), expected);
    }
}

static int current_device(void)
{
    int index;
    assert_cuda_ok(cudaGetDevice(&index));
    return index;
}

/* The emulator's second GPU also has less shared memory, and so other tiles. */
static void a_plan_runs_on_its_own_gpu(void **state)
{
    (void)state;
    int count;
    assert_cuda_ok(cudaGetDeviceCount(&count));
    if (count < 2)
        skip();
    sqw_features_options options = features_options("librosa", NULL);
    const sqw_tensor *x = random_tensor(SQW_FLOAT32, SHAPE(6000), CONTIGUOUS);
    const sqw_tensor *expected = run_forward(features_plan(&options), x, CONTIGUOUS);

    options.device.index = 1;
    const int64_t mark = arena_mark();
    const sqw_plan *plan = features_plan(&options);
    assert_int_equal(current_device(), 0);
    const sqw_tensor *y = new_like(expected, CONTIGUOUS);
    sqw_tensor input = *x, output = *y;
    input.device = output.device = options.device;
    assert_cuda_ok(cudaSetDevice(1));
    assert_cuda_ok(cudaMalloc(&input.data, sqw_tensor_bytes(x)));
    assert_cuda_ok(cudaMalloc(&output.data, sqw_tensor_bytes(y)));
    assert_cuda_ok(cudaMemcpy(input.data, x->data, sqw_tensor_bytes(x), cudaMemcpyDefault));
    assert_cuda_ok(cudaSetDevice(0));

    sqw_args args = sqw_args_defaults();
    args.input = to_device(x);
    args.output = &output;
    assert_refused(sqw_run(plan, &args), SQW_INVALID_VALUE, "input", "cuda:0", "cuda:1");
    args.input = &input;
    assert_ok(sqw_run(plan, &args));
    assert_int_equal(current_device(), 0);

    assert_cuda_ok(cudaSetDevice(1));
    assert_cuda_ok(cudaMemcpy(y->data, output.data, sqw_tensor_bytes(y), cudaMemcpyDefault));
    assert_cuda_ok(cudaFree(input.data));
    assert_cuda_ok(cudaFree(output.data));
    assert_cuda_ok(cudaSetDevice(0));
    assert_same_bits(y, expected);
    release_to(mark);
    assert_int_equal(current_device(), 0);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(what_only_the_cpu_has_is_refused_by_name),
        TEST(offsets_arrive_whole),
        TEST(wrong_device_offsets_stay_in_bounds),
        TEST(passes_can_be_captured_in_a_graph),
        TEST(the_default_stream_works),
        TEST(a_batch_of_65537_sequences_works),
        TEST(a_plan_runs_on_its_own_gpu),
    };
    return RUN_GPU_TESTS(tests, argc, argv);
}
