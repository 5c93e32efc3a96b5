/* Turns a block of frames into features while it is in the cache, and goes back for the
 * gradient. */
#include <assert.h>

#include "cpu/spectral/kernels/block.h"
/* after the definition of vec */
#include "math/features.h"

static void square_bins(const sqw_fft *fft, const cvec *bins, int32_t count, vec *restrict power)
{
    for (int32_t k = 0; k < count; k++)
        power[k] = squared_magnitude(bins[fft->order[k]]);
}

SQW_INLINE void raise_all(const sqw_recipe *recipe, vec *squares, real power)
{
    const real epsilon = (real)recipe->magnitude_epsilon;
    for (int32_t k = 0; k < recipe->bins; k++)
        squares[k] = raised(squares[k], epsilon, power);
}

static void raise_squares(const sqw_recipe *recipe, vec *squares)
{
    if (recipe->power == 1)
        raise_all(recipe, squares, 1);
    else if (!keeps_squares(recipe))
        raise_all(recipe, squares, (real)recipe->power);
}

/* Fills block->power with squared magnitudes, and returns the frames' energy if it is wanted. */
static vec compute_squares(const sqw_spectral_task *task, const sqw_frame_block *block,
                           const lane_map *map)
{
    const sqw_fft *fft = &task->transform->fft;
    prefetch_queue prefetch;
    const vec energy = load_windowed(task, block, map, &prefetch);
    if (fft->kind == SQW_FFT_REAL_EVEN) {
        transform_to_power(fft, block, &prefetch);
    } else {
        transform_to_bins(fft, block, &prefetch);
        square_bins(fft, block->points, task->recipe->bins, block->power);
    }
    return energy;
}

SQW_INLINE vec energy_of(const sqw_recipe *recipe, const vec *power, int32_t column)
{
    return recipe->bands ? band_energy(power, 1, recipe->bands[column], recipe->weights)
                         : power[column];
}

static __attribute__((noinline)) void compute_energies(const sqw_recipe *recipe, const vec *power,
                                                       vec *restrict values)
{
    const int32_t columns = recipe->columns;
    int32_t column = 0;
    for (; recipe->bands && column + MAX_BANDS_AT_ONCE <= columns; column += MAX_BANDS_AT_ONCE)
        band_energies(power, 1, recipe->bands + column, MAX_BANDS_AT_ONCE, recipe->weights,
                      values + column);
    for (; column < columns; column++)
        values[column] = energy_of(recipe, power, column);
}

/* The logarithm's two steps have a loop each: short chains of operations overlap better. */
static __attribute__((noinline)) void compress_values(const sqw_recipe *recipe, vec *values)
{
    enum { AT_ONCE = 8 };
    const compression c = compression_of(recipe);
    const int32_t columns = recipe->columns;
    int32_t column = 0;
    for (; c.floor >= SMALLEST_NORMAL && column + AT_ONCE <= columns; column += AT_ONCE) {
        log_argument reduced[AT_ONCE];
        UNROLL
        for (int i = 0; i < AT_ONCE; i++)
            reduced[i] = reduced_energy(values[column + i], c);
        UNROLL
        for (int i = 0; i < AT_ONCE; i++)
            values[column + i] = compressed_from_reduced(reduced[i], c);
    }
    for (; column < columns; column++)
        values[column] = compressed(values[column], c);
}

/* From squared magnitudes to the bands and, after them, the energy. */
static void compute_values(const sqw_recipe *recipe, vec *power, vec energy, vec *values)
{
    raise_squares(recipe, power);
    compute_energies(recipe, power, values);
    if (recipe->logarithm != SQW_NO_LOG)
        compress_values(recipe, values);
    if (recipe->energy)
        values[recipe->columns] = vlog(vat_least(energy, vset((real)recipe->energy_floor)));
}

static void update_peaks(const vec *values, int32_t columns, const lane_map *map, double *peaks)
{
    /* vat_least drops a NaN in its second argument, so a separate sum detects NaNs. Its terms
     * are never negative, so infinities cannot cancel to make one. */
    vec highest = values[0], nan_detector = vset(0);
    for (int32_t column = 0; column < columns; column += 2) {
        const vec a = vin_register(values[column]),
                  b = vin_register(values[sqw_min(column + 1, columns - 1)]);
        highest = vat_least(highest, vat_least(a, b));
        nan_detector = nan_detector + (vat_least(a, vset(0)) + vat_least(b, vset(0)));
    }
    highest = vselect(vequal(nan_detector, nan_detector), highest, nan_detector);
    int lane = 0;
    for (const sqw_span *span = map->spans; span < map->spans + map->span_count; span++) {
        const real peak = (real)peaks[span->sequence];
        bool raised = false; /* which is rare */
        for (int i = 0; i < span->count; i++)
            raised |= !(lane_of(&highest, lane + i) <= peak);
        for (int i = 0; raised && i < span->count; i++)
            peaks[span->sequence] = sqw_higher(peaks[span->sequence], lane_of(&highest, lane + i));
        lane += (int)span->count;
    }
}

