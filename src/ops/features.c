#include "ops/features.h"

#include <float.h>

#include "base/memory.h"
#include "base/tensor.h"
#include "math/doubles.h"
#include "math/elementary.h"
#include "ops/dct.h"
#include "ops/feature_stream.h"
#include "ops/feature_warnings.h"
#include "ops/mel.h"

typedef sqw_features_options options_type;

static const sqw_option option_table[] = {
    {SQW_OPTION(settings, "saved settings to start from"), SQW_TEXT, SQW_NULLABLE},
    {SQW_OPTION(preset, "a preset to start from"), SQW_CHOICE(sqw_preset_names), SQW_NULLABLE},
    {SQW_OPTION(overrides, "settings to change, one key=value a line"), SQW_TEXT, SQW_NULLABLE},
    {SQW_OPTION(window_values, "[win_length], in place of a named window"),
     SQW_ARRAY("window", SQW_OPTION_NULLABLE)},
    {SQW_OPTION(filterbank, "[n_mels, n_fft/2 + 1], in place of the mel bank"),
     SQW_ARRAY("filterbank", SQW_OPTION_NULLABLE)},
    {SQW_OPTION(mean, "subtracted from the result's columns"),
     SQW_ARRAY("mean", SQW_OPTION_NULLABLE)},
    {SQW_OPTION(std, "then divides them"), SQW_ARRAY("std", SQW_OPTION_NULLABLE)},
};

static void adjust_framing(sqw_framing *framing, const sqw_feature_settings *s)
{
    if (s->snip_edges == SQW_SNIP_TRUE) {
        framing->start = 0;
        framing->slack = framing->hop - framing->win_length;
    } else if (s->snip_edges == SQW_SNIP_FALSE) {
        framing->start = framing->hop / 2 - framing->win_length / 2;
        framing->slack = framing->hop / 2;
    }
    framing->start -= (int64_t)s->pad_before;
    framing->slack += (int64_t)(s->pad_before + s->pad_after);
    if (s->drop_last_frame)
        framing->slack -= framing->hop;
    framing->pad_to = s->pad_to;
    framing->preemphasis = s->preemphasis_scope == SQW_SCOPE_SIGNAL ? s->preemphasis : 0;
}

static sqw_status make_transform(sqw_transform *transform, const sqw_feature_settings *s,
                                 sqw_dtype precision)
{
    const sqw_numbers own = s->window_values;
    const sqw_tensor window_values = sqw_vector(own.values, SQW_FLOAT64, own.count);
    const sqw_transform_options common = {
        .n_fft = s->n_fft,
        .hop_length = s->hop_length,
        .win_length = s->win_length,
        .window = own.count ? NULL : sqw_window_names[s->window],
        .window_align = sqw_window_align_names[s->window_align],
        .pad_mode = sqw_pad_mode_names[s->pad_mode],
        .window_values = own.count ? &window_values : NULL,
        .center = s->center,
        .precision = precision,
    };
    SQW_TRY(sqw_transform_init(transform, &common));
    adjust_framing(&transform->framing, s);
    sqw_set_frame_rule(transform);
    /* All that comes before the window is linear, so the input's scale is folded into it. */
    return sqw_transform_scale_window(transform, s->input_scale);
}

