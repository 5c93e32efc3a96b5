/* From clips to the bins of a tile of frames. */
#ifndef SQW_CUDA_SPECTRAL_KERNELS_ANALYSIS_CUH
#define SQW_CUDA_SPECTRAL_KERNELS_ANALYSIS_CUH

#include "cuda/spectral/kernels/tile.cuh"

namespace sqw
{
namespace
{

/* Notes where a frame's samples and row are. False if it has only the zeros that pad_to adds. */
DEVICE bool note_frame(const spectral_task &t, frame_note &note, place frame)
{
    const sqw_framing &framing = t.framing;
    const extent given = extent_of(t.clips, frame.sequence);
    const clip c = clip_at(&t.clips, &framing, given.data, given.length);
    const int64_t first = frame.row * framing.hop + framing.start;
    const bool is_plain = c.dtype == REAL_DTYPE && c.stride == REAL_BYTES && t.parts == 1 &&
                          c.preemphasis == 0 && first >= 0 &&
                          first <= c.stored - framing.win_length;
    note.source = c;
    note.first = first;
    note.plain = is_plain ? (const real *)sample_address(&c, first) : nullptr;
    note.row = frame.data;
    note.sequence = frame.sequence;
    note.peak = 0;
    return !sqw_only_zeros_from(&framing, frame.row, given.length);
}

/* Starts on the tile that holds rows of task.frames from `first`, across clips. */
DEVICE bool note_rows(const spectral_task &t, const tile &b, int64_t first)
{
    __syncthreads();
    bool has_sound = false;
    if ((int)threadIdx.x < b.frames()) {
        const int64_t row = first + threadIdx.x;
        place frame = place_of(t.frames, sqw_min(row, t.frames.rows - 1));
        frame.data = row < t.frames.rows ? frame.data : nullptr;
        has_sound = note_frame(t, b.notes[threadIdx.x], frame);
    }
    return __syncthreads_or(has_sound);
}

static __device__ __noinline__ real sample_by_rule(const frame_note &note, int k, int part)
{
    return padded_sample(&note.source, note.first + k, part);
}

/* Fills the points of b.along() with scalar(k, part) for sample k of the window, and zeros. */
template <typename Scalar>
DEVICE void fill_points(const spectral_task &t, const tile &b, Scalar scalar)
{
    const share s = b.along();
    const int left = (int)t.framing.left, count = (int)t.framing.win_length;
    const auto sample = [&](int i, int part) {
        return (unsigned)(i - left) < (unsigned)count ? scalar(i - left, part) : (real)0;
    };
    const bool is_paired = b.kind == SQW_FFT_REAL_EVEN;
    cvec *points = b.points(s.frame);
    for (int p = s.first; p < b.size; p += b.step) {
        const real re = sample(p << is_paired, 0);
        points[p * b.pitch] = b.kind == SQW_FFT_REAL_ODD
                                  ? cmake(re + re, 0)
                                  : cmake(re, sample((p << is_paired) + is_paired, !is_paired));
    }
}

/* Most frames of most batches. The loads of several points are under way at once. */
DEVICE void fill_plain_points(const spectral_task &t, const tile &b, const real *samples)
{
    constexpr int BATCH = 4;
    const share s = b.along();
    const int left = (int)t.framing.left, count = (int)t.framing.win_length;
    const real *taps = (const real *)t.taps;
    const auto sample = [&](int k) {
        return (unsigned)k < (unsigned)count ? __ldg(samples + k) * __ldg(taps + k) : (real)0;
    };
    cvec *points = b.points(s.frame);
    for (int first = s.first; first < b.size; first += BATCH * b.step) {
        cvec loaded[BATCH];
        UNROLL
        for (int i = 0; i < BATCH; i++) {
            const int k = 2 * (first + i * b.step) - left;
            loaded[i] = cmake(sample(k), sample(k + 1));
        }
        UNROLL
        for (int i = 0; i < BATCH; i++)
            if (first + i * b.step < b.size)
                points[(first + i * b.step) * b.pitch] = loaded[i];
    }
}

template <typename Size> DEVICE void load_and_transform(const spectral_task &t, const tile &b)
{
    const frame_note &note = b.notes[b.along().frame];
    const real *plain = note.plain, *taps = (const real *)t.taps;
    const auto sample = [&](int k, int part = 0) {
        return plain ? __ldg(plain + k) : sample_by_rule(note, k, part);
    };
    if (conditions_frames(&t.recipe)) {
        const real mean = t.recipe.remove_dc ? find_mean(b, (int)t.framing.win_length, sample) : 0;
        const real preemphasis = (real)t.recipe.preemphasis;
        fill_points(t, b, [&](int k, int) {
            return conditioned(sample(k) - mean, sample(k - (k > 0)) - mean, preemphasis, taps[k]);
        });
    } else if (plain && b.kind == SQW_FFT_REAL_EVEN) {
        fill_plain_points(t, b, plain);
    } else {
        fill_points(t, b, [&](int k, int part) { return sample(k, part) * taps[k * t.parts]; });
    }
    __syncthreads();
    transform(Size(), t, b);
}

/* Calls take(k, bin) for the share's bins; those of a real frame go up to n_fft/2. */
template <typename Take>
DEVICE void for_each_bin(const spectral_task &t, const tile &b, share s, Take take)
{
    const cvec *points = b.points(s.frame);
    const auto point = [&](int k) { return points[__ldg(t.fft.order + k) * b.pitch]; };
    const int end = b.kind == SQW_FFT_COMPLEX ? b.size : b.size / 2 + 1;
    for (int k = s.first; k < end; k += b.step) {
        cvec low = point(k), high;
        if (b.kind != SQW_FFT_REAL_EVEN) {
            low.im = b.kind == SQW_FFT_REAL_ODD && k == 0 ? 0 : low.im;
        } else if (2 * k == b.size) {
            low = untangle_middle(low);
        } else {
            if (k == 0) {
                untangle_ends(low, &low, &high);
            } else {
                high = point(b.size - k);
                untangle_pair(&low, &high, table_at(t.fft, t.fft.untangle + 2 * k));
            }
            take(b.size - k, high);
        }
        take(k, low);
    }
}

} // namespace
} // namespace sqw

#endif
