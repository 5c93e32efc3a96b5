/* The STFT in both directions, and the gradient of each. */
#include "cuda/spectral/kernels/analysis.cuh"
#include "cuda/spectral/kernels/synthesis.cuh"

namespace sqw
{
namespace
{

DEVICE void store_bin(const spectral_task &t, char *row, int k, cvec bin)
{
    char *at = row + k * t.frames.column_stride;
    if (t.in_pairs) {
        *(cvec *)at = bin;
    } else {
        *(real *)at = bin.re;
        *(real *)(at + t.frames.part_stride) = bin.im;
    }
}

DEVICE cvec load_bin(const spectral_task &t, const char *row, int k)
{
    const char *at = row + k * t.frames.column_stride;
    return t.in_pairs ? *(const cvec *)at
                      : cmake(*(const real *)at, *(const real *)(at + t.frames.part_stride));
}

DEVICE bool is_two_sided(const spectral_task &t)
{
    return t.frames.columns > t.fft.length / 2 + 1;
}

template <typename Size> TILE_KERNEL(Size) write_spectra(TASK(spectral_task) t)
{
    const tile b = tile_of<Size>(t);
    const thread_work s = coalesced_work(t, b);
    const bool is_real = b.kind != SQW_FFT_COMPLEX;
    const bool is_special = is_real && (t.adjoint || is_two_sided(t));
    for (int64_t i = blockIdx.x; i << b.shift < t.frames.rows; i += gridDim.x) {
        describe_tile(t, b, i << b.shift);
        load_and_transform<Size>(t, b);
        char *row = b.infos[s.frame].row;
        if (!row)
            continue;
        if (Size::is_known && t.in_pairs && !is_special) {
            for_each_bin<Size>(t, b, s, [&](unsigned k, cvec bin) {
                *(cvec *)(row + k * t.frames.column_stride) = bin;
            });
            continue;
        }
        for_each_bin<Size>(t, b, s, [&](int k, cvec bin) {
            /* The upper half mirrors the lower; the inverse never reads it. */
            if (is_special && is_real_bin(t, k))
                bin = t.adjoint ? cscale(bin, (real)0.5) : bin;
            else if (is_special && is_two_sided(t))
                store_bin(t, row, t.fft.length - k, t.adjoint ? cmake(0, 0) : cconj(bin));
            store_bin(t, row, k, bin);
        });
    }
}

struct spectra {
    DEVICE void describe(const spectral_task &, frame_info &info, row_location frame)
    {
        info.row = frame.data;
    }

    DEVICE void fill(const spectral_task &t, const tile &b)
    {
        const thread_work s = coalesced_work(t, b);
        const char *row = b.infos[s.frame].row;
        invert_bins(t, b, s, [&](int k) {
            const cvec bin = load_bin(t, row, k);
            if (!t.adjoint || b.kind == SQW_FFT_COMPLEX)
                return bin;
            if (is_real_bin(t, k))
                return cscale(bin, 2);
            return is_two_sided(t) ? cadd(bin, cconj(load_bin(t, row, t.fft.length - k))) : bin;
        });
    }

    DEVICE real scalar(const spectral_task &t, const tile &b, int frame, int k)
    {
        return windowed_scalar(t, b, frame, k);
    }
};

} // namespace

template <> sqw_status analyse<real>(queue q, const spectral_task &t)
{
    return dispatch_size(t, [&](auto size) {
        return launch_tiles(q, write_spectra<decltype(size)>,
                            sqw_ceil_div(t.frames.rows, 1 << t.tiles.shift), t);
    });
}

template <> sqw_status synthesise<real>(queue q, const spectral_task &t)
{
    return launch_overlap_add<spectra>(q, t);
}

} // namespace sqw
