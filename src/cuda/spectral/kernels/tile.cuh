/* A block's tile of frames, and the FFT's schedule on it. The arithmetic is in math/fft.h. */
#ifndef SQW_CUDA_SPECTRAL_KERNELS_TILE_CUH
#define SQW_CUDA_SPECTRAL_KERNELS_TILE_CUH

#include "cuda/precision.cuh"
#include "cuda/spectral/spectral.cuh"
#include "math/features.h"
#include "math/samples.h"

namespace sqw
{
namespace
{

/* Shared memory serves half a warp at a time. With 8 frames in a tile that is two items, whose rows
 * share no bank if they are 8 apart. So an item's lowest bit is swapped with the bit that counts 8
 * rows. Bit 0 changes nothing. */
DEVICE unsigned swap_bits(unsigned item, int bit)
{
    const unsigned differ = (item ^ item >> bit) & 1;
    return item ^ (differ | differ << bit);
}

/* That bit of a butterfly's number. There is none if 8 rows part the legs of one butterfly. */
static __host__ __device__ constexpr int butterfly_bit(int radix, int span)
{
    return span > 8 ? 3 : radix * span == 4 ? 1 : 0;
}

/* Kernels are templates on one of these. With a common size known, every index is a constant. */
struct any_size {
    static constexpr bool is_known = false;
    static constexpr int shift = 0, size = 0, bin_bit = 0;
    static constexpr int threads = 2 * THREADS, resident_blocks = 1;
};

template <int SHIFT, int BLOCK, int... RADICES> struct known_size {
    static constexpr bool is_known = true;
    static constexpr int shift = SHIFT, size = (RADICES * ...);
    static constexpr int bin_bit = SHIFT == 3 ? 7 : 0; /* in the order of radices 8, 8, 4, 4 */
    static constexpr int threads = BLOCK, resident_blocks = 1024 / BLOCK;

    static bool matches(const spectral_task &t)
    {
        const sqw_fft_pass *pass = t.fft.passes;
        return t.fft.kind == SQW_FFT_REAL_EVEN && t.fft.size == size && !t.tiles.spilled_blocks &&
               t.tiles.shift == shift && t.tiles.threads == threads &&
               ((pass++->radix == RADICES) && ...);
    }
};

/* Calls `use` with the known_size that matches the task, or with any_size. */
template <typename Use> sqw_status dispatch_size(const spectral_task &t, Use use)
{
#if SQW_REAL_BITS == 32
    if (known_size<4, 256, 8, 5, 5> n_fft_400; n_fft_400.matches(t))
        return use(n_fft_400);
    if (known_size<4, 256, 8, 8, 4> n_fft_512; n_fft_512.matches(t))
        return use(n_fft_512);
    if (known_size<4, 512, 8, 8, 8> n_fft_1024; n_fft_1024.matches(t))
        return use(n_fft_1024);
    if (known_size<3, 512, 8, 8, 4, 4> n_fft_2048; n_fft_2048.matches(t))
        return use(n_fft_2048);
#endif
    (void)t;
    return use(any_size());
}

#define TILE_KERNEL(Size) KERNEL(Size::threads, Size::resident_blocks)

inline sqw_status launch_tiles(queue q, void (*kernel)(spectral_task), int64_t blocks,
                               const spectral_task &t)
{
    const tiling &tiles = t.tiles;
    const int header = info_bytes(tiles.shift);
    return launch(q, kernel,
                  tiles.spilled_blocks
                      ? grid{sqw_min(blocks, tiles.spilled_blocks), tiles.threads, header}
                      : grid{blocks, tiles.threads, header + (int)tiles.bytes},
                  t);
}

/* Peaks are kept as integers in the same order as the numbers, with NaN highest. Their maximum is
 * exact, so it does not matter which block comes first. */
#if SQW_REAL_BITS == 32
typedef unsigned peak_key;
#else
typedef unsigned long long peak_key;
#endif

struct frame_info {
    clip source;
    int64_t first;      /* its first sample there */
    const real *direct; /* that sample, if all of them can be read as they lie */
    char *row;          /* in task.frames; NULL for a frame that only fills the tile */
    int64_t sequence;
    peak_key peak;
    real partial_sums[MEAN_PARTIALS], mean;
};
static_assert(sizeof(frame_info) <= FRAME_INFO_BYTES, "the tile's layout reserves too little");

/* A thread works on one frame, from item `first` in steps of tile::step. */
struct thread_work {
    int frame, first;
};

struct tile {
    frame_info *infos;
    char *arrays;
    int shift, pitch, step;
    sqw_fft_kind kind;
    int size;

    __device__ int frames() const { return 1 << shift; }

    /* Neighbouring threads take neighbouring frames, or neighbouring items of one frame. */
    __device__ thread_work across() const { return split((int)threadIdx.x, frames(), false); }
    __device__ thread_work along() const { return split((int)threadIdx.x, step, true); }

    /* Item k of the frame is at [k * pitch]. */
    template <typename T> __device__ T *array(int64_t offset, int frame) const
    {
        return (T *)(arrays + offset) + frame;
    }

    __device__ cvec *points(int frame) const { return array<cvec>(0, frame); }

