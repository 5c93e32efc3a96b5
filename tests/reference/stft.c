#include "reference/stft.h"

#include <math.h>

#include "reference/fourier.h"
#include "reference/framing.h"
#include "support/arena.h"
#include "support/elements.h"

#define LEAST_ENVELOPE 1e-11L

int64_t reference_stft_frames(const sqw_stft_options *options, int64_t length)
{
    const int64_t n = options->n_fft, padded = length + (options->center ? n / 2 * 2 : 0);
    if (length == 0 || padded < n)
        return 0;
    return 1 + (padded - n) / reference_hop(options->hop_length, n);
}

static bool has_complex_window(const sqw_stft_options *options)
{
    return options->window_values && is_complex(options->window_values->dtype);
}

int64_t reference_stft_bins(const sqw_stft_options *options)
{
    const bool onesided = options->onesided == SQW_AUTO
                              ? !is_complex(options->dtype) && !has_complex_window(options)
                              : options->onesided;
    return onesided ? options->n_fft / 2 + 1 : options->n_fft;
}

long double *reference_stft(const sqw_stft_options *options, const sqw_tensor *clip)
{
    const int64_t n = options->n_fft, hop = reference_hop(options->hop_length, n);
    const int64_t frames = reference_stft_frames(options, clip->shape[0]);
    const int64_t bins = reference_stft_bins(options), pad = options->center ? n / 2 : 0;
    const reference_window window = make_reference_window(
        options->window, options->window_values, options->win_length, options->window_align, n);
    const long double scale = options->normalized ? 1 / sqrtl((long double)n) : 1;
    const long double *x = reference_samples(clip);

    exact_complex *spectrum = arena_array(frames * bins, sizeof *spectrum);
    exact_complex *frame = arena_array(n, sizeof *frame);
    for (int64_t m = 0; m < frames; m++) {
        memset(frame, 0, (size_t)n * sizeof *frame);
        for (int64_t k = 0; k < window.length; k++) {
            const int64_t at = window.left + k;
            const int64_t i =
                reference_source(m * hop + at - pad, clip->shape[0], options->pad_mode);
            if (i >= 0)
                frame[at] = is_complex(clip->dtype) ? x[2 * i] + x[2 * i + 1] * I : x[i];
            const long double imaginary =
                has_complex_window(options) ? get_scalar(options->window_values, 2 * k + 1) : 0;
            frame[at] *= scale * (window.values[k] + imaginary * I);
        }
        reference_dft(frame, n);
        memcpy(spectrum + m * bins, frame, (size_t)bins * sizeof *frame);
    }
    return (long double *)spectrum;
}

static reference_window synthesis_window(const sqw_istft_options *options)
{
    return make_reference_window(options->window, options->window_values, options->win_length,
                                 options->window_align, options->n_fft);
}

/* The sample at which frame m starts. */
static int64_t frame_start(const sqw_istft_options *options, int64_t m)
{
    const int64_t n = options->n_fft;
    return m * reference_hop(options->hop_length, n) - (options->center ? n / 2 : 0);
}

int64_t reference_istft_length(const sqw_istft_options *options, int64_t frames)
{
    if (frames == 0)
        return 0;
    return frame_start(options, frames - 1) + options->n_fft + frame_start(options, 0);
}

long double *reference_envelope(const sqw_istft_options *options, int64_t frames, int64_t length)
{
    const reference_window window = synthesis_window(options);
    long double *envelope = arena_array(length, sizeof *envelope);
    for (int64_t m = 0; m < frames; m++)
        for (int64_t k = 0; k < window.length; k++) {
            const int64_t i = frame_start(options, m) + window.left + k;
            if (i >= 0 && i < length)
                envelope[i] += window.values[k] * window.values[k];
        }
    return envelope;
}

bool reference_is_invertible(const sqw_istft_options *options)
{
    const int64_t n = options->n_fft, hop = reference_hop(options->hop_length, n);
    const long double *envelope = reference_envelope(options, 2 * n / hop + 3, n + hop);
    for (int64_t i = n; i < n + hop; i++)
        if (envelope[i] < LEAST_ENVELOPE)
            return false;
    return true;
}

/* Real samples come from the lower half of the bins alone, as in torch.istft. */
static void invert_frame(const sqw_istft_options *options, const exact_complex *bins,
                         exact_complex *frame)
{
    const int64_t n = options->n_fft;
    for (int64_t w = 0; w < n; w++)
        frame[w] = options->return_complex || w <= n / 2 ? conjl(bins[w]) : bins[n - w];
    reference_dft(frame, n);
    const long double scale = options->normalized ? sqrtl((long double)n) : (long double)n;
    for (int64_t k = 0; k < n; k++)
        frame[k] = conjl(frame[k]) / scale;
}

long double *reference_istft(const sqw_istft_options *options, const sqw_tensor *spectrum,
                             int64_t length)
{
    const int64_t frames = spectrum->shape[0], bins = spectrum->shape[1];
    const int64_t parts = options->return_complex ? 2 : 1;
    const reference_window window = synthesis_window(options);
    const long double *envelope = reference_envelope(options, frames, length);
    const exact_complex *rows = (const exact_complex *)scalars_of(spectrum);

    long double *samples = arena_array(length * parts, sizeof *samples);
    exact_complex *frame = arena_array(options->n_fft, sizeof *frame);
    for (int64_t m = 0; m < frames; m++) {
        invert_frame(options, rows + m * bins, frame);
        for (int64_t k = 0; k < window.length; k++) {
            const int64_t i = frame_start(options, m) + window.left + k;
            if (i < 0 || i >= length || envelope[i] < LEAST_ENVELOPE)
                continue;
            const exact_complex share = frame[window.left + k] * window.values[k] / envelope[i];
            samples[i * parts] += creall(share);
            if (options->return_complex)
                samples[i * parts + 1] += cimagl(share);
        }
    }
    return samples;
}
