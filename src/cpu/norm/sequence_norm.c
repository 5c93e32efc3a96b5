/* sequence_norm on the CPU. A layer norm is divided among threads by rows, and an instance norm by
 * sequences and strips of columns.
 *
 * For the gradients of weight and bias, the rows or sequences form a number of splits that depends
 * only on the sizes. Each split has its own sums, which are added in order at the end. */
#include "ops/sequence_norm.h"

#include <stdio.h>

#include "base/parallel.h"
#include "base/scalar.h"
#include "cpu/dispatch.h"
#include "cpu/engines.h"
#include "cpu/norm/kernels.h"
#include "cpu/thread_arena.h"

SQW_GATHER_KERNELS(sqw_norm_kernels, norm);
SQW_GATHER_KERNELS(sqw_matrix_kernels, matrix);

enum { MAX_SPLITS = 64, MIN_SPLIT_ROWS = 64, STRIP_COLUMNS = 32, MAX_BLOCK_COLUMNS = 1024 };

typedef struct norm_work {
    const sqw_job *job;
    const sqw_norm_problem *norm;
    const sqw_matrix_kernels *matrix;
    sqw_norm_kernel *kernel;
    bool backward;
    int64_t block_columns;
    int64_t units, splits; /* the rows or sequences; forward, each is a split */
    char *weight, *bias;
    double *sums; /* [split][grad_weight, grad_bias][column] */
} norm_work;

static sqw_status prepare(const sqw_problem *problem, void *memory)
{
    (void)problem;
    return sqw_current_tier(memory);
}

static void name_kernel(const sqw_problem *problem, const void *state, char *text, size_t capacity)
{
    const bool by_rows = ((const sqw_norm_problem *)problem)->kind == SQW_NORM_LAYER;
    (void)snprintf(text, capacity, "%s, %s", by_rows ? "row by row" : "a column per lane",
                   sqw_tier_name(*(const sqw_tier *)state));
}

static norm_work plan_work(const sqw_job *job, sqw_arena *shared)
{
    const sqw_tier tier = *(const sqw_tier *)job->state;
    const sqw_norm_problem *norm = (const sqw_norm_problem *)job->problem;
    const sqw_batch *input = &job->input;
    const bool is_double = input->dtype == SQW_FLOAT64, by_rows = norm->kind == SQW_NORM_LAYER;
    const bool backward = job->args.grad_output;
    const sqw_norm_kernels *kernels = norm_kernels[tier][is_double];
    norm_work work = {
        .job = job,
        .norm = norm,
        .matrix = matrix_kernels[tier][is_double],
        .kernel = (backward ? kernels->backward : kernels->forward)[norm->kind],
        .backward = backward,
        .block_columns = by_rows ? input->columns : sqw_min(input->columns, MAX_BLOCK_COLUMNS),
        .units = !by_rows   ? input->sequences
                 : backward ? input->rows
                            : job->output.rows,
    };
    work.splits = backward ? sqw_clamp(work.units / (by_rows ? MIN_SPLIT_ROWS : 1), 1, MAX_SPLITS)
                           : work.units;
    const size_t size = sqw_dtype_size(input->dtype);
    work.weight =
        job->args.weight ? sqw_arena_take(shared, input->columns, size) : norm->weight.data;
    work.bias = job->args.bias ? sqw_arena_take(shared, input->columns, size) : norm->bias.data;
    work.sums =
        sqw_arena_take(shared, backward ? 2 * work.splits * input->columns : 0, sizeof(double));
    return work;
}

/* A block with a thread's scratch, and no rows yet. */
static sqw_norm_block take_block(sqw_arena *arena, const norm_work *work)
{
    sqw_norm_block block = {.epsilon = work->norm->epsilon};
    block.input_stage = block.output_stage =
        sqw_take_stage(arena, work->matrix, work->block_columns);
    if (work->backward) {
        block.output_stage = sqw_take_stage(arena, work->matrix, work->block_columns);
        block.gradient_stage = sqw_take_stage(arena, work->matrix, work->block_columns);
    }
    block.scratch = sqw_arena_take(arena, SQW_NORM_SCRATCH * work->block_columns, sizeof(double));
    return block;
}

static sqw_scratch scratch(const sqw_job *job)
{
    sqw_arena shared = {0}, per_thread = {0};
    const norm_work work = plan_work(job, &shared);
    (void)take_block(&per_thread, &work);
    return (sqw_scratch){shared.used, per_thread.used,
                         (double)job->input.rows * (double)job->input.columns};
}

static sqw_matrix_view view_of(const sqw_batch *batch, sqw_span rows, int64_t column)
{
    return sqw_submatrix(sqw_sequence_view(batch, rows.sequence, rows.first), 0, column);
}

