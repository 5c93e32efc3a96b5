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
                .raw_energy = true,
                .dct_type = 2,
                .dct_norm = "ortho",
                .clip_norm_ddof = 1,
                .clip_norm_epsilon = 1e-5,
                .clip_norm_epsilon_mode = "deviation",
                .delta_window = 2,
                .delta_rule = "torchaudio",
                .stack_frames = 1,
                .stack_edges = "snip"};
    if (is_named(preset, "whisper")) {
        r.drop_last_frame = true;
        r.log = "log10", r.dynamic_range = 80, r.log_shift = 4, r.log_scale = 0.25;
    } else if (strstr(preset, "kaldi") || is_named(preset, "lhotse")) {
        r.n_fft = 512, r.window = "povey", r.window_align = "left";
        r.center = false, r.snip_edges = "true", r.pad_mode = "symmetric";
        r.input_scale = 32768, r.remove_dc = true, r.preemphasis = 0.97;
        r.n_mels = 23, r.f_min = 20, r.mel_scale = "kaldi", r.mel_norm = NULL;
        r.log = "ln", r.log_floor = 0x1p-23, r.time_major = true;
    } else if (is_named(preset, "nemo")) {
        r.n_fft = 512, r.window = "hann_symmetric", r.pad_mode = "constant";
        r.drop_last_frame = true, r.preemphasis = 0.97, r.preemphasis_scope = "signal";
        r.log = "ln", r.log_floor = 0x1p-24, r.log_floor_mode = "add", r.clip_norm = "per_bin";
    } else if (is_named(preset, "hifigan") || is_named(preset, "vits")) {
        r.sample_rate = 22050, r.n_fft = r.win_length = 1024, r.hop_length = 256;
        r.center = false, r.pad_before = r.pad_after = 384, r.power = 1;
        r.magnitude_epsilon = 1e-9, r.f_max = 8000, r.log = "ln", r.log_floor = 1e-5;
    } else if (strstr(preset, "librosa")) {
        r.sample_rate = 22050, r.n_fft = r.win_length = 2048, r.hop_length = 512;
        r.pad_mode = "constant", r.n_mels = 128;
    } else {
        r.hop_length = 200, r.n_mels = 128, r.mel_scale = "htk", r.mel_norm = NULL;
        r.bin_frequencies = "linspace";
    }
    if (is_named(preset, "kaldi_mfcc"))
        r.n_mfcc = 13, r.lifter = 22, r.use_energy = true;
    else if (strstr(preset, "_mfcc"))
        r.n_mfcc = strstr(preset, "librosa") ? 20 : 40, r.log = "db", r.dynamic_range = 80;
    else if (is_named(preset, "vits"))
        r.magnitude_epsilon = 1e-6, r.f_max = 0;
    else if (is_named(preset, "lhotse"))
        r.n_mels = 80, r.input_scale = 1, r.snip_edges = "false", r.f_max = -400;
    return r;
}

int64_t recipe_frames(const recipe *r, int64_t length)
{
    if (r->pad_to)
        length = r->pad_to;
    const int64_t hop = r->hop_length, span = r->snip_edges ? r->win_length : r->n_fft;
    const int64_t padded =
        length + r->pad_before + r->pad_after + (r->center ? r->n_fft / 2 * 2 : 0);
    int64_t frames = length == 0 || padded < span ? 0 : 1 + (padded - span) / hop;
    if (is_named(r->snip_edges, "false"))
        frames = (length + hop / 2) / hop;
    return frames > 0 && r->drop_last_frame ? frames - 1 : frames;
}

static int64_t count_bands(const recipe *r)
{
    return r->n_mels ? r->n_mels : r->n_fft / 2 + 1;
}

int64_t recipe_frame_columns(const recipe *r)
{
    return r->n_mfcc ? r->n_mfcc : count_bands(r) + r->use_energy;
}

