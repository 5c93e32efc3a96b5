#include "seqwave/stft.h"

#include "api/plan.h"
#include "cpu/engines.h"
#include "cuda/engines.h"
#include "ops/stft.h"

sqw_status sqw_stft_create(const sqw_stft_options *options, sqw_plan **plan)
{
    return sqw_plan_create(&sqw_stft_operator, &sqw_cpu_stft, SQW_CUDA_ENGINE(sqw_cuda_stft),
                           options, plan);
}
