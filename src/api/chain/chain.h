/* Chains and sums, validated. */
#ifndef SQW_API_CHAIN_CHAIN_H
#define SQW_API_CHAIN_CHAIN_H

#include "api/plan.h"
#include "seqwave/chain.h"

typedef struct sqw_chain_problem {
    sqw_problem base;
    bool is_sum;
    double scale;
    sqw_plan **steps; /* or branches; it holds a reference to each */
    int count;
    int all_steps, depth; /* counting those of nested chains */

    bool keeps_shape;         /* as an operator may, if all its steps do */
    bool takes_samples;       /* so a dense input has time last */
    bool starts_with_samples; /* every step that reads the input takes samples */
    double ratio;             /* rows out for each row in; 0 if it has none */
    int64_t output_rate;
    sqw_tensor input, output; /* no rows, of the type and width that it takes and gives, if known */
} sqw_chain_problem;

extern const sqw_engine sqw_chain_engine;

/* NULL for a plan that is neither. */
const sqw_chain_problem *sqw_chain_of(const sqw_plan *plan);

/* Returns `status`. If that is a failure, the message gains the step's position. */
sqw_status sqw_blame_step(const sqw_chain_problem *chain, int index, sqw_status status);

/* Describes what a step gives for rows like `*input`, which becomes samples, or rows of one
 * channel, if the step takes only those. */
sqw_status sqw_fit_step(const sqw_plan *step, sqw_tensor *input, sqw_tensor *output);

/* The axes of an input that come before time. */
int sqw_outer_rank(const sqw_chain_problem *chain, const sqw_tensor *input);

/* A tensor without those axes and without offsets, for what needs only the type and width. */
sqw_tensor sqw_rows_like(const sqw_tensor *tensor, int outer_rank);

#endif
