#include "ops/features.h"

#include "base/memory.h"
#include "base/tensor.h"
#include "math/doubles.h"
#include "math/elementary.h"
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

static sqw_recipe recipe_of(const sqw_feature_settings *s)
{
    const double nepers_per_decibel = 0.23025850929940456840;
    const double units_per_decibel[] = {
        [SQW_NO_LOG] = 0, [SQW_LN] = nepers_per_decibel, [SQW_LOG10] = 0.1, [SQW_DECIBEL] = 1};
    const int32_t bins = (int32_t)(s->n_fft / 2 + 1);
    const bool adds = s->log_floor_mode == SQW_FLOOR_ADD, limits = isfinite(s->dynamic_range);
    return (sqw_recipe){
        .remove_dc = s->remove_dc,
        .preemphasis = s->preemphasis_scope == SQW_SCOPE_FRAME ? s->preemphasis : 0,
        .magnitude = s->power == 1,
        .bins = bins,
        .columns = s->n_mels ? (int32_t)s->n_mels : bins,
        .logarithm = (sqw_logarithm)s->log,
        .offset = adds ? s->log_floor : 0,
        .floor = adds ? -INFINITY : s->log_floor,
        .shift = s->log_shift,
        .scale = s->log_scale,
        .limits_range = limits,
        .normalises = s->clip_norm,
        .peak_ratio = s->log ? 1 : vexp(-s->dynamic_range * nepers_per_decibel),
        .peak_drop = limits ? s->dynamic_range * units_per_decibel[s->log] * s->log_scale : 0,
        .epsilon = s->clip_norm_epsilon,
    };
}

static sqw_status init(sqw_problem *problem, void *options)
{
    sqw_features_problem *features = (sqw_features_problem *)problem;
    sqw_feature_settings *settings = &features->settings;
    sqw_settings_origin origin;
    SQW_TRY(sqw_resolve_settings(settings, options, &origin));

    problem->input_layout = (sqw_layout){SQW_AXES_SAMPLES, false};
    problem->output_layout =
        (sqw_layout){settings->time_major ? SQW_AXES_TIME_MAJOR : SQW_AXES_TIME_MINOR, false};
    features->output_dtype = (sqw_dtype)(SQW_FLOAT16 + settings->dtype);
    const sqw_dtype precision = features->output_dtype == SQW_FLOAT64 ? SQW_FLOAT64 : SQW_FLOAT32;
    SQW_TRY(make_transform(&features->transform, settings, precision));
    sqw_warn_about_overrides(features, origin);
    settings->window = sqw_canonical_window((int)settings->window);
    features->recipe = recipe_of(settings);
    return settings->n_mels ? sqw_make_mel_bank(&features->recipe, settings, precision) : SQW_OK;
}

static void release(sqw_problem *problem)
{
    sqw_features_problem *features = (sqw_features_problem *)problem;
    sqw_transform_release(problem);
    sqw_release_settings(&features->settings);
    sqw_free(features->recipe.bands);
    sqw_free(features->recipe.weights);
}

static void print(const sqw_problem *problem, sqw_writer *out)
{
    sqw_print_settings(&sqw_feature_format, &((const sqw_features_problem *)problem)->settings,
                       out);
}

static sqw_status check_length(const sqw_problem *problem, int64_t sequence, int64_t length)
{
    const sqw_feature_settings *settings = &((const sqw_features_problem *)problem)->settings;
    if (settings->pad_to && length > settings->pad_to && !settings->truncate)
        return sqw_invalid("clip %" PRId64 " has %" PRId64 " samples, but pad_to is %" PRId64
                           "; set truncate to cut it",
                           sequence, length, settings->pad_to);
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
                               features->recipe.columns, output);
}

static const char *whole_clip_option(const sqw_problem *problem, int *passes,
                                     int64_t *summary_bytes)
{
    const sqw_features_problem *features = (const sqw_features_problem *)problem;
    const sqw_recipe *recipe = &features->recipe;
    *passes = 1 + recipe->limits_range + recipe->normalises;
    *summary_bytes = *passes > 1 ? sqw_summary_bytes(recipe) : 0;
    static const char *const names[] = {
        NULL,
        "dynamic_range",
        "clip_norm",
        "dynamic_range and clip_norm",
        "pad_to",
        "dynamic_range and pad_to",
        "clip_norm and pad_to",
        "dynamic_range, clip_norm and pad_to",
    };
    return names[recipe->limits_range + 2 * recipe->normalises +
                 4 * (features->settings.pad_to > 0)];
}

static const sqw_stream_rules stream_rules = {
    .open = sqw_open_frame_stream,
    .ready = sqw_frames_ready,
    .first_needed = sqw_first_sample_needed,
    .whole_sequence = whole_clip_option,
};

const sqw_operator sqw_features_operator = {
    .info = {"features", "Compute spectrogram or log-mel features", SQW_STREAMS},
    .table = {option_table, SQW_COUNT(option_table), sizeof(options_type),
              SQW_SIZE_THROUGH(options_type, filterbank)},
    .problem_size = sizeof(sqw_features_problem),
    .init = init,
    .release = release,
    .print = print,
    .describe = describe,
    .check_length = check_length,
    .doubt_input = sqw_doubt_samples,
    .stream = &stream_rules,
};
