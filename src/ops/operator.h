/* What an operator tells the shared machinery, and what a back end offers for it.
 *
 *     options --operator--> problem --engine--> state          when a plan is made
 *     arguments --api--> job --engine--> result                when it runs
 */
#ifndef SQW_OPS_OPERATOR_H
#define SQW_OPS_OPERATOR_H

#include "base/batch.h"
#include "math/activation_kinds.h"
#include "ops/option_table.h"

typedef struct sqw_operator sqw_operator;

enum { SQW_MAX_WARNINGS = 6, SQW_WARNING_BYTES = 256 };

/* Validated options and constants. Each operator's own problem starts with this. */
typedef struct sqw_problem {
    const sqw_operator *op;
    sqw_device device;
    uint32_t traits; /* the operator's, to which `init` may add */
    sqw_layout input_layout, output_layout;
    bool insists_on_time_minor; /* which a ragged batch cannot be */

    /* The length of a sequence's output, from that of its input. It starts as "the same". */
    sqw_axis_rule length;

    int64_t input_rate; /* of samples, in Hz; 0 where the options name none */

    int warning_count;
    char warnings[SQW_MAX_WARNINGS][SQW_WARNING_BYTES];
} sqw_problem;

/* Records a likely mistake in the options. The text says what to write instead. */
__attribute__((format(printf, 2, 3))) void sqw_warn(sqw_problem *problem, const char *format, ...);

/* An output's type and shape, in terms of the input's sizes. */
typedef struct sqw_shape_rule {
    sqw_dtype dtype;
    int32_t rank;
    sqw_axis_rule axes[SQW_MAX_RANK];
} sqw_shape_rule;

/* Starts a rule whose first `rank` axes are the input's. The other two append an axis: one of a
 * fixed size, or the one that problem->length makes of an axis of the input. */
sqw_shape_rule sqw_leading_axes(sqw_dtype dtype, int32_t rank);
void sqw_append_fixed_axis(sqw_shape_rule *rule, int64_t size);
void sqw_append_time_axis(sqw_shape_rule *rule, const sqw_problem *problem, int32_t input_axis);

/* A size past SQW_MAX_SIZE comes out just above it. */
static inline int64_t sqw_apply_rule(const sqw_axis_rule *rule, int64_t size)
{
    if (rule->input_axis == SQW_FIXED_SIZE)
        return rule->offset;
    if (!size)
        return 0;
    if (__builtin_mul_overflow(size, rule->multiplier, &size) ||
        __builtin_add_overflow(size, rule->offset, &size))
        return SQW_MAX_SIZE + 1;
    return sqw_clamp(rule->divisor > 1 ? size / rule->divisor : size, 0, SQW_MAX_SIZE + 1);
}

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

    /* For a streamer of several passes: what it keeps for the engine, zeroed at a sequence's
     * start, and how many passes are still to come. Only the last has an output to write. */
    bool is_multipass;
    void *summary;
    int passes_left;

    /* For sequence_conv in a chain: the steps after it that it does too, in this order. */
    sqw_activation activation;
    const sqw_batch *residual;
} sqw_job;

/* How a streamer cuts an operator's work. Rows are counted from the sequence's start. */
typedef struct sqw_stream_rules {
    /* Describes an empty chunk in the type in which input is best kept, or says why this problem
     * cannot be streamed. `*history` is the most input rows that first_needed ever leaves behind.
     * `*chunk` arrives with rank 0, or describing the chunks that will come. */
    sqw_status (*open)(const sqw_problem *problem, sqw_tensor *chunk, int64_t *history);
    /* The output rows that are final once `seen` input rows have come. */
    int64_t (*ready)(const sqw_problem *problem, int64_t seen);
    /* The first input row that output rows from `done` on may read, wherever the input ends. */
    int64_t (*first_needed)(const sqw_problem *problem, int64_t done, int64_t seen);
    /* Optional. Writes the names of the options that need the whole sequence, if any; and for a
     * streamer that may read its input again, the number of passes and the size of job.summary. */
    void (*whole_sequence)(const sqw_problem *problem, sqw_writer *options, int *passes,
                           int64_t *summary_bytes);
    /* Optional, if the passes before the last go over other rows than the output's: `ready` and
     * `first_needed` for those, and how many a sequence of `length` input rows has. */
    const struct sqw_stream_rules *earlier_passes;
    int64_t (*count)(const sqw_problem *problem, int64_t length);
} sqw_stream_rules;

struct sqw_operator {
    sqw_operator_info info;
    sqw_option_table table;
    size_t problem_size;
    bool keeps_shape; /* its result has the type and shape of its input, whatever those are */

    /* Fills the problem from a whole struct of options that the table has checked. It may replace
     * derived options with their values, which the plan then prints. `release` follows even if this
     * fails. */
    sqw_status (*init)(sqw_problem *problem, void *options);
    void (*release)(sqw_problem *problem); /* optional */

    /* Optional. Prints the options, where the table's would say too little. */
    void (*print)(const sqw_problem *problem, sqw_writer *out);

    /* Judges a well-formed input, and gives the output's shape. */
    sqw_status (*describe)(const sqw_problem *problem, const sqw_tensor *input,
                           sqw_shape_rule *output);

    /* Optional. Judges the length of one ragged or streamed sequence, which a message may name. */
    sqw_status (*check_length)(const sqw_problem *problem, int64_t sequence, int64_t length);

    /* Optional, where no rule gives a sequence's length: in place of `length` and check_length. */
    sqw_status (*count_rows)(const sqw_problem *problem, int64_t sequence, int64_t length,
                             int64_t *rows);

    /* Optional. Writes a warning if the shape of a well-formed input is probably a mistake. */
    void (*doubt_input)(const sqw_problem *problem, const sqw_tensor *input, sqw_writer *out);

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
