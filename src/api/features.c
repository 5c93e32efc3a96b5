/* What only a plan of features can be asked. */
#include "seqwave/features.h"

#include "api/plan.h"
#include "base/float_mode.h"
#include "base/scalar.h"
#include "base/tensor.h"
#include "ops/features.h"

static sqw_status features_of(const sqw_plan *plan, const sqw_features_problem **features)
{
    SQW_REQUIRE(plan);
    if (plan->problem->op != &sqw_features_operator)
        return sqw_invalid("plan is for %s, but must be for features",
                           plan->problem->op->info.name);
    *features = (const sqw_features_problem *)plan->problem;
    return SQW_OK;
}

// NOLINTNEXTLINE(readability-non-const-parameter): it is written through the writer
static sqw_status write_settings(const sqw_feature_settings *settings, char *text, size_t capacity,
                                 size_t *needed)
{
    sqw_number_format previous;
    SQW_TRY(sqw_enter_plain_numbers(&previous));
    sqw_writer count = {0}; /* measured first, because a refused call writes nothing */
    sqw_write_settings_text(&sqw_feature_format, settings, &count);
    *needed = count.used + 1;
    if (text && capacity >= *needed)
        sqw_write_settings_text(&sqw_feature_format, settings, &(sqw_writer){text, capacity, 0});
    sqw_leave_plain_numbers(previous);
    if (text && capacity < *needed)
        return sqw_invalid("capacity is %zu, but the settings need %zu bytes", capacity, *needed);
    return SQW_OK;
}

sqw_status sqw_features_settings(const sqw_plan *plan, char *text, size_t capacity, size_t *needed)
{
    const sqw_features_problem *features;
    SQW_TRY(features_of(plan, &features));
    SQW_REQUIRE(needed);
    const uint64_t mode = sqw_enter_float_mode();
    const sqw_status status = write_settings(&features->settings, text, capacity, needed);
    sqw_leave_float_mode(mode);
    return status;
}

sqw_status sqw_features_describe(const sqw_plan *plan, sqw_features_info *info)
{
    const sqw_features_problem *features;
    SQW_TRY(features_of(plan, &features));
    size_t size;
    SQW_TRY(sqw_read_struct_size("info", info, SQW_SIZE_THROUGH(sqw_features_info, bands),
                                 sizeof *info, &size));
    const sqw_feature_settings *settings = &features->settings;
    const sqw_features_info all = {
        .size = size,
        .dtype = features->output_dtype,
        .time_major = settings->time_major,
        .sample_rate = settings->sample_rate,
        .n_fft = settings->n_fft,
        .hop_length = settings->hop_length,
        .bands = features->rows.columns,
        .n_mels = settings->n_mels,
    };
    memcpy(info, &all, size);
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
