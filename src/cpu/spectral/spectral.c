#include "cpu/spectral/spectral.h"

#include <stdio.h>

#include "base/error.h"
#include "base/parallel.h"
#include "math/fft_name.h"

SQW_GATHER_KERNELS(sqw_spectral_kernels, spectral);

#if defined(__x86_64__) || defined(__aarch64__)
SQW_DECLARE_TABLES(single, sqw_spectral_kernels, spectral)
static const sqw_spectral_kernels *const single_lane[2] = {&sqw_spectral_single_32,
                                                           &sqw_spectral_single_64};
#else
static const sqw_spectral_kernels *const single_lane[2] = {NULL, NULL};
#endif

enum {
    MAX_WIDE_BLOCK_BYTES = 64 << 20, /* beyond this, frames are done one at a time */
    FRAMES_PER_CHUNK = 256,          /* long, since synthesis repeats a few frames per chunk */
    SAMPLES_PER_CHUNK = 49152,       /* but short enough for the sums to stay in the L2 cache */
    MIN_ENVELOPE_LENGTH = 512,
};

static int64_t real_bytes(const sqw_transform *transform)
{
    return (int64_t)sqw_dtype_size(transform->precision);
}

sqw_status sqw_spectral_prepare(const sqw_problem *problem, void *state)
{
    const sqw_transform *transform = (const sqw_transform *)problem;
    sqw_tier tier;
    SQW_TRY(sqw_current_tier(&tier));
    const bool is_double = transform->precision == SQW_FLOAT64;
    const sqw_spectral_kernels *wide = spectral_kernels[tier][is_double];
    const sqw_spectral_kernels *narrow = tier == SQW_TIER_generic ? wide : single_lane[is_double];
    const int64_t block_bytes = 2 * real_bytes(transform) * transform->fft.points * wide->lanes;
    *(sqw_spectral_state *)state =
        (sqw_spectral_state){block_bytes > MAX_WIDE_BLOCK_BYTES ? narrow : wide, narrow, tier};
    return SQW_OK;
}

void sqw_name_spectral_kernel(const sqw_problem *problem, const void *state, char *text,
                              size_t capacity)
{
    const sqw_spectral_state *chosen = state;
    const int lanes = chosen->wide->lanes;
    char fft[SQW_FFT_NAME_BYTES];
    sqw_name_fft(&((const sqw_transform *)problem)->fft, fft);
    (void)snprintf(text, capacity, "%s, %d frame%s at a time, %s", fft, lanes,
                   lanes == 1 ? "" : "s", sqw_tier_name(chosen->tier));
}

const sqw_spectral_kernels *sqw_spectral_kernels_for(const sqw_job *job, int64_t frames)
{
    const sqw_spectral_state *state = job->state;
    return frames == 1 ? state->narrow : state->wide;
}

static int64_t samples_per_chunk(const sqw_framing *framing)
{
    const int64_t wanted = sqw_max(4 * framing->win_length,
                                   sqw_min(FRAMES_PER_CHUNK * framing->hop, SAMPLES_PER_CHUNK));
    if (framing->hop > framing->win_length)
        return wanted;
    /* Together with those that overlap its start, a chunk's frames fill whole blocks. */
    const int64_t overlap = sqw_ceil_div(framing->win_length, framing->hop);
    return (sqw_round_up(wanted / framing->hop + overlap, SQW_MAX_LANES) - overlap) * framing->hop;
}

sqw_frame_block sqw_take_frame_block(sqw_arena *arena, const sqw_job *job, const sqw_recipe *recipe,
                                     sqw_spectral_direction direction)
{
    const sqw_transform *transform = (const sqw_transform *)job->problem;
    const sqw_fft *fft = &transform->fft;
    const int64_t win_length = transform->framing.win_length;
    const size_t real = (size_t)real_bytes(transform);
    const size_t vector = real * (size_t)((const sqw_spectral_state *)job->state)->wide->lanes;
    const int64_t points = sqw_max(fft->points, recipe ? recipe->bins : fft->length);

    sqw_frame_block block = {0};
    block.points = sqw_arena_take(arena, points, 2 * vector);
    if (fft->points > fft->size)
        block.convolved = sqw_arena_take(arena, fft->points, 2 * vector);
    if (recipe) {
        block.power = sqw_arena_take(arena, recipe->bins, vector);
        block.values = sqw_arena_take(arena, sqw_band_columns(recipe), vector);
        if (sqw_converts_bands(recipe)) /* the DCT's last group of sums may run over */
            block.converted =
                sqw_arena_take(arena, recipe->frame_columns + SQW_CEPSTRA_AT_ONCE, vector);
    }
    block.staging = sqw_arena_take(arena, win_length * transform->parts, vector);
    if (direction == SQW_ANALYSIS)
        return block;

    block.capacity = samples_per_chunk(&transform->framing) + 2 * win_length;
    block.sums = sqw_arena_take(arena, block.capacity * transform->parts, real);
    if (recipe) {
        if (recipe->energy)
            block.measured = sqw_arena_take(arena, win_length, vector);
        block.grad_power = sqw_arena_take(arena, recipe->bins, vector);
        block.grad_points = sqw_arena_take(arena, points, 2 * vector);
    } else if (transform->framing.hop <= win_length) { /* as it is in every istft */
        block.envelope_length = sqw_round_up(MIN_ENVELOPE_LENGTH, transform->framing.hop);
        block.envelope = sqw_arena_take(arena, block.envelope_length * transform->parts, real);
    }
    return block;
}

