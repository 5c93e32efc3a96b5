#include "reference/features.h"

#include <math.h>
#include <string.h>

#include "reference/fourier.h"
#include "reference/framing.h"
#include "support/arena.h"
#include "support/elements.h"

recipe preset_recipe(const char *preset)
{
    recipe r = {.sample_rate = 16000,
                .n_fft = 400,
                .win_length = 400,
                .hop_length = 160,
                .window = "hann",
                .window_align = "center",
                .center = true,
                .pad_mode = "reflect",
                .input_scale = 1,
                .preemphasis_scope = "frame",
                .n_mels = 80,
                .mel_scale = "slaney",
                .mel_norm = "slaney",
                .bin_frequencies = "exact",
                .power = 2,
                .log_floor = 1e-10,
                .log_floor_mode = "max",
                .log_scale = 1,
                .clip_norm_epsilon = 1e-5};
    if (is_named(preset, "whisper")) {
        r.drop_last_frame = true;
        r.log = "log10", r.dynamic_range = 80, r.log_shift = 4, r.log_scale = 0.25;
    } else if (is_named(preset, "kaldi")) {
        r.n_fft = 512, r.window = "povey", r.window_align = "left";
        r.center = false, r.snip_edges = "true", r.pad_mode = "symmetric";
        r.input_scale = 32768, r.remove_dc = true, r.preemphasis = 0.97;
        r.n_mels = 23, r.f_min = 20, r.mel_scale = "kaldi", r.mel_norm = NULL;
        r.log = "ln", r.log_floor = 0x1p-23, r.time_major = true;
    } else if (is_named(preset, "nemo")) {
        r.n_fft = 512, r.window = "hann_symmetric", r.pad_mode = "constant";
        r.drop_last_frame = true, r.preemphasis = 0.97, r.preemphasis_scope = "signal";
        r.log = "ln", r.log_floor = 0x1p-24, r.log_floor_mode = "add", r.clip_norm = "per_bin";
    } else if (is_named(preset, "librosa")) {
        r.sample_rate = 22050, r.n_fft = r.win_length = 2048, r.hop_length = 512;
        r.pad_mode = "constant", r.n_mels = 128;
    } else {
        r.hop_length = 200, r.n_mels = 128, r.mel_scale = "htk", r.mel_norm = NULL;
        r.bin_frequencies = "linspace";
    }
    return r;
}

int64_t recipe_frames(const recipe *r, int64_t length)
{
    if (r->pad_to)
        length = r->pad_to;
    const int64_t hop = r->hop_length, span = r->snip_edges ? r->win_length : r->n_fft;
    const int64_t padded = length + (r->center ? r->n_fft / 2 * 2 : 0);
    int64_t frames = length == 0 || padded < span ? 0 : 1 + (padded - span) / hop;
    if (is_named(r->snip_edges, "false"))
        frames = (length + hop / 2) / hop;
    return frames > 0 && r->drop_last_frame ? frames - 1 : frames;
}

int64_t recipe_bands(const recipe *r)
{
    return r->n_mels ? r->n_mels : r->n_fft / 2 + 1;
}

int64_t recipe_frame_start(const recipe *r, int64_t m)
{
    const int64_t start = m * r->hop_length;
    if (is_named(r->snip_edges, "false"))
        return start + r->hop_length / 2 - r->win_length / 2;
    if (r->snip_edges)
        return start;
    const int64_t left = is_named(r->window_align, "left") ? 0 : (r->n_fft - r->win_length) / 2;
    return start + left - (r->center ? r->n_fft / 2 : 0);
}

static long double mel_of(const recipe *r, long double hz)
{
    if (!is_named(r->mel_scale, "slaney"))
        return logl(1 + hz / 700); /* HTK's and Kaldi's factors cancel */
    return hz < 1000 ? hz * 3 / 200 : 15 + 27 * logl(hz / 1000) / logl(6.4L);
}

static long double hz_of(const recipe *r, long double mel)
{
    if (!is_named(r->mel_scale, "slaney"))
        return 700 * (expl(mel) - 1);
    return mel < 15 ? mel * 200 / 3 : 1000 * powl(6.4L, (mel - 15) / 27);
}

static long double bin_frequency(const recipe *r, int64_t w)
{
    const int64_t last_bin = r->n_fft / 2, whole_nyquist = r->sample_rate / 2;
    if (is_named(r->bin_frequencies, "linspace"))
        return (long double)(w * whole_nyquist) / (long double)last_bin;
    return (long double)(w * r->sample_rate) / (long double)r->n_fft;
}

