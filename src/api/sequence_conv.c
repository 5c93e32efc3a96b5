#include "seqwave/sequence_conv.h"

#include "api/plan.h"
#include "cpu/engines.h"
#include "cuda/engines.h"
#include "ops/sequence_conv.h"

sqw_status sqw_sequence_conv_create(const sqw_sequence_conv_options *options, sqw_plan **plan)
{
    return sqw_plan_create(&sqw_sequence_conv_operator, &sqw_cpu_sequence_conv,
                           SQW_CUDA_ENGINE(sqw_cuda_sequence_conv), options, plan);
}

sqw_tensor sqw_conv1d_weight(sqw_tensor weight)
{
    sqw_tensor view = weight;
    for (int axis = 0; weight.rank == 3 && axis < 3; axis++) {
        view.shape[axis] = weight.shape[2 - axis];
        view.strides[axis] = weight.strides[2 - axis];
    }
    return view;
}
