/* The spectral kernels, each on one clip. A plan supplies their tables. */
#include "cpu/spectral/spectral.h"

#include "checkasm/checkasm.h"
#include "ops/istft.h"
#include "seqwave/seqwave.h"

typedef struct spectral_config {
    int64_t n_fft;      /* the typical one, for stft and istft */
    const char *preset; /* for features */
    bool one_lane;
} spectral_config;

typedef struct spectral_call {
    const sqw_spectral_kernels *kernels;
    sqw_spectral_task task;
    sqw_frame_block block;
} spectral_call;

static spectral_call set_up(sqw_plan *plan, const spectral_config *config, const sqw_recipe *recipe,
                            sqw_spectral_direction direction)
{
    const sqw_job job = {.problem = arena_plan(plan)->problem, .state = plan->state};
    const sqw_transform *transform = (const sqw_transform *)job.problem;
    sqw_arena measure = {0};
    (void)sqw_take_frame_block(&measure, &job, recipe, direction);
    sqw_arena arena = {aligned_scratch(measure.used), 0};
    return (spectral_call){
        .kernels = sqw_spectral_kernels_for(&job, config->one_lane ? 1 : SQW_MAX_LANES),
        .task = {.transform = transform, .window = transform->scaled_window, .recipe = recipe},
        .block = sqw_take_frame_block(&arena, &job, recipe, direction),
    };
}

/* Samples for at least one frame. */
static int64_t pick_length(const spectral_call *call)
{
    const sqw_framing *framing = &call->task.transform->framing;
    return framing->n_fft + pick(59, 0, 40) * framing->hop;
}

static sqw_batch spectrum_of(variant v, char *data, int64_t frames, int64_t bins)
{
    const bool time_major = pick(1, 0, 1);
    const sqw_tensor tensor = sqw_matrix(data, sqw_complex_dtype(v.dtype),
                                         time_major ? frames : bins, time_major ? bins : frames);
    return sqw_batch_of(&tensor,
                        (sqw_layout){time_major ? SQW_AXES_TIME_MAJOR : SQW_AXES_TIME_MINOR, true});
}

static void stft(variant v, const void *context)
{
    const spectral_config *config = context;
    sqw_stft_options options = sqw_stft_defaults();
    options.dtype = v.dtype;
    options.n_fft = pick(config->n_fft, 4, config->n_fft);
    options.window = "hann";
    sqw_plan *plan;
    require(sqw_stft_create(&options, &plan));
    spectral_call c = set_up(plan, config, NULL, SQW_ANALYSIS);

    const int64_t length = pick_length(&c), bins = options.n_fft / 2 + 1;
    const int64_t frames = sqw_frame_count(&c.task.transform->framing, length);
    const sqw_batch clip = batch_of_rows(v, random_scalars(v, length), length, 1);
    const sqw_batch spectrum = spectrum_of(v, poisoned_scalars(v, 2 * frames * bins), frames, bins);
    c.task.samples = &clip;
    c.task.frames = &spectrum;
    RUN_KERNEL(v, spectrum.data, 2 * frames * bins,
               c.kernels->analyse(&c.task, &c.block, 0, frames));
}

static spectral_call set_up_istft(variant v, const spectral_config *config)
{
    sqw_istft_options options = sqw_istft_defaults();
    options.dtype = sqw_complex_dtype(v.dtype);
    options.n_fft = pick(config->n_fft, 4, config->n_fft);
    options.window = "hamming";
    sqw_plan *plan;
    require(sqw_istft_create(&options, &plan));
    spectral_call c = set_up(plan, config, NULL, SQW_SYNTHESIS);
    c.task.squares = ((const sqw_istft_problem *)plan->problem)->squares;
    return c;
}

static void istft(variant v, const void *config)
{
    spectral_call c = set_up_istft(v, config);
    const int64_t length = pick_length(&c), bins = c.task.transform->framing.n_fft / 2 + 1;
    const int64_t frames = length / c.task.transform->framing.hop + 1;
    const sqw_batch clip = batch_of_rows(v, poisoned_scalars(v, length), length, 1);
    const sqw_batch spectrum = spectrum_of(v, random_scalars(v, 2 * frames * bins), frames, bins);
    c.task.samples = &clip;
    c.task.frames = &spectrum;
    RUN_KERNEL(v, clip.data, length, c.kernels->synthesise(&c.task, &c.block, 0, length));
}

static void divide_by_envelope(variant v, const void *config)
{
    spectral_call c = set_up_istft(v, config);
    const int64_t length = pick_length(&c), frames = length / c.task.transform->framing.hop + 1;
    const sqw_batch clip = batch_of_rows(v, random_scalars(v, length), length, 1);
    const sqw_batch quotient = batch_of_rows(v, poisoned_scalars(v, length), length, 1);
    const sqw_batch spectrum =
        batch_of_rows(v, poisoned_scalars(v, frames), frames, 1); /* only counted */
    c.task.clips = &clip;
    c.task.samples = &quotient;
    c.task.frames = &spectrum;
    RUN_KERNEL(v, quotient.data, length,
               c.kernels->divide_by_envelope(&c.task, &c.block, 0, length));
}

