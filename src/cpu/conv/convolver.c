#include "cpu/conv/convolver.h"

#include <stdio.h>

#include "base/error.h"
#include "base/parallel.h"
#include "cpu/conv/masked_blocks.h"
#include "cpu/conv/runs.h"
#include "cpu/thread_arena.h"

SQW_GATHER_KERNELS(sqw_conv_method, igemm);
SQW_GATHER_KERNELS(sqw_conv_method, few_filters);
SQW_GATHER_KERNELS(sqw_conv_method, depthwise);
SQW_GATHER_KERNELS(sqw_winograd_kernels, winograd);
SQW_GATHER_KERNELS(sqw_activation_kernels, activation);
SQW_GATHER_KERNELS(sqw_matrix_kernels, matrix);

enum {
    ROW_GRAIN = 24,           /* a multiple of SQW_MR and of SQW_MAX_MR */
    BLOCK_BYTES = 192 * 1024, /* of input, which shares the L2 cache with some weights */
    MIN_BLOCK_ROWS = 2 * ROW_GRAIN,
    MAX_BLOCK_ROWS = 10 * ROW_GRAIN,
    PACKED_CHANNELS = 16,
    WIDE_ROW_BYTES = 2048, /* from here on, transposed rows crowd the L2 cache */
};

sqw_status sqw_choose_conv_kernels(sqw_dtype dtype, sqw_conv_kernels *kernels)
{
    sqw_tier tier;
    SQW_TRY(sqw_current_tier(&tier));
    const bool is_double = dtype == SQW_FLOAT64;
    *kernels = (sqw_conv_kernels){
        .tier = tier,
        .igemm = igemm_kernels[tier][is_double],
        .few_filters = few_filters_kernels[tier][is_double],
        .depthwise = depthwise_kernels[tier][is_double],
        .winograd = winograd_kernels[tier][is_double],
        .activation = activation_kernels[tier][is_double],
        .matrix = matrix_kernels[tier][is_double],
    };
    return SQW_OK;
}

static bool has_few_channels(sqw_filter_shape shape)
{
    return shape.groups == 1 && shape.channels <= SQW_FEW_CHANNELS;
}

static const sqw_conv_method *choose_method(const sqw_conv_kernels *kernels, sqw_filter_shape shape)
{
    const int64_t half_a_vector = kernels->igemm->nr_step / 2;
    if (shape.channels == 1 && shape.filters == 1 && shape.groups > half_a_vector)
        return kernels->depthwise;
    const bool wide = shape.channels * kernels->matrix->scalar_bytes > WIDE_ROW_BYTES;
    return shape.filters > half_a_vector / (wide ? 2 : 1) ? kernels->igemm : kernels->few_filters;
}

sqw_convolver sqw_make_convolver(const sqw_conv_kernels *kernels, sqw_filter_shape shape)
{
    const int64_t column_bytes = shape.groups * kernels->matrix->scalar_bytes;
    const int64_t input_row_bytes = shape.channels * column_bytes;
    const int64_t rows = sqw_clamp(BLOCK_BYTES / input_row_bytes / ROW_GRAIN * ROW_GRAIN,
                                   MIN_BLOCK_ROWS, MAX_BLOCK_ROWS);
    return (sqw_convolver){
        .kernels = kernels,
        .method = choose_method(kernels, shape),
        .params.shape = shape,
        .limits = sqw_limit_blocks(rows, shape.taps, input_row_bytes, shape.filters * column_bytes),
    };
}

void sqw_name_convolver(const sqw_convolver *convolver, char *text, size_t capacity)
{
    const sqw_conv_method *method = convolver->method;
    (void)snprintf(text, capacity, "%s, mr=%d nr=%d, %s", method->name, (int)method->mr,
                   (int)method->nr, sqw_tier_name(convolver->kernels->tier));
}

static sqw_filter_shape packed_shape(const sqw_convolver *convolver)
{
    const sqw_filter_shape shape = convolver->params.shape;
    if (convolver->method != convolver->kernels->depthwise)
        return shape;
    return (sqw_filter_shape){
        .taps = shape.taps, .groups = 1, .channels = 1, .filters = shape.groups};
}

int64_t sqw_packed_bytes(const sqw_convolver *convolver)
{
    const sqw_filter_shape shape = packed_shape(convolver);
    const int64_t width = sqw_round_up(shape.filters, convolver->method->nr_step);
    return sqw_size_product(shape.groups * shape.taps * shape.channels,
                            width * convolver->kernels->matrix->scalar_bytes);
}

