#include "support/recipes.h"

#include <stdio.h>

#include "reference/framing.h"
#include "support/spectral.h"
#include "support/support.h"

static void draw_framing(recipe *r, int64_t largest_n_fft)
{
    r->n_fft = random_int(2, largest_n_fft);
    r->win_length = one_in(2) ? r->n_fft : random_int(1, r->n_fft);
    r->hop_length = random_int(1, one_in(4) ? 2 * r->n_fft : r->n_fft);
    r->window = random_window();
    if (one_in(5))
        r->window_values = random_tensor(SQW_FLOAT32, SHAPE(r->win_length), random_layout());
    r->window_align = one_in(2) ? "left" : "center";
    r->pad_mode = random_pad_mode();
    r->center = !one_in(3);
    r->drop_last_frame = one_in(3);
    if (one_in(3)) {
        r->snip_edges = one_in(2) ? "true" : "false";
        r->center = false;
        r->window_align = "left";
    }
    if (!r->center && !is_named(r->snip_edges, "false") && one_in(2)) {
        r->pad_before = random_int(-2, r->n_fft);
        r->pad_after = random_int(-2, r->n_fft);
    }
}

static void draw_bands(recipe *r)
{
    static const char *const scales[] = {"slaney", "htk", "kaldi"};
    r->power = one_in(5) ? 1.5 + random_real() / 2 : (double)random_int(1, 2);
    r->magnitude_epsilon = one_in(4) ? 0.01 : 0;
    r->n_mels = one_in(3) ? 0 : random_int(1, 20);
    r->mel_scale = RANDOM_PICK(scales);
    r->mel_norm = one_in(3) ? "slaney" : NULL;
    r->bin_frequencies = one_in(2) ? "exact" : "linspace";
    r->f_min = one_in(2) ? 0 : (double)random_int(1, 1500);
    r->f_max = one_in(2) ? (double)-random_int(0, 400) : (double)random_int(3000, 4000);
    if (r->n_mels && one_in(4)) {
        r->filterbank =
            new_tensor(SQW_FLOAT64, SHAPE(r->n_mels, r->n_fft / 2 + 1), random_layout());
        for (int64_t i = 0; i < element_count(r->filterbank); i++)
            set_scalar(r->filterbank, i, one_in(2) ? 0 : random_real() + 1);
    }
}

static void draw_log(recipe *r)
{
    static const char *const logs[] = {"ln", "log10", "db", "amplitude_db"};
    r->log = RANDOM_PICK(logs);
    r->log_floor = r->mel_norm && r->n_mels && !r->filterbank ? 0.001 : 0.1;
    r->log_floor_mode = one_in(2) ? "max" : "add";
    if (one_in(2)) {
        r->log_shift = 4 * random_real();
        r->log_scale = one_in(2) ? 2 : 0.3;
    }
}

recipe random_recipe(int64_t largest_n_fft, bool whole_clip)
{
    recipe r = preset_recipe("torchaudio");
    r.sample_rate = one_in(2) ? 8000 : 22050;
    r.time_major = true;
    draw_framing(&r, largest_n_fft);
    r.input_scale = one_in(3) ? 1.7 : 1;
    r.dither = one_in(6) ? 0.3 : 0;
    r.seed = r.dither != 0 ? random_int(0, INT64_C(1) << 40) : 0;
    r.remove_dc = one_in(3);
    r.preemphasis = one_in(2) ? 0.9 : 0;
    r.preemphasis_scope = one_in(2) ? "frame" : "signal";
    draw_bands(&r);
    if (!one_in(3))
        draw_log(&r);
    if (whole_clip) {
        r.dynamic_range = r.log && one_in(2) ? (double)random_int(3, 20) : 0;
        static const char *const norms[] = {"per_bin", "per_bin", "mean", "deviation"};
        r.clip_norm = one_in(3) ? RANDOM_PICK(norms) : NULL;
        r.clip_norm_ddof = !one_in(3);
        r.clip_norm_epsilon_mode = one_in(3) ? "variance" : "deviation";
        r.clip_norm_epsilon = 0.25;
        r.truncate = one_in(3);
        r.pad_to = r.truncate ? random_int(1, r.n_fft + 40 * r.hop_length) : 0;
    }
    return r;
}

static void draw_cepstra(recipe *r)
{
    r->n_mfcc = random_int(1, r->n_mels);
    r->dct_type = random_int(r->n_mels > 1 ? 1 : 2, 3);
    r->dct_norm = one_in(3) ? NULL : "ortho";
    r->lifter = one_in(2) ? 0 : 3 + 2 * random_real();
    r->lifter_offset = one_in(2);
}

