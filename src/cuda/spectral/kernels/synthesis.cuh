/* Overlap-add. A block owns a run of samples, and goes through the frames that touch it tile by
 * tile. Partial sums are kept in the output between tiles, so each sample is the sum of its
 * frames in their order, with no atomics and no workspace. */
#ifndef SQW_CUDA_SPECTRAL_KERNELS_SYNTHESIS_CUH
#define SQW_CUDA_SPECTRAL_KERNELS_SYNTHESIS_CUH

#include "cuda/spectral/kernels/tile.cuh"
#include "math/envelope.h"

namespace sqw
{
namespace
{

/* The inverse FFT of this thread's frame, from bin(k). windowed_scalar reads the result. */
template <typename Bin>
DEVICE void invert_bins(const spectral_task &t, const tile &b, thread_work s, Bin bin)
{
    cvec *points = b.points(s.frame);
    const int end = b.kind == SQW_FFT_COMPLEX ? b.size : b.size / 2 + 1;
    for (int k = s.first; k < end; k += b.step) {
        cvec low = bin(k);
        if (b.kind == SQW_FFT_REAL_ODD) {
            if (k == 0)
                low.im = 0;
            else
                points[(b.size - k) * b.pitch] = cconj(low);
        } else if (b.kind == SQW_FFT_REAL_EVEN && 2 * k == b.size) {
            low = rfft_middle_bin(low);
        } else if (b.kind == SQW_FFT_REAL_EVEN) {
            cvec high = bin(b.size - k);
            if (k == 0) {
                low = irfft_pre_ends(low, high);
            } else {
                irfft_pre_pair(&low, &high, table_at(t.fft, t.fft.rfft_twiddles + 2 * k));
                points[(b.size - k) * b.pitch] = high;
            }
        }
        points[k * b.pitch] = low;
    }
    __syncthreads();
    transform(any_size(), t, b);
}

/* Scalar k of the window. */
DEVICE real windowed_scalar(const spectral_task &t, const tile &b, int frame, int k)
{
    const int at = t.sample_order[k];
    return ((const real *)(b.points(frame) + at / 2 * b.pitch))[at % 2] *
           ((const real *)t.window)[k];
}

/* Samples `from` to `to` - 1 of one clip, whose first is at `data`. */
struct segment {
    char *data;
    int64_t from, to;
    int64_t frames; /* of the whole clip */
};

/* Adds frames `first` to `end` - 1, which the tile holds, to samples `from` to `to` - 1. */
template <typename Source>
DEVICE void add_tile(const spectral_task &t, const tile &b, segment p, int64_t first, int64_t end,
                     int64_t from, int64_t to)
{
    const sqw_framing &framing = t.framing;
    for (int64_t sample = from + threadIdx.x; sample < to; sample += blockDim.x) {
        const int64_t earliest = sqw_first_frame_over(&framing, sample);
        const int64_t beyond = sqw_end_frame_over(&framing, sample + 1, p.frames);
        for (int part = 0; part < t.parts; part++) {
            real *at = (real *)(p.data + (sample - p.from) * t.samples.row_stride +
                                part * t.samples.part_stride);
            real sum = earliest < first ? *at : 0;
            for (int64_t m = sqw_max(earliest, first); m < sqw_min(beyond, end); m++) {
                const int k = (int)(sample - framing.start - m * framing.hop);
                sum += Source::scalar(t, b, (int)(m - first), k * t.parts + part);
            }
            if (t.squares && beyond <= end)
                sum = divided_by_envelope(
                    sum, envelope_at(&framing, (const real *)t.squares, t.parts, sample, p.frames));
            *at = sum;
        }
    }
}

template <typename Source>
DEVICE void write_segment(const spectral_task &t, const tile &b, row_location start, int64_t count)
{
    const sqw_framing &framing = t.framing;
    const extent frames = extent_of(t.frames, start.sequence);
    const segment p = {start.data, start.row - t.left_pad, start.row - t.left_pad + count,
                       frames.length};
    const int64_t last_end = sqw_end_frame_over(&framing, p.to, p.frames);
    int64_t first = sqw_first_frame_over(&framing, p.from), from = p.from;
    for (;;) {
        const int64_t end = sqw_clamp(last_end, first, first + b.frames());
        __syncthreads();
        if (end > first) {
            if ((int)threadIdx.x < b.frames()) {
                const int64_t m = sqw_min(first + threadIdx.x, end - 1);
                Source::describe(t, b.infos[threadIdx.x],
                                 {frames.data + m * t.frames.row_stride, start.sequence, m});
            }
            __syncthreads();
            Source::fill(t, b);
        }
        if (end >= last_end)
            return add_tile<Source>(t, b, p, first, end, from, p.to);
        const int64_t next_start = end * framing.hop + framing.start;
        const int64_t reach = next_start + sqw_max(framing.win_length - framing.hop, 0);
        add_tile<Source>(t, b, p, first, end, from, sqw_min(reach, p.to));
        first = end;
        from = sqw_max(next_start, p.from);
    }
}

/* A Source has three functions: `describe` records one frame, `fill` computes the tile's frames,
 * and `scalar` reads one of their windowed samples. */
template <typename Source> TILE_KERNEL(any_size) overlap_add(TASK(spectral_task) t)
{
    const tile b = tile_of<any_size>(t);
    for (int64_t run = blockIdx.x * t.run; run < t.samples.rows; run += gridDim.x * t.run) {
        const int64_t end = sqw_min(run + t.run, t.samples.rows);
        for (int64_t row = run, count; row < end; row += count) {
            const row_location start = locate_row(t.samples, row);
            count =
                sqw_clamp(extent_of(t.samples, start.sequence).length - start.row, 1, end - row);
            write_segment<Source>(t, b, start, count);
        }
    }
}

template <typename Source> sqw_status launch_overlap_add(queue q, const spectral_task &t)
{
    return launch_tiles(q, overlap_add<Source>, sqw_ceil_div(t.samples.rows, t.run), t);
}

} // namespace
} // namespace sqw

#endif
