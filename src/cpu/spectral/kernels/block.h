/* The steps that a block of frames goes through, one frame in each lane. */
#ifndef SQW_CPU_SPECTRAL_KERNELS_BLOCK_H
#define SQW_CPU_SPECTRAL_KERNELS_BLOCK_H

#include "cpu/dispatch.h"
#include "cpu/simd/simd.h"
#include "cpu/spectral/kernels/prefetch.h"
#include "cpu/spectral/spectral.h"
#include "math/fft.h"

/* Which frame each lane of a block holds. Lanes from `used` on hold garbage, and are never
 * stored. */
typedef struct lane_map {
    int used, span_count;
    sqw_span spans[LANES];
} lane_map;

SQW_INLINE void add_span(lane_map *map, sqw_span span)
{
    map->spans[map->span_count++] = span;
    map->used += (int)span.count;
}

/* Fills the lanes with the walk's next frames, across clips. False when there are none. */
SQW_INLINE bool next_block(sqw_walk *walk, lane_map *map)
{
    map->used = map->span_count = 0;
    for (sqw_span span; sqw_next_span(walk, LANES - map->used, &span);)
        add_span(map, span);
    return map->used > 0;
}

SQW_INLINE real lane_of(const vec *value, int lane)
{
    return ((const real *)value)[lane];
}

/* Bins 0 and n_fft/2 of a real frame have no mirror image, so they weigh half as much as others. */
SQW_INLINE void scale_real_bins(const sqw_fft *fft, cvec *bins, real factor)
{
    bins[0] = cscale(bins[0], vset(factor));
    if (fft->kind == SQW_FFT_REAL_EVEN)
        bins[fft->size] = cscale(bins[fft->size], vset(factor));
}

/* Each tier and precision has its own copy of the functions below, under its own name. */
#define load_frames KERNEL_TABLE(load_frames)
#define transform_points KERNEL_TABLE(transform_points)
#define transform_frames KERNEL_TABLE(transform_frames)
#define transform_before_rfft_post KERNEL_TABLE(transform_before_rfft_post)
#define transform_to_bins KERNEL_TABLE(transform_to_bins)
#define transform_to_power KERNEL_TABLE(transform_to_power)
#define transform_to_columns KERNEL_TABLE(transform_to_columns)
#define invert_bins KERNEL_TABLE(invert_bins)
#define prefetch_next_rows KERNEL_TABLE(prefetch_next_rows)
#define transform_and_store KERNEL_TABLE(transform_and_store)
#define load_and_invert KERNEL_TABLE(load_and_invert)
#define store_bins KERNEL_TABLE(store_bins)
#define store_values KERNEL_TABLE(store_values)
#define load_bins KERNEL_TABLE(load_bins)
#define load_values KERNEL_TABLE(load_values)
#define load_windowed KERNEL_TABLE(load_windowed)
#define preprocessing_backward KERNEL_TABLE(preprocessing_backward)
#define convert_block KERNEL_TABLE(convert_block)
#define convert_rows KERNEL_TABLE(convert_rows)
#define convert_rows_backward KERNEL_TABLE(convert_rows_backward)
#define write_result_rows KERNEL_TABLE(write_result_rows)
#define result_rows_backward KERNEL_TABLE(result_rows_backward)
#define overlap_add KERNEL_TABLE(overlap_add)
#define divide_span KERNEL_TABLE(divide_span)
#define analyse_rows KERNEL_TABLE(analyse_rows)
#define synthesise_rows KERNEL_TABLE(synthesise_rows)
#define feature_rows KERNEL_TABLE(feature_rows)
#define feature_backward_rows KERNEL_TABLE(feature_backward_rows)
#define add_clip_moments KERNEL_TABLE(add_clip_moments)
#define finish_clip KERNEL_TABLE(finish_clip)
#define fold_clip_gradient KERNEL_TABLE(fold_clip_gradient)
#define divide_rows_by_envelope KERNEL_TABLE(divide_rows_by_envelope)

/* frames.c: fills block->points with n_fft samples per frame, times `window` unless it is NULL. */
void load_frames(const sqw_transform *transform, const sqw_batch *clips, const lane_map *map,
                 const real *window, const sqw_frame_block *block, prefetch_queue *prefetch);

/* fft.c: the complex FFT. Each function leaves point k at points[fft->order[k]]. The third may
 * skip the last pass, for rfft_post to run; it returns that pass's radix, or 1 if it ran them
 * all. */
void transform_points(const sqw_fft *fft, cvec *points, cvec *convolved, prefetch_queue *prefetch);
void transform_frames(const sqw_fft *fft, const sqw_frame_block *block, prefetch_queue *prefetch);
int transform_before_rfft_post(const sqw_fft *fft, const sqw_frame_block *block,
                               prefetch_queue *prefetch);
/* The inverse FFT, of bins in their natural order. sqw_transform.sample_order says where each
 * sample ends up. */
