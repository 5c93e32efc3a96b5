/* The STFT in both directions, and the gradient of each. */
#include <assert.h>

#include "cpu/spectral/kernels/block.h"

static void load_and_window(const sqw_spectral_task *task, const sqw_frame_block *block,
                            const lane_map *map, prefetch_queue *prefetch)
{
    const sqw_transform *transform = task->transform;
    const real *window = task->window;
    load_frames(transform, task->samples, map, transform->has_complex_window ? NULL : window, block,
                prefetch);
    if (!transform->has_complex_window)
        return;
    cvec *samples = (cvec *)block->points + transform->framing.left;
    for (int64_t k = 0; k < transform->framing.win_length; k++)
        samples[k] = cmul(samples[k], window + 2 * k);
}

void analyse_rows(const sqw_spectral_task *task, const sqw_frame_block *block, int64_t first,
                  int64_t end)
{
    assert(task->window);
    assert(task->frames->parts == 2 && task->frames->dtype == REAL_DTYPE);
    assert(first >= 0 && end <= task->frames->rows);

    const sqw_fft *fft = &task->transform->fft;
    const int32_t *order = fft->order;
    cvec *bins = block->points;
    sqw_walk walk = sqw_walk_rows(task->frames, first, end);
    for (lane_map map; next_block(&walk, &map);) {
        prefetch_queue prefetch;
        prefetch_init(&prefetch);
        prefetch_next_rows(&prefetch, task->frames, &map);
        load_and_window(task, block, &map, &prefetch);
        if (!task->adjoint && transform_and_store(task->frames, &map, fft, block, &prefetch))
            continue;
        transform_to_bins(fft, block, &prefetch);
        if (fft->kind != SQW_FFT_COMPLEX) {
            if (task->adjoint)
                scale_real_bins(fft, bins, (real)0.5);
            /* The upper half mirrors the lower; the inverse never reads it. */
            for (int32_t k = fft->length / 2 + 1; k < task->frames->columns; k++)
                bins[order[k]] =
                    task->adjoint ? cmake(vset(0), vset(0)) : cconj(bins[order[fft->length - k]]);
        }
        store_bins(task->frames, &map, bins, order);
    }
}

/* inverted_frames, for the gradient of a complex window's product. */
static frame_values times_conjugate_window(const sqw_spectral_task *task, const vec *parts,
                                           cvec *to)
{
    const int32_t *order = task->transform->sample_order;
    const real *window = task->window;
    for (int64_t k = 0; k < task->transform->framing.win_length; k++) {
        const cvec sample = cmake(parts[order[2 * k]], parts[order[2 * k + 1]]);
        to[k] = cconj(cmul(cconj(sample), window + 2 * k));
    }
    return (frame_values){.values = (const vec *)to};
}

static frame_values invert_spectrum(const sqw_spectral_task *task, const sqw_frame_block *block,
                                    const lane_map *map, prefetch_queue *prefetch)
{
    const sqw_fft *fft = &task->transform->fft;
    const bool is_real = fft->kind != SQW_FFT_COMPLEX;
    const int32_t half = fft->length / 2 + 1;
    cvec *bins = block->points;
    prefetch_next_rows(prefetch, task->frames, map);
    if (!task->adjoint && load_and_invert(task->frames, map, fft, block, prefetch))
        return inverted_frames(task, bins);
    load_bins(task->frames, map, bins, is_real && !task->adjoint ? half : task->frames->columns,
              prefetch);
    if (is_real && task->adjoint) {
        for (int32_t k = half; k < task->frames->columns; k++)
            bins[fft->length - k] = cadd(bins[fft->length - k], cconj(bins[k]));
        scale_real_bins(fft, bins, 2);
    }
    invert_bins(fft, bins, block, prefetch);
    if (task->transform->has_complex_window)
        return times_conjugate_window(task, (const vec *)bins, block->staging);
    return inverted_frames(task, bins);
}

void synthesise_rows(const sqw_spectral_task *task, const sqw_frame_block *block, int64_t first,
                     int64_t end)
{
    assert(task->window);
    assert(task->frames->parts == 2 && task->frames->dtype == REAL_DTYPE);

    overlap_add(task, block, invert_spectrum, first, end);
}