static void set_logarithm(sqw_recipe *recipe, const sqw_feature_settings *s)
{
    const double nepers_per_decibel = 0.23025850929940456840;
    const struct {
        sqw_logarithm logarithm;
        double factor, units_per_decibel;
    } logs[] = {
        [SQW_LOG_NONE] = {SQW_NO_LOG, 1, 0},
        [SQW_LOG_LN] = {SQW_LN, 1, nepers_per_decibel},
        [SQW_LOG_LOG10] = {SQW_LOG10, 1, 0.1},
        [SQW_LOG_DB] = {SQW_DECIBEL, 1, 1},
        [SQW_LOG_AMPLITUDE_DB] = {SQW_DECIBEL, 2, 1},
    };
    const bool adds = s->log_floor_mode == SQW_FLOOR_ADD;
    recipe->logarithm = logs[s->log].logarithm;
    recipe->offset = adds ? s->log_floor : 0;
    recipe->floor = adds ? -INFINITY : s->log_floor;
    recipe->shift = s->log_shift / logs[s->log].factor;
    recipe->scale = s->log_scale * logs[s->log].factor;

    recipe->limits_range = isfinite(s->dynamic_range);
    recipe->counts_from_peak = s->log_ref;
    recipe->peak_ratio = s->log ? 1 : vexp(-s->dynamic_range * nepers_per_decibel);
    if (recipe->limits_range)
        recipe->peak_drop = s->dynamic_range * logs[s->log].units_per_decibel * s->log_scale;
}

static sqw_recipe recipe_of(const sqw_feature_settings *s)
{
    const int32_t bins = (int32_t)(s->n_fft / 2 + 1),
                  columns = s->n_mels ? (int32_t)s->n_mels : bins;
    const bool under_root = s->clip_norm_epsilon_mode == SQW_EPSILON_ON_VARIANCE;
    const sqw_energy energy = s->raw_energy ? SQW_RAW_ENERGY : SQW_WINDOWED_ENERGY;
    sqw_recipe recipe = {
        .dither = s->dither != 0 ? s->dither / s->input_scale : 0,
        .seed = (uint64_t)s->seed,
        .remove_dc = s->remove_dc,
        .preemphasis = s->preemphasis_scope == SQW_SCOPE_FRAME ? s->preemphasis : 0,
        .energy = s->use_energy ? energy : SQW_NO_ENERGY,
        .energy_is_last = s->htk_compat,
        .energy_gain = s->raw_energy ? s->input_scale : 2, /* the window has half that scale */
        .energy_floor = fmax(s->energy_floor, FLT_EPSILON),
        .power = s->power,
        .magnitude_epsilon = s->magnitude_epsilon,
        .bins = bins,
        .columns = columns,
        .cepstra = s->n_mfcc ? (int32_t)(s->n_mfcc - s->use_energy) : 0,
        .frame_columns = (int32_t)(s->n_mfcc ? s->n_mfcc : columns + s->use_energy),
        .normalises = s->clip_norm,
        .subtracts_mean = s->clip_norm != SQW_NORM_DEVIATION,
        .divides_by_deviation = s->clip_norm != SQW_NORM_MEAN,
        .ddof = (int32_t)s->clip_norm_ddof,
        .variance_epsilon = under_root ? s->clip_norm_epsilon : 0,
        .epsilon = under_root ? 0 : s->clip_norm_epsilon,
    };
    set_logarithm(&recipe, s);
    return recipe;
}

static sqw_status check_device(const sqw_problem *problem, const sqw_feature_settings *s)
{
    const struct {
        const char *name;
        bool is_set;
    } cpu_only[] = {
        {"use_energy", s->use_energy},
        {"n_mfcc", s->n_mfcc},
        {"deltas", s->deltas},
        {"stack_frames", s->stack_frames > 1},
        {"stack_step", s->stack_step > 1},
        {"mean", s->mean.count},
        {"std", s->std.count},
        {"pad_frames_to", s->pad_frames_to},
    };
    for (int i = 0; problem->device.kind == SQW_CUDA && i < SQW_COUNT(cpu_only); i++)
        if (cpu_only[i].is_set)
            return sqw_fail(SQW_UNSUPPORTED, "%s is set, but features have it only on the CPU",
                            cpu_only[i].name);
    return SQW_OK;
}

