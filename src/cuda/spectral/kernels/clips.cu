/* The steps that go over clips in device memory: the whole-clip options of features, and what the
 * gradients of the transforms need before or after their tiles. */
#include "cuda/spectral/kernels/whole_clip.cuh"
#include "math/envelope.h"
#include "math/mirror_pad.h"

namespace sqw
{
namespace
{

struct clip_task : spectral_task {
    sqw_batch gradient;
    thread_layout threads;
};

/* One column of one clip. */
struct series {
    char *data;
    int64_t length, stride;
    sqw_dtype dtype;

    __device__ real operator[](int64_t frame) const
    {
        return load_real(data + frame * stride, dtype);
    }
};

DEVICE series series_of(const sqw_batch &batch, int64_t sequence, int64_t column)
{
    const extent frames = extent_of(batch, sequence);
    return {frames.length ? frames.data + column * batch.column_stride : nullptr, frames.length,
            batch.row_stride, batch.dtype};
}

/* Sums run in the order of the frames, as on the CPU, so a thread has a whole series. */
KERNEL(THREADS) summarise_series(TASK(spectral_task) t)
{
    const int64_t columns = t.recipe.columns;
    for (int64_t i = grid_thread(); i < t.frames.sequences * columns; i += grid_threads()) {
        series values = series_of(t.frames, i / columns, i % columns);
        values.dtype = REAL_DTYPE; /* as a constant, so that loads can run ahead */
        const levels clip = levels_of(t, i / columns);
        sqw_moments moments = {};
        for (int64_t frame = 0; frame < values.length; frame++)
            add_frame(moments, frame, clip.of(values[frame]));
        t.summaries[i].statistics = sqw_statistics_of(&t.recipe, moments, values.length);
    }
}

KERNEL(THREADS) finish_values(TASK(clip_task) t)
{
    constexpr int BATCH = 8; /* loads under way */
    const thread_layout s = t.threads;
    for (int64_t row = s.first_row(); row < t.frames.rows; row += s.row_step()) {
        const row_location frame = locate_row(t.frames, row);
        const levels clip = levels_of(t, frame.sequence);
        const bool changes_all = t.recipe.normalises || t.recipe.counts_from_peak;
        for (int first = s.lane(); first < t.recipe.columns; first += BATCH * s.lanes()) {
            real values[BATCH] = {};
            UNROLL
            for (int i = 0, column = first; i < BATCH; i++, column += s.lanes())
                if (column < t.recipe.columns)
                    values[i] =
                        load_real(frame.data + column * t.frames.column_stride, t.frames.dtype);
            UNROLL
            for (int i = 0, column = first; i < BATCH; i++, column += s.lanes())
                if (column < t.recipe.columns && (changes_all || !(values[i] >= clip.floor)))
                    store_real(frame.data + column * t.frames.column_stride, t.frames.dtype,
                               finished(t, frame.sequence, column, values[i], clip));
        }
    }
}

/* Replaces each value with its gradient. peaks_backward adds what the peak gets from the others. */
KERNEL(THREADS) series_backward(TASK(clip_task) t)
{
    const int64_t columns = t.recipe.columns;
    for (int64_t i = grid_thread(); i < t.frames.sequences * columns; i += grid_threads()) {
        const series values = series_of(t.frames, i / columns, i % columns);
        const series gradients = series_of(t.gradient, i / columns, i % columns);
        const levels clip = levels_of(t, i / columns);
        const real peak = t.peaks ? peak_of(t, i / columns) : 0;
        column_summary summary = t.summaries[i];

        double sum = 0, correlation = 0;
        for (int64_t frame = 0; t.recipe.normalises && frame < values.length; frame++) {
            sum += gradients[frame];
            correlation +=
                gradients[frame] * (clip.of(values[frame]) - summary.statistics.normaliser.centre);
        }
        summary.to_peak = 0;
        summary.peak_frame = -1;
        for (int64_t frame = 0; frame < values.length; frame++) {
            const real value = values[frame];
            double gradient = gradients[frame];
            if (t.recipe.normalises)
                gradient =
                    sqw_normalised_backward(&t.recipe, gradient, clip.of(value), summary.statistics,
                                            values.length, sum, correlation);
            if (summary.peak_frame < 0 && value == peak)
                summary.peak_frame = frame;
            summary.to_peak += value < clip.floor ? gradient * t.recipe.peak_ratio : 0;
            summary.to_peak -= t.recipe.counts_from_peak ? gradient : 0;
            *(real *)(values.data + frame * values.stride) =
                value < clip.floor ? 0 : (real)gradient;
        }
        t.summaries[i] = summary;
    }
}

/* Values that were raised to the floor pass their gradient to the first value at the peak. So,
 * negated, do all values that are counted from it. */
KERNEL(THREADS) peaks_backward(TASK(spectral_task) t)
{
    for (int64_t s = grid_thread(); s < t.frames.sequences; s += grid_threads()) {
        double to_peak = 0;
        int64_t peak_frame = INT64_MAX, peak_column = -1;
        for (int column = 0; column < t.recipe.columns; column++) {
            const column_summary &summary = summary_of(t, s, column);
            to_peak += summary.to_peak;
            if (summary.peak_frame >= 0 && summary.peak_frame < peak_frame)
                peak_frame = summary.peak_frame, peak_column = column;
        }
        const series values = series_of(t.frames, s, sqw_max(peak_column, 0));
        if (peak_column >= 0 && peak_frame < values.length)
            *(real *)(values.data + peak_frame * values.stride) =
                (real)(values[peak_frame] + to_peak);
    }
}

/* The sum of the padded samples that stand for sample i. */
DEVICE real folded(const spectral_task &t, extent padded, int64_t length, int64_t i, int part)
{
    const real *gradient = (const real *)padded.data + part;
    const sqw_pad_mode mode = t.framing.pad_mode;
    const sqw_pad_axis axis = {length, t.left_pad, sqw_reach_after(&t.framing), 0, 0};
    const int64_t own = axis.before + i, end = sqw_min(sqw_padded_size(&axis), padded.length);
    real sum = 0;
    if (mode == SQW_PAD_REFLECT || mode == SQW_PAD_SYMMETRIC) {
        for (int64_t at = 0; (at = sqw_next_reader(&axis, mode, i, at)) < end; at++)
            sum += gradient[at * t.parts];
        return sum;
    }
    if (mode == SQW_PAD_CIRCULAR) {
        for (int64_t at = own % length; at < end; at += length)
            sum += gradient[at * t.parts];
        return sum;
    }
    const bool repeats = mode == SQW_PAD_REPLICATE;
    const int64_t beyond = repeats && i == length - 1 ? end : sqw_min(own + 1, end);
    for (int64_t at = repeats && i == 0 ? 0 : own; at < beyond; at++)
        sum += gradient[at * t.parts];
    return sum;
}

/* The gradient of padding and pre-emphasis. What truncation cut off has none. */
KERNEL(THREADS) fold_samples(TASK(clip_task) t)
{
    const real preemphasis = (real)t.framing.preemphasis;
    for (int64_t row = grid_thread(); row < t.gradient.rows; row += grid_threads()) {
        const row_location at = locate_row(t.gradient, row);
        const extent padded = extent_of(t.samples, at.sequence);
        const int64_t length =
            sqw_padded_length(&t.framing, extent_of(t.gradient, at.sequence).length);
        for (int part = 0; part < t.parts; part++) {
            real sum = at.row < length ? folded(t, padded, length, at.row, part) : 0;
            if (preemphasis != 0 && at.row < length - 1)
                sum = emphasised(sum, folded(t, padded, length, at.row + 1, part), preemphasis);
            store_real(at.data + part * t.gradient.part_stride, t.gradient.dtype, sum);
        }
    }
}

KERNEL(THREADS) divide_samples(TASK(clip_task) t)
{
    for (int64_t row = grid_thread(); row < t.gradient.rows; row += grid_threads()) {
        const row_location at = locate_row(t.gradient, row);
        const real envelope = envelope_at(&t.framing, (const real *)t.squares, t.parts, at.row,
                                          extent_of(t.frames, at.sequence).length);
        for (int part = 0; part < t.parts; part++)
            ((real *)t.clips.data)[row * t.parts + part] = divided_by_envelope(
                *(const real *)(at.data + part * t.gradient.part_stride), envelope);
    }
}

/* Series are few and long, so small blocks spread them over the GPU. */
grid grid_of_series(const spectral_task &t)
{
    return {sqw_ceil_div(t.frames.sequences * t.recipe.columns, WARP), WARP};
}

} // namespace

template <> sqw_status summarise_frames<real>(queue q, const spectral_task &t)
{
    return launch(q, summarise_series, grid_of_series(t), t);
}

template <> sqw_status finish_frames<real>(queue q, const spectral_task &t)
{
    const thread_layout threads = coalesced_layout(t.frames);
    return launch(q, finish_values, threads.over(t.frames.rows), {t, {}, threads});
}

template <>
sqw_status finish_backward<real>(queue q, const spectral_task &t, const sqw_batch &grad_output)
{
    SQW_TRY(launch(q, series_backward, grid_of_series(t), {t, grad_output, {}}));
    return t.peaks ? launch(q, peaks_backward, grid_for(t.frames.sequences), t) : SQW_OK;
}

template <>
sqw_status fold_gradient<real>(queue q, const spectral_task &t, const sqw_batch &grad_input)
{
    return launch(q, fold_samples, grid_for(grad_input.rows), {t, grad_input, {}});
}

template <>
sqw_status divide_by_envelope<real>(queue q, const spectral_task &t, const sqw_batch &grad_output)
{
    return launch(q, divide_samples, grid_for(grad_output.rows), {t, grad_output, {}});
}

} // namespace sqw
