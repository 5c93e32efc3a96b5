/* grad_weight[j, k, c] is the sum over all output rows t of tap j's input[k] times gradient[t,
 * c].
 *
 * This is a split-K GEMM whose k runs over the rows. The rows are divided into splits, and those
 * into blocks, by rules that look only at the sizes. Each block is summed from zero and added to
 * its split, and the splits are added in order. A thread takes one slice of the weight in one
 * split at a time, so the number of threads changes no bit. */
#include "cpu/conv/weight_gradient.h"

#include "base/parallel.h"
#include "cpu/thread_arena.h"

enum {
    BLOCK_ROWS = SQW_MIN_KC,
    MIN_SPLIT_ROWS = 2048, /* so that adding up the splits costs little */
    MAX_SPLITS = 64,
    MAX_SPLITS_BYTES = 32 << 20,
    STRIP_ROWS = 48,  /* of the weight, per call of the GEMM */
    SLICE_GRAIN = 48, /* whole tiles and whole vectors */
};

typedef struct gradient_work {
    const sqw_job *job;
    sqw_weight_gradient task;
    const sqw_conv_io *io;
    const sqw_convolver *forward;
    sqw_convolver gemm; /* multiplies the transposed inputs by the gradient */
    sqw_block_limits limits;
    int64_t size, row_bytes;
    int64_t weight_rows; /* taps times a group's channels; 0 if grad_weight is not wanted */
    int64_t splits, slices;
    sqw_matrix_view sums; /* a row per split: the bias's gradient, then the weight's */
    bool in_place;        /* the weight's gradient is summed directly in grad_weight */
} gradient_work;

static bool has_adjoining_groups(sqw_weight_view weight, sqw_filter_shape shape)
{
    return shape.groups == 1 || weight.group_stride == shape.filters * weight.matrix.column_stride;
}

static bool is_contiguous(const gradient_work *work)
{
    const sqw_filter_shape shape = work->forward->params.shape;
    const sqw_weight_view weight = work->task.weight;
    return has_adjoining_groups(weight, shape) && weight.matrix.column_stride == work->size &&
           weight.matrix.row_stride == work->row_bytes &&
           weight.tap_stride == shape.channels * work->row_bytes;
}

static gradient_work plan_work(sqw_weight_gradient task)
{
    const sqw_convolver *forward = task.forward;
    const sqw_filter_shape shape = forward->params.shape;
    gradient_work work = {
        .task = task,
        .forward = forward,
        .gemm = {.kernels = forward->kernels, .method = forward->kernels->igemm},
        .limits = sqw_limit_blocks(BLOCK_ROWS, shape.taps, forward->limits.input_row_bytes, 0),
        .size = forward->kernels->matrix->scalar_bytes,
        .row_bytes = forward->limits.output_row_bytes,
        .weight_rows = task.wants_weight ? shape.taps * shape.channels : 0,
    };
    work.gemm.params = (sqw_conv_params){
        .shape = {.taps = 1, .groups = 1, .channels = BLOCK_ROWS, .filters = shape.filters},
    };
    const int64_t affordable = MAX_SPLITS_BYTES / (shape.taps * shape.channels * work.row_bytes);
    work.splits = sqw_clamp(sqw_min(task.rows / MIN_SPLIT_ROWS, affordable), 1, MAX_SPLITS);
    work.in_place = work.splits == 1 && task.wants_weight && is_contiguous(&work);
    work.sums.row_stride =
        sqw_round_up((1 + (work.in_place ? 0 : work.weight_rows)) * work.row_bytes, SQW_CACHE_LINE);
    work.sums.column_stride = work.size;
    return work;
}

typedef struct thread_scratch {
    sqw_block_iterator iterator;
    const char **tap_rows;
    sqw_matrix_view strip; /* [STRIP_ROWS][block row] */
    char *packed_gradient, *method_scratch;
    sqw_epilogue epilogue; /* a split's first block is stored, and the others are added */
} thread_scratch;

