/* Every operator, with its engines. A new one needs a row here, and a typed create function. */
#include "api/plan.h"
#include "cpu/engines.h"
#include "cuda/engines.h"
#include "ops/activation_layer.h"
#include "ops/features.h"
#include "ops/istft.h"
#include "ops/mirror_pad.h"
#include "ops/resample.h"
#include "ops/sequence_conv.h"
#include "ops/sequence_conv_transpose.h"
#include "ops/sequence_norm.h"
#include "ops/sequence_pool.h"
#include "ops/stft.h"
#include "seqwave/seqwave.h"

#ifdef SQW_WITH_CUDA
#define CUDA(engine) (&(engine))
#else
#define CUDA(engine) NULL
#endif

static const sqw_registration registry[] = {
    {&sqw_mirror_pad_operator, &sqw_cpu_mirror_pad, CUDA(sqw_cuda_mirror_pad)},
    {&sqw_stft_operator, &sqw_cpu_stft, CUDA(sqw_cuda_stft)},
    {&sqw_istft_operator, &sqw_cpu_istft, CUDA(sqw_cuda_istft)},
    {&sqw_features_operator, &sqw_cpu_features, CUDA(sqw_cuda_features)},
    {&sqw_sequence_conv_operator, &sqw_cpu_sequence_conv, CUDA(sqw_cuda_sequence_conv)},
    {&sqw_sequence_pool_operator, &sqw_cpu_sequence_pool, CUDA(sqw_cuda_sequence_pool)},
    {&sqw_resample_operator, &sqw_cpu_resample, NULL},
    {&sqw_activation_operator, &sqw_cpu_activation, NULL},
    {&sqw_sequence_conv_transpose_operator, &sqw_cpu_sequence_conv_transpose, NULL},
    {&sqw_sequence_norm_operator, &sqw_cpu_sequence_norm, NULL},
};

static sqw_status find(const char *name, const sqw_registration **found)
{
    const char *names[SQW_COUNT(registry) + 1] = {0};
    for (int i = 0; i < SQW_COUNT(registry); i++)
        names[i] = registry[i].op->info.name;
    int index;
    SQW_TRY(sqw_choose("the operator", name, names, &index));
    *found = &registry[index];
    return SQW_OK;
}

const sqw_operator_info *sqw_operator_at(int index)
{
    return index >= 0 && index < SQW_COUNT(registry) ? &registry[index].op->info : NULL;
}

const sqw_operator_info *sqw_find_operator(const char *name)
{
    const sqw_registration *found;
    return find(name, &found) == SQW_OK ? &found->op->info : NULL;
}

const sqw_option_info *sqw_option_at(const sqw_operator_info *op, int index)
{
    const sqw_registration *found;
    if (!op || find(op->name, &found) != SQW_OK || index < 0 || index >= found->op->table.count)
        return NULL;
    return &found->op->table.options[index].info;
}

static sqw_status create(const char *name, sqw_request request, sqw_plan **plan)
{
    SQW_REQUIRE(plan);
    *plan = NULL;
    const sqw_registration *found;
    SQW_TRY(find(name, &found));
    return sqw_make_plan(found, request, plan);
}

sqw_status sqw_plan_create(const char *name, const sqw_value *values, int count, sqw_device device,
                           sqw_plan **plan)
{
    return create(name,
                  (sqw_request){.by_key = true, .values = values, .count = count, .device = device},
                  plan);
}

sqw_status sqw_mirror_pad_create(const sqw_mirror_pad_options *options, sqw_plan **plan)
{
    return create("mirror_pad", (sqw_request){.options = options}, plan);
}

sqw_status sqw_resample_create(const sqw_resample_options *options, sqw_plan **plan)
{
    return create("resample", (sqw_request){.options = options}, plan);
}

sqw_status sqw_stft_create(const sqw_stft_options *options, sqw_plan **plan)
{
    return create("stft", (sqw_request){.options = options}, plan);
}

sqw_status sqw_istft_create(const sqw_istft_options *options, sqw_plan **plan)
{
    return create("istft", (sqw_request){.options = options}, plan);
}

sqw_status sqw_features_create(const sqw_features_options *options, sqw_plan **plan)
{
    return create("features", (sqw_request){.options = options}, plan);
}

sqw_status sqw_sequence_conv_create(const sqw_sequence_conv_options *options, sqw_plan **plan)
{
    return create("sequence_conv", (sqw_request){.options = options}, plan);
}

sqw_status sqw_activation_create(const sqw_activation_options *options, sqw_plan **plan)
{
    return create("activation", (sqw_request){.options = options}, plan);
}

sqw_status sqw_sequence_conv_transpose_create(const sqw_sequence_conv_transpose_options *options,
                                              sqw_plan **plan)
{
    return create("sequence_conv_transpose", (sqw_request){.options = options}, plan);
}

sqw_status sqw_sequence_norm_create(const sqw_sequence_norm_options *options, sqw_plan **plan)
{
    return create("sequence_norm", (sqw_request){.options = options}, plan);
}

sqw_status sqw_sequence_pool_create(const sqw_sequence_pool_options *options, sqw_plan **plan)
{
    return create("sequence_pool", (sqw_request){.options = options}, plan);
}