sqw_scratch sqw_spectral_scratch(const sqw_job *job, const sqw_recipe *recipe,
                                 sqw_spectral_direction direction, int64_t frames)
{
    const double cycles_per_point = 4;
    sqw_arena arena = {NULL, 0};
    (void)sqw_take_frame_block(&arena, job, recipe, direction);
    const int32_t points = ((const sqw_transform *)job->problem)->fft.points;
    return (sqw_scratch){.per_thread = arena.used,
                         .cycles = (double)frames * (points * cycles_per_point + 50)};
}

typedef struct spectral_work {
    const sqw_job *job;
    const sqw_spectral_task *task;
    sqw_spectral_direction direction;
    sqw_spectral_kernel *kernel;
} spectral_work;

static void run_rows(const void *context, int64_t first, int64_t end, int thread)
{
    const spectral_work *d = context;
    sqw_arena arena = sqw_thread_arena(d->job, thread);
    const sqw_frame_block block =
        sqw_take_frame_block(&arena, d->job, d->task->recipe, d->direction);
    d->kernel(d->task, &block, first, end);
}

void sqw_run_spectral(const sqw_job *job, const sqw_spectral_task *task,
                      sqw_spectral_direction direction, sqw_spectral_kernel *kernel)
{
    const spectral_work d = {job, task, direction, kernel};
    if (direction == SQW_ANALYSIS)
        sqw_parallel_for(job->threads, task->frames->rows,
                         sqw_spectral_kernels_for(job, task->frames->rows)->lanes, run_rows, &d);
    else
        sqw_parallel_for(job->threads, task->samples->rows,
                         samples_per_chunk(&task->transform->framing), run_rows, &d);
}

sqw_batch sqw_take_padded_clips(sqw_arena *arena, const sqw_job *job)
{
    const sqw_transform *transform = (const sqw_transform *)job->problem;
    const sqw_framing *framing = &transform->framing;
    const sqw_batch *clips = &job->input;
    const int64_t padding = sqw_reach_before(framing) + sqw_reach_after(framing);
    const int64_t samples =
        framing->pad_to ? sqw_size_product(framing->pad_to, clips->sequences) : clips->rows;
    const int64_t rows = sqw_size_sum(samples, sqw_size_product(padding, clips->sequences));

    const sqw_dtype dtype = sqw_sample_dtype(transform);
    int64_t *offsets = sqw_arena_take(arena, clips->sequences + 1, sizeof *offsets);
    sqw_batch padded =
        sqw_batch_like(clips, sqw_arena_take(arena, rows, sqw_dtype_size(dtype)), dtype, 1);
    padded.rows = rows;
    padded.offsets = offsets;
    if (offsets) {
        offsets[0] = 0;
        for (int64_t s = 0; s < clips->sequences; s++)
            offsets[s + 1] =
                offsets[s] + sqw_padded_length(framing, sqw_length(clips, s)) + padding;
    }
    return padded;
}

typedef struct fold_work {
    const sqw_job *job;
    const sqw_batch *padded;
} fold_work;

static void fold_clips(const void *context, int64_t first, int64_t end, int thread)
{
    (void)thread;
    const fold_work *f = context;
    const sqw_batch *gradient = &f->job->grad_input;
    const sqw_spectral_state *state = f->job->state;
    for (int64_t s = first; s < end; s++) {
        const sqw_batch padded = sqw_batch_slice(f->padded, s, 0, sqw_length(f->padded, s));
        const sqw_batch clip = sqw_batch_slice(gradient, s, 0, sqw_length(gradient, s));
        if (clip.length)
            state->wide->fold_gradient(&((const sqw_transform *)f->job->problem)->framing, &padded,
                                       &clip);
    }
}

void sqw_analysis_backward(const sqw_job *job, sqw_spectral_task task, sqw_spectral_kernel *kernel,
                           const sqw_batch *padded)
{
    task.samples = padded;
    task.left_pad = sqw_reach_before(&task.transform->framing);
    task.adjoint = true;
    sqw_run_spectral(job, &task, SQW_SYNTHESIS, kernel);
    sqw_parallel_for(job->threads, padded->sequences, 1, fold_clips, &(fold_work){job, padded});
}
