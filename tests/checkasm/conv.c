/* The convolution's methods, each on one block of one sequence. */
#include "checkasm/checkasm.h"
#include "cpu/conv/convolver.h"

typedef enum method_kind { IGEMM, FEW_FILTERS, DEPTHWISE, FEW_CHANNELS } method_kind;

typedef struct conv_config {
    method_kind method;
    sqw_filter_shape typical;
} conv_config;

typedef struct conv_call {
    const sqw_conv_method *method;
    sqw_conv_params params;
    sqw_conv_block block;
    sqw_matrix_view input, output;
    int64_t output_count;
    char *scratch;
} conv_call;

static sqw_filter_shape pick_shape(const conv_config *config)
{
    const sqw_filter_shape typical = config->typical;
    sqw_filter_shape shape = {.taps = pick(typical.taps, 1, 8), .channels = 1, .filters = 1};
    shape.groups = config->method == FEW_CHANNELS
                       ? 1
                       : pick(typical.groups, 1, config->method == DEPTHWISE ? 100 : 3);
    if (config->method != DEPTHWISE) {
        shape.channels = pick(typical.channels, 1, 2 * typical.channels);
        shape.filters = pick(typical.filters, 1, typical.filters + 5);
    }
    return shape;
}

static void pack_random_weights(variant v, conv_call *call, method_kind kind,
                                sqw_filter_shape shape)
{
    sqw_conv_kernels kernels;
    require(sqw_choose_conv_kernels(v.dtype, &kernels));
    const sqw_conv_method *methods[] = {kernels.igemm, kernels.few_filters, kernels.depthwise,
                                        kernels.igemm};
    sqw_convolver convolver = {.kernels = &kernels, .method = methods[kind], .params.shape = shape};
    const int64_t filters = shape.groups * shape.filters;
    const sqw_weight_view weights = {
        .matrix = {random_scalars(v, shape.taps * shape.channels * filters), filters * v.size,
                   v.size},
        .tap_stride = shape.channels * filters * v.size,
        .group_stride = shape.filters * v.size,
    };
    sqw_pack_weights(&convolver, weights, aligned_scratch(sqw_packed_bytes(&convolver)));
    call->method = convolver.method;
    call->params = convolver.params;
    call->params.bias = random_scalars(v, filters);
    call->params.epilogue = pick(0, 0, 1) ? SQW_EPILOGUE_RELU : SQW_EPILOGUE_STORE;
}

static conv_call set_up(variant v, const conv_config *config)
{
    conv_call call;
    const sqw_filter_shape shape = pick_shape(config);
    pack_random_weights(v, &call, config->method, shape);

    const int64_t rows = pick(192, 1, 70), dilation = pick(1, 1, 2);
    const int64_t positions = rows + (shape.taps - 1) * dilation;
    const int64_t channels = shape.groups * shape.channels, filters = shape.groups * shape.filters;
    call.output_count = rows * filters;
    call.input =
        (sqw_matrix_view){random_scalars(v, positions * channels), channels * v.size, v.size};
    call.output =
        (sqw_matrix_view){poisoned_scalars(v, call.output_count), filters * v.size, v.size};
    call.scratch = aligned_scratch(call.method->scratch(&shape, positions));
    call.block = (sqw_conv_block){
        .rows = rows,
        .positions = positions,
        .tap_step = dilation,
        .indirection = arena_array(positions, sizeof(char *)),
        .starts = arena_array(rows + SQW_MAX_MR, sizeof(intptr_t)),
        .outputs = arena_array(rows + SQW_MAX_MR, sizeof(char *)),
    };
    for (int64_t i = 0; i < positions; i++)
        call.block.indirection[i] = sqw_submatrix(call.input, i, 0).data;
    for (int64_t row = 0; row < rows; row++) {
        call.block.starts[row] = row;
        call.block.outputs[row] = sqw_submatrix(call.output, row, 0).data;
    }
    sqw_pad_block(&call.block);
    return call;
}

static void convolve(variant v, const void *config)
{
    const conv_call c = set_up(v, config);
    RUN_KERNEL(v, c.output.data, c.output_count,
               c.method->convolve(&c.params, &c.block, c.scratch));
}

static void convolve_masked(variant v, const void *config)
{
    const conv_call c = set_up(v, config);
    const int64_t taps = c.params.shape.taps, width = sqw_round_up(c.block.rows, SQW_MASK_GRAIN);
    char *masks = aligned_scratch(taps * width * v.size);
    for (int64_t i = 0; i < taps * width; i++)
        memset(masks + i * v.size, one_in(8) ? 0 : 0xFF, (size_t)v.size);
    const sqw_masked_block block = {
        .rows = c.block.rows,
        .positions = c.block.positions,
        .tap_step = c.block.tap_step,
        .inside_end = c.block.positions,
        .input = c.input,
        .output = c.output,
        .masks = {masks, width * v.size, v.size},
        .center_tap = taps / 2,
    };
    RUN_KERNEL(v, c.output.data, c.output_count,
               c.method->convolve_masked(&c.params, &block, c.scratch));
}

static void convolve_run(variant v, const void *config)
{
    const conv_call c = set_up(v, config);
    const int64_t channels = c.params.shape.channels;
    const sqw_conv_run run = {c.input.data, c.block.rows, channels, c.block.tap_step * channels,
                              c.output};
    RUN_KERNEL(v, c.output.data, c.output_count, c.method->convolve_run(&c.params, &run));
}

static void weight_gradient(variant v, const void *config)
{
    conv_call c = set_up(v, config);
    const int64_t channels = c.params.shape.groups, count = c.params.shape.taps * channels;
    memcpy(c.output.data, random_scalars(v, c.output_count), (size_t)(c.output_count * v.size));
    char *sums = random_scalars(v, count);
    c.params.epilogue = pick(1, 0, 1) ? SQW_EPILOGUE_ADD : SQW_EPILOGUE_STORE;
    RUN_KERNEL(v, sums, count,
               c.method->weight_gradient(&c.params, &c.block, sums, 0, channels, c.scratch));
}

void check_conv(void)
{
    /* taps, groups, channels, filters */
    const conv_config few_filters = {FEW_FILTERS, {3, 1, 32, 2}};
    const conv_config depthwise = {DEPTHWISE, {7, 256, 1, 1}};
    check_kernel("conv_igemm", convolve, &(conv_config){IGEMM, {3, 1, 128, 128}});
    check_kernel("conv_igemm_deep", convolve, &(conv_config){IGEMM, {3, 1, 1280, 64}});
    check_kernel("conv_few_channels", convolve_run, &(conv_config){FEW_CHANNELS, {7, 1, 2, 64}});
    check_kernel("conv_few_filters", convolve, &few_filters);
    check_kernel("conv_few_filters_masked", convolve_masked, &few_filters);
    check_kernel("conv_depthwise", convolve, &depthwise);
    check_kernel("conv_depthwise_weight_gradient", weight_gradient, &depthwise);
}