    static __device__ thread_work split(unsigned thread, unsigned width, bool low_is_item)
    {
        const int low = (int)(thread & (width - 1)), high = (int)(thread / width);
        return low_is_item ? thread_work{high, low} : thread_work{low, high};
    }
};

template <typename Size> DEVICE tile tile_of(const spectral_task &t)
{
    frame_info *infos = (frame_info *)shared_memory;
    if constexpr (Size::is_known) {
        return {infos,
                shared_memory + info_bytes(Size::shift),
                Size::shift,
                pitch_of(Size::shift),
                Size::threads >> Size::shift,
                SQW_FFT_REAL_EVEN,
                Size::size};
    } else {
        const tiling &tiles = t.tiles;
        return {infos,
                tiles.spilled_blocks ? tiles.spill + blockIdx.x * tiles.bytes
                                     : shared_memory + info_bytes(tiles.shift),
                tiles.shift,
                pitch_of(tiles.shift),
                tiles.threads >> tiles.shift,
                t.fft.kind,
                t.fft.size};
    }
}

/* The table, and an offset into it, in a form that shows the compiler that entries are aligned. */
DEVICE const real *table_at(const sqw_fft &fft, int32_t offset)
{
    return (const real *)__builtin_assume_aligned((const real *)fft.table + offset, sizeof(cvec));
}

/* Makes the compiler derive addresses from `stride` anew. Otherwise it keeps one in a register for
 * each point of a large butterfly, and the kernel spills. */
DEVICE ptrdiff_t opaque(ptrdiff_t stride)
{
#ifdef __CUDA_ARCH__
    asm volatile("" : "+l"(stride));
#endif
    return stride;
}

/* `points` is this thread's frame. Like each step below, it ends with a barrier. */
template <typename Size = any_size>
DEVICE void run_pass(const sqw_fft &fft, const tile &b, cvec *points, int count, sqw_fft_pass pass,
                     int radix)
{
    const real *table = table_at(fft, 0);
    pass.twiddles &= ~1; /* they are even, which lets both parts of an entry be loaded at once */
    pass.roots &= ~1;
    for (unsigned item = b.across().first; item < (unsigned)(count / radix); item += b.step) {
        const unsigned i = swap_bits(item, Size::shift == 3 ? butterfly_bit(radix, pass.span) : 0);
        const unsigned part = i / (unsigned)pass.span, j = i - part * pass.span;
        const bool hides = !Size::is_known && radix > 5;
        const butterfly in = butterfly_of(points + part * radix * pass.span * b.pitch,
                                          hides ? opaque(b.pitch) : b.pitch, pass, radix, table, j);
        butterfly out = in;
        out.step = hides ? opaque(in.step) : in.step;
        run_butterfly(in, out, radix, table + pass.roots);
    }
    __syncthreads();
}

template <int SHIFT, int BLOCK, int... RADICES>
DEVICE void transform(known_size<SHIFT, BLOCK, RADICES...> size, const spectral_task &t,
                      const tile &b)
{
    const sqw_fft_pass *pass = t.fft.passes;
    int span = b.size;
    ((run_pass<decltype(size)>(t.fft, b, b.points(b.across().frame), b.size,
                               {RADICES, span /= RADICES, pass->twiddles, pass->roots}, RADICES),
      pass++),
     ...);
}

static __device__ __noinline__ void run_passes(const sqw_fft &fft, tile b, cvec *points)
{
    for (int p = 0; p < fft.pass_count; p++) {
        const sqw_fft_pass pass = fft.passes[p];
        switch (pass.radix) {
#define CASE(radix)                                                                                \
    case radix:                                                                                    \
        run_pass(fft, b, points, fft.points, pass, radix);                                         \
        break;
            SQW_FOR_EACH_RADIX(CASE)
#undef CASE
        default:
            run_pass(fft, b, points, fft.points, pass, pass.radix | 1);
        }
    }
}

/* Leaves point k in row fft.order[k]. */
DEVICE void transform(any_size, const spectral_task &t, const tile &b)
{
    const sqw_fft &fft = t.fft;
    const thread_work s = b.across();
    cvec *points = b.points(s.frame), *convolved = b.array<cvec>(t.tiles.convolved, s.frame);
    if (fft.points == fft.size) {
        run_passes(fft, b, points);
        return;
    }
    for (int k = s.first; k < fft.points; k += b.step)
        points[k * b.pitch] = k < fft.size
                                  ? cmul(points[k * b.pitch], table_at(fft, fft.chirp + 2 * k))
                                  : cmake(0, 0);
    __syncthreads();
    run_passes(fft, b, points);
    for (int k = s.first; k < fft.points; k += b.step)
        convolved[k * b.pitch] = bluestein_filter(points[fft.pass_order[k] * b.pitch], &fft, k);
    __syncthreads();
    run_passes(fft, b, convolved);
    for (int k = s.first; k < fft.size; k += b.step)
        points[k * b.pitch] = bluestein_result(convolved[fft.pass_order[k] * b.pitch], &fft, k);
    __syncthreads();
}

/* Returns the mean of value(0) to value(count - 1) for the frame of b.along(), added as
 * frame_mean adds them. */
template <typename Value> DEVICE real find_mean(const tile &b, int count, Value value)
{
    const thread_work s = b.along();
    real *partial_sums = b.infos[s.frame].partial_sums;
    if (s.first < MEAN_PARTIALS) {
        real sum = 0;
        for (int k = s.first; k < count; k += MEAN_PARTIALS)
            sum += value(k);
        partial_sums[s.first] = sum;
    }
    __syncthreads();
    return mean_of_partials(partial_sums, count);
}

/* The assignment in which neighbouring threads touch neighbouring addresses of task.frames. */
DEVICE thread_work coalesced_work(const spectral_task &t, const tile &b)
{
    return t.by_rows ? b.along() : b.across();
}

/* Bins 0 and n_fft/2 of a real frame have no mirror image, so they weigh half as much as others. */
DEVICE bool is_real_bin(const spectral_task &t, int bin)
{
    return bin == 0 || 2 * bin == t.fft.length;
}

} // namespace
} // namespace sqw

#endif