static void run_block(const norm_work *work, sqw_norm_block *block, int64_t split, sqw_span rows,
                      int64_t column, int64_t columns)
{
    const sqw_job *job = work->job;
    const int64_t offset = column * work->matrix->scalar_bytes;
    block->rows = rows.count;
    block->columns = block->input_stage.columns = block->output_stage.columns =
        block->gradient_stage.columns = columns;
    block->weight = work->weight ? work->weight + offset : NULL;
    block->bias = work->bias ? work->bias + offset : NULL;
    block->input = view_of(&job->input, rows, column);
    if (!work->backward || job->args.grad_input)
        block->output = view_of(work->backward ? &job->grad_input : &job->output, rows, column);
    if (work->backward) {
        block->gradient = view_of(&job->grad_output, rows, column);
        block->grad_weight = work->sums + 2 * split * job->input.columns + column;
        block->grad_bias = block->grad_weight + job->input.columns;
    }
    work->kernel(block);
}

static int64_t first_unit(const norm_work *work, int64_t split)
{
    return work->units / work->splits * split + sqw_min(split, work->units % work->splits);
}

static void normalise_rows(const void *context, int64_t first, int64_t end, int thread)
{
    const norm_work *work = context;
    const sqw_batch *walked = work->backward ? &work->job->input : &work->job->output;
    sqw_arena arena = sqw_thread_arena(work->job, thread);
    sqw_norm_block block = take_block(&arena, work);
    const int64_t step = work->backward ? 1 : end - first;
    for (int64_t split = first; split < end; split += step) {
        sqw_walk walk =
            sqw_walk_rows(walked, first_unit(work, split), first_unit(work, split + step));
        for (sqw_span rows; sqw_next_span(&walk, SQW_MAX_SIZE, &rows);)
            run_block(work, &block, split, rows, 0, walked->columns);
    }
}

/* Neighbouring strips are joined if that lets memory be read in order. */
static void normalise_strips(const void *context, int64_t first, int64_t end, int thread)
{
    const norm_work *work = context;
    const sqw_batch *input = &work->job->input;
    const int64_t strips = sqw_ceil_div(input->columns, STRIP_COLUMNS);
    const int64_t most =
        input->column_stride == work->matrix->scalar_bytes ? MAX_BLOCK_COLUMNS / STRIP_COLUMNS : 1;
    sqw_arena arena = sqw_thread_arena(work->job, thread);
    sqw_norm_block block = take_block(&arena, work);
    for (int64_t count; first < end; first += count) {
        const int64_t split = first / strips, strip = first % strips,
                      column = strip * STRIP_COLUMNS;
        count = sqw_min(sqw_min(strips - strip, end - first), most);
        for (int64_t s = first_unit(work, split); s < first_unit(work, split + 1); s++)
            if (sqw_length(input, s))
                run_block(work, &block, split, (sqw_span){s, 0, sqw_length(input, s)}, column,
                          sqw_min(count * STRIP_COLUMNS, input->columns - column));
    }
}

// NOLINTNEXTLINE(readability-non-const-parameter): it is written through the view
static void copy_array(const norm_work *work, char *to, const sqw_tensor *given)
{
    if (given)
        work->matrix->copy((sqw_matrix_view){to, 0, work->matrix->scalar_bytes},
                           sqw_view_matrix(given), 1, given->shape[0]);
}

static void add_splits(const norm_work *work, const sqw_tensor *to, const double *sums)
{
    for (int64_t c = 0; to && c < to->shape[0]; c++) {
        double total = 0;
        for (int64_t split = 0; split < work->splits; split++)
            total += sums[2 * split * to->shape[0] + c];
        sqw_write_scalar(sqw_submatrix(sqw_view_matrix(to), 0, c).data, to->dtype, total);
    }
}

static sqw_status run(const sqw_job *job)
{
    sqw_arena shared = {job->shared, 0};
    const norm_work work = plan_work(job, &shared);
    const int64_t columns = job->input.columns;
    copy_array(&work, work.weight, job->args.weight);
    copy_array(&work, work.bias, job->args.bias);
    if (work.backward && work.sums)
        memset(work.sums, 0, (size_t)(2 * work.splits * columns) * sizeof *work.sums);
    if (work.norm->kind == SQW_NORM_LAYER)
        sqw_parallel_for(job->threads, work.splits, 1, normalise_rows, &work);
    else if (job->input.rows)
        sqw_parallel_for(job->threads, work.splits * sqw_ceil_div(columns, STRIP_COLUMNS), 1,
                         normalise_strips, &work);
    if (work.backward) {
        add_splits(&work, job->args.grad_weight, work.sums);
        add_splits(&work, job->args.grad_bias, work.sums + columns);
    }
    return SQW_OK;
}

const sqw_engine sqw_cpu_sequence_norm = {
    .state_size = sizeof(sqw_tier),
    .prepare = prepare,
    .forward = {scratch, run},
    .backward = {scratch, run},
    .name_kernel = name_kernel,
};
