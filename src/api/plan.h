/* A plan joins an operator's problem to the engine of its device. */
#ifndef SQW_API_PLAN_H
#define SQW_API_PLAN_H

#include "ops/operator.h"

struct sqw_plan {
    sqw_problem *problem;
    const sqw_engine *engine;
    void *state;
};

#ifdef SQW_WITH_CUDA
#define SQW_CUDA_ENGINE(engine) (&(engine))
#else
#define SQW_CUDA_ENGINE(engine) NULL
#endif

/* `cuda` is NULL in a build without it. */
sqw_status sqw_plan_create(const sqw_operator *op, const sqw_engine *cpu, const sqw_engine *cuda,
                           const void *options, sqw_plan **plan);

/* sqw_output_shape for an input that is known to be well-formed. */
sqw_status sqw_describe_output(const sqw_problem *problem, const sqw_tensor *input,
                               sqw_tensor *output);

#endif