long double *reference_filterbank(const recipe *r)
{
    if (r->filterbank)
        return scalars_of(r->filterbank);
    const int64_t bins = r->n_fft / 2 + 1;
    const bool kaldi = is_named(r->mel_scale, "kaldi");
    const long double top = r->f_max > 0 ? r->f_max : (long double)r->sample_rate / 2 + r->f_max;
    const long double lowest = mel_of(r, r->f_min);
    const long double step = (mel_of(r, top) - lowest) / (long double)(r->n_mels + 1);

    long double *bank = arena_array(r->n_mels * bins, sizeof *bank);
    for (int64_t b = 0; b < r->n_mels; b++) {
        long double hz[3], corner[3];
        for (int i = 0; i < 3; i++) {
            hz[i] = hz_of(r, lowest + step * (long double)(b + i));
            corner[i] = kaldi ? mel_of(r, hz[i]) : hz[i];
        }
        for (int64_t w = 0; w < (kaldi ? r->n_fft / 2 : bins); w++) {
            const long double f = bin_frequency(r, w);
            if (f <= hz[0] || f >= hz[2])
                continue;
            const long double at = kaldi ? mel_of(r, f) : f;
            bank[b * bins + w] = fminl((at - corner[0]) / (corner[1] - corner[0]),
                                       (corner[2] - at) / (corner[2] - corner[1])) *
                                 (r->mel_norm ? 2 / (hz[2] - hz[0]) : 1);
        }
    }
    return bank;
}

static long double *prepared_signal(const recipe *r, const sqw_tensor *clip, int64_t length)
{
    const long double *samples = reference_samples(clip);
    long double *x = arena_array(length, sizeof *x);
    for (int64_t i = 0; i < length && i < clip->shape[0]; i++)
        x[i] = samples[i] * r->input_scale;
    if (is_named(r->preemphasis_scope, "signal"))
        for (int64_t i = length - 1; i > 0; i--)
            x[i] -= r->preemphasis * x[i - 1];
    return x;
}

/* Where the window sits in the frame changes only the phase, so it starts at 0. */
static void cut_frame(const recipe *r, const long double *x, int64_t length, int64_t m,
                      const long double *window, exact_complex *frame)
{
    memset(frame, 0, (size_t)r->n_fft * sizeof *frame);
    exact_complex mean = 0;
    for (int64_t k = 0; k < r->win_length; k++) {
        const int64_t i = reference_source(recipe_frame_start(r, m) + k, length, r->pad_mode);
        frame[k] = i < 0 ? 0 : x[i];
        mean += frame[k] / (long double)r->win_length;
    }
    for (int64_t k = 0; r->remove_dc && k < r->win_length; k++)
        frame[k] -= mean;
    for (int64_t k = r->win_length - 1; k >= 0; k--) {
        if (is_named(r->preemphasis_scope, "frame"))
            frame[k] -= r->preemphasis * frame[k ? k - 1 : 0];
        frame[k] *= window[k];
    }
}

static void take_logs(const recipe *r, long double *v, int64_t count)
{
    const long double per_decade = is_named(r->log, "ln")   ? logl(10)
                                   : is_named(r->log, "db") ? 10
                                                            : 1;
    const bool add = is_named(r->log_floor_mode, "add");
    long double peak = -INFINITY;
    for (int64_t i = 0; i < count; i++) {
        v[i] = per_decade * log10l(add ? v[i] + r->log_floor : fmaxl(v[i], r->log_floor));
        peak = fmaxl(peak, v[i]);
    }
    for (int64_t i = 0; i < count; i++) {
        if (r->dynamic_range > 0)
            v[i] = fmaxl(v[i], peak - per_decade * r->dynamic_range / 10);
        v[i] = (v[i] + r->log_shift) * r->log_scale;
    }
}

static void normalise_band(const recipe *r, long double *v, int64_t frames, int64_t bands)
{
    long double mean = 0, squares = 0;
    for (int64_t m = 0; m < frames; m++)
        mean += v[m * bands] / (long double)frames;
    for (int64_t m = 0; m < frames; m++)
        squares += (v[m * bands] - mean) * (v[m * bands] - mean);
    const long double deviation = frames > 1 ? sqrtl(squares / (long double)(frames - 1)) : 0;
    for (int64_t m = 0; m < frames; m++)
        v[m * bands] = (v[m * bands] - mean) / (deviation + r->clip_norm_epsilon);
}

long double *reference_features(const recipe *r, const sqw_tensor *clip)
{
    const int64_t length = r->pad_to ? r->pad_to : clip->shape[0], bins = r->n_fft / 2 + 1;
    const int64_t frames = recipe_frames(r, length), bands = recipe_bands(r);
    const long double *x = prepared_signal(r, clip, length);
    const long double *bank = r->n_mels ? reference_filterbank(r) : NULL;
    const reference_window window =
        make_reference_window(r->window, r->window_values, r->win_length, "left", r->n_fft);

    long double *result = arena_array(frames * bands, sizeof *result);
    exact_complex *frame = arena_array(r->n_fft, sizeof *frame);
    for (int64_t m = 0; m < frames; m++) {
        cut_frame(r, x, length, m, window.values, frame);
        reference_dft(frame, r->n_fft);
        for (int64_t w = 0; w < bins; w++) {
            const long double squared = creall(frame[w] * conjl(frame[w]));
            const long double value = r->power == 2 ? squared : sqrtl(squared);
            if (!bank)
                result[m * bands + w] = value;
            for (int64_t b = 0; bank && b < bands; b++)
                result[m * bands + b] += bank[b * bins + w] * value;
        }
    }
    if (r->log)
        take_logs(r, result, frames * bands);
    for (int64_t b = 0; r->clip_norm && b < bands; b++)
        normalise_band(r, result + b, frames, bands);
    return result;
}