int64_t recipe_frame_start(const recipe *r, int64_t m)
{
    const int64_t start = m * r->hop_length - r->pad_before;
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

static uint64_t splitmix(uint64_t x)
{
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9U;
    x = (x ^ x >> 27) * 0x94D049BB133111EBU;
    return x ^ x >> 31;
}

/* Noise i of frame m, from two hashed counters by Box and Muller's transform. */
static long double gaussian(const recipe *r, int64_t m, int64_t i)
{
    const uint64_t key =
        splitmix(splitmix((uint64_t)r->seed) + (uint64_t)(m + 1) * 0x9E3779B97F4A7C15U);
    long double uniform[2];
    for (int half = 0; half < 2; half++) {
        uint32_t x = (uint32_t)(key >> 32 * half) + (uint32_t)(i / 2) * 0x9E3779B9U;
        x = (x ^ x >> 16) * 0x85EBCA6BU;
        x = (x ^ x >> 13) * 0xC2B2AE35U;
        uniform[half] = ((x >> 9) + 0.5L) / (1 << 23);
    }
    const long double angle = TWO_PI * (uniform[1] - 0.5L);
    return sqrtl(-2 * logl(uniform[0])) * (i % 2 ? sinl(angle) : cosl(angle));
}

static long double log_energy(const recipe *r, const exact_complex *frame)
{
    long double sum = 0;
    for (int64_t k = 0; k < r->win_length; k++)
        sum += creall(frame[k]) * creall(frame[k]);
    return logl(fmaxl(sum, fmaxl(r->energy_floor, 0x1p-23L)));
}

/* Where the window sits in the frame changes only the phase, so it starts at 0. Returns the
 * energy's logarithm. */
static long double cut_frame(const recipe *r, const long double *x, int64_t length, int64_t m,
                             const long double *window, exact_complex *frame)
{
    memset(frame, 0, (size_t)r->n_fft * sizeof *frame);
    exact_complex mean = 0;
    for (int64_t k = 0; k < r->win_length; k++) {
        const int64_t i = reference_source(recipe_frame_start(r, m) + k, length, r->pad_mode);
        frame[k] = i < 0 ? 0 : x[i];
        if (r->dither != 0)
            frame[k] +=
                r->dither * (gaussian(r, m, k + 1) - (is_named(r->preemphasis_scope, "signal")
                                                          ? r->preemphasis * gaussian(r, m, k)
                                                          : 0));
        mean += frame[k] / (long double)r->win_length;
    }
    for (int64_t k = 0; r->remove_dc && k < r->win_length; k++)
        frame[k] -= mean;
    const long double raw_energy = log_energy(r, frame);
    for (int64_t k = r->win_length - 1; k >= 0; k--) {
        if (is_named(r->preemphasis_scope, "frame"))
            frame[k] -= r->preemphasis * frame[k ? k - 1 : 0];
        frame[k] *= window[k];
    }
    return r->raw_energy ? raw_energy : log_energy(r, frame);
}

static void take_logs(const recipe *r, long double *v, int64_t count)
{
    const bool amplitude = is_named(r->log, "amplitude_db"),
               add = is_named(r->log_floor_mode, "add");
    const long double per_bel = is_named(r->log, "ln")      ? logl(10)
                                : is_named(r->log, "log10") ? 1
                                                            : 10;
    long double peak = -INFINITY;
    for (int64_t i = 0; i < count; i++) {
        v[i] = (amplitude ? 20 : per_bel) *
               log10l(add ? v[i] + r->log_floor : fmaxl(v[i], r->log_floor));
        peak = fmaxl(peak, v[i]);
    }
    for (int64_t i = 0; i < count; i++) {
        if (r->dynamic_range > 0)
            v[i] = fmaxl(v[i], peak - per_bel * r->dynamic_range / 10);
        v[i] = (v[i] - (r->log_ref ? peak : 0) + r->log_shift) * r->log_scale;
    }
}

/* Cepstrum k, by the formulas in the manual of scipy.fft.dct. */
static long double cepstrum(const recipe *r, const long double *bands, int64_t k)
{
    const int64_t last = r->n_mels - 1;
    const long double pi = TWO_PI / 2, size = (long double)r->n_mels,
                      root2 = r->dct_norm ? sqrtl(2) : 1;
    long double sum = 0;
    for (int64_t n = 0; n <= last; n++) {
        if (r->dct_type == 1)
            sum += (n % last ? 2 : root2) * bands[n] * cosl(pi * (long double)(k * n) / (size - 1));
        else if (r->dct_type == 2)
            sum += 2 * bands[n] * cosl(pi * (long double)(k * (2 * n + 1)) / (2 * size));
        else
            sum +=
                (n ? 2 : root2) * bands[n] * cosl(pi * (long double)((2 * k + 1) * n) / (2 * size));
    }
    if (r->dct_norm)
        sum /= sqrtl(2 * (size - (r->dct_type == 1)));
    if ((r->dct_type == 1 && k % last == 0) || (r->dct_type == 2 && k == 0))
        sum /= root2;
    if (r->lifter != 0)
        sum *= 1 + r->lifter / 2 * sinl(pi * (long double)(k + r->lifter_offset) / r->lifter);
    return sum;
}

static void fill_frame(const recipe *r, const long double *bands, long double energy,
                       long double *frame)
{
    const int64_t columns = recipe_frame_columns(r);
    for (int64_t k = r->use_energy; k < columns; k++)
        frame[k] = r->n_mfcc ? cepstrum(r, bands, k) : bands[k - r->use_energy];
    if (r->use_energy)
        frame[0] = energy;
    if (r->htk_compat && (r->use_energy || r->n_mfcc)) {
        const long double first = r->use_energy ? energy : frame[0] * sqrtl(2);
        memmove(frame, frame + 1, (size_t)(columns - 1) * sizeof *frame);
        frame[columns - 1] = first;
    }
}

static void normalise_column(const recipe *r, long double *v, int64_t frames, int64_t columns)
{
    long double mean = 0, squares = 0;
    for (int64_t m = 0; m < frames; m++)
        mean += v[m * columns] / (long double)frames;
    for (int64_t m = 0; m < frames; m++)
        squares += (v[m * columns] - mean) * (v[m * columns] - mean);
    const long double variance =
        frames > 1 ? squares / (long double)(frames - r->clip_norm_ddof) : 0;
    const long double divisor = is_named(r->clip_norm_epsilon_mode, "variance")
                                    ? sqrtl(variance + r->clip_norm_epsilon)
                                    : sqrtl(variance) + r->clip_norm_epsilon;
    for (int64_t m = 0; m < frames; m++) {
        v[m * columns] -= is_named(r->clip_norm, "deviation") ? 0 : mean;
        v[m * columns] /= is_named(r->clip_norm, "mean") ? 1 : divisor;
    }
}

long double *reference_frames(const recipe *r, const sqw_tensor *clip)
{
    const int64_t length = r->pad_to ? r->pad_to : clip->shape[0], bins = r->n_fft / 2 + 1;
    const int64_t frames = recipe_frames(r, length), count = count_bands(r);
    const long double *x = prepared_signal(r, clip, length);
    const long double *bank = r->n_mels ? reference_filterbank(r) : NULL;
    const reference_window window =
        make_reference_window(r->window, r->window_values, r->win_length, "left", r->n_fft);

    long double *bands = arena_array(frames * count, sizeof *bands);
    long double *energies = arena_array(frames, sizeof *energies);
    exact_complex *frame = arena_array(r->n_fft, sizeof *frame);
    for (int64_t m = 0; m < frames; m++) {
        energies[m] = cut_frame(r, x, length, m, window.values, frame);
        reference_dft(frame, r->n_fft);
        for (int64_t w = 0; w < bins; w++) {
            const long double sum = creall(frame[w] * conjl(frame[w])) + r->magnitude_epsilon;
            const long double value = r->power == 2 ? sum : powl(sum, r->power / 2);
            if (!bank)
                bands[m * count + w] = value;
            for (int64_t b = 0; bank && b < count; b++)
                bands[m * count + b] += bank[b * bins + w] * value;
        }
    }
    if (r->log)
        take_logs(r, bands, frames * count);

    const int64_t columns = recipe_frame_columns(r);
    long double *result = arena_array(frames * columns, sizeof *result);
    for (int64_t m = 0; m < frames; m++)
        fill_frame(r, bands + m * count, energies[m], result + m * columns);
    for (int64_t column = 0; r->clip_norm && column < columns; column++)
        normalise_column(r, result + column, frames, columns);
    return result;
}
