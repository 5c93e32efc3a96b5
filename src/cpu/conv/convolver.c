#include "cpu/conv/convolver.h"

#include "base/error.h"
#include "base/parallel.h"
#include "cpu/conv/masked_blocks.h"
#include "cpu/dispatch.h"
#include "cpu/thread_arena.h"

SQW_GATHER_KERNELS(sqw_conv_method, gemm);
SQW_GATHER_KERNELS(sqw_conv_method, few_filters);
SQW_GATHER_KERNELS(sqw_conv_method, depthwise);
SQW_GATHER_KERNELS(sqw_activation_kernels, activation);
SQW_GATHER_KERNELS(sqw_grid_kernels, grid);

enum {
    ROW_GRAIN = 24,           /* whole tiles for every method */
    BLOCK_BYTES = 192 * 1024, /* of input, which shares the L2 cache with some weights */
    FEWEST_BLOCK_ROWS = 2 * ROW_GRAIN,
    MOST_BLOCK_ROWS = 10 * ROW_GRAIN,
    PACKED_CHANNELS = 16,
    WIDE_ROW_BYTES = 2048, /* from here on, transposed rows crowd the L2 cache */
};

sqw_status sqw_choose_conv_kernels(sqw_dtype dtype, sqw_conv_kernels *kernels)
{
    sqw_tier tier;
    SQW_TRY(sqw_current_tier(&tier));
    const bool wide = dtype == SQW_FLOAT64;
    *kernels = (sqw_conv_kernels){
        .gemm = gemm_kernels[tier][wide],
        .few_filters = few_filters_kernels[tier][wide],
        .depthwise = depthwise_kernels[tier][wide],
        .activation = activation_kernels[tier][wide],
        .grid = grid_kernels[tier][wide],
    };
    return SQW_OK;
}

static const sqw_conv_method *choose_method(const sqw_conv_kernels *kernels, sqw_filter_shape shape)
{
    const int64_t half_a_vector = kernels->gemm->granule / 2;
    if (shape.channels == 1 && shape.filters == 1 && shape.groups > half_a_vector)
        return kernels->depthwise;
    const bool wide = shape.channels * kernels->grid->scalar_bytes > WIDE_ROW_BYTES;
    return shape.filters > half_a_vector / (wide ? 2 : 1) ? kernels->gemm : kernels->few_filters;
}

sqw_convolver sqw_make_convolver(const sqw_conv_kernels *kernels, sqw_filter_shape shape)
{
    const int64_t column_bytes = shape.groups * kernels->grid->scalar_bytes;
    const int64_t source_row_bytes = shape.channels * column_bytes;
    const int64_t rows = sqw_clamp(BLOCK_BYTES / source_row_bytes / ROW_GRAIN * ROW_GRAIN,
                                   FEWEST_BLOCK_ROWS, MOST_BLOCK_ROWS);
    return (sqw_convolver){
        .kernels = kernels,
        .method = choose_method(kernels, shape),
        .bank.shape = shape,
        .limits =
            sqw_limit_blocks(rows, shape.taps, source_row_bytes, shape.filters * column_bytes),
    };
}

static sqw_filter_shape packed_shape(const sqw_convolver *convolver)
{
    const sqw_filter_shape shape = convolver->bank.shape;
    if (convolver->method != convolver->kernels->depthwise)
        return shape;
    return (sqw_filter_shape){
        .taps = shape.taps, .groups = 1, .channels = 1, .filters = shape.groups};
}

int64_t sqw_packed_bytes(const sqw_convolver *convolver)
{
    const sqw_filter_shape shape = packed_shape(convolver);
    const int64_t width = sqw_round_up(shape.filters, convolver->method->granule);
    return sqw_size_product(shape.groups * shape.taps * shape.channels,
                            width * convolver->kernels->grid->scalar_bytes);
}