/* Fills all panels a few channels at a time, so that a row-major weight is read in order. */
static void pack_group(const sqw_convolver *convolver, sqw_filter_shape shape,
                       sqw_weight_view weights, char *packed)
{
    const sqw_matrix_kernels *matrix = convolver->kernels->matrix;
    const sqw_conv_method *method = convolver->method;
    const int64_t size = matrix->scalar_bytes, depth = shape.taps * shape.channels;
    const int64_t band = weights.matrix.column_stride == size ? PACKED_CHANNELS : shape.channels;
    for (int64_t tap = 0; tap < shape.taps; tap++) {
        const sqw_matrix_view of_tap = sqw_tap_matrix(weights, tap);
        for (int64_t channel = 0; channel < shape.channels; channel += band) {
            const int64_t channels = sqw_min(shape.channels - channel, band);
            for (int64_t filter = 0; filter < shape.filters; filter += method->nr) {
                const int64_t filters = sqw_min(shape.filters - filter, method->nr);
                const int64_t width =
                    filters == method->nr ? filters : sqw_round_up(filters, method->nr_step);
                char *to =
                    packed + (filter * depth + (tap * shape.channels + channel) * width) * size;
                if (filters < width)
                    memset(to, 0, (size_t)(channels * width * size));
                matrix->copy((sqw_matrix_view){to, width * size, size},
                             sqw_submatrix(of_tap, channel, filter), channels, filters);
            }
        }
    }
}

void sqw_pack_weights(sqw_convolver *convolver, sqw_weight_view weights, char *packed)
{
    const sqw_filter_shape shape = packed_shape(convolver);
    const int64_t group_bytes = sqw_packed_bytes(convolver) / shape.groups;
    if (convolver->method == convolver->kernels->depthwise)
        weights.matrix.column_stride = weights.group_stride;
    for (int64_t group = 0; group < shape.groups; group++) {
        sqw_weight_view of_group = weights;
        of_group.matrix.data += group * weights.group_stride;
        pack_group(convolver, shape, of_group, packed + group * group_bytes);
    }
    convolver->params.weights = packed;
}

int64_t sqw_method_bytes(const sqw_convolver *convolver)
{
    return convolver->method->scratch(&convolver->params.shape, convolver->limits.positions);
}

static int64_t masked_block_rows(const sqw_convolver *convolver)
{
    return sqw_round_up(convolver->limits.rows, SQW_MASK_GRAIN);
}

static sqw_matrix_view take_masks(sqw_arena *arena, const sqw_convolver *convolver)
{
    const int64_t size = convolver->kernels->matrix->scalar_bytes,
                  pitch = masked_block_rows(convolver) * size;
    return (sqw_matrix_view){sqw_arena_take(arena, 2 * SQW_MAX_MASKED_OFFSET + 1, (size_t)pitch),
                             pitch, size};
}

static char *take_masked_scratch(sqw_arena *arena, const sqw_convolver *convolver)
{
    const int64_t positions = masked_block_rows(convolver) + 2 * SQW_MAX_MASKED_OFFSET;
    return sqw_arena_take(arena, convolver->method->scratch(&convolver->params.shape, positions),
                          1);
}

int64_t sqw_convolver_bytes(const sqw_convolver *convolver)
{
    sqw_arena for_blocks = {0}, for_masked_blocks = {0};
    (void)sqw_take_block_iterator(&for_blocks, convolver->limits);
    (void)sqw_arena_take(&for_blocks, sqw_method_bytes(convolver), 1);
    if (convolver->method->convolve_masked) {
        (void)take_masks(&for_masked_blocks, convolver);
        (void)take_masked_scratch(&for_masked_blocks, convolver);
    }
    return sqw_max(for_blocks.used, for_masked_blocks.used);
}

double sqw_convolver_cycles(const sqw_convolver *convolver, int64_t rows)
{
    const sqw_block_limits *limits = &convolver->limits;
    const double moved = (double)(limits->input_row_bytes + limits->output_row_bytes);
    return (double)rows * (8 + moved / 16 + (double)sqw_packed_bytes(convolver) / 64);
}

sqw_epilogue sqw_fuse_activation(sqw_activation *activation)
{
    if (activation->kind != SQW_ACT_RELU)
        return SQW_EPILOGUE_STORE;
    activation->kind = SQW_ACT_NONE;
    return SQW_EPILOGUE_RELU;
}

void sqw_activate_segments(const sqw_conv_kernels *kernels, const sqw_conv_io *io,
                           sqw_activation activation, const sqw_conv_segment *segments,
                           int64_t count)
{
    for (int64_t i = 0; activation.kind != SQW_ACT_NONE && i < count; i++) {
        const sqw_matrix_view rows = sqw_written_rows(io, &segments[i]);
        kernels->activation->apply(activation, rows, rows,
                                   segments[i].results.count * sqw_rows_per_result(io),
                                   io->output->columns);
    }
    for (int64_t i = 0; io->residual && i < count; i++) {
        const sqw_span results = segments[i].results;
        io->matrix->add(segments[i].written, segments[i].written,
                        sqw_sequence_view(io->residual, results.sequence, results.first),
                        results.count, io->output->columns, 1);
    }
}

