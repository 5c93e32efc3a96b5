/* What an operator tells the shared machinery, and what a back end offers for it.
 *
 *     options --operator--> problem --engine--> state          when a plan is made
 *     arguments --api--> job --engine--> result                when it runs
 */
#ifndef SQW_OPS_OPERATOR_H
#define SQW_OPS_OPERATOR_H

#include "base/batch.h"
#include "seqwave/plan.h"

typedef struct sqw_operator sqw_operator;

/* Validated options and constants. Each operator's own problem starts with this. */
typedef struct sqw_problem {
    const sqw_operator *op;
    sqw_device device;
    sqw_layout input_layout, output_layout;
    bool insists_on_time_minor; /* which a ragged batch cannot be */
} sqw_problem;

/* One checked call: nothing in it can make an engine fail but the device. */
typedef struct sqw_job {
    const sqw_problem *problem;
    const void *state; /* the engine's */
    sqw_args args;     /* a streamer's job has no tensors here */

    /* The arguments in the problem's layouts; all zeros where absent. When only the workspace is
     * asked for, data and the output may be absent. */
    sqw_batch input, output, grad_input, grad_output;

    int threads;
    char *shared;     /* the workspace's common part, on a cache line */
    char *per_thread; /* thread t's part is at per_thread + t*thread_stride, likewise */
    int64_t thread_stride;

    /* For a streamer: what it keeps for the engine between calls, zeroed at a sequence's start,
     * and how many passes are still to come. Only the last pass has an output to write. */
    void *summary;
    int passes_left;
} sqw_job;

/* How a streamer cuts an operator's work. Rows are counted from the sequence's start. */
typedef struct sqw_stream_rules {
    /* Describes an empty chunk in the type in which input is best kept, or says why this problem
     * cannot be streamed. `*history` is the most input rows that first_needed ever leaves behind.
     */
    sqw_status (*open)(const sqw_problem *problem, sqw_tensor *chunk, int64_t *history);
    /* The output rows that are final once `seen` input rows have come. */
    int64_t (*ready)(const sqw_problem *problem, int64_t seen);
    /* The first input row that output rows from `done` on may read, wherever the input ends. */
    int64_t (*first_needed)(const sqw_problem *problem, int64_t done, int64_t seen);
    /* Optional. The name of an option that needs the whole sequence, or NULL; and for a streamer
     * that may read its input again, the number of passes and the size of job.summary. */
    const char *(*whole_sequence)(const sqw_problem *problem, int *passes, int64_t *summary_bytes);
} sqw_stream_rules;

enum {
    SQW_TAKES_WINDOW = 1,  /* args.window */
    SQW_TAKES_WEIGHTS = 2, /* args.weight, bias, padding_data, and their gradients */
    SQW_IS_LINEAR = 4,     /* the backward pass does not read the input */
    SQW_ANY_LENGTH = 8,    /* the output's own lengths hold, and count_rows is only a default */
};

struct sqw_operator {
    const char *name;
    unsigned traits;
    size_t problem_size;

    /* Fills a zeroed problem from the caller's options. `release` follows even if this fails. */
    sqw_status (*init)(sqw_problem *problem, const void *options);
    void (*release)(sqw_problem *problem); /* optional */

    /* Judges a well-formed input, and sets the output's dtype, rank and shape. shape[0] of a
     * ragged output is left to the caller. */
    sqw_status (*describe)(const sqw_problem *problem, const sqw_tensor *input, sqw_tensor *output);

    /* The output rows for one ragged or streamed sequence, whose index a message may name. NULL
     * if the output is always dense. */
    sqw_status (*count_rows)(const sqw_problem *problem, int64_t sequence, int64_t length,
                             int64_t *rows);

    /* Optional. Judges the arguments that only this operator takes; each is well-formed. */
    sqw_status (*check)(const sqw_problem *problem, const sqw_args *args);

    const sqw_stream_rules *stream; /* NULL if it cannot be streamed */
};

/* Workspace bytes, computed with sqw_size_sum, sqw_size_product or an arena. */
typedef struct sqw_scratch {
    int64_t shared, per_thread;
    double cycles; /* a rough cost of the job, which decides how many threads are worth waking */
} sqw_scratch;

typedef struct sqw_pass {
    sqw_scratch (*scratch)(const sqw_job *job);
    sqw_status (*run)(const sqw_job *job); /* a forward pass is not called for an empty output */
} sqw_pass;

typedef struct sqw_engine {
    size_t state_size;
    /* Fills a zeroed state: kernels, packed weights, device tables. `release` follows even if
     * this fails. Both are optional. */
    sqw_status (*prepare)(const sqw_problem *problem, void *state);
    void (*release)(void *state);
    sqw_pass forward, backward;
    /* Optional. Names the kernel that a prepared plan chose, for sqw_plan_text. */
    void (*name_kernel)(const sqw_problem *problem, const void *state, char *text, size_t capacity);
} sqw_engine;

#endif
