/* grad_weight[j, k, c] is the sum over all output rows t of tap j's input[k] times gradient[t, c].
 *
 * The rows are cut into parts, and those into blocks, by rules that look only at the sizes. A block
 * is summed from zero and added to its part, and the parts are added in order. Threads take parts,
 * and slices of the weight within a part, so their number changes no bit. */
#include "base/parallel.h"
#include "base/tensor.h"
#include "cpu/conv/sequence_conv.h"
#include "cpu/thread_arena.h"

enum {
    BLOCK_ROWS = SQW_ADD_DEPTH,
    ROWS_PER_PART = 2048, /* at least, so that adding the parts costs little */
    MOST_PARTS = 64,
    MOST_PARTS_BYTES = 32 << 20,
    STRIP_ROWS = 48,  /* of the weight, per call of the GEMM */
    SLICE_GRAIN = 48, /* whole tiles and whole vectors */
};

typedef struct gradient_work {
    const sqw_job *job;
    const sqw_conv_route *route;
    const sqw_convolver *forward;
    sqw_convolver product; /* inputs transposed, times the gradient as its weights */
    sqw_block_limits limits;
    int64_t size, row_bytes;
    int64_t weight_rows; /* taps times a group's channels; 0 if grad_weight is not wanted */
    int64_t parts, slices;
    sqw_grid sums; /* a row per part: the bias's gradient, then the weight's */
    bool in_place; /* the weight's is summed in grad_weight instead */
} gradient_work;

static bool is_contiguous(const sqw_tensor *tensor)
{
    sqw_tensor dense = *tensor;
    sqw_make_contiguous(&dense);
    return memcmp(dense.strides, tensor->strides, (size_t)tensor->rank * sizeof *dense.strides) ==
           0;
}

static gradient_work plan_work(const sqw_job *job)
{
    const sqw_conv_state *state = job->state;
    const sqw_convolver *forward = &state->forward;
    const sqw_filter_shape shape = forward->bank.shape;
    gradient_work work = {
        .job = job,
        .forward = forward,
        .product = {.kernels = &state->kernels, .method = state->kernels.gemm},
        .limits = sqw_limit_blocks(BLOCK_ROWS, shape.taps, forward->limits.source_row_bytes, 0),
        .size = state->kernels.grid->scalar_bytes,
        .row_bytes = forward->limits.target_row_bytes,
        .weight_rows = job->args.grad_weight ? shape.taps * shape.channels : 0,
    };
    work.product.bank = (sqw_filter_bank){
        .shape = {.taps = 1, .groups = 1, .channels = BLOCK_ROWS, .filters = shape.filters},
        .bias = state->zeros,

    };
    const int64_t affordable = MOST_PARTS_BYTES / (shape.taps * shape.channels * work.row_bytes);
    work.parts =
        sqw_clamp(sqw_min(job->grad_output.rows / ROWS_PER_PART, affordable), 1, MOST_PARTS);
    work.in_place =
        work.parts == 1 && job->args.grad_weight && is_contiguous(job->args.grad_weight);
    work.sums.row_stride =
        sqw_round_up((1 + (work.in_place ? 0 : work.weight_rows)) * work.row_bytes, SQW_CACHE_LINE);
    work.sums.column_stride = work.size;
    return work;
}

typedef struct workbench {
    sqw_block_cutter cutter;
    const char **tap_rows;
    sqw_grid strip; /* [STRIP_ROWS][block row] */
    char *packed_gradient, *method_scratch;
    sqw_conv_ending ending; /* a part's first block is stored, and the others are added */
} workbench;