static void unstage_wide_segment(const sqw_conv_io *io, const sqw_conv_segment *segment)
{
    const sqw_span rows = sqw_rows_of_results(io, segment->results);
    const int64_t outside = rows.first - sqw_result_row(io, segment->results.first);
    io->matrix->copy(sqw_sequence_view(io->output, rows.sequence, rows.first),
                     sqw_submatrix(sqw_written_rows(io, segment), outside, 0), rows.count,
                     io->output->columns);
}

void sqw_unstage_segments(const sqw_conv_io *io, const sqw_conv_segment *segments, int64_t count)
{
    for (int64_t i = 0; (io->is_wide || sqw_needs_staging(io, io->output)) && i < count; i++) {
        if (!io->is_wide)
            io->matrix->copy(segments[i].output, segments[i].written, segments[i].results.count,
                             io->output->columns);
        else if (segments[i].written.data != segments[i].output.data)
            unstage_wide_segment(io, &segments[i]);
    }
}

typedef struct conv_work {
    const sqw_job *job;
    const sqw_convolver *convolver;
    const sqw_conv_io *io;
    sqw_conv_params params;
    sqw_activation activation; /* applied after the kernel, unless the epilogue does it */
} conv_work;

static void convolve_blocks(const void *context, int64_t first, int64_t end, int thread)
{
    const conv_work *work = context;
    sqw_arena arena = sqw_thread_arena(work->job, thread);
    sqw_block_iterator iterator = sqw_take_block_iterator(&arena, work->convolver->limits);
    char *scratch = sqw_arena_take(&arena, sqw_method_bytes(work->convolver), 1);
    sqw_start_blocks(&iterator, work->io, first, end);
    while (sqw_next_block(&iterator)) {
        work->convolver->method->convolve(&work->params, &iterator.block, scratch);
        sqw_activate_segments(work->convolver->kernels, work->io, work->activation,
                              iterator.segments, iterator.segment_count);
        sqw_unstage_segments(work->io, iterator.segments, iterator.segment_count);
    }
}

static void convolve_runs(const void *context, int64_t first, int64_t end, int thread)
{
    const conv_work *work = context;
    const sqw_conv_io *io = work->io;
    const sqw_convolver *convolver = work->convolver;
    sqw_arena arena = sqw_thread_arena(work->job, thread);
    const sqw_block_iterator room = sqw_take_block_iterator(&arena, convolver->limits);
    const int64_t limit = sqw_rows_for_results(io, sqw_run_rows(io, &convolver->limits));
    sqw_walk walk = sqw_walk_rows(io->output, first, end);
    for (sqw_span rows; sqw_next_span(&walk, limit, &rows);) {
        const sqw_span results = sqw_results_among(io, rows);
        if (!results.count)
            continue;
        const sqw_conv_segment segment = sqw_make_segment(io, results, room.staged_outputs, 0);
        const sqw_conv_run run = sqw_make_run(io, &segment, room.staged_inputs);
        convolver->method->convolve_run(&work->params, &run);
        sqw_activate_segments(convolver->kernels, io, work->activation, &segment, 1);
        sqw_unstage_segments(io, &segment, 1);
    }
}

static void convolve_masked_blocks(const void *context, int64_t first, int64_t end, int thread)
{
    const conv_work *work = context;
    const sqw_convolver *convolver = work->convolver;
    sqw_arena arena = sqw_thread_arena(work->job, thread);
    const sqw_matrix_view masks = take_masks(&arena, convolver);
    char *scratch = take_masked_scratch(&arena, convolver);
    for (int64_t sequence = sqw_sequence_of(work->io->output, first); first < end;
         first += masked_block_rows(convolver)) {
        const int64_t rows = sqw_min(end - first, masked_block_rows(convolver));
        const sqw_masked_block masked_block =
            sqw_make_masked_block(work->io, first, rows, masks, &sequence);
        convolver->method->convolve_masked(&work->params, &masked_block, scratch);
        if (work->activation.kind != SQW_ACT_NONE)
            convolver->kernels->activation->apply(work->activation, masked_block.output,
                                                  masked_block.output, rows,
                                                  work->io->output->columns);
    }
}

void sqw_convolve(const sqw_job *job, const sqw_convolver *convolver, const sqw_conv_io *io,
                  sqw_activation activation)
{
    conv_work work = {job, convolver, io, convolver->params, activation};
    work.params.epilogue = sqw_fuse_activation(&work.activation);
    if (convolver->method->convolve_masked && sqw_can_mask(io))
        sqw_parallel_for(job->threads, io->output->rows, SQW_MASK_GRAIN, convolve_masked_blocks,
                         &work);
    else if (convolver->method->convolve_run && has_few_channels(convolver->params.shape) &&
             sqw_run_rows(io, &convolver->limits))
        sqw_parallel_for(job->threads, io->output->rows, ROW_GRAIN, convolve_runs, &work);
    else
        sqw_parallel_for(job->threads, io->output->rows, ROW_GRAIN, convolve_blocks, &work);
}
