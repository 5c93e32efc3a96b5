/* Every struct of release 0.1.0 that may grow, placed just before a page that cannot be touched. A
 * library that reads or writes past the size that its caller knew crashes here. Never edited. */
#define _DEFAULT_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include <seqwave/seqwave.h>

#define EXPECT(condition) expect(condition, #condition)
#define GUARDED(value) guarded(&(value), sizeof(value))

static void expect(bool holds, const char *text)
{
    if (!holds) {
        printf("failed: %s\nlast error: %s\n", text, sqw_last_error());
        exit(1);
    }
}

static void *guarded(const void *value, size_t size)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    EXPECT(pages != MAP_FAILED && mprotect(pages + page, page, PROT_NONE) == 0);
    return memcpy(pages + page - size, value, size);
}

static void signal_plans(void)
{
    sqw_plan *plan;
    const sqw_mirror_pad_options pad = sqw_mirror_pad_defaults();
    EXPECT(sqw_mirror_pad_create(GUARDED(pad), &plan) == SQW_OK);
    sqw_plan_destroy(plan);

    sqw_stft_options stft = sqw_stft_defaults();
    stft.n_fft = 8;
    EXPECT(sqw_stft_create(GUARDED(stft), &plan) == SQW_OK);
    sqw_plan_destroy(plan);

    sqw_istft_options istft = sqw_istft_defaults();
    istft.n_fft = 8;
    EXPECT(sqw_istft_create(GUARDED(istft), &plan) == SQW_OK);
    sqw_plan_destroy(plan);

    sqw_features_options features = sqw_features_defaults();
    features.preset = "whisper";
    EXPECT(sqw_features_create(GUARDED(features), &plan) == SQW_OK);
    const sqw_features_info blank = {.size = sizeof blank};
    sqw_features_info *info = GUARDED(blank);
    EXPECT(sqw_features_describe(plan, info) == SQW_OK);
    EXPECT(info->size == sizeof blank && info->bands == 80);
    sqw_plan_destroy(plan);

    sqw_sequence_pool_options pool = sqw_sequence_pool_defaults();
    pool.pool_type = "sum";
    EXPECT(sqw_sequence_pool_create(GUARDED(pool), &plan) == SQW_OK);
    sqw_plan_destroy(plan);
}

static void convolution_and_its_arguments(void)
{
    float x = -4, w = 2, y = 0, dy = 1, dx = 0;
    const double slope = 0.5;
    const sqw_tensor weight = sqw_dense(&w, SQW_FLOAT32, 3, (int64_t[]){1, 1, 1});
    sqw_sequence_conv_options options = sqw_sequence_conv_defaults();
    options.weight = &weight;
    options.act = "leaky_relu";
    options.act_param = &slope;
    sqw_plan *plan;
    EXPECT(sqw_sequence_conv_create(GUARDED(options), &plan) == SQW_OK);

    const sqw_tensor input = sqw_matrix(&x, SQW_FLOAT32, 1, 1);
    const sqw_tensor output = sqw_matrix(&y, SQW_FLOAT32, 1, 1);
    const sqw_tensor grad_output = sqw_matrix(&dy, SQW_FLOAT32, 1, 1);
    const sqw_tensor grad_input = sqw_matrix(&dx, SQW_FLOAT32, 1, 1);
    sqw_args args = sqw_args_defaults();
    args.input = &input;
    args.output = &output;
    size_t bytes;
    EXPECT(sqw_workspace_size(plan, GUARDED(args), &bytes) == SQW_OK);
    EXPECT(sqw_run(plan, GUARDED(args)) == SQW_OK && y == -4);
    args.grad_output = &grad_output;
    args.grad_input = &grad_input;
    EXPECT(sqw_backward_workspace_size(plan, GUARDED(args), &bytes) == SQW_OK);
    EXPECT(sqw_backward(plan, GUARDED(args)) == SQW_OK && dx == 1);
    sqw_plan_destroy(plan);
}

int main(void)
{
    signal_plans();
    convolution_and_its_arguments();
    puts("ok");
    return 0;
}
