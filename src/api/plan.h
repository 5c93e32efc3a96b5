/* A plan joins an operator's problem to the engine of its device. */
#ifndef SQW_API_PLAN_H
#define SQW_API_PLAN_H

#include <stdatomic.h>

#include "ops/operator.h"

struct sqw_plan {
    sqw_problem *problem;
    const sqw_engine *engine;
    void *state;
    char *text;
    sqw_value *values; /* of its options, in the order of the table */
    atomic_int other_owners;
};

/* Returns `plan`, which then lasts until one more sqw_plan_destroy. */
static inline sqw_plan *sqw_share_plan(sqw_plan *plan)
{
    atomic_fetch_add(&plan->other_owners, 1);
    return plan;
}

/* `cuda` is NULL in a build without it, and for an operator that has no such engine. */
typedef struct sqw_registration {
    const sqw_operator *op;
    const sqw_engine *cpu, *cuda;
} sqw_registration;

/* What a plan is to be made of: a caller's struct of options, or values by key. */
typedef struct sqw_request {
    const void *options;
    bool by_key;
    const sqw_value *values;
    int count;
    sqw_device device;
} sqw_request;

sqw_status sqw_make_plan(const sqw_registration *entry, sqw_request request, sqw_plan **plan);

#endif
