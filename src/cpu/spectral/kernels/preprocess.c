/* What features do to a block of frames before the FFT, and its gradient. */
#include "cpu/spectral/kernels/block.h"
/* after the definition of vec */
#include "math/dither.h"
#include "math/features.h"

static void add_dither(const sqw_spectral_task *task, const lane_map *map, vec *samples, int count)
{
    enum { PAIRS = 8 }; /* drawn at once, so that their long chains overlap */
    uint32_t radii[LANES] = {0}, angles[LANES] = {0};
    int lane = 0;
    for (const sqw_span *span = map->spans; span < map->spans + map->span_count; span++) {
        for (int64_t frame = span->first; frame < span->first + span->count; frame++, lane++) {
            const dither_key key = dither_key_of(task->recipe->seed, frame);
            radii[lane] = key.radius;
            angles[lane] = key.angle;
        }
    }
    const real deviation = (real)task->recipe->dither;
    const real preemphasis = (real)task->transform->framing.preemphasis;
    vec noise[2 * PAIRS + 1] = {0}; /* the last of the round before, and then this round's */
    for (int first = 0; first <= count; first += 2 * PAIRS) {
        real uniform[PAIRS][2][LANES];
        for (int i = 0; i < PAIRS; i++) {
            for (lane = 0; lane < LANES; lane++) {
                uniform[i][0][lane] = dither_uniform(radii[lane], first / 2 + i);
                uniform[i][1][lane] = dither_uniform(angles[lane], first / 2 + i);
            }
        }
        noise[0] = noise[(ptrdiff_t)2 * PAIRS];
        for (ptrdiff_t i = 0; i < PAIRS; i++)
            normal_pair(vload(uniform[i][0]), vload(uniform[i][1]), &noise[2 * i + 1]);
        for (int i = !first, k = first + i - 1; i < 2 * PAIRS && k < count; i++, k++)
            samples[k] = with_dither(samples[k], noise[i + 1], noise[i], deviation, preemphasis);
    }
}

/* The sum of the squares about `mean`, on the recipe's scale. A gradient needs its terms again. */
static vec measure_energy(const sqw_recipe *recipe, const vec *samples, vec mean, int count,
                          vec *terms)
{
    enum { PARTIALS = 4 };
    vec sums[PARTIALS] = {0};
    for (int k = 0; k < count; k += PARTIALS) {
        UNROLL
        for (int i = 0; i < PARTIALS; i++) {
            const vec sample = k + i < count ? samples[k + i] - mean : vset(0);
            sums[i] = vfma(sample, sample, sums[i]);
        }
    }
    for (int k = 0; terms && k < count; k++)
        terms[k] = samples[k] - mean;
    const vec gain = vset((real)recipe->energy_gain);
    return ((sums[0] + sums[1]) + (sums[2] + sums[3])) * gain * gain;
}

vec load_windowed(const sqw_spectral_task *task, const sqw_frame_block *block, const lane_map *map,
                  prefetch_queue *prefetch)
{
    const sqw_transform *transform = task->transform;
    const sqw_recipe *recipe = task->recipe;
    const real *window = task->window;
    vec energy = vset(0);
    prefetch_init(prefetch);
    prefetch_next_rows(prefetch, task->frames, map);
    load_frames(transform, task->clips, map, preprocesses_frames(recipe) ? NULL : window, block,
                prefetch);
    if (!preprocesses_frames(recipe))
        return energy;

    vec *samples = (vec *)block->points + transform->framing.left;
    const int count = (int)transform->framing.win_length;
    if (recipe->dither != 0)
        add_dither(task, map, samples, count);
    const vec mean = recipe->remove_dc ? frame_mean(samples, 1, count) : vset(0);
    if (recipe->energy == SQW_RAW_ENERGY)
        energy = measure_energy(recipe, samples, mean, count, block->measured);
    const real preemphasis = (real)recipe->preemphasis;
    vec previous = samples[0] - mean;
    for (int k = 0; k < count; k++) {
        const vec sample = samples[k] - mean;
        samples[k] = preprocessed_sample(sample, previous, preemphasis, window[k]);
        previous = sample;
    }
    if (recipe->energy == SQW_WINDOWED_ENERGY)
        energy = measure_energy(recipe, samples, vset(0), count, block->measured);
    return energy;
}

/* What each term of the energy is multiplied by to give its gradient. */
static vec energy_slope(const sqw_recipe *recipe, vec gradient, vec energy)
{
    const vec gain = vset((real)recipe->energy_gain);
    return vselect(vless(energy, vset((real)recipe->energy_floor)), vset(0),
                   (gradient + gradient) / energy * gain * gain);
}

frame_values preprocessing_backward(const sqw_spectral_task *task, const sqw_frame_block *block,
                                    frame_values windowed, vec energy)
{
    const sqw_recipe *recipe = task->recipe;
    const int count = (int)task->transform->framing.win_length;
    const vec *values = block->values, *terms = block->measured;
    const vec slope =
        recipe->energy ? energy_slope(recipe, values[recipe->columns], energy) : vset(0);
    vec *gradient = block->staging;
    for (int k = 0; k < count; k++)
        gradient[k] = frame_value(windowed, k);
    for (int k = 0; recipe->energy == SQW_WINDOWED_ENERGY && k < count; k++)
        gradient[k] = vfma(slope * terms[k], vset(windowed.window[k]), gradient[k]);

    const vec preemphasis = vset((real)recipe->preemphasis), first = gradient[0];
    for (int k = 0; k < count - 1; k++)
        gradient[k] = vfnma(preemphasis, gradient[k + 1], gradient[k]);
    gradient[0] = vfnma(preemphasis, first, gradient[0]);

    for (int k = 0; recipe->energy == SQW_RAW_ENERGY && k < count; k++)
        gradient[k] = vfma(slope, terms[k], gradient[k]);
    if (recipe->remove_dc) {
        const vec mean = frame_mean(gradient, 1, count);
        for (int k = 0; k < count; k++)
            gradient[k] = gradient[k] - mean;
    }
    return (frame_values){.values = gradient};
}