static thread_scratch take_thread_scratch(sqw_arena *arena, const gradient_work *work)
{
    thread_scratch scratch = {.iterator = sqw_take_block_iterator(arena, work->limits)};
    const int64_t pitch = BLOCK_ROWS * work->size + SQW_CACHE_LINE;
    scratch.tap_rows = sqw_arena_take(arena, BLOCK_ROWS, sizeof(char *));
    scratch.strip =
        (sqw_matrix_view){sqw_arena_take(arena, STRIP_ROWS, (size_t)pitch), pitch, work->size};
    scratch.packed_gradient = sqw_arena_take(arena, sqw_packed_bytes(&work->gemm), 1);
    const sqw_conv_method *method = work->forward->method;
    if (method->weight_gradient)
        scratch.method_scratch = sqw_arena_take(
            arena, method->scratch(&work->forward->params.shape, work->limits.positions), 1);
    return scratch;
}

sqw_scratch sqw_weight_gradient_scratch(sqw_weight_gradient task)
{
    const gradient_work work = plan_work(task);
    sqw_arena arena = {0};
    (void)take_thread_scratch(&arena, &work);
    return (sqw_scratch){sqw_size_product(work.splits, work.sums.row_stride), arena.used,
                         sqw_convolver_cycles(work.forward, task.rows)};
}

/* Row i of the strip gets the inputs that meet the group's weight row first + i, one for each
 * row of the block. */
static void gather_strip(const gradient_work *work, const thread_scratch *scratch, int64_t group,
                         int64_t first, int64_t count)
{
    const sqw_conv_block *block = &scratch->iterator.block;
    const int64_t channels = work->forward->params.shape.channels;
    for (int64_t done = 0, width; done < count; done += width) {
        const int64_t tap = (first + done) / channels, channel = (first + done) % channels;
        const char *const *of_tap = block->indirection + tap * block->tap_step;
        width = sqw_min(channels - channel, count - done);
        for (int64_t row = 0; row < block->rows; row++)
            scratch->tap_rows[row] = of_tap[block->starts[row]];
        work->io->matrix->transpose_rows(sqw_submatrix(scratch->strip, done, 0), scratch->tap_rows,
                                         block->rows, group * channels + channel, width);
    }
}

/* Adds the block's share to a group's weight rows `first` to `end` - 1. */
static void multiply_group(const gradient_work *work, const thread_scratch *scratch, char *sums,
                           int64_t group, int64_t first, int64_t end)
{
    sqw_convolver gemm = work->gemm;
    const int64_t first_filter = group * gemm.params.shape.filters;
    const sqw_matrix_view gradient = {scratch->iterator.block.outputs[0],
                                      work->io->output->row_stride, work->size};
    gemm.params.shape.channels = scratch->iterator.block.rows;
    gemm.params.epilogue = scratch->epilogue;
    sqw_pack_weights(&gemm, (sqw_weight_view){sqw_submatrix(gradient, 0, first_filter), 0, 0},
                     scratch->packed_gradient);

    const char *indirection[STRIP_ROWS];
    intptr_t starts[STRIP_ROWS + SQW_MAX_MR];
    char *outputs[STRIP_ROWS + SQW_MAX_MR];
    for (; first < end; first += STRIP_ROWS) {
        const int64_t count = sqw_min(end - first, STRIP_ROWS);
        gather_strip(work, scratch, group, first, count);
        for (int64_t i = 0; i < count; i++) {
            indirection[i] = sqw_submatrix(scratch->strip, i, 0).data;
            starts[i] = i;
            outputs[i] = sums + ((first + i) * work->row_bytes + first_filter * work->size);
        }
        const sqw_conv_block strip = {count, count, 0, indirection, starts, outputs, NULL};
        sqw_pad_block(&strip);
        gemm.method->convolve(&gemm.params, &strip, NULL);
    }
}

/* Splits `count` items into nearly equal ranges of whole grains, and returns where range `index`
 * starts. */
static int64_t partition_start(int64_t count, int64_t grain, int64_t index, int64_t ranges)
{
    const int64_t grains = sqw_ceil_div(count, grain);
    return sqw_min((grains / ranges * index + sqw_min(index, grains % ranges)) * grain, count);
}