static void draw_rows(recipe *r)
{
    r->deltas = one_in(2) ? 0 : random_int(1, 3);
    r->delta_window = random_int(1, r->deltas < 3 ? 3 : 1);
    r->delta_rule = one_in(2) ? "kaldi" : "torchaudio";
    if (one_in(2)) {
        r->stack_frames = random_int(1, 4);
        r->stack_step = random_int(0, 6);
        r->stack_left = random_int(0, r->stack_frames - 1);
        r->stack_edges = one_in(2) ? "snip" : "replicate";
    }
    const int64_t counts[] = {1, recipe_frame_columns(r), recipe_columns(r)},
                  count = RANDOM_PICK(counts);
    if (one_in(4))
        r->mean = random_tensor(SQW_FLOAT32, SHAPE(count), random_layout());
    if (one_in(4))
        r->std = new_tensor(SQW_FLOAT64, SHAPE(count), random_layout());
    for (int64_t i = 0; r->std && i < count; i++)
        set_scalar(r->std, i, random_real() + (one_in(2) ? 2 : -2));
}

recipe random_full_recipe(int64_t largest_n_fft, bool whole_clip)
{
    recipe r = random_recipe(largest_n_fft, whole_clip);
    if (whole_clip && r.log && one_in(4))
        r.log_ref = "max";
    if (test_device().kind != SQW_CPU || one_in(3))
        return r;
    r.use_energy = one_in(3);
    r.raw_energy = one_in(2);
    r.energy_floor = one_in(2) ? 0.1 : 2;
    r.htk_compat = one_in(2);
    if (r.n_mels && one_in(2))
        draw_cepstra(&r);
    draw_rows(&r);
    if (whole_clip && one_in(5)) {
        r.pad_frames_to = random_int(1, 30);
        r.pad_frames_value = 0.5;
        r.truncate = true;
    }
    return r;
}

typedef struct text {
    char chars[2048];
    size_t length;
} text;

PRINTF_LIKE(2) static void add_line(text *lines, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    lines->length += (size_t)vsnprintf(lines->chars + lines->length,
                                       sizeof lines->chars - lines->length, format, arguments);
    va_end(arguments);
    assert_true(lines->length + 1 < sizeof lines->chars);
    lines->chars[lines->length++] = '\n';
}

#define INTEGER(key) add_line(&lines, #key "=%" PRId64, r->key)
#define OPTIONAL(key) (r->key ? INTEGER(key) : (void)0)
#define REAL(key) add_line(&lines, #key "=%.17g", r->key)
#define NAME(key) add_line(&lines, #key "=%s", r->key ? r->key : "none")
#define FLAG(key) add_line(&lines, #key "=%s", r->key ? "true" : "false")

sqw_plan *recipe_plan(const recipe *r, sqw_dtype dtype)
{
    text lines = {0};
    INTEGER(sample_rate), INTEGER(n_fft), INTEGER(win_length), INTEGER(hop_length);
    INTEGER(n_mels), INTEGER(pad_before), INTEGER(pad_after), INTEGER(seed);
    INTEGER(dct_type), INTEGER(lifter_offset), INTEGER(clip_norm_ddof);
    INTEGER(deltas), INTEGER(delta_window), INTEGER(stack_frames), INTEGER(stack_left);
    OPTIONAL(pad_to), OPTIONAL(n_mfcc), OPTIONAL(stack_step), OPTIONAL(pad_frames_to);
    REAL(dither), REAL(energy_floor), REAL(power), REAL(magnitude_epsilon);
    REAL(lifter), REAL(pad_frames_value);
    NAME(log_ref), NAME(dct_norm), NAME(clip_norm_epsilon_mode), NAME(delta_rule),
        NAME(stack_edges);
    FLAG(use_energy), FLAG(raw_energy), FLAG(htk_compat);
    REAL(input_scale), REAL(preemphasis), REAL(f_min), REAL(f_max);
    REAL(log_floor), REAL(log_shift), REAL(log_scale), REAL(clip_norm_epsilon);
    NAME(window_align), NAME(pad_mode), NAME(bin_frequencies), NAME(snip_edges),
        NAME(preemphasis_scope);
    NAME(mel_scale), NAME(mel_norm), NAME(log), NAME(log_floor_mode), NAME(clip_norm);
    FLAG(center), FLAG(time_major), FLAG(drop_last_frame), FLAG(remove_dc), FLAG(truncate);
    if (!r->window_values)
        NAME(window);
    if (r->dynamic_range > 0)
        REAL(dynamic_range);
    else
        add_line(&lines, "dynamic_range=none");
    add_line(&lines, "dtype=%s", sqw_dtype_name(dtype));

    text one_line = lines;
    for (char *c = one_line.chars; (c = strchr(c, '\n'));)
        *c = ' ';
    describe_case("%s%s", one_line.chars, r->filterbank ? "and an own filterbank" : "");

    sqw_features_options options = features_options("torchaudio", lines.chars);
    options.window_values = r->window_values;
    options.filterbank = r->filterbank;
    options.mean = r->mean;
    options.std = r->std;
    return features_plan(&options);
}
