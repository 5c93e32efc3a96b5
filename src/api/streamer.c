/* A streamer keeps the input rows that later output may read, and has the plan's ordinary engine
 * compute each output row once it is final. That is why streamed and offline bits agree. */
#include "seqwave/streamer.h"

#include "api/plan.h"
#include "api/shapes.h"
#include "api/workspace.h"
#include "base/float_mode.h"
#include "base/memory.h"
#include "base/tensor.h"

/* A long chunk goes through the buffer in such pieces. The fuzzers make them small. */
#ifndef SCALARS_PER_PIECE
#define SCALARS_PER_PIECE 65536
#endif

struct sqw_streamer {
    const sqw_plan *plan;
    sqw_tensor buffer; /* job.input views it: rows `origin` to `length` - 1 of the sequence */
    sqw_job job;
    void *workspace;
    int64_t summary_bytes;
    int passes;
    int64_t done; /* output rows so far */
    bool flushed;
};

static sqw_batch time_first(const sqw_tensor *tensor, sqw_layout layout)
{
    if (layout.axes != SQW_AXES_SAMPLES)
        layout.axes = SQW_AXES_TIME_MAJOR;
    return sqw_batch_of(tensor, layout);
}

static const sqw_stream_rules *rules_of_pass(const sqw_streamer *streamer)
{
    const sqw_stream_rules *rules = streamer->job.problem->op->stream;
    return streamer->job.passes_left && rules->earlier_passes ? rules->earlier_passes : rules;
}

/* Judges a chunk as the ragged batch of one sequence that it resembles. */
static sqw_status describe_rows(const sqw_streamer *streamer, const sqw_tensor *chunk, int64_t rows,
                                sqw_tensor *output)
{
    const sqw_problem *problem = streamer->job.problem;
    const int64_t offsets[] = {0, chunk->shape[0]};
    const sqw_tensor sequence = sqw_ragged(*chunk, 1, offsets);
    sqw_shape_rule rule;
    SQW_TRY(problem->op->describe(problem, &sequence, &rule));
    return sqw_evaluate_shape(problem, &rule, &sequence, streamer->job.passes_left ? 0 : rows,
                              output);
}

static sqw_status allocate(sqw_streamer *streamer, int64_t history)
{
    sqw_job *job = &streamer->job;
    sqw_tensor *buffer = &streamer->buffer;
    buffer->shape[0] = 1;
    const int64_t piece = sqw_ceil_div(SCALARS_PER_PIECE, sqw_max(sqw_element_count(buffer), 1));
    buffer->shape[0] = sqw_size_sum(history, sqw_max(history, piece));
    sqw_make_contiguous(buffer);
    buffer->data = sqw_alloc(sqw_element_count(buffer), sqw_dtype_size(buffer->dtype));
    if (!buffer->data)
        return SQW_OUT_OF_MEMORY;
    job->input = time_first(buffer, job->problem->input_layout);

    if (streamer->summary_bytes && !(job->summary = sqw_alloc(streamer->summary_bytes, 1)))
        return SQW_OUT_OF_MEMORY;

    const sqw_scratch scratch = streamer->plan->engine->forward.scratch(job);
    size_t bytes;
    SQW_TRY(sqw_workspace_bytes(scratch, 1, &bytes));
    streamer->workspace = sqw_alloc((int64_t)bytes, 1);
    if (!streamer->workspace)
        return SQW_OUT_OF_MEMORY;
    return sqw_attach_workspace(job, scratch, streamer->workspace, bytes);
}

/* `like` is optional, and `passes` is NULL if the input comes only once. */
static sqw_status create(const sqw_plan *plan, const sqw_tensor *like, sqw_streamer **streamer,
                         int *passes)
{
    SQW_REQUIRE(streamer);
    *streamer = NULL;
    SQW_REQUIRE(plan);
    const sqw_problem *problem = plan->problem;
    const sqw_stream_rules *rules = problem->op->stream;
    if (!rules)
        return sqw_fail(SQW_UNSUPPORTED, "%s cannot be streamed", problem->op->info.name);
    if (problem->device.kind != SQW_CPU)
        return sqw_fail(SQW_UNSUPPORTED, "the plan is for %s, but streams run on the CPU",
                        sqw_device_text(problem->device).text);

    sqw_streamer draft = {
        .plan = plan,
        .job = {.problem = problem, .state = plan->state, .threads = 1},
        .passes = 1,
    };
    if (rules->whole_sequence) {
        char options[128] = "";
        rules->whole_sequence(problem, &(sqw_writer){options, sizeof options, 0}, &draft.passes,
                              &draft.summary_bytes);
        if (*options && !passes)
            return sqw_invalid("a stream cannot see the whole clip; set %s to None", options);
    }
    if (like) {
        sqw_tensor unused;
        SQW_TRY(sqw_check_tensor("chunk", like));
        SQW_TRY(describe_rows(&draft, like, 0, &unused));
        draft.buffer = sqw_dense(NULL, like->dtype, like->rank, like->shape);
        draft.buffer.shape[0] = 0;
    }
    int64_t history;
    SQW_TRY(rules->open(problem, &draft.buffer, &history));

    sqw_streamer *made = sqw_alloc(1, sizeof *made);
    if (!made)
        return SQW_OUT_OF_MEMORY;
    *made = draft;
    const sqw_status status = allocate(made, history);
    if (status != SQW_OK) {
        sqw_streamer_destroy(made);
        return status;
    }
    sqw_streamer_reset(made);
    *streamer = made;
    if (passes)
        *passes = made->passes;
    return SQW_OK;
}

