/* From clips to the bins of a tile of frames. */
#ifndef SQW_CUDA_SPECTRAL_KERNELS_ANALYSIS_CUH
#define SQW_CUDA_SPECTRAL_KERNELS_ANALYSIS_CUH

#include "cuda/spectral/kernels/tile.cuh"
/* after the definition of vec */
#include "math/dither.h"

namespace sqw
{
namespace
{

/* Records where a frame's samples and row are. False if it has only the zeros that pad_to adds. */
DEVICE bool describe_frame(const spectral_task &t, frame_info &info, row_location frame)
{
    const sqw_framing &framing = t.framing;
    const extent given = extent_of(t.clips, frame.sequence);
    const clip c = clip_at(&t.clips, &framing, given.data, given.length);
    const int64_t first = frame.row * framing.hop + framing.start;
    const bool is_direct = c.dtype == REAL_DTYPE && c.stride == REAL_BYTES && t.parts == 1 &&
                           c.preemphasis == 0 && first >= 0 &&
                           first <= c.stored - framing.win_length;
    info.source = c;
    info.first = first;
    info.direct = is_direct ? (const real *)sample_address(&c, first) : nullptr;
    info.row = frame.data;
    info.sequence = frame.sequence;
    info.peak = 0;
    return t.recipe.dither != 0 || !sqw_only_zeros_from(&framing, frame.row, given.length);
}

/* Starts on the tile that holds rows of task.frames from `first`, across clips. */
DEVICE bool describe_tile(const spectral_task &t, const tile &b, int64_t first)
{
    __syncthreads();
    bool has_sound = false;
    if ((int)threadIdx.x < b.frames()) {
        const int64_t row = first + threadIdx.x;
        row_location frame = locate_row(t.frames, sqw_min(row, t.frames.rows - 1));
        frame.data = row < t.frames.rows ? frame.data : nullptr;
        has_sound = describe_frame(t, b.infos[threadIdx.x], frame);
    }
    return __syncthreads_or(has_sound);
}

static __device__ __noinline__ real staged_sample(const frame_info &info, int k, int part)
{
    return padded_sample(&info.source, info.first + k, part);
}

static __device__ __noinline__ real dithered(const spectral_task &t, const frame_info &info, int k,
                                             real sample)
{
    const dither_key key =
        dither_key_of(t.recipe.seed, (info.first - t.framing.start) / t.framing.hop);
    const auto noise = [&](int i) {
        real pair[2];
        normal_pair(dither_uniform(key.radius, i / 2), dither_uniform(key.angle, i / 2), pair);
        return pair[i % 2];
    };
    return with_dither(sample, noise(k + 1), noise(k), (real)t.recipe.dither,
                       (real)t.framing.preemphasis);
}

/* Fills the points of b.along() with scalar(k, part) for sample k of the window, and zeros. */
template <typename Scalar>
DEVICE void fill_points(const spectral_task &t, const tile &b, Scalar scalar)
{
    const thread_work s = b.along();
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

/* The fast path, for frames that need no padding or conversion. It keeps several loads in
 * flight. */
DEVICE void fill_direct_points(const spectral_task &t, const tile &b, const real *samples)
{
    constexpr int BATCH = 4;
    const thread_work s = b.along();
    const int left = (int)t.framing.left, count = (int)t.framing.win_length;
    const real *window = (const real *)t.window;
    const auto sample = [&](int k) {
        return (unsigned)k < (unsigned)count ? __ldg(samples + k) * __ldg(window + k) : (real)0;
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

/* The same for a window that fills a frame of known size, where no sample needs a test. */
template <typename Size>
DEVICE void fill_whole_points(const spectral_task &t, const tile &b, const real *samples)
{
    const thread_work s = b.along();
    const real *window = (const real *)__builtin_assume_aligned(t.window, sizeof(cvec));
    cvec *points = b.points(s.frame);
    UNROLL
    for (int first = 0; first < Size::size; first += Size::threads >> Size::shift) {
        const int p = first + s.first;
        if (p < Size::size)
            points[p * b.pitch] = cmake(__ldg(samples + 2 * p) * __ldg(window + 2 * p),
                                        __ldg(samples + 2 * p + 1) * __ldg(window + 2 * p + 1));
    }
}

template <typename Size> DEVICE void load_and_transform(const spectral_task &t, const tile &b)
{
    const frame_info &info = b.infos[b.along().frame];
    const real *direct = info.direct, *window = (const real *)t.window;
    const auto sample = [&](int k, int part = 0) {
        return direct ? __ldg(direct + k) : staged_sample(info, k, part);
    };
    if (preprocesses_frames(&t.recipe)) {
        const auto noisy = [&](int k) {
            return t.recipe.dither != 0 ? dithered(t, info, k, sample(k)) : sample(k);
        };
        const real mean = t.recipe.remove_dc ? find_mean(b, (int)t.framing.win_length, noisy) : 0;
        const real preemphasis = (real)t.recipe.preemphasis;
        fill_points(t, b, [&](int k, int) {
            return preprocessed_sample(noisy(k) - mean, noisy(k - (k > 0)) - mean, preemphasis,
                                       window[k]);
        });
    } else if (Size::is_known && direct && t.framing.win_length == 2 * Size::size) {
        fill_whole_points<Size>(t, b, direct);
    } else if (direct && b.kind == SQW_FFT_REAL_EVEN) {
        fill_direct_points(t, b, direct);
    } else {
        fill_points(t, b, [&](int k, int part) { return sample(k, part) * window[k * t.parts]; });
    }
    __syncthreads();
    transform(Size(), t, b);
}

/* Calls take(k, bin) for this thread's bins; those of a real frame go up to n_fft/2. */
template <typename Size, typename Take>
DEVICE void for_each_bin(const spectral_task &t, const tile &b, thread_work s, Take take)
{
    const cvec *points = b.points(s.frame);
    const auto point = [&](int k) { return points[__ldg(t.fft.order + k) * b.pitch]; };
    if (b.kind != SQW_FFT_REAL_EVEN) {
        const bool is_real = b.kind == SQW_FFT_REAL_ODD;
        for (int k = s.first; k < (is_real ? b.size / 2 + 1 : b.size); k += b.step)
            take(k, is_real && k == 0 ? cmake(point(0).re, 0) : point(k));
        return;
    }
    const real *twiddles = table_at(t.fft, t.fft.rfft_twiddles & ~1);
    const int bit = t.by_rows ? 0 : Size::bin_bit;
    for (int i = s.first; 2 * i < b.size; i += b.step) {
        const int k = (int)swap_bits(i, bit);
        cvec low = point(k), high;
        if (k) {
            high = point(b.size - k);
            rfft_post_pair(&low, &high, twiddles + 2 * k);
        } else {
            rfft_post_ends(low, &low, &high);
        }
        take(k, low);
        take(b.size - k, high);
    }
    if (s.first == b.step - 1 && b.size % 2 == 0)
        take(b.size / 2, rfft_middle_bin(point(b.size / 2)));
}

} // namespace
} // namespace sqw

#endif