static bool only_appended_zeros(const sqw_spectral_task *task, const lane_map *map)
{
    for (const sqw_span *span = map->spans; span < map->spans + map->span_count; span++)
        if (!sqw_only_zeros_from(&task->transform->framing, span->first,
                                 sqw_length(task->clips, span->sequence)))
            return false;
    return true;
}

void feature_rows(const sqw_spectral_task *task, const sqw_frame_block *block, int64_t first,
                  int64_t end, double *peaks)
{
    assert(task->transform->fft.kind != SQW_FFT_COMPLEX);
    assert(task->frames->columns ==
           (task->only_bands ? sqw_band_columns(task->recipe) : task->recipe->frame_columns));
    assert(block->power && block->values);

    const sqw_recipe *recipe = task->recipe;
    const bool converts = sqw_converts_bands(recipe) && !task->only_bands;
    bool silence_cached = false;
    sqw_walk walk = sqw_walk_rows(task->frames, first, end);
    for (lane_map map; next_block(&walk, &map);) {
        const bool silent = recipe->dither == 0 && only_appended_zeros(task, &map);
        if (!silent || !silence_cached) {
            if (silent)
                memset(block->power, 0, (size_t)recipe->bins * sizeof(vec));
            const vec energy = silent ? vset(0) : compute_squares(task, block, &map);
            compute_values(recipe, block->power, energy, block->values);
            if (converts)
                convert_block(recipe, block->values, block->converted);
        }
        silence_cached = silent;

        store_values(task->frames, &map, converts ? block->converted : block->values);
        if (peaks)
            update_peaks(block->values, recipe->columns, &map, peaks);
    }
}

static void values_backward(const sqw_recipe *recipe, const vec *grad_values, const vec *power,
                            vec *restrict grad_power)
{
    const compression c = compression_of(recipe);
    memset(grad_power, 0, (size_t)recipe->bins * sizeof(vec));
    for (int32_t column = 0; column < recipe->columns; column++) {
        vec gradient = grad_values[column];
        if (recipe->logarithm != SQW_NO_LOG)
            gradient = compressed_backward(gradient, energy_of(recipe, power, column), c);
        if (!recipe->bands) {
            grad_power[column] = gradient;
            continue;
        }
        const sqw_band band = recipe->bands[column];
        const real *weights = (const real *)recipe->weights + band.offset;
        for (int32_t k = 0; k < band.count; k++)
            grad_power[band.first + k] =
                vfma(gradient, vset(weights[k]), grad_power[band.first + k]);
    }
}

static frame_values frames_backward(const sqw_spectral_task *task, const sqw_frame_block *block,
                                    const lane_map *map, prefetch_queue *prefetch)
{
    const sqw_recipe *recipe = task->recipe;
    const sqw_fft *fft = &task->transform->fft;
    const vec *power = block->power, *grad_power = block->grad_power;
    cvec *bins = block->points, *grad_bins = block->grad_points;

    prefetch_queue forward_prefetch;
    const vec energy = load_windowed(task, block, map, &forward_prefetch);
    transform_to_bins(fft, block, &forward_prefetch);
    if (recipe->power != 2 || recipe->logarithm != SQW_NO_LOG) {
        square_bins(fft, bins, recipe->bins, block->power);
        raise_squares(recipe, block->power);
    }
    load_values(task->frames, map, block->values, prefetch);
    values_backward(recipe, block->values, power, block->grad_power);

    const real epsilon = (real)recipe->magnitude_epsilon, exponent = (real)recipe->power;
    for (int32_t k = 0; k < recipe->bins; k++)
        grad_bins[k] = power_backward(grad_power[k], bins[fft->order[k]],
                                      exponent != 2 ? power[k] : vset(0), epsilon, exponent);
    scale_real_bins(fft, grad_bins, 2);
    invert_bins(fft, grad_bins, block, prefetch);
    const frame_values windowed = inverted_frames(task, grad_bins);
    return preprocesses_frames(recipe) ? preprocessing_backward(task, block, windowed, energy)
                                       : windowed;
}

void feature_backward_rows(const sqw_spectral_task *task, const sqw_frame_block *block,
                           int64_t first, int64_t end)
{
    assert(task->transform->fft.kind != SQW_FFT_COMPLEX);
    assert(task->frames->columns == sqw_band_columns(task->recipe));
    assert(block->grad_power && block->grad_points);

    overlap_add(task, block, frames_backward, first, end);
}
