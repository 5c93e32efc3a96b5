#include "seqwave/features.h"

#include "api/plan.h"
#include "base/float_mode.h"
#include "base/options.h"
#include "base/scalar.h"
#include "base/tensor.h"
#include "cpu/engines.h"
#include "cuda/engines.h"
#include "ops/features.h"

sqw_status sqw_features_create(const sqw_features_options *options, sqw_plan **plan)
{
    return sqw_plan_create(&sqw_features_operator, &sqw_cpu_features,
                           SQW_CUDA_ENGINE(sqw_cuda_features), options, plan);
}

static sqw_status features_of(const sqw_plan *plan, const sqw_features_problem **features)
{
    SQW_REQUIRE(plan);
    if (plan->problem->op != &sqw_features_operator)
        return sqw_invalid("plan is for %s, but must be for features", plan->problem->op->name);
    *features = (const sqw_features_problem *)plan->problem;
    return SQW_OK;
}

sqw_status sqw_features_settings(const sqw_plan *plan, char *text, size_t capacity, size_t *needed)
{
    const sqw_features_problem *features;
    SQW_TRY(features_of(plan, &features));
    SQW_REQUIRE(needed);
    const uint64_t mode = sqw_enter_float_mode();
    const sqw_status status = sqw_write_settings(&features->settings, text, capacity, needed);
    sqw_leave_float_mode(mode);
    return status;
}

sqw_status sqw_features_describe(const sqw_plan *plan, sqw_features_info *info)
{
    const sqw_features_problem *features;
    SQW_TRY(features_of(plan, &features));
    SQW_REQUIRE(info);
    if (info->size != sizeof *info)
        return sqw_invalid("info.size is %zu, but must be sizeof(sqw_features_info), %zu",
                           info->size, sizeof *info);
    const sqw_feature_settings *settings = &features->settings;
    info->dtype = features->output_dtype;
    info->time_major = settings->time_major;
    info->sample_rate = settings->sample_rate;
    info->n_fft = settings->n_fft;
    info->hop_length = settings->hop_length;
    info->bands = features->recipe.columns;
    return SQW_OK;
}

static double weight_at(const sqw_features_problem *features, int64_t row, int64_t bin)
{
    const sqw_band band = features->recipe.bands[row];
    if (bin < band.first || bin >= band.first + band.count)
        return 0;
    const sqw_dtype precision = features->transform.precision;
    const size_t index = (size_t)(band.offset + bin - band.first);
    return sqw_read_scalar(
        (const char *)features->recipe.weights + index * sqw_dtype_size(precision), precision);
}

sqw_status sqw_features_filterbank(const sqw_plan *plan, const sqw_tensor *matrix)
{
    const sqw_features_problem *features;
    SQW_TRY(features_of(plan, &features));
    const sqw_recipe *recipe = &features->recipe;
    if (!recipe->bands)
        return sqw_invalid("n_mels is 0, so this plan has no filterbank");
    SQW_TRY(sqw_check_host_array("matrix", matrix));
    SQW_TRY(sqw_check_float32_or_64("matrix", matrix));
    const sqw_tensor expected = sqw_matrix(NULL, matrix->dtype, recipe->columns, recipe->bins);
    SQW_TRY(sqw_check_shape("matrix", matrix, &expected));
    SQW_TRY(sqw_check_writable("matrix", matrix));

    const sqw_batch out = sqw_batch_of(matrix, (sqw_layout){SQW_AXES_TIME_MAJOR, false});
    const uint64_t mode = sqw_enter_float_mode();
    for (int64_t row = 0; row < recipe->columns; row++)
        for (int64_t bin = 0; bin < recipe->bins; bin++)
            sqw_write_scalar(sqw_row(&out, 0, row) + bin * out.column_stride, out.dtype,
                             weight_at(features, row, bin));
    sqw_leave_float_mode(mode);
    return SQW_OK;
}
