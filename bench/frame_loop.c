/* The STFT that one writes by hand around an FFT library: window a block of frames into a buffer,
 * then run one batched real transform. Centred, with mirrored edges; writes [clips, T, bins]. */
#include <stdint.h>

/* Fits both fftwf_execute_dft_r2c and DftiComputeForward. */
typedef void (*batched_transform)(void *plan, float *frames, float *spectra);

typedef struct {
    batched_transform transform;
    void *plan;
    float *buffer;       /* [block_frames, n_fft], zero outside the window */
    const float *window; /* [win_length] */
    int64_t block_frames, n_fft, win_length, hop;
} frame_loop;

/* `spectra` has room for a whole number of blocks, and a clip is longer than n_fft / 2. */
void run_frame_loop(const frame_loop *loop, const float *samples, int64_t clips, int64_t length,
                    float *spectra);

static void window_frame(float *restrict frame, const float *restrict window, int64_t count,
                         const float *restrict clip, int64_t start, int64_t length)
{
    if (start >= 0 && start + count <= length) {
        for (int64_t k = 0; k < count; k++)
            frame[k] = window[k] * clip[start + k];
        return;
    }
    for (int64_t k = 0; k < count; k++) {
        int64_t i = start + k < 0 ? -(start + k) : start + k;
        frame[k] = window[k] * clip[i < length ? i : 2 * length - 2 - i];
    }
}

void run_frame_loop(const frame_loop *loop, const float *samples, int64_t clips, int64_t length,
                    float *spectra)
{
    const int64_t half = loop->n_fft / 2, left = (loop->n_fft - loop->win_length) / 2;
    const int64_t frames = 1 + (length + 2 * half - loop->n_fft) / loop->hop;
    int64_t filled = 0;
    for (int64_t clip = 0; clip < clips; clip++) {
        for (int64_t frame = 0; frame < frames; frame++) {
            window_frame(loop->buffer + filled * loop->n_fft + left, loop->window, loop->win_length,
                         samples + clip * length, frame * loop->hop - half + left, length);
            if (++filled < loop->block_frames)
                continue;
            loop->transform(loop->plan, loop->buffer, spectra);
            spectra += filled * 2 * (half + 1);
            filled = 0;
        }
    }
    if (filled)
        loop->transform(loop->plan, loop->buffer, spectra);
}
