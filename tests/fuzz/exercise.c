#include "exercise.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "choices.h"

enum { MOST_WORKSPACE = 8 << 20 };

void require(bool condition, const char *text)
{
    if (condition)
        return;
    (void)fprintf(stderr, "broken: %s\nthe last error: %s\n", text, sqw_last_error());
    abort();
}

static bool same_values(const sqw_tensor *a, const sqw_tensor *b)
{
    for (int64_t i = 0, count = scalar_count(a); i < count; i++) {
        const long double x = get_scalar(a, i), y = get_scalar(b, i);
        if (x != y && !(isnan(x) && isnan(y)))
            return false;
    }
    return true;
}

static sqw_tensor *snapshot(const sqw_tensor *tensor)
{
    sqw_tensor *copy = view_of(sqw_dense(NULL, tensor->dtype, tensor->rank, tensor->shape));
    copy->data = arena_array(element_count(copy), sqw_dtype_size(copy->dtype));
    copy_elements(copy, tensor);
    return copy;
}

typedef sqw_status verb(const sqw_plan *plan, const sqw_args *args);
typedef sqw_status query(const sqw_plan *plan, const sqw_args *args, size_t *bytes);

/* A refusal leaves the result alone. A success does not depend on what it or the workspace held. */
static bool run_twice(verb *run, query *workspace_size, const sqw_plan *plan, sqw_args args,
                      const sqw_tensor *result)
{
    size_t bytes;
    if (workspace_size(plan, &args, &bytes) != SQW_OK || bytes > MOST_WORKSPACE)
        return false;
    if (rarely())
        bytes /= 2;
    args.workspace = memset(arena_array((int64_t)bytes, 1), POISON, bytes);
    args.workspace_size = bytes;
    if (!result->data)
        return run(plan, &args) == SQW_OK;

    const sqw_tensor *before = snapshot(result);
    if (run(plan, &args) != SQW_OK) {
        REQUIRE(same_values(result, before));
        return false;
    }
    const sqw_tensor *first = snapshot(result);
    fill_random(result);
    memset(args.workspace, 0, bytes);
    REQUIRE(run(plan, &args) == SQW_OK);
    REQUIRE(same_values(result, first));
    return true;
}

/* Pushes `chunk`, or flushes if it is NULL. Returns how many rows came, or -1. */
static int64_t step(sqw_streamer *streamer, const sqw_tensor *chunk, int64_t length,
                    const sqw_tensor *expected, int64_t done)
{
    sqw_tensor shape;
    if (chunk ? sqw_streamer_push_shape(streamer, chunk, &shape)
              : sqw_streamer_flush_shape(streamer, length, &shape))
        return -1;
    const sqw_tensor *room = choose_tensor(shape);
    int64_t rows;
    if (chunk ? sqw_streamer_push(streamer, chunk, room, &rows)
              : sqw_streamer_flush(streamer, length, room, &rows))
        return -1;
    REQUIRE(rows == shape.shape[0]);
    if (rows && done + rows <= expected->shape[0])
        REQUIRE(same_values(sliced(room, 0, 0, rows), sliced(expected, 0, done, done + rows)));
    return rows;
}

/* Returns how many rows came, or -1. */
static int64_t stream_once(sqw_streamer *streamer, int passes, const sqw_tensor *sequence,
                           int64_t length, const sqw_tensor *expected)
{
    const int64_t total = sequence->shape[0];
    int64_t done = 0;
    for (int pass = 0; pass < passes; pass++)
        for (int64_t first = 0, end; first <= total; first = end) {
            end = first + 1 + (total - first) / (1 + choose(4));
            end = first < total && end > total ? total : end;
            const sqw_tensor *chunk = first < total ? sliced(sequence, 0, first, end) : NULL;
            if (choose(8) == 1)
                chunk = sliced(sequence, 0, first, end = first);
            const int64_t rows = step(streamer, chunk, length, expected, done);
            if (rows < 0)
                return -1;
            done += rows;
        }
    return done;
}

static void stream(const sqw_plan *plan, const sqw_tensor *sequence, int64_t usual_length,
                   const sqw_tensor *expected)
{
    sqw_streamer *streamer;
    int passes;
    if (sqw_streamer_create_multipass(plan, &streamer, &passes) != SQW_OK)
        return;
    arena_streamer(streamer);
    for (int rounds = 1 + (choose(4) == 1); rounds > 0; rounds--) {
        const int64_t length = choose_like(usual_length);
        const int64_t rows = stream_once(streamer, passes, sequence, length, expected);
        REQUIRE(rows < 0 || length != usual_length || rows == expected->shape[0]);
        sqw_streamer_reset(streamer);
    }
}

static void apply(const sqw_plan *plan, const sqw_tensor *input, const sqw_tensor *expected)
{
    sqw_tensor result;
    if (sqw_apply(plan, input, &result) != SQW_OK)
        return;
    REQUIRE(element_count(&result) == element_count(expected) && same_values(&result, expected));
    sqw_tensor_free(&result);
}

static const sqw_tensor *choose_gradient(const sqw_tensor *of)
{
    return of && choose(2) ? choose_tensor(*of) : NULL;
}

void exercise(const sqw_plan *plan, sqw_args args)
{
    const sqw_tensor *input = args.input;
    sqw_tensor shape;
    if (sqw_output_shape(plan, input, &shape) != SQW_OK)
        return;
    int64_t *offsets = input->offsets ? arena_array(input->sequences + 1, sizeof *offsets) : NULL;
    if (offsets && sqw_output_offsets(plan, input, offsets) == SQW_OK)
        shape.offsets = offsets;

    /* Only istft takes a length of the caller's. */
    bool resized = choose(16) == 1;
    if (resized) {
        shape.shape[shape.rank - 1] = choose_size(0, 200);
        if (offsets)
            offsets[shape.sequences] = shape.shape[0];
    }
    args.threads = choose_like(1);
    args.output = choose_tensor(shape);
    resized |= memcmp(args.output->shape, shape.shape, sizeof shape.shape) != 0;
    const bool ran = run_twice(sqw_run, sqw_workspace_size, plan, args, args.output);

    const bool own_arrays = args.window || args.weight || args.bias || args.padding_data;
    if (ran && !own_arrays && input->data && args.output->data) {
        if (shape.sequences) {
            const sqw_tensor *expected = sequence_of(args.output, 0);
            stream(plan, sequence_of(input, 0), resized ? expected->shape[0] : SQW_AUTO, expected);
        }
        if (!resized && choose(4) == 1)
            apply(plan, input, args.output);
    }

    args.grad_output = choose_tensor(shape);
    args.grad_input = choose_tensor(*input);
    args.grad_weight = choose_gradient(args.weight);
    args.grad_bias = choose_gradient(args.bias);
    args.grad_padding_data = choose_gradient(args.padding_data);
    if (!ran || choose(2))
        args.output = NULL;
    run_twice(sqw_backward, sqw_backward_workspace_size, plan, args, args.grad_input);
}