static workbench make_workbench(sqw_arena *arena, const gradient_work *work)
{
    workbench bench = {.cutter = sqw_make_cutter(arena, work->limits)};
    const int64_t pitch = BLOCK_ROWS * work->size + SQW_CACHE_LINE;
    bench.tap_rows = sqw_arena_take(arena, BLOCK_ROWS, sizeof(char *));
    bench.strip = (sqw_grid){sqw_arena_take(arena, STRIP_ROWS, (size_t)pitch), pitch, work->size};
    bench.packed_gradient = sqw_arena_take(arena, sqw_packed_bytes(&work->product), 1);
    const sqw_conv_method *method = work->forward->method;
    if (method->correlate)
        bench.method_scratch = sqw_arena_take(
            arena, method->scratch(&work->forward->bank.shape, work->limits.positions), 1);
    return bench;
}

sqw_scratch sqw_weight_gradient_scratch(const sqw_job *job)
{
    const gradient_work work = plan_work(job);
    sqw_arena arena = {0};
    (void)make_workbench(&arena, &work);
    return (sqw_scratch){sqw_size_product(work.parts, work.sums.row_stride), arena.used,
                         sqw_convolver_cycles(work.forward, job->grad_output.rows)};
}

/* Transposes what the block's rows multiply by `count` of a group's weight rows. */
static void gather_strip(const gradient_work *work, const workbench *bench, int64_t group,
                         int64_t first, int64_t count)
{
    const sqw_conv_block *block = &bench->cutter.block;
    const int64_t channels = work->forward->bank.shape.channels;
    for (int64_t done = 0, width; done < count; done += width) {
        const int64_t tap = (first + done) / channels, channel = (first + done) % channels;
        const char *const *line = block->line + tap * block->tap_step;
        width = sqw_min(channels - channel, count - done);
        for (int64_t row = 0; row < block->rows; row++)
            bench->tap_rows[row] = line[block->starts[row]];
        work->route->grid->transpose_rows(sqw_grid_from(bench->strip, done, 0), bench->tap_rows,
                                          block->rows, group * channels + channel, width);
    }
}

/* Adds the block's share to a group's weight rows `first` to `end` - 1. */
static void multiply_group(const gradient_work *work, const workbench *bench, char *sums,
                           int64_t group, int64_t first, int64_t end)
{
    sqw_convolver product = work->product;
    const int64_t first_filter = group * product.bank.shape.filters;
    const sqw_grid gradient = {bench->cutter.block.targets[0], work->route->target->row_stride,
                               work->size};
    product.bank.shape.channels = bench->cutter.block.rows;
    product.bank.ending = bench->ending;
    sqw_pack_weights(&product, (sqw_weight_view){sqw_grid_from(gradient, 0, first_filter), 0, 0},
                     bench->packed_gradient);

    const char *line[STRIP_ROWS];
    intptr_t starts[STRIP_ROWS + SQW_REPEATED_ROWS];
    char *targets[STRIP_ROWS + SQW_REPEATED_ROWS];
    for (; first < end; first += STRIP_ROWS) {
        const int64_t count = sqw_min(end - first, STRIP_ROWS);
        gather_strip(work, bench, group, first, count);
        for (int64_t i = 0; i < count; i++) {
            line[i] = sqw_grid_from(bench->strip, i, 0).data;
            starts[i] = i;
            targets[i] = sums + ((first + i) * work->row_bytes + first_filter * work->size);
        }
        const sqw_conv_block strip = {count, count, 0, line, starts, targets, NULL};
        sqw_finish_block(&strip);
        product.method->convolve(&product.bank, &strip, NULL);
    }
}

/* Where share `index` of `shares` nearly equal ones starts. */
static int64_t share_start(int64_t count, int64_t grain, int64_t index, int64_t shares)
{
    const int64_t grains = sqw_ceil_div(count, grain);
    return sqw_min((grains / shares * index + sqw_min(index, grains % shares)) * grain, count);
}

