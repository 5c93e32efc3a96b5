#include "seqwave/mirror_pad.h"

#include "api/plan.h"
#include "cpu/engines.h"
#include "cuda/engines.h"
#include "ops/mirror_pad.h"

sqw_status sqw_mirror_pad_create(const sqw_mirror_pad_options *options, sqw_plan **plan)
{
    return sqw_plan_create(&sqw_mirror_pad_operator, &sqw_cpu_mirror_pad,
                           SQW_CUDA_ENGINE(sqw_cuda_mirror_pad), options, plan);
}
