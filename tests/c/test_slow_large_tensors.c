/* Indices past 2^31, in little real memory: inputs are mostly untouched zero pages, and most of an
 * output is the same few pages, mapped again and again. */
#include <sys/mman.h>
#include <unistd.h>

#include "support/specimens.h"
#include "support/spectral.h"
#include "support/support.h"

enum { LAP_BYTES = 1 << 22, END_ROWS = 1024 };

static void unmap(void *mapping, size_t size)
{
    (void)munmap(mapping, size);
}

static char *zero_pages(size_t bytes)
{
    char *mapping = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert_true(mapping != MAP_FAILED);
    (void)madvise(mapping, bytes, MADV_NOHUGEPAGE);
    arena_defer(unmap, mapping, bytes);
    return mapping;
}

/* Keeps what is written near either end. */
static char *forgetful_pages(size_t bytes)
{
    char *mapping = zero_pages(bytes);
    const int lap = memfd_create("lap", 0);
    assert_int_equal(ftruncate(lap, LAP_BYTES), 0);
    for (size_t at = LAP_BYTES; at + (size_t)2 * LAP_BYTES < bytes; at += LAP_BYTES)
        assert_true(mmap(mapping + at, LAP_BYTES, PROT_READ | PROT_WRITE,
                         MAP_SHARED | MAP_FIXED | MAP_POPULATE, lap, 0) != MAP_FAILED);
    assert_int_equal(close(lap), 0);
    return mapping;
}

static sqw_tensor *last_rows(const sqw_tensor *tensor, int64_t count)
{
    return sliced(tensor, 0, tensor->shape[0] > count ? tensor->shape[0] - count : 0,
                  tensor->shape[0]);
}

/* A huge sequence that ends in noise, then a short one. Their last results must be those of a
 * batch that leaves out most of the zeros. `row` has the shape of one row of input, which stands
 * for at least `width` elements of both input and output. */
static void check_past_2_to_the_31(const sqw_plan *plan, sqw_tensor row, int64_t width)
{
    const int64_t skipped = ((INT64_C(1) << 31) / width / END_ROWS + 1) * END_ROWS;
    row.shape[0] = INT64_C(3) * END_ROWS;
    const sqw_tensor *small =
        as_ragged(new_like(&row, CONTIGUOUS), OFFSETS(0, 2 * END_ROWS, 3 * END_ROWS));
    fill_random(small);
    fill_with(sliced(small, 0, 0, END_ROWS), 0);
    const sqw_tensor *expected = run_forward(plan, small, CONTIGUOUS);

    row.shape[0] += skipped;
    row.data = zero_pages(sqw_tensor_bytes(&row));
    const sqw_tensor *huge = as_ragged(&row, OFFSETS(0, skipped + 2 * END_ROWS, row.shape[0]));
    copy_elements(last_rows(huge, small->shape[0]), small);

    sqw_tensor output;
    assert_ok(sqw_output_shape(plan, huge, &output));
    output.data = forgetful_pages(sqw_tensor_bytes(&output));
    int64_t offsets[3];
    if (expected->offsets) {
        assert_ok(sqw_output_offsets(plan, huge, offsets));
        output.offsets = offsets;
        assert_true(element_count(&output) > INT32_MAX);
    }
    sqw_args args = sqw_args_defaults();
    args.input = huge;
    args.output = &output;
    assert_ok(try_run(plan, &args));
    const int64_t compared = expected->shape[0] - expected->shape[0] / 4;
    assert_same_bits(last_rows(&output, compared), last_rows(expected, compared));
    release_all();
}

static void mirror_pad_goes_past_2_to_the_31(void **state)
{
    (void)state;
    require_cpu();
    sqw_mirror_pad_options options = sqw_mirror_pad_defaults();
    options.paddings[0][0] = options.paddings[0][1] = 100;
    sqw_plan *plan;
    assert_ok(sqw_mirror_pad_create(&options, &plan));
    check_past_2_to_the_31(arena_plan(plan), sqw_vector(NULL, SQW_UINT8, 1), 1);
}

static void the_transforms_go_past_2_to_the_31(void **state)
{
    (void)state;
    require_cpu();
    sqw_stft_options forward = stft_options(64, 64);
    forward.return_complex = false;
    check_past_2_to_the_31(stft_plan(&forward), sqw_vector(NULL, SQW_INT16, 1), 1);

    const sqw_istft_options inverse = istft_options(64, 64);
    check_past_2_to_the_31(istft_plan(&inverse), sqw_dense(NULL, SQW_FLOAT32, SHAPE(1, 33, 2)), 64);
}

static void features_go_past_2_to_the_31(void **state)
{
    (void)state;
    require_cpu();
    check_past_2_to_the_31(preset_plan("torchaudio", "n_fft=64\nn_mels=0\ndtype=bfloat16"),
                           sqw_vector(NULL, SQW_INT16, 1), 1);
}

static void convolution_and_pooling_go_past_2_to_the_31(void **state)
{
    (void)state;
    require_cpu();
    const sqw_tensor row = sqw_matrix(NULL, SQW_FLOAT32, 1, 16);
    sqw_plan *plan;
    for (int64_t groups = 1; groups <= 16; groups *= 16) {
        sqw_sequence_conv_options options = sqw_sequence_conv_defaults();
        options.weight = random_tensor(SQW_FLOAT32, SHAPE(2, 16 / groups, 16), CONTIGUOUS);
        options.groups = groups;
        assert_ok(sqw_sequence_conv_create(&options, &plan));
        check_past_2_to_the_31(arena_plan(plan), row, 16);
    }
    sqw_sequence_pool_options options = sqw_sequence_pool_defaults();
    options.pool_type = "max";
    assert_ok(sqw_sequence_pool_create(&options, &plan));
    check_past_2_to_the_31(arena_plan(plan), row, 16);
}

/* The same shape, with one axis spread over 2^33 elements. */
static sqw_tensor *spread_out(const sqw_tensor *model)
{
    sqw_tensor *tensor = view_of(*model);
    const int axis = (int)random_int(0, model->rank - 1);
    tensor->strides[axis] = (INT64_C(1) << 33) / model->shape[axis];
    tensor->data = zero_pages((size_t)sqw_dtype_size(model->dtype) << 33);
    copy_elements(tensor, model);
    return tensor;
}

static void strides_may_reach_past_2_to_the_32(void **state)
{
    (void)state;
    require_cpu();
    for (const specimen *s = next_specimen(NULL); s; s = next_specimen(s)) {
        const sqw_plan *plan = specimen_plan(s);
        const sqw_tensor *batch = specimen_batch(s, 2, s->rows, CONTIGUOUS);
        sqw_args forward = forward_args(plan, batch), backward = backward_args(plan, batch);
        const sqw_tensor *gradient = run_backward(plan, batch, backward.grad_output, CONTIGUOUS);
        forward.input = backward.input = spread_out(batch);
        forward.output = spread_out(forward.output);
        backward.grad_output = spread_out(backward.grad_output);
        backward.grad_input = spread_out(backward.grad_input);
        assert_ok(try_run(plan, &forward));
        assert_ok(try_backward(plan, &backward));
        assert_same_bits(forward.output, run_forward(plan, batch, CONTIGUOUS));
        assert_same_bits(backward.grad_input, gradient);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(mirror_pad_goes_past_2_to_the_31),   TEST(the_transforms_go_past_2_to_the_31),
        TEST(features_go_past_2_to_the_31),       TEST(convolution_and_pooling_go_past_2_to_the_31),
        TEST(strides_may_reach_past_2_to_the_32),
    };
    return RUN_TESTS(tests, argc, argv);
}