/* Goes across all panels a few channels at a time, which reads a row-major weight in order. */
static void pack_group(const sqw_convolver *convolver, sqw_filter_shape shape,
                       sqw_weight_view weights, char *packed)
{
    const sqw_grid_kernels *grid = convolver->kernels->grid;
    const sqw_conv_method *method = convolver->method;
    const int64_t size = grid->scalar_bytes, depth = shape.taps * shape.channels;
    const int64_t band = weights.matrix.column_stride == size ? PACKED_CHANNELS : shape.channels;
    for (int64_t tap = 0; tap < shape.taps; tap++) {
        sqw_grid matrix = weights.matrix;
        matrix.data += tap * weights.tap_stride;
        for (int64_t channel = 0; channel < shape.channels; channel += band) {
            const int64_t channels = sqw_min(shape.channels - channel, band);
            for (int64_t filter = 0; filter < shape.filters; filter += method->panel_width) {
                const int64_t filters = sqw_min(shape.filters - filter, method->panel_width);
                const int64_t width = filters == method->panel_width
                                          ? filters
                                          : sqw_round_up(filters, method->granule);
                char *to =
                    packed + (filter * depth + (tap * shape.channels + channel) * width) * size;
                if (filters < width)
                    memset(to, 0, (size_t)(channels * width * size));
                grid->copy((sqw_grid){to, width * size, size},
                           sqw_grid_from(matrix, channel, filter), channels, filters);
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
    convolver->bank.weights = packed;
}

int64_t sqw_method_bytes(const sqw_convolver *convolver)
{
    return convolver->method->scratch(&convolver->bank.shape, convolver->limits.positions);
}

static int64_t stretch_rows(const sqw_convolver *convolver)
{
    return sqw_round_up(convolver->limits.rows, SQW_STRETCH_GRAIN);
}

static sqw_grid take_masks(sqw_arena *arena, const sqw_convolver *convolver)
{
    const int64_t size = convolver->kernels->grid->scalar_bytes,
                  pitch = stretch_rows(convolver) * size;
    return (sqw_grid){sqw_arena_take(arena, 2 * SQW_STRETCH_REACH + 1, (size_t)pitch), pitch, size};
}

static char *take_stretch_scratch(sqw_arena *arena, const sqw_convolver *convolver)
{
    const int64_t positions = stretch_rows(convolver) + 2 * SQW_STRETCH_REACH;
    return sqw_arena_take(arena, convolver->method->scratch(&convolver->bank.shape, positions), 1);
}

int64_t sqw_convolver_bytes(const sqw_convolver *convolver)
{
    sqw_arena for_blocks = {0}, for_stretches = {0};
    (void)sqw_make_cutter(&for_blocks, convolver->limits);
    (void)sqw_arena_take(&for_blocks, sqw_method_bytes(convolver), 1);
    if (convolver->method->convolve_stretch) {
        (void)take_masks(&for_stretches, convolver);
        (void)take_stretch_scratch(&for_stretches, convolver);
    }
    return sqw_max(for_blocks.used, for_stretches.used);
}

double sqw_convolver_cycles(const sqw_convolver *convolver, int64_t rows)
{
    const sqw_block_limits *limits = &convolver->limits;
    const double moved = (double)(limits->source_row_bytes + limits->target_row_bytes);
    return (double)rows * (8 + moved / 16 + (double)sqw_packed_bytes(convolver) / 64);
}

typedef struct conv_work {
    const sqw_job *job;
    const sqw_convolver *convolver;
    const sqw_conv_route *route;
    sqw_filter_bank bank;
    sqw_activation activation; /* what the bank's ending leaves to do */
} conv_work;

static void convolve_blocks(const void *context, int64_t first, int64_t end, int thread)
{
    const conv_work *work = context;
    const sqw_conv_kernels *kernels = work->convolver->kernels;
    const int64_t columns = work->route->target->columns;
    sqw_arena arena = sqw_thread_arena(work->job, thread);
    sqw_block_cutter cutter = sqw_make_cutter(&arena, work->convolver->limits);
    char *scratch = sqw_arena_take(&arena, sqw_method_bytes(work->convolver), 1);
    sqw_start_cutting(&cutter, work->route, first, end);
    while (sqw_cut_block(&cutter)) {
        work->convolver->method->convolve(&work->bank, &cutter.block, scratch);
        for (int64_t i = 0; i < cutter.piece_count; i++) {
            const sqw_conv_piece *piece = &cutter.pieces[i];
            const int64_t rows = piece->results.count;
            if (work->activation.kind != SQW_ACT_NONE)
                kernels->activation->apply(work->activation, piece->written, rows, columns);
            if (piece->written.data != piece->target.data)
                kernels->grid->copy(piece->target, piece->written, rows, columns);
        }
    }
}

static void convolve_stretches(const void *context, int64_t first, int64_t end, int thread)
{
    const conv_work *work = context;
    const sqw_convolver *convolver = work->convolver;
    sqw_arena arena = sqw_thread_arena(work->job, thread);
    const sqw_grid masks = take_masks(&arena, convolver);
    char *scratch = take_stretch_scratch(&arena, convolver);
    for (int64_t sequence = sqw_sequence_of(work->route->target, first); first < end;
         first += stretch_rows(convolver)) {
        const int64_t rows = sqw_min(end - first, stretch_rows(convolver));
        const sqw_conv_stretch stretch =
            sqw_cut_stretch(work->route, first, rows, masks, &sequence);
        convolver->method->convolve_stretch(&work->bank, &stretch, scratch);
        if (work->activation.kind != SQW_ACT_NONE)
            convolver->kernels->activation->apply(work->activation, stretch.target, rows,
                                                  work->route->target->columns);
    }
}

void sqw_convolve(const sqw_job *job, const sqw_convolver *convolver, const sqw_conv_route *route,
                  sqw_activation activation)
{
    conv_work work = {job, convolver, route, convolver->bank, activation};
    if (activation.kind == SQW_ACT_RELU) {
        work.bank.ending = SQW_CONV_RELU;
        work.activation.kind = SQW_ACT_NONE;
    }
    if (convolver->method->convolve_stretch && sqw_has_stretches(route))
        sqw_parallel_for(job->threads, route->target->rows, SQW_STRETCH_GRAIN, convolve_stretches,
                         &work);
    else
        sqw_parallel_for(job->threads, route->target->rows, ROW_GRAIN, convolve_blocks, &work);
}
