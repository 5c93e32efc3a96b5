/* A row waits for the last frame that it reads. The passes that come before the last, for a clip's
 * peak and moments, go over its frames, some of which may be in no row. */
#include "ops/feature_stream.h"

#include "ops/features.h"

static const sqw_features_problem *features_of(const sqw_problem *problem)
{
    return (const sqw_features_problem *)problem;
}

static int64_t count_frames(const sqw_problem *problem, int64_t length)
{
    return sqw_frame_count(&features_of(problem)->transform.framing, length);
}

static sqw_status open_stream(const sqw_problem *problem, sqw_tensor *chunk, int64_t *history)
{
    const sqw_features_problem *features = features_of(problem);
    SQW_TRY(sqw_open_frame_stream(problem, chunk, history));
    *history += (sqw_row_span(&features->rows) - 1) * features->transform.framing.hop;
    return SQW_OK;
}

/* Whether no later sample can change the result. */
static bool is_complete(const sqw_problem *problem, int64_t seen)
{
    const int64_t pad_to = features_of(problem)->transform.framing.pad_to;
    return pad_to && seen >= pad_to;
}

static int64_t rows_ready(const sqw_problem *problem, int64_t seen)
{
    const sqw_row_recipe *rows = &features_of(problem)->rows;
    const int64_t existing = sqw_apply_rule(&problem->length, seen);
    if (is_complete(problem, seen))
        return existing;
    const int64_t read_by_first = rows->stack - rows->left + sqw_delta_reach(rows);
    const int64_t spare = sqw_frames_ready(problem, seen) - read_by_first;
    return spare < 0 ? 0 : sqw_min(spare / rows->step + 1, existing);
}

static int64_t first_sample_needed(const sqw_problem *problem, int64_t done, int64_t seen)
{
    const sqw_row_recipe *rows = &features_of(problem)->rows;
    if (problem->length.input_axis == SQW_FIXED_SIZE && done == problem->length.offset)
        return seen;
    const int64_t frame = done * rows->step - rows->left - sqw_delta_reach(rows);
    return sqw_first_sample_needed(problem, sqw_max(frame, 0), seen);
}

static void name_whole_clip_options(const sqw_features_problem *features, sqw_writer *out)
{
    const sqw_recipe *recipe = &features->recipe;
    const struct {
        const char *name;
        bool is_set;
    } options[] = {
        {"dynamic_range", recipe->limits_range},  {"log_ref", recipe->counts_from_peak},
        {"clip_norm", recipe->normalises},        {"pad_to", features->settings.pad_to},
        {"pad_frames_to", features->rows.pad_to},
    };
    int left = 0;
    for (int i = 0; i < SQW_COUNT(options); i++)
        left += options[i].is_set;
    for (int i = 0; i < SQW_COUNT(options); i++) {
        if (!options[i].is_set)
            continue;
        left--;
        sqw_write(out, "%s%s", options[i].name, left > 1 ? ", " : left ? " and " : "");
    }
}

static void whole_clip(const sqw_problem *problem, sqw_writer *options, int *passes,
                       int64_t *summary_bytes)
{
    const sqw_recipe *recipe = &features_of(problem)->recipe;
    *passes = 1 + sqw_needs_peak(recipe) + recipe->normalises;
    *summary_bytes = *passes > 1 ? sqw_summary_bytes(recipe) : 0;
    name_whole_clip_options(features_of(problem), options);
}

static const sqw_stream_rules frame_rules = {
    .ready = sqw_frames_ready,
    .first_needed = sqw_first_sample_needed,
    .count = count_frames,
};

const sqw_stream_rules sqw_feature_stream_rules = {
    .open = open_stream,
    .ready = rows_ready,
    .first_needed = first_sample_needed,
    .whole_sequence = whole_clip,
    .earlier_passes = &frame_rules,
};