/* A slice is a range of the weight rows of all groups, or for a depthwise weight, of groups. */
static void sum_slice(const gradient_work *work, workbench *bench, char *sums, int64_t slice)
{
    const sqw_filter_shape *shape = &work->forward->bank.shape;
    const sqw_conv_method *method = work->forward->method;
    const int64_t per_group = method->correlate ? 1 : work->weight_rows;
    const int64_t count = shape->groups * per_group;
    const int64_t first = share_start(count, SLICE_GRAIN, slice, work->slices);
    const int64_t end = share_start(count, SLICE_GRAIN, slice + 1, work->slices);
    for (bench->ending = SQW_CONV_STORE; first < end && sqw_cut_block(&bench->cutter);
         bench->ending = SQW_CONV_ADD) {
        if (method->correlate) {
            const sqw_filter_bank bank = {.shape = *shape, .ending = bench->ending};
            method->correlate(&bank, &bench->cutter.block, sums, first, end, bench->method_scratch);
            continue;
        }
        for (int64_t group = first / per_group; group * per_group < end; group++)
            multiply_group(work, bench, sums, group, sqw_max(first - group * per_group, 0),
                           sqw_min(end - group * per_group, per_group));
    }
}

static void sum_parts(const void *context, int64_t first_item, int64_t end_item, int thread)
{
    const gradient_work *work = context;
    const sqw_batch *gradient = work->route->target;
    sqw_arena arena = sqw_thread_arena(work->job, thread);
    workbench bench = make_workbench(&arena, work);
    for (int64_t item = first_item; item < end_item; item++) {
        const int64_t part = item / work->slices, slice = item % work->slices;
        const int64_t first = share_start(gradient->rows, 1, part, work->parts);
        const int64_t end = share_start(gradient->rows, 1, part + 1, work->parts);
        char *sums = sqw_grid_from(work->sums, part, 0).data;
        if (work->weight_rows) {
            sqw_start_cutting(&bench.cutter, work->route, first, end);
            sum_slice(work, &bench,
                      work->in_place ? work->job->args.grad_weight->data : sums + work->row_bytes,
                      slice);
        }
        if (work->job->args.grad_bias && slice == work->slices - 1) {

            work->route->grid->add_rows(sums, sqw_rows_from(gradient, first), end - first,
                                        gradient->columns);
        }
    }
}

/* `totals` has the bias's row, then the weight's rows. */
static void write_gradients(const gradient_work *work, sqw_grid totals)
{
    const sqw_conv_problem *conv = (const sqw_conv_problem *)work->job->problem;
    const sqw_args *args = &work->job->args;
    const sqw_grid_kernels *grid = work->route->grid;

    if (args->grad_bias)
        grid->copy(sqw_view_matrix(args->grad_bias), totals, 1, conv->filters);
    if (!args->grad_weight || work->in_place)
        return;
    const sqw_weight_view to = sqw_view_weight(conv, args->grad_weight);
    const int64_t channels = conv->channels / conv->groups;
    for (int64_t tap = 0; tap < conv->taps.count; tap++) {
        sqw_grid matrix = to.matrix;
        matrix.data += tap * to.tap_stride;
        grid->copy(matrix, sqw_grid_from(totals, 1 + tap * channels, 0), channels, conv->filters);
    }
}

void sqw_find_weight_gradient(const sqw_job *job, const sqw_conv_route *route, char *shared)
{
    gradient_work work = plan_work(job);
    work.route = route;
    work.sums.data = shared;
    for (int64_t part = 0; part < work.parts; part++)
        memset(sqw_grid_from(work.sums, part, 0).data, 0, (size_t)work.row_bytes);
    if (!route->target->rows) {
        work.in_place = false;
        write_gradients(&work, (sqw_grid){shared, 0, work.size});
        return;
    }

    /* Each slice reads the gradient again, so take the fewest that load the threads evenly. */
    work.slices = 1;
    while (work.parts * work.slices % job->threads && work.parts * work.slices < 8 * job->threads)
        work.slices++;
    sqw_parallel_for(job->threads, work.parts * work.slices, 1, sum_parts, &work);

    if (work.parts > 1)
        route->grid->add_rows(shared, sqw_grid_from(work.sums, 1, 0), work.parts - 1,
                              (1 + work.weight_rows) * route->target->columns);
    write_gradients(&work, (sqw_grid){shared, work.row_bytes, work.size});
}
