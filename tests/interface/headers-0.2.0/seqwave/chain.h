/* Plans that are made of other plans: a chain runs them in turn, and a sum adds their results.
 *
 * Both are ordinary CPU plans, and give the bits that their steps give one by one. sqw_backward
 * gives the gradient of the input. Between steps time comes first, and samples are rows of one
 * channel. A dense input is [..., samples] if the first step takes samples, and otherwise
 * [..., time, channels]. After only activations and instance norms, such a step takes either
 * [..., samples] or [..., time, 1]. A dense result has time before its channels.
 *
 * If every step can be streamed, so can the whole. It then passes blocks of rows from step to step,
 * and its workspace does not grow with the input. Otherwise a run allocates the steps' results,
 * even if it is given a workspace, and so does every backward pass. A run on rows of another type
 * or width than sqw_chain_describe gives may allocate its workspace. */
#ifndef SEQWAVE_CHAIN_H
#define SEQWAVE_CHAIN_H

#include "seqwave/plan.h"

#define SQW_MAX_CHAIN_STEPS 4096 /* at all depths together */
#define SQW_MAX_CHAIN_DEPTH 16
#define SQW_MAX_CHAIN_BYTES (INT64_C(1) << 32) /* of a saved chain */

/* The new plan shares the steps, so you may destroy yours at any time. An empty chain copies. Steps
 * that do not fit are refused by their position. */
SQW_API sqw_status sqw_chain_create(sqw_plan *const *steps, int count, sqw_plan **plan);

/* Gives each branch the input, adds their results in order, and multiplies by `scale`. A sum of an
 * empty chain and f is a residual. A run refuses results of different lengths. */
SQW_API sqw_status sqw_sum_create(sqw_plan *const *branches, int count, double scale,
                                  sqw_plan **plan);

/* A chain's step or a sum's branch. NULL past the last, and for any other plan. */
SQW_API const sqw_plan *sqw_chain_step(const sqw_plan *plan, int index);

typedef struct sqw_chain_info {
    size_t size; /* set this to sizeof(sqw_chain_info) before the call */
    /* An empty chunk that the plan takes, and what it gives for it: [0] for samples, or
     * [0, channels]. The rank is 0 if no step tells. */
    sqw_tensor input, output;
    /* A stream is never further than this behind its input, in the input's rows or samples. It is
     * -1 if the plan cannot be streamed. */
    int64_t latency;
    int64_t input_rate, output_rate; /* samples or rows a second; 0 if no step tells */
} sqw_chain_info;

SQW_API sqw_status sqw_chain_describe(const sqw_plan *plan, sqw_chain_info *info);

/* A saved chain holds any CPU plan with all its options and arrays. `*needed` receives its size,
 * and `bytes` may be NULL to ask only for that. */
SQW_API sqw_status sqw_chain_write(const sqw_plan *plan, void *bytes, size_t capacity,
                                   size_t *needed);

/* Make a plan from a saved chain, which is in memory that is aligned to 8 bytes, or in a file. One
 * that is cut short or altered is refused. */
SQW_API sqw_status sqw_chain_read(const void *bytes, size_t size, sqw_plan **plan);
SQW_API sqw_status sqw_chain_load(const char *path, sqw_plan **plan);

#endif
