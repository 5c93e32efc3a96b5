/* A program written for what release 0.2.0 added. It must build and pass against every later one,
 * so it is never edited. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <seqwave/seqwave.h>

#define EXPECT(condition) expect(condition, #condition)
#define VALUES(...) (const float[]){__VA_ARGS__}, sizeof((const float[]){__VA_ARGS__})

static void expect(bool holds, const char *text)
{
    if (!holds) {
        printf("failed: %s\nlast error: %s\n", text, sqw_last_error());
        exit(1);
    }
}

static const float ramp[] = {1, 2, 3, 4};

/* Whether the plan gives these values for the first three rows of the ramp. */
static bool gives(const sqw_plan *plan, const float *expected, size_t bytes)
{
    sqw_tensor rows = sqw_matrix(ramp, SQW_FLOAT32, 3, 1), result;
    EXPECT(sqw_apply(plan, &rows, &result) == SQW_OK);
    bool same = sqw_tensor_bytes(&result) == bytes;
    for (size_t i = 0; same && i < bytes / sizeof(float); i++)
        same = fabsf(((const float *)result.data)[i] - expected[i]) < 1e-4F;
    sqw_tensor_free(&result);
    return same;
}

static void layers(void)
{
    const sqw_tensor weight = sqw_dense(ramp, SQW_FLOAT32, 3, (int64_t[]){2, 1, 1});
    sqw_plan *up, *norm, *clip;
    sqw_sequence_conv_transpose_options transposed = sqw_sequence_conv_transpose_defaults();
    transposed.weight = &weight;
    transposed.stride = 2;
    transposed.padding_end = 1;
    EXPECT(sqw_sequence_conv_transpose_create(&transposed, &up) == SQW_OK);
    EXPECT(gives(up, VALUES(1, 2, 2, 4, 3)));

    sqw_sequence_norm_options normalised = sqw_sequence_norm_defaults();
    normalised.kind = "instance";
    normalised.epsilon = 1.0 / 3;
    EXPECT(sqw_sequence_norm_create(&normalised, &norm) == SQW_OK);
    EXPECT(gives(norm, VALUES(-1, 0, 1)));

    sqw_activation_options activated = sqw_activation_defaults();
    activated.act = "relu6";
    activated.act_param = &(double){2.5};
    EXPECT(sqw_activation_create(&activated, &clip) == SQW_OK);
    EXPECT(gives(clip, VALUES(1, 2, 2.5F)));
    sqw_plan_destroy(up);
    sqw_plan_destroy(norm);
    sqw_plan_destroy(clip);
}

static void resampling(void)
{
    sqw_resample_options options = sqw_resample_defaults();
    options.orig_rate = 8000;
    options.new_rate = 16000;
    options.method = "torchaudio";
    sqw_plan *plan;
    sqw_tensor clip = sqw_vector(ramp, SQW_FLOAT32, 4), result;
    EXPECT(sqw_resample_create(&options, &plan) == SQW_OK);
    EXPECT(sqw_apply(plan, &clip, &result) == SQW_OK);
    EXPECT(result.shape[0] == 8 && fabsf(((const float *)result.data)[2] - 2) < 0.05F);
    sqw_tensor_free(&result);
    sqw_plan_destroy(plan);
}

static sqw_plan *convolution_by_name(void)
{
    const sqw_tensor weight = sqw_dense(ramp, SQW_FLOAT32, 3, (int64_t[]){3, 1, 1});
    const sqw_value values[] = {sqw_array_value("weight", &weight),
                                sqw_text_value("algorithm", "fast"),
                                sqw_text_value("pad_mode", "replicate")};
    sqw_plan *plan;
    EXPECT(sqw_plan_create("sequence_conv", values, 3, (sqw_device){SQW_CPU, 0}, &plan) == SQW_OK);
    EXPECT(sqw_plan_operator(plan) == sqw_find_operator("sequence_conv"));
    EXPECT(sqw_plan_option(plan, "stride")->integer == 1 && sqw_plan_traits(plan) & SQW_STREAMS);
    EXPECT(strstr(sqw_plan_text(plan), "replicate") && !sqw_plan_warning(plan, 0));
    EXPECT(gives(plan, VALUES(9, 14, 17)));
    return plan;
}

static sqw_plan *a_saved_residual(sqw_plan *step)
{
    sqw_plan *branches[2] = {NULL, step}, *sum, *loaded;
    EXPECT(sqw_chain_create(branches, 0, &branches[0]) == SQW_OK);
    EXPECT(sqw_sum_create(branches, 2, 0.5, &sum) == SQW_OK);
    static double saved[512];
    size_t size;
    EXPECT(sqw_chain_write(sum, saved, sizeof saved, &size) == SQW_OK);
    EXPECT(sqw_chain_read(saved, size, &loaded) == SQW_OK);
    sqw_chain_info info = {.size = sizeof info};
    EXPECT(sqw_chain_describe(loaded, &info) == SQW_OK && info.input.shape[1] == 1);
    EXPECT(sqw_chain_step(loaded, 1) && gives(loaded, VALUES(5, 8, 10)));
    sqw_plan_destroy(branches[0]);
    sqw_plan_destroy(sum);
    return loaded;
}

static void a_pool_of_streams(const sqw_plan *residual)
{
    sqw_stream_pool *pool;
    float results[3] = {0};
    int64_t offsets[3], rows;
    const sqw_tensor chunks =
        sqw_ragged(sqw_matrix(ramp, SQW_FLOAT32, 3, 1), 2, (int64_t[]){0, 0, 3});
    sqw_tensor room = sqw_matrix(results, SQW_FLOAT32, 3, 1);
    EXPECT(sqw_stream_pool_create(residual, 2, NULL, &pool) == SQW_OK);
    EXPECT(sqw_stream_pool_push(pool, &chunks, &room, offsets) == SQW_OK && offsets[1] == 0);
    room = sqw_matrix(results + offsets[2], SQW_FLOAT32, 3 - offsets[2], 1);
    EXPECT(sqw_stream_pool_flush(pool, 1, SQW_AUTO, &room, &rows) == SQW_OK);
    EXPECT(offsets[2] + rows == 3 && fabsf(results[0] - 5) + fabsf(results[2] - 10) < 1e-4F);
    EXPECT(sqw_stream_pool_reset(pool, 1) == SQW_OK);
    sqw_stream_pool_destroy(pool);
}

static void run_in_turn(void *context, int threads, sqw_work *work, void *argument)
{
    (void)context;
    for (int thread = 0; thread < threads; thread++)
        work(argument, thread);
}

static int one_thread(void *context)
{
    (void)context;
    return 1;
}

int main(void)
{
    static const sqw_thread_pool threads = {sizeof threads, run_in_turn, one_thread, NULL};
    EXPECT(sqw_set_thread_pool(&threads) == SQW_OK && sqw_get_num_threads() == 1);
    layers();
    resampling();
    sqw_plan *convolution = convolution_by_name(), *residual = a_saved_residual(convolution);
    a_pool_of_streams(residual);
    sqw_plan_destroy(convolution);
    sqw_plan_destroy(residual);
    puts("ok");
    return 0;
}