/* A slice is a range of the weight rows of all groups, or for a depthwise weight, of groups. */
static void sum_slice(const gradient_work *work, thread_scratch *scratch, char *sums, int64_t slice)
{
    const sqw_filter_shape *shape = &work->forward->params.shape;
    const sqw_conv_method *method = work->forward->method;
    const int64_t per_group = method->weight_gradient ? 1 : work->weight_rows;
    const int64_t count = shape->groups * per_group;
    const int64_t first = partition_start(count, SLICE_GRAIN, slice, work->slices);
    const int64_t end = partition_start(count, SLICE_GRAIN, slice + 1, work->slices);
    for (scratch->epilogue = SQW_EPILOGUE_STORE; first < end && sqw_next_block(&scratch->iterator);
         scratch->epilogue = SQW_EPILOGUE_ADD) {
        if (method->weight_gradient) {
            const sqw_conv_params params = {.shape = *shape, .epilogue = scratch->epilogue};
            method->weight_gradient(&params, &scratch->iterator.block, sums, first, end,
                                    scratch->method_scratch);
            continue;
        }
        for (int64_t group = first / per_group; group * per_group < end; group++)
            multiply_group(work, scratch, sums, group, sqw_max(first - group * per_group, 0),
                           sqw_min(end - group * per_group, per_group));
    }
}

static void sum_splits(const void *context, int64_t first_item, int64_t end_item, int thread)
{
    const gradient_work *work = context;
    const sqw_batch *gradient = work->io->output;
    sqw_arena arena = sqw_thread_arena(work->job, thread);
    thread_scratch scratch = take_thread_scratch(&arena, work);
    for (int64_t item = first_item; item < end_item; item++) {
        const int64_t split = item / work->slices, slice = item % work->slices;
        const int64_t first = partition_start(gradient->rows, 1, split, work->splits);
        const int64_t end = partition_start(gradient->rows, 1, split + 1, work->splits);
        char *sums = sqw_submatrix(work->sums, split, 0).data;
        if (work->weight_rows) {
            sqw_start_blocks(&scratch.iterator, work->io, first, end);
            sum_slice(work, &scratch,
                      work->in_place ? work->task.weight.matrix.data : sums + work->row_bytes,
                      slice);
        }
        if (work->task.wants_bias && slice == work->slices - 1) {
            work->io->matrix->add_rows(sums, sqw_batch_view(gradient, first), end - first,
                                       gradient->columns);
        }
    }
}

/* `totals` has the bias's row, then the weight's rows. */
static void write_gradients(const gradient_work *work, sqw_matrix_view totals)
{
    const sqw_filter_shape shape = work->forward->params.shape;
    const sqw_matrix_kernels *matrix = work->io->matrix;
    const int64_t filters = shape.groups * shape.filters;

    if (work->task.wants_bias)
        matrix->copy(work->task.bias, totals, 1, filters);
    if (!work->task.wants_weight || work->in_place)
        return;
    sqw_weight_view to = work->task.weight;
    const int64_t width = has_adjoining_groups(to, shape) ? filters : shape.filters;
    for (int64_t first = 0; first < filters; first += width, to.matrix.data += to.group_stride)
        for (int64_t tap = 0; tap < shape.taps; tap++)
            matrix->copy(sqw_tap_matrix(to, tap),
                         sqw_submatrix(totals, 1 + tap * shape.channels, first), shape.channels,
                         width);
}

void sqw_sum_weight_gradient(const sqw_job *job, sqw_weight_gradient task, const sqw_conv_io *io,
                             char *shared)
{
    gradient_work work = plan_work(task);
    work.job = job;
    work.io = io;
    work.gemm.params.bias = io->zeros;
    work.sums.data = shared;
    SQW_CLEAR_FENCES(shared, work.splits * work.sums.row_stride);
    for (int64_t split = 0; split < work.splits; split++)
        memset(sqw_submatrix(work.sums, split, 0).data, 0, (size_t)work.row_bytes);
    if (!io->output->rows) {
        work.in_place = false;
        write_gradients(&work, (sqw_matrix_view){shared, 0, work.size});
        return;
    }

    /* Each slice reads the gradient again, so take the fewest that load the threads evenly. */
    work.slices = 1;
    while (work.splits * work.slices % job->threads && work.splits * work.slices < 8 * job->threads)
        work.slices++;
    sqw_parallel_for(job->threads, work.splits * work.slices, 1, sum_splits, &work);

    if (work.splits > 1)
        io->matrix->add_rows(shared, sqw_submatrix(work.sums, 1, 0), work.splits - 1,
                             (1 + work.weight_rows) * io->output->columns);
    write_gradients(&work, (sqw_matrix_view){shared, work.row_bytes, work.size});
}
