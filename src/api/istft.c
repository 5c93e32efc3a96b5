#include "seqwave/istft.h"

#include "api/plan.h"
#include "cpu/engines.h"
#include "cuda/engines.h"
#include "ops/istft.h"

sqw_status sqw_istft_create(const sqw_istft_options *options, sqw_plan **plan)
{
    return sqw_plan_create(&sqw_istft_operator, &sqw_cpu_istft, SQW_CUDA_ENGINE(sqw_cuda_istft),
                           options, plan);
}