static spectral_call set_up_features(variant v, const spectral_config *config,
                                     sqw_spectral_direction direction)
{
    sqw_features_options options = sqw_features_defaults();
    options.preset = config->preset;
    options.overrides = v.dtype == SQW_FLOAT64 ? "dtype=float64" : NULL;
    sqw_plan *plan;
    require(sqw_features_create(&options, &plan));
    return set_up(plan, config, &((const sqw_features_problem *)plan->problem)->recipe, direction);
}

static void features(variant v, const void *config)
{
    spectral_call c = set_up_features(v, config, SQW_ANALYSIS);
    const int64_t length = pick_length(&c), columns = c.task.recipe->frame_columns;
    const int64_t frames = sqw_frame_count(&c.task.transform->framing, length);
    const sqw_batch clip = batch_of_rows(v, random_scalars(v, length), length, 1);
    const sqw_batch values =
        batch_of_rows(v, poisoned_scalars(v, frames * columns), frames, columns);
    c.task.clips = &clip;
    c.task.frames = &values;
    RUN_KERNEL(v, values.data, frames * columns,
               c.kernels->features(&c.task, &c.block, 0, frames, NULL));
}

static void features_backward(variant v, const void *config)
{
    spectral_call c = set_up_features(v, config, SQW_SYNTHESIS);
    const int64_t length = pick_length(&c), columns = sqw_band_columns(c.task.recipe);
    const int64_t frames = sqw_frame_count(&c.task.transform->framing, length);
    const sqw_batch clip = batch_of_rows(v, random_scalars(v, length), length, 1);
    const sqw_batch grad_values =
        batch_of_rows(v, random_scalars(v, frames * columns), frames, columns);
    const sqw_batch grad_clip = batch_of_rows(v, poisoned_scalars(v, length), length, 1);
    c.task.clips = &clip;
    c.task.frames = &grad_values;
    c.task.samples = &grad_clip;
    RUN_KERNEL(v, grad_clip.data, length,
               c.kernels->features_backward(&c.task, &c.block, 0, length));
}

/* A quarter of the way up the range of random_scalars. */
static const double least = -0.5;

static void add_moments(variant v, const void *config)
{
    const spectral_call c = set_up_features(v, config, SQW_ANALYSIS);
    const int64_t frames = pick(300, 1, 600), columns = pick(80, 1, c.task.recipe->columns);
    const sqw_batch values = batch_of_rows(v, random_scalars(v, frames * columns), frames, columns);
    sqw_clip_summary *summary =
        (sqw_clip_summary *)aligned_scratch(sqw_summary_bytes(c.task.recipe));
    const variant in_float64 = {v.tier, SQW_FLOAT64, sizeof(double)};
    RUN_KERNEL(in_float64, sqw_moments_of(summary), 3 * columns,
               (*summary = (sqw_clip_summary){0}, c.kernels->add_moments(&values, least, summary)));
}

static void finish(variant v, const void *config)
{
    const spectral_call c = set_up_features(v, config, SQW_ANALYSIS);
    const int64_t frames = pick(300, 1, 40), columns = pick(80, 1, 80);
    const bool normalises = pick(0, 0, 1);
    const sqw_batch values = batch_of_rows(v, random_scalars(v, frames * columns), frames, columns);
    sqw_normaliser normalisers[80];
    for (int64_t i = 0; i < columns; i++)
        normalisers[i] = (sqw_normaliser){.centre = (double)i / 80, .factor = 1 + (double)i / 40};
    RUN_KERNEL(v, values.data, frames * columns,
               c.kernels->finish(&values, least, normalises ? normalisers : NULL));
}

static void convert(variant v, const void *config)
{
    const spectral_call c = set_up_features(v, config, SQW_ANALYSIS);
    const int64_t frames = pick(300, 1, 40), from = sqw_band_columns(c.task.recipe),
                  to = c.task.recipe->frame_columns;
    const sqw_batch bands = batch_of_rows(v, random_scalars(v, frames * from), frames, from);
    const sqw_batch cepstra = batch_of_rows(v, poisoned_scalars(v, frames * to), frames, to);
    RUN_KERNEL(v, cepstra.data, frames * to,
               c.kernels->convert(c.task.recipe, &c.block, &bands, 79.5, &cepstra));
}