static sqw_status init(sqw_problem *problem, void *options)
{
    sqw_features_problem *features = (sqw_features_problem *)problem;
    sqw_feature_settings *settings = &features->settings;
    sqw_settings_origin origin;
    SQW_TRY(sqw_resolve_settings(settings, options, &origin));
    SQW_TRY(check_device(problem, settings));

    problem->input_rate = settings->sample_rate;
    problem->input_layout = (sqw_layout){SQW_AXES_SAMPLES, false};
    problem->output_layout =
        (sqw_layout){settings->time_major ? SQW_AXES_TIME_MAJOR : SQW_AXES_TIME_MINOR, false};
    features->output_dtype = (sqw_dtype)(SQW_FLOAT16 + settings->dtype);
    const sqw_dtype precision = features->output_dtype == SQW_FLOAT64 ? SQW_FLOAT64 : SQW_FLOAT32;
    SQW_TRY(make_transform(&features->transform, settings, precision));
    sqw_warn_about_overrides(features, origin);
    settings->window = sqw_canonical_window((int)settings->window);
    features->recipe = recipe_of(settings);
    SQW_TRY(
        sqw_make_row_recipe(&features->rows, settings, features->recipe.frame_columns, precision));
    problem->length = sqw_row_rule(&features->rows, problem->length);
    if (settings->n_mels)
        SQW_TRY(sqw_make_mel_bank(&features->recipe, settings, precision));
    return settings->n_mfcc ? sqw_make_dct(&features->recipe, settings, precision) : SQW_OK;
}

static void release(sqw_problem *problem)
{
    sqw_features_problem *features = (sqw_features_problem *)problem;
    sqw_transform_release(problem);
    sqw_release_settings(&features->settings);
    sqw_free(features->recipe.bands);
    sqw_free(features->recipe.weights);
    sqw_free(features->recipe.dct);
    sqw_release_row_recipe(&features->rows);
}

static void print(const sqw_problem *problem, sqw_writer *out)
{
    sqw_print_settings(&sqw_feature_format, &((const sqw_features_problem *)problem)->settings,
                       out);
}

static sqw_status check_length(const sqw_problem *problem, int64_t sequence, int64_t length)
{
    const sqw_features_problem *features = (const sqw_features_problem *)problem;
    const sqw_feature_settings *settings = &features->settings;
    if (settings->truncate)
        return SQW_OK;
    if (settings->pad_to && length > settings->pad_to)
        return sqw_invalid("clip %" PRId64 " has %" PRId64 " samples, but pad_to is %" PRId64
                           "; set truncate to cut it",
                           sequence, length, settings->pad_to);
    if (!settings->pad_frames_to)
        return SQW_OK;
    const int64_t rows =
        sqw_stacked_rows(&features->rows, sqw_frame_count(&features->transform.framing, length));
    if (rows > settings->pad_frames_to)
        return sqw_invalid("clip %" PRId64 " has %" PRId64 " frames, but pad_frames_to is %" PRId64
                           "; set truncate to cut it",
                           sequence, rows, settings->pad_frames_to);
    return SQW_OK;
}

static sqw_status describe(const sqw_problem *problem, const sqw_tensor *input,
                           sqw_shape_rule *output)
{
    const sqw_features_problem *features = (const sqw_features_problem *)problem;
    if (input->dtype != SQW_FLOAT32 && input->dtype != SQW_FLOAT64 && input->dtype != SQW_INT16)
        return sqw_fail(SQW_INVALID_TYPE, "input is %s, but must be float32, float64 or int16",
                        sqw_dtype_name(input->dtype));
    if (!input->offsets)
        SQW_TRY(check_length(problem, 0, input->shape[input->rank - 1]));
    return sqw_describe_frames(&features->transform, input, features->output_dtype,
                               features->rows.columns, output);
}

const sqw_operator sqw_features_operator = {
    .info = {"features", "Compute spectrogram or log-mel features", SQW_STREAMS},
    .table = {option_table, SQW_COUNT(option_table), sizeof(options_type),
              offsetof(options_type, mean)},
    .problem_size = sizeof(sqw_features_problem),
    .init = init,
    .release = release,
    .print = print,
    .describe = describe,
    .check_length = check_length,
    .doubt_input = sqw_doubt_samples,
    .stream = &sqw_feature_stream_rules,
};