void invert_bins(const sqw_fft *fft, cvec *bins, const sqw_frame_block *block,
                 prefetch_queue *prefetch);

/* rfft_post.c: the FFT with its real post-processing. The first leaves bin k at
 * points[fft->order[k]]. The others need real frames of even length, and write either
 * block->power or columns that are `stride` bytes apart. */
void transform_to_bins(const sqw_fft *fft, const sqw_frame_block *block, prefetch_queue *prefetch);
void transform_to_power(const sqw_fft *fft, const sqw_frame_block *block, prefetch_queue *prefetch);
void transform_to_columns(const sqw_fft *fft, const sqw_frame_block *block, char *to,
                          int64_t stride, prefetch_queue *prefetch);

/* load_store.c: between a block and the rows of a batch. Bin k is stored from bins[order[k]]. */
void store_bins(const sqw_batch *batch, const lane_map *map, const cvec *bins,
                const int32_t *order);
void store_values(const sqw_batch *batch, const lane_map *map, const vec *values);
void load_bins(const sqw_batch *batch, const lane_map *map, cvec *bins, int64_t count,
               prefetch_queue *prefetch);
void load_values(const sqw_batch *batch, const lane_map *map, vec *values,
                 prefetch_queue *prefetch);
/* Queues the rows of the block after this one. */
void prefetch_next_rows(prefetch_queue *prefetch, const sqw_batch *batch, const lane_map *map);

/* onesided.c: the FFT fused with the store, and its inverse with the load. They return false,
 * with nothing done, if the FFT or the layout does not allow that. */
bool transform_and_store(const sqw_batch *batch, const lane_map *map, const sqw_fft *fft,
                         const sqw_frame_block *block, prefetch_queue *prefetch);
bool load_and_invert(const sqw_batch *batch, const lane_map *map, const sqw_fft *fft,
                     const sqw_frame_block *block, prefetch_queue *prefetch);

/* Windowed frames. Value k is values[order[k]] * window[k], or values[k] if `order` is NULL. */
typedef struct frame_values {
    const vec *values;
    const int32_t *order;
    const real *window;
} frame_values;

SQW_INLINE frame_values inverted_frames(const sqw_spectral_task *task, const cvec *bins)
{
    return (frame_values){(const vec *)bins, task->transform->sample_order, task->window};
}

SQW_INLINE vec frame_value(frame_values frames, int64_t k)
{
    return frames.order ? frames.values[frames.order[k]] * vset(frames.window[k])
                        : frames.values[k];
}

/* overlap_add.c: writes rows of task->samples from the frames that `source` makes. */
typedef frame_values frame_source(const sqw_spectral_task *task, const sqw_frame_block *block,
                                  const lane_map *map, prefetch_queue *prefetch);
void overlap_add(const sqw_spectral_task *task, const sqw_frame_block *block, frame_source *source,
                 int64_t first, int64_t end);

/* envelope.c: divides consecutive samples by their envelope. `to` may be `from`. */
void divide_span(const sqw_spectral_task *task, const sqw_frame_block *block, sqw_span span,
                 const real *from, real *to);

/* preprocess.c: load_frames with all that features do before the FFT. It starts the queue, and
 * returns the frames' energy if the recipe wants it. Its gradient reads that of the energy's
 * logarithm in block->values. */
vec load_windowed(const sqw_spectral_task *task, const sqw_frame_block *block, const lane_map *map,
                  prefetch_queue *prefetch);
frame_values preprocessing_backward(const sqw_spectral_task *task, const sqw_frame_block *block,
                                    frame_values windowed, vec energy);

/* cepstra.c: from the bands and the energy to a frame's columns. */
void convert_block(const sqw_recipe *recipe, const vec *bands, vec *frame);

/* The members of sqw_spectral_kernels. */
sqw_spectral_kernel analyse_rows, synthesise_rows, feature_backward_rows, divide_rows_by_envelope;
void feature_rows(const sqw_spectral_task *task, const sqw_frame_block *block, int64_t first,
                  int64_t end, double *peaks);
void convert_rows(const sqw_recipe *recipe, const sqw_frame_block *block, const sqw_batch *bands,
                  double peak, const sqw_batch *frames);
void convert_rows_backward(const sqw_recipe *recipe, const sqw_frame_block *block,
                           const sqw_batch *grad_frames, const sqw_batch *grad_bands);
void add_clip_moments(const sqw_batch *from, double floor, sqw_clip_summary *summary);
void finish_clip(const sqw_batch *rows, double floor, const sqw_normaliser *normalisers);
void write_result_rows(const sqw_row_recipe *recipe, const sqw_frame_tile *tile, int64_t first,
                       const sqw_batch *to, void *scratch);
void result_rows_backward(const sqw_row_recipe *recipe, const sqw_batch *gradient,
                          const sqw_frame_tile *tile);
void fold_clip_gradient(const sqw_framing *framing, const sqw_batch *padded, const sqw_batch *to);

#endif
