/* From a frame's bands and energy to its columns: the clip's peak, the DCT, the energy's place. */
#include <assert.h>

#include "cpu/spectral/kernels/block.h"
/* after the definition of vec */
#include "math/elementary.h"

enum { GROUP_SIZE = SQW_CEPSTRA_AT_ONCE };

static void transform_bands(const sqw_recipe *recipe, const vec *bands, vec *restrict cepstra)
{
    const int64_t pitch = sqw_round_up(recipe->cepstra, GROUP_SIZE);
    for (int64_t first = 0; first < pitch; first += GROUP_SIZE) {
        const real *weights = (const real *)recipe->dct + first;
        vec sums[GROUP_SIZE];
        UNROLL
        for (int i = 0; i < GROUP_SIZE; i++)
            sums[i] = bands[0] * vset(weights[i]);
        for (int32_t band = 1; band < recipe->columns; band++) {
            weights += pitch;
            UNROLL
            for (int i = 0; i < GROUP_SIZE; i++)
                sums[i] = vfma(bands[band], vset(weights[i]), sums[i]);
        }
        UNROLL
        for (int i = 0; i < GROUP_SIZE; i++)
            cepstra[first + i] = sums[i];
    }
}

static void transform_bands_backward(const sqw_recipe *recipe, const vec *cepstra,
                                     vec *restrict bands)
{
    const int64_t pitch = sqw_round_up(recipe->cepstra, GROUP_SIZE);
    const real *weights = recipe->dct;
    for (int32_t band = 0; band < recipe->columns; band++, weights += pitch) {
        vec sum = vset(0);
        for (int32_t k = 0; k < recipe->cepstra; k++)
            sum = vfma(cepstra[k], vset(weights[k]), sum);
        bands[band] = sum;
    }
}

static int32_t first_band_column(const sqw_recipe *recipe)
{
    return recipe->energy && !recipe->energy_is_last;
}

static int32_t energy_column(const sqw_recipe *recipe)
{
    return recipe->energy_is_last ? recipe->frame_columns - 1 : 0;
}

void convert_block(const sqw_recipe *recipe, const vec *bands, vec *frame)
{
    if (recipe->dct)
        transform_bands(recipe, bands, frame + first_band_column(recipe));
    else
        memcpy(frame + first_band_column(recipe), bands, (size_t)recipe->columns * sizeof(vec));
    if (recipe->energy)
        frame[energy_column(recipe)] = bands[recipe->columns];
}

void convert_rows(const sqw_recipe *recipe, const sqw_frame_block *block, const sqw_batch *bands,
                  double peak, const sqw_batch *frames)
{
    assert(bands->sequences == 1 && bands->rows == frames->rows);

    /* A peak that is NaN spoils every band, by the subtraction. */
    const real least = (real)sqw_range_floor(recipe, peak);
    const real level = least != least ? least : (real)sqw_reference_level(recipe, peak);
    vec *values = block->values;
    prefetch_queue nothing = {0};
    sqw_walk walk = sqw_walk_rows(frames, 0, frames->rows);
    for (lane_map map; next_block(&walk, &map);) {
        load_values(bands, &map, values, &nothing);
        for (int32_t column = 0; sqw_needs_peak(recipe) && column < recipe->columns; column++)
            values[column] = vat_least(values[column], vset(least)) - vset(level);
        convert_block(recipe, values, block->converted);
        store_values(frames, &map, block->converted);
    }
}

void convert_rows_backward(const sqw_recipe *recipe, const sqw_frame_block *block,
                           const sqw_batch *grad_frames, const sqw_batch *grad_bands)
{
    assert(grad_frames->sequences == 1 && grad_frames->rows == grad_bands->rows);

    vec *frame = block->converted, *bands = block->values;
    prefetch_queue nothing = {0};
    sqw_walk walk = sqw_walk_rows(grad_frames, 0, grad_frames->rows);
    for (lane_map map; next_block(&walk, &map);) {
        load_values(grad_frames, &map, frame, &nothing);
        if (recipe->dct)
            transform_bands_backward(recipe, frame + first_band_column(recipe), bands);
        else
            memcpy(bands, frame + first_band_column(recipe), (size_t)recipe->columns * sizeof(vec));
        if (recipe->energy)
            bands[recipe->columns] = frame[energy_column(recipe)];
        store_values(grad_bands, &map, bands);
    }
}
