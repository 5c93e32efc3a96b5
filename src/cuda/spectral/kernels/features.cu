/* A tile of frames to features while it is on the chip, and back for the gradient. */
#include "cuda/spectral/kernels/analysis.cuh"
#include "cuda/spectral/kernels/synthesis.cuh"
#include "cuda/spectral/kernels/whole_clip.cuh"

namespace sqw
{
namespace
{

DEVICE real power_of(const spectral_task &t, cvec bin)
{
    return raised(squared_magnitude(bin), (real)t.recipe.magnitude_epsilon, (real)t.recipe.power);
}

template <typename Size>
DEVICE void compute_power(const spectral_task &t, const tile &b, bool has_sound)
{
    const thread_work s = b.across();
    real *power = b.array<real>(t.tiles.power, s.frame);
    if (has_sound)
        load_and_transform<Size>(t, b);
    if (!has_sound) {
        for (int k = s.first; k < t.recipe.bins; k += b.step)
            power[k * b.pitch] = power_of(t, cmake(0, 0));
    } else if (Size::is_known && keeps_squares(&t.recipe)) {
        for_each_bin<Size>(t, b, s,
                           [&](int k, cvec x) { power[k * b.pitch] = squared_magnitude(x); });
    } else {
        for_each_bin<Size>(t, b, s, [&](int k, cvec x) { power[k * b.pitch] = power_of(t, x); });
    }
    __syncthreads();
}

DEVICE real energy_of(const spectral_task &t, const tile &b, int frame, int column)
{
    const real *power = b.array<real>(t.tiles.power, frame);
    const sqw_recipe &recipe = t.recipe;
    return recipe.bands
               ? band_energy(power, b.pitch, recipe.bands[column], (const real *)recipe.weights)
               : power[column * b.pitch];
}

DEVICE real value_of(const spectral_task &t, const tile &b, int frame, int column, compression c)
{
    const real energy = energy_of(t, b, frame, column);
    if (t.recipe.logarithm == SQW_NO_LOG)
        return energy;
    return c.floor >= SMALLEST_NORMAL ? compressed_from_reduced(reduced_energy(energy, c), c)
                                      : compressed(energy, c);
}

/* Returns the highest of this thread's values. */
DEVICE real store_values(const spectral_task &t, const tile &b, thread_work s)
{
    const frame_info &info = b.infos[s.frame];
    char *row = t.use == ONLY_FIND_PEAKS ? nullptr : info.row;
    const compression c = compression_of(&t.recipe);
    const levels clip = t.use == FINISH_AND_STORE ? levels_of(t, info.sequence) : levels{};
    real highest = -(real)INFINITY;
    for (int column = s.first; column < t.recipe.columns; column += b.step) {
        real value = value_of(t, b, s.frame, column, c);
        highest = vmax(highest, value);
        if (t.use == FINISH_AND_STORE)
            value = finished(t, info.sequence, column, value, clip);
        if (row)
            store_real(row + column * t.frames.column_stride, t.frames.dtype, value);
    }
    return highest;
}

DEVICE bool stores_log_mels(const spectral_task &t)
{
    return t.use == STORE && t.frames.dtype == REAL_DTYPE && t.recipe.bands &&
           t.recipe.logarithm != SQW_NO_LOG && (real)t.recipe.floor >= SMALLEST_NORMAL;
}

/* The same for what most models take, with no test of an option in the loop. */
DEVICE real store_log_mels(const spectral_task &t, const tile &b, thread_work s)
{
    const real *power = b.array<real>(t.tiles.power, s.frame);
    char *row = b.infos[s.frame].row;
    const compression c = compression_of(&t.recipe);
    real highest = -(real)INFINITY;
    for (unsigned column = s.first; row && column < (unsigned)t.recipe.columns; column += b.step) {
        const real energy =
            band_energy(power, b.pitch, t.recipe.bands[column], (const real *)t.recipe.weights);
        const real value = compressed_from_reduced(reduced_energy(energy, c), c);
        highest = vmax(highest, value);
        *(real *)(row + column * t.frames.column_stride) = value;
    }
    return highest;
}

template <typename Size> TILE_KERNEL(Size) write_features(TASK(spectral_task) t)
{
    const tile b = tile_of<Size>(t);
    const thread_work s = coalesced_work(t, b);
    frame_info &info = b.infos[s.frame];
    const bool finds_peaks = t.peaks && t.use != FINISH_AND_STORE;
    for (int64_t i = blockIdx.x; i << b.shift < t.frames.rows; i += gridDim.x) {
        compute_power<Size>(t, b, describe_tile(t, b, i << b.shift));
        const real highest = stores_log_mels(t) ? store_log_mels(t, b, s) : store_values(t, b, s);
        if (!finds_peaks)
            continue;
        atomicMax(&info.peak, key_of(highest));
        __syncthreads();
        if (s.first == 0)
            atomicMax((peak_key *)t.peaks + info.sequence, info.peak);
    }
}

/* A block for each clip, since its moments must be added in the order of the frames. */
TILE_KERNEL(any_size) write_summaries(TASK(spectral_task) t)
{
    const tile b = tile_of<any_size>(t);
    const compression c = compression_of(&t.recipe);
    for (int64_t sequence = blockIdx.x; sequence < t.frames.sequences; sequence += gridDim.x) {
        const extent frames = extent_of(t.frames, sequence);
        const levels clip = levels_of(t, sequence);
        for (int64_t done = 0; done < frames.length; done += b.frames()) {
            compute_power<any_size>(t, b, describe_tile(t, b, frames.first + done));
            const int count = (int)sqw_min(frames.length - done, b.frames());
            for (int column = threadIdx.x; column < t.recipe.columns; column += blockDim.x) {
                column_summary &summary = summary_of(t, sequence, column);
                for (int i = 0; i < count; i++)
                    add_frame(summary.moments, done + i, clip.of(value_of(t, b, i, column, c)));
                if (done + count == frames.length)
                    summary.statistics =
                        sqw_statistics_of(&t.recipe, summary.moments, frames.length);
            }
        }
    }
}

/* Frames go forward to their spectra, and then their gradients back to their samples. */
struct gradients {
    DEVICE void describe(const spectral_task &t, frame_info &info, row_location frame)
    {
        describe_frame(t, info, frame);
    }

