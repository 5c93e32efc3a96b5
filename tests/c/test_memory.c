/* Workspaces and allocations. */
#include "c/chain_cases.h"
#include "support/heap.h"
#include "support/specimens.h"
#include "support/support.h"

static bool succeeded_or_lacked_memory(sqw_status status)
{
    heap.watching = false;
    if (status != SQW_OK)
        assert_refused(status, SQW_OUT_OF_MEMORY, "cannot allocate");
    return status == SQW_OK;
}

typedef struct usage {
    const specimen *s;
    sqw_args backward;
} usage;

static bool use_every_verb(const void *context)
{
    const specimen *s = ((const usage *)context)->s;
    const sqw_args *backward = &((const usage *)context)->backward;
    sqw_plan *plan = NULL;
    sqw_streamer *streamer = NULL;
    sqw_tensor result = {0};
    int passes;
    sqw_status status = s->create(s, &plan);
    if (status == SQW_OK)
        status = sqw_apply(plan, backward->input, &result);
    if (status == SQW_OK && (s->streams || strcmp(s->name, "features") == 0))
        status = sqw_streamer_create_multipass(plan, &streamer, &passes);
    if (status == SQW_OK)
        status = sqw_backward(plan, backward);
    sqw_tensor_free(&result);
    sqw_streamer_destroy(streamer);
    sqw_plan_destroy(plan);
    if (succeeded_or_lacked_memory(status))
        return true;
    assert_untouched(backward->grad_input);
    return false;
}

static void every_allocation_may_fail(void **state)
{
    (void)state;
    require_cpu();
    for (const specimen *s = next_specimen(NULL); s; s = next_specimen(s)) {
        const sqw_tensor *batch = specimen_batch(s, 2, s->rows / 4, CONTIGUOUS);
        fail_each_allocation(use_every_verb, &(usage){s, backward_args(specimen_plan(s), batch)});
    }
}

static bool save_and_load(const void *options)
{
    sqw_plan *plan = NULL, *loaded = NULL;
    char text[2000];
    size_t needed;
    sqw_features_options saved = sqw_features_defaults();
    saved.settings = text;
    sqw_status status = sqw_features_create(options, &plan);
    if (status == SQW_OK)
        status = sqw_features_settings(plan, text, sizeof text, &needed);
    if (status == SQW_OK)
        status = sqw_features_create(&saved, &loaded);
    sqw_plan_destroy(plan);
    sqw_plan_destroy(loaded);
    return succeeded_or_lacked_memory(status);
}

static void every_allocation_for_own_arrays_may_fail(void **state)
{
    (void)state;
    require_cpu();
    const float values[] = {0.25F, 0.5F, 1, 1, 0.5F, 0.25F};
    const sqw_tensor window = sqw_vector(values, SQW_FLOAT32, 4);
    const sqw_tensor bank = sqw_matrix(values, SQW_FLOAT32, 2, 3);
    sqw_features_options options = sqw_features_defaults();
    options.preset = "torchaudio";
    options.overrides = "n_fft=4";
    options.window_values = &window;
    options.filterbank = &bank;
    fail_each_allocation(save_and_load, &options);
}

static void give_workspace(sqw_args *args, size_t bytes)
{
    args->workspace = arena_guarded(bytes);
    args->workspace_size = bytes;
}

static void a_run_with_a_workspace_allocates_nothing(void **state)
{
    (void)state;
    require_cpu();
    for (const specimen *s = next_specimen(NULL); s; s = next_specimen(s)) {
        const sqw_plan *plan = specimen_plan(s);
        const sqw_tensor *batch = specimen_batch(s, 5, s->rows, STRIDED);
        sqw_args forward = forward_args(plan, batch), backward = backward_args(plan, batch);
        size_t bytes;
        assert_ok(sqw_workspace_size(plan, &forward, &bytes));
        give_workspace(&forward, bytes);
        assert_ok(sqw_backward_workspace_size(plan, &backward, &bytes));
        give_workspace(&backward, bytes);

        watch_heap(0);
        const bool failed = sqw_run(plan, &forward) || sqw_backward(plan, &backward);
        heap.watching = false;
        assert_false(failed);
        assert_int_equal(heap.requests, 0);
    }
}

static void a_stream_allocates_nothing(void **state)
{
    (void)state;
    require_cpu();
    for (const specimen *s = next_specimen(NULL); s; s = next_specimen(s)) {
        if (!s->streams)
            continue;
        const sqw_plan *plan = specimen_plan(s);
        sqw_streamer *streamer = new_streamer(plan);
        const sqw_tensor *chunk = specimen_clip(s, s->rows, STRIDED);
        const sqw_tensor *room =
            new_output(plan, specimen_clip(s, 2 * s->rows, CONTIGUOUS), STRIDED);
        int64_t rows;
        bool failed = false;
        watch_heap(0);
        for (int push = 0; push < 20; push++)
            failed |= sqw_streamer_push(streamer, chunk, room, &rows) != SQW_OK;
        failed |= sqw_streamer_flush(streamer, SQW_AUTO, room, &rows) != SQW_OK;
        sqw_streamer_reset(streamer);
        heap.watching = false;
        assert_false(failed);
        assert_int_equal(heap.requests, 0);
    }
}

typedef struct chain_usage {
    sqw_plan *steps[3];
    const sqw_tensor *input, *gradient;
} chain_usage;

