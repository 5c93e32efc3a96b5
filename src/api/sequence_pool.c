#include "seqwave/sequence_pool.h"

#include "api/plan.h"
#include "cpu/engines.h"
#include "cuda/engines.h"
#include "ops/sequence_pool.h"

sqw_status sqw_sequence_pool_create(const sqw_sequence_pool_options *options, sqw_plan **plan)
{
    return sqw_plan_create(&sqw_sequence_pool_operator, &sqw_cpu_sequence_pool,
                           SQW_CUDA_ENGINE(sqw_cuda_sequence_pool), options, plan);
}