sqw_status sqw_streamer_create(const sqw_plan *plan, sqw_streamer **streamer)
{
    return create(plan, NULL, streamer, NULL);
}

sqw_status sqw_streamer_create_like(const sqw_plan *plan, const sqw_tensor *chunk,
                                    sqw_streamer **streamer)
{
    SQW_REQUIRE(chunk);
    return create(plan, chunk, streamer, NULL);
}

sqw_status sqw_streamer_create_multipass(const sqw_plan *plan, sqw_streamer **streamer, int *passes)
{
    SQW_REQUIRE(passes);
    return create(plan, NULL, streamer, passes);
}

static void start_pass(sqw_streamer *streamer, int passes_left)
{
    sqw_batch *input = &streamer->job.input;
    input->origin = input->length = input->rows = streamer->done = 0;
    streamer->job.passes_left = passes_left;
    streamer->flushed = false;
}

void sqw_streamer_reset(sqw_streamer *streamer)
{
    if (!streamer)
        return;
    start_pass(streamer, streamer->passes - 1);
    if (streamer->job.summary)
        memset(streamer->job.summary, 0, (size_t)streamer->summary_bytes);
}

void sqw_streamer_destroy(sqw_streamer *streamer)
{
    if (!streamer)
        return;
    sqw_free(streamer->buffer.data);
    sqw_free(streamer->job.summary);
    sqw_free(streamer->workspace);
    sqw_free(streamer);
}

static sqw_status check_open(const sqw_streamer *streamer)
{
    SQW_REQUIRE(streamer);
    if (streamer->flushed)
        return sqw_invalid("the stream was flushed; reset it to start another sequence");
    return SQW_OK;
}

/* A plan may take rows of several types and widths, but a stream's results are all alike. */
static sqw_status check_like_buffer(const sqw_streamer *streamer, const sqw_tensor *chunk,
                                    const sqw_tensor *output)
{
    sqw_tensor held = streamer->buffer, usual;
    if (chunk->dtype == held.dtype && chunk->rank == held.rank &&
        (held.rank == 1 || chunk->shape[1] == held.shape[1]))
        return SQW_OK;
    SQW_TRY(describe_rows(streamer, &held, output->shape[0], &usual));
    if (sqw_check_shape("output", output, &usual) == SQW_OK)
        return SQW_OK;
    held.shape[0] = chunk->shape[0];
    return sqw_check_shape("chunk", chunk, &held);
}

sqw_status sqw_streamer_push_shape(const sqw_streamer *streamer, const sqw_tensor *chunk,
                                   sqw_tensor *output)
{
    SQW_TRY(check_open(streamer));
    SQW_REQUIRE(output);
    SQW_TRY(sqw_check_tensor("chunk", chunk));
    if (chunk->offsets)
        return sqw_invalid("chunk is ragged, but a stream takes one sequence");

    const sqw_problem *problem = streamer->job.problem;
    const int64_t seen = streamer->job.input.length + chunk->shape[0];
    int64_t rows_if_last; /* only to refuse a sequence that has grown too long */
    SQW_TRY(sqw_check_range("the stream's length", seen, 0, SQW_MAX_SIZE));
    SQW_TRY(sqw_count_rows(problem, 0, seen, &rows_if_last));
    SQW_TRY(describe_rows(streamer, chunk,
                          rules_of_pass(streamer)->ready(problem, seen) - streamer->done, output));
    return check_like_buffer(streamer, chunk, output);
}

static sqw_status final_length(const sqw_streamer *streamer, int64_t length, int64_t *rows)
{
    const sqw_problem *problem = streamer->job.problem;
    if (length == SQW_AUTO) {
        const int64_t seen = streamer->job.input.length;
        SQW_TRY(sqw_count_rows(problem, 0, seen, rows));
        if (rules_of_pass(streamer)->count)
            *rows = rules_of_pass(streamer)->count(problem, seen);
        return SQW_OK;
    }
    if (!(problem->traits & SQW_ANY_LENGTH))
        return sqw_invalid("length is %" PRId64 ", but a stream of %s takes none", length,
                           problem->op->info.name);
    SQW_TRY(sqw_check_range("length", length, 0, SQW_MAX_SIZE));
    if (length < streamer->done)
        return sqw_invalid("length is %" PRId64 ", but %" PRId64 " samples were already returned",
                           length, streamer->done);
    *rows = length;
    return SQW_OK;
}