static void convert_backward(variant v, const void *config)
{
    const spectral_call c = set_up_features(v, config, SQW_ANALYSIS);
    const int64_t frames = pick(300, 1, 40), from = c.task.recipe->frame_columns,
                  to = sqw_band_columns(c.task.recipe);
    const sqw_batch cepstra = batch_of_rows(v, random_scalars(v, frames * from), frames, from);
    const sqw_batch bands = batch_of_rows(v, poisoned_scalars(v, frames * to), frames, to);
    RUN_KERNEL(v, bands.data, frames * to,
               c.kernels->convert_backward(c.task.recipe, &c.block, &cepstra, &bands));
}

/* A clip of pairs of frames, each with two orders of deltas. */
typedef struct stacked_clip {
    sqw_row_recipe recipe;
    sqw_frame_tile tile;
    sqw_batch rows;
} stacked_clip;

static stacked_clip pick_stacked_clip(variant v)
{
    const int64_t width = pick(13, 1, 40), rows = pick(120, 1, 20), count = 2 * rows + 8;
    return (stacked_clip){
        {.frame_columns = width,
         .columns = 6 * width,
         .deltas = 2,
         .delta_window = 2,
         .clamps_each_order = pick(1, 0, 1),
         .stack = 2,
         .step = 2},
        {random_scalars(v, 3 * count * width), -4, count, 2 * rows},
        batch_of_rows(v, random_scalars(v, rows * 6 * width), rows, 6 * width),
    };
}

static void write_rows(variant v, const void *config)
{
    const spectral_call c = set_up_features(v, config, SQW_ANALYSIS);
    const stacked_clip s = pick_stacked_clip(v);
    void *scratch = aligned_scratch(2 * s.recipe.columns * SQW_MAX_LANES * (int64_t)sizeof(double));
    RUN_KERNEL(v, s.rows.data, s.rows.rows * s.rows.columns,
               c.kernels->write_rows(&s.recipe, &s.tile, 0, &s.rows, scratch));
}

static void rows_backward(variant v, const void *config)
{
    const spectral_call c = set_up_features(v, config, SQW_ANALYSIS);
    const stacked_clip s = pick_stacked_clip(v);
    RUN_KERNEL(v, s.tile.planes, s.tile.count * s.recipe.frame_columns,
               c.kernels->rows_backward(&s.recipe, &s.rows, &s.tile));
}

static void fold_gradient(variant v, const void *config)
{
    const spectral_call c = set_up_features(v, config, SQW_SYNTHESIS);
    sqw_framing framing = c.task.transform->framing;
    framing.pad_mode = (sqw_pad_mode)pick(SQW_PAD_REFLECT, SQW_PAD_REFLECT, SQW_PAD_CIRCULAR);
    framing.preemphasis = pick(0, 0, 1) ? 0.97 : 0;
    const int64_t length = pick(16000, 1, 1000);
    const int64_t rows = sqw_reach_before(&framing) + length + sqw_reach_after(&framing);
    const sqw_batch padded = batch_of_rows(v, random_scalars(v, rows), rows, 1);
    const sqw_batch clip = batch_of_rows(v, poisoned_scalars(v, length), length, 1);
    RUN_KERNEL(v, clip.data, length, c.kernels->fold_gradient(&framing, &padded, &clip));
}

void check_spectral(void)
{
    check_kernel("stft_400", stft, &(spectral_config){.n_fft = 400});
    check_kernel("stft_400_one_lane", stft, &(spectral_config){.n_fft = 400, .one_lane = true});
    check_kernel("stft_1024", stft, &(spectral_config){.n_fft = 1024});
    check_kernel("istft_400", istft, &(spectral_config){.n_fft = 400});
    check_kernel("istft_1024", istft, &(spectral_config){.n_fft = 1024});
    check_kernel("features_whisper", features, &(spectral_config){.preset = "whisper"});
    check_kernel("features_kaldi", features, &(spectral_config){.preset = "kaldi"});
    /* Without a logarithm, whose gradient would magnify the rounding of a quiet band. */
    check_kernel("features_backward", features_backward,
                 &(spectral_config){.preset = "torchaudio"});
    check_kernel("divide_by_envelope", divide_by_envelope, &(spectral_config){.n_fft = 400});
    check_kernel("add_moments", add_moments, &(spectral_config){.preset = "whisper"});
    check_kernel("finish", finish, &(spectral_config){.preset = "whisper"});
    check_kernel("features_kaldi_mfcc", features, &(spectral_config){.preset = "kaldi_mfcc"});
    check_kernel("convert", convert, &(spectral_config){.preset = "torchaudio_mfcc"});
    check_kernel("convert_backward", convert_backward, &(spectral_config){.preset = "kaldi_mfcc"});
    check_kernel("write_rows", write_rows, &(spectral_config){.preset = "kaldi"});
    check_kernel("rows_backward", rows_backward, &(spectral_config){.preset = "kaldi"});
    check_kernel("fold_gradient", fold_gradient, &(spectral_config){.preset = "whisper"});
}