    DEVICE void compute_spectra(const spectral_task &t, const tile &b)
    {
        const thread_work s = b.across();
        load_and_transform<any_size>(t, b);
        for_each_bin<any_size>(t, b, s, [&](int k, cvec bin) {
            b.array<cvec>(t.tiles.spectrum, s.frame)[k * b.pitch] = bin;
            b.array<real>(t.tiles.power, s.frame)[k * b.pitch] = power_of(t, bin);
        });
        __syncthreads();
    }

    DEVICE void compute_energy_gradients(const spectral_task &t, const tile &b)
    {
        const thread_work s = coalesced_work(t, b);
        const compression c = compression_of(&t.recipe);
        for (int column = s.first; column < t.recipe.columns; column += b.step) {
            real gradient =
                load_real(b.infos[s.frame].row + column * t.frames.column_stride, t.frames.dtype);
            if (t.recipe.logarithm != SQW_NO_LOG)
                gradient = compressed_backward(gradient, energy_of(t, b, s.frame, column), c);
            b.array<real>(t.tiles.values, s.frame)[column * b.pitch] = gradient;
        }
        __syncthreads();
    }

    DEVICE real power_gradient(const spectral_task &t, const tile &b, int frame, int k)
    {
        const real *gradient = b.array<real>(t.tiles.values, frame);
        if (!t.recipe.bands)
            return gradient[k * b.pitch];
        real sum = 0;
        for (int column = t.readers[k].first; column < t.readers[k].end; column++) {
            const sqw_band band = t.recipe.bands[column];
            if (k >= band.first && k < band.first + band.count)
                sum = vfma(gradient[column * b.pitch],
                           ((const real *)t.recipe.weights)[band.offset + k - band.first], sum);
        }
        return sum;
    }

    /* Back through pre-emphasis, in which the first sample is its own predecessor. */
    DEVICE real preemphasis_backward(const spectral_task &t, const tile &b, int frame, int k)
    {
        const real preemphasis = (real)t.recipe.preemphasis, own = windowed_scalar(t, b, frame, k);
        if (!preprocesses_frames(&t.recipe))
            return own;
        const real gradient = k + 1 < t.framing.win_length
                                  ? vfnma(preemphasis, windowed_scalar(t, b, frame, k + 1), own)
                                  : own;
        return k ? gradient : vfnma(preemphasis, own, gradient);
    }

    DEVICE void fill(const spectral_task &t, const tile &b)
    {
        compute_spectra(t, b);
        compute_energy_gradients(t, b);
        const thread_work s = b.across();
        invert_bins(t, b, s, [&](int k) {
            const cvec gradient =
                power_backward(power_gradient(t, b, s.frame, k),
                               b.array<cvec>(t.tiles.spectrum, s.frame)[k * b.pitch],
                               b.array<real>(t.tiles.power, s.frame)[k * b.pitch],
                               (real)t.recipe.magnitude_epsilon, (real)t.recipe.power);
            return is_real_bin(t, k) ? cscale(gradient, 2) : gradient;
        });
        if (!t.recipe.remove_dc)
            return;
        const thread_work own = b.along();
        const real mean = find_mean(b, (int)t.framing.win_length, [&](int k) {
            return preemphasis_backward(t, b, own.frame, k);
        });
        if (own.first == 0)
            b.infos[own.frame].mean = mean;
        __syncthreads();
    }

    DEVICE real scalar(const spectral_task &t, const tile &b, int frame, int k)
    {
        return preemphasis_backward(t, b, frame, k) -
               (t.recipe.remove_dc ? b.infos[frame].mean : 0);
    }
};

} // namespace

template <> sqw_status compute_features<real>(queue q, const spectral_task &t)
{
    return dispatch_size(t, [&](auto size) {
        return launch_tiles(q, write_features<decltype(size)>,
                            sqw_ceil_div(t.frames.rows, 1 << t.tiles.shift), t);
    });
}

template <> sqw_status summarise_clips<real>(queue q, const spectral_task &t)
{
    return launch_tiles(q, write_summaries, t.frames.sequences, t);
}

template <> sqw_status features_backward<real>(queue q, const spectral_task &t)
{
    return launch_overlap_add<gradients>(q, t);
}

} // namespace sqw