sqw_status sqw_streamer_flush_shape(const sqw_streamer *streamer, int64_t length,
                                    sqw_tensor *output)
{
    SQW_TRY(check_open(streamer));
    SQW_REQUIRE(output);
    int64_t rows;
    SQW_TRY(final_length(streamer, length, &rows));
    return describe_rows(streamer, &streamer->buffer, rows - streamer->done, output);
}

static sqw_status check_room(const sqw_tensor *output, sqw_tensor needed)
{
    SQW_TRY(sqw_check_host_array("output", output));
    needed.shape[0] = sqw_max(needed.shape[0], output->shape[0]);
    SQW_TRY(sqw_check_shape("output", output, &needed));
    return sqw_check_writable("output", output);
}

/* Computes the output rows up to `end`. Row 0 of `output` is the sequence's row `first`. */
static sqw_status produce(sqw_streamer *streamer, int64_t end, const sqw_tensor *output,
                          int64_t first)
{
    if (end <= streamer->done)
        return SQW_OK;
    sqw_job *job = &streamer->job;
    job->output = time_first(output, job->problem->output_layout);
    if (!job->passes_left)
        job->output.data += (streamer->done - first) * job->output.row_stride;
    job->output.origin = streamer->done;
    job->output.length = job->output.rows = end - streamer->done;
    streamer->done = end;
    return streamer->plan->engine->forward.run(job);
}

/* Drops the rows that nothing will read again, if that is needed to fit `wanted` more. Returns how
 * many of those fit. */
static int64_t make_room(sqw_streamer *streamer, int64_t wanted)
{
    const sqw_problem *problem = streamer->job.problem;
    sqw_batch *held = &streamer->job.input;
    const int64_t capacity = streamer->buffer.shape[0];
    if (held->length - held->origin + wanted > capacity) {
        const int64_t needed =
            rules_of_pass(streamer)->first_needed(problem, streamer->done, held->length);
        const int64_t keep = sqw_clamp(needed, held->origin, held->length);
        memmove(held->data, sqw_row(held, 0, keep),
                (size_t)((held->length - keep) * held->row_stride));
        held->origin = keep;
    }
    return sqw_min(wanted, capacity - (held->length - held->origin));
}

static sqw_status consume(sqw_streamer *streamer, const sqw_tensor *chunk, const sqw_tensor *output)
{
    const sqw_problem *problem = streamer->job.problem;
    const sqw_batch fresh = time_first(chunk, problem->input_layout);
    sqw_batch *held = &streamer->job.input;
    const int64_t first = streamer->done;
    int64_t taken = 0;
    do { /* rows may be ready even for an empty chunk */
        const int64_t count = make_room(streamer, fresh.length - taken);
        if (count)
            sqw_copy_rows(held, held->length, &fresh, taken, count);
        taken += count;
        held->rows = held->length += count;
        SQW_TRY(produce(streamer, rules_of_pass(streamer)->ready(problem, held->length), output,
                        first));
    } while (taken < fresh.length);
    return SQW_OK;
}

sqw_status sqw_streamer_push(sqw_streamer *streamer, const sqw_tensor *chunk,
                             const sqw_tensor *output, int64_t *rows)
{
    SQW_REQUIRE(rows);
    sqw_tensor needed;
    SQW_TRY(sqw_streamer_push_shape(streamer, chunk, &needed));
    SQW_TRY(sqw_check_host_array("chunk", chunk));
    SQW_TRY(check_room(output, needed));
    if (sqw_tensors_overlap(chunk, output))
        return sqw_invalid("output overlaps chunk; they must be separate memory");

    *rows = needed.shape[0];
    const uint64_t mode = sqw_enter_float_mode();
    const sqw_status status = consume(streamer, chunk, output);
    sqw_leave_float_mode(mode);
    return status;
}

sqw_status sqw_streamer_flush(sqw_streamer *streamer, int64_t length, const sqw_tensor *output,
                              int64_t *rows)
{
    SQW_REQUIRE(rows);
    sqw_tensor needed;
    int64_t end;
    SQW_TRY(sqw_streamer_flush_shape(streamer, length, &needed));
    SQW_TRY(final_length(streamer, length, &end));
    SQW_TRY(check_room(output, needed));

    *rows = needed.shape[0];
    const uint64_t mode = sqw_enter_float_mode();
    const sqw_status status = produce(streamer, end, output, streamer->done);
    sqw_leave_float_mode(mode);
    if (streamer->job.passes_left)
        start_pass(streamer, streamer->job.passes_left - 1);
    else
        streamer->flushed = true;
    return status;
}