static bool use_a_chain(const void *context)
{
    const chain_usage *given = context;
    sqw_plan *sum = NULL, *loaded = NULL, *chain = NULL;
    sqw_stream_pool *pool = NULL;
    sqw_tensor result = {0};
    _Alignas(8) char file[2000];
    size_t size;
    sqw_args args = sqw_args_defaults();
    args.input = args.grad_output = given->input;
    args.grad_input = given->gradient;
    sqw_status status = sqw_sum_create(given->steps, 3, 0.5, &sum);
    if (status == SQW_OK)
        status = sqw_chain_create(STEPS(given->steps[0], given->steps[1], sum), &chain);
    if (status == SQW_OK)
        status = sqw_chain_write(chain, file, sizeof file, &size);
    if (status == SQW_OK)
        status = sqw_chain_read(file, size, &loaded);
    if (status == SQW_OK)
        status = sqw_apply(loaded, given->input, &result);
    if (status == SQW_OK)
        status = sqw_backward(loaded, &args);
    if (status == SQW_OK)
        status = sqw_stream_pool_create(given->steps[0], 3, NULL, &pool);
    sqw_stream_pool_destroy(pool);
    sqw_tensor_free(&result);
    sqw_plan_destroy(sum);
    sqw_plan_destroy(chain);
    sqw_plan_destroy(loaded);
    return succeeded_or_lacked_memory(status);
}

static void every_allocation_of_a_chain_may_fail(void **state)
{
    (void)state;
    require_cpu();
    const sqw_tensor *input = random_tensor(SQW_FLOAT32, SHAPE(2, 5, 2), CONTIGUOUS);
    const chain_usage given = {{plain_conv(1, 2, 2, 1),
                                PLAN("activation", sqw_text_value("act", "tanh")),
                                PLAN("sequence_norm", sqw_text_value("kind", "instance"))},
                               input,
                               new_like(input, CONTIGUOUS)};
    fail_each_allocation(use_a_chain, &given);
}

static void a_pool_allocates_nothing(void **state)
{
    (void)state;
    require_cpu();
    sqw_stream_pool *pool;
    assert_ok(sqw_stream_pool_create(random_network(SQW_FLOAT32, 3, true)->plan, 3, NULL, &pool));
    const sqw_tensor *chunks =
        as_ragged(random_tensor(SQW_FLOAT32, SHAPE(90, 3), STRIDED), OFFSETS(0, 20, 20, 90));
    sqw_tensor shape;
    assert_ok(sqw_stream_pool_push_shape(pool, chunks, &shape));
    shape.shape[0] = 5000;
    const sqw_tensor *room = new_like(&shape, CONTIGUOUS);
    int64_t offsets[4], rows;
    bool failed = false;
    watch_heap(0);
    for (int push = 0; push < 20; push++)
        failed |= sqw_stream_pool_push(pool, chunks, room, offsets) != SQW_OK;
    failed |=
        sqw_stream_pool_flush(pool, 2, SQW_AUTO, room, &rows) || sqw_stream_pool_reset(pool, 2);
    heap.watching = false;
    sqw_stream_pool_destroy(pool);
    assert_false(failed);
    assert_int_equal(heap.requests, 0);
}

static size_t workspace_for(const sqw_plan *plan, const sqw_tensor *model, int64_t rows)
{
    const int64_t offsets[] = {0, rows, rows, 2 * rows}, shape[] = {2 * rows, model->shape[1]};
    sqw_tensor batch = sqw_ragged(sqw_dense(NULL, model->dtype, model->rank, shape), 3, offsets);
    batch.device = test_device();
    sqw_args args = sqw_args_defaults();
    args.input = &batch;
    args.threads = 2;
    size_t bytes;
    assert_ok(sqw_workspace_size(plan, &args, &bytes));
    return bytes;
}

static void the_workspace_does_not_depend_on_lengths(void **state)
{
    (void)state;
    for (const specimen *s = next_specimen(NULL); s; s = next_specimen(s)) {
        const sqw_plan *plan = specimen_plan(s);
        const sqw_tensor *model = specimen_clip(s, 1, CONTIGUOUS);
        const size_t bytes = workspace_for(plan, model, 1);
        assert_int_equal(workspace_for(plan, model, s->rows), bytes);
        assert_int_equal(workspace_for(plan, model, INT64_C(1) << 36), bytes);
        assert_true(bytes < 10000000);
    }
}

static void a_run_uses_the_threads_that_fit_its_workspace(void **state)
{
    (void)state;
    require_cpu();
    for (const specimen *s = next_specimen(NULL); s; s = next_specimen(s)) {
        const sqw_plan *plan = specimen_plan(s);
        sqw_args args = forward_args(plan, specimen_clip(s, 10 * s->rows, CONTIGUOUS));
        args.threads = 1;
        size_t bytes;
        assert_ok(sqw_workspace_size(plan, &args, &bytes));
        args.threads = 4;
        if (bytes) {
            give_workspace(&args, bytes / 4);
            assert_refused(sqw_run(plan, &args), SQW_INVALID_VALUE, "workspace", "at least");
            assert_untouched(args.output);
        }
        give_workspace(&args, bytes);
        assert_ok(sqw_run(plan, &args));
        assert_same_bits(args.output, run_forward(plan, args.input, CONTIGUOUS));
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(every_allocation_may_fail),
        TEST(every_allocation_for_own_arrays_may_fail),
        TEST(a_run_with_a_workspace_allocates_nothing),
        TEST(a_stream_allocates_nothing),
        TEST(every_allocation_of_a_chain_may_fail),
        TEST(a_pool_allocates_nothing),
        TEST(the_workspace_does_not_depend_on_lengths),
        TEST(a_run_uses_the_threads_that_fit_its_workspace),
    };
    return RUN_TESTS(tests, argc, argv);
}
