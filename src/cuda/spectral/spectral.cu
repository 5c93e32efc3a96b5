#include "cuda/spectral/spectral.cuh"

#include "math/fft_name.h"

namespace sqw
{

constexpr int MAX_SHIFT = 4;
constexpr int64_t TILE_BYTES = 112 << 10; /* two of them fit an H100's multiprocessor */
constexpr int64_t SPILL_BYTES = 64 << 20;
constexpr int64_t MAX_SPILLED_BLOCKS = 256;

sqw_status upload_transform(const sqw_problem *problem, gpu *state, queue q)
{
    const sqw_transform *transform = (const sqw_transform *)problem;
    const int64_t real = (int64_t)sqw_dtype_size(transform->precision), index = sizeof(int32_t);
    const int64_t scalars = transform->framing.win_length * transform->parts;
    spectral_tables &tables = ((spectral_state *)state)->tables;
    sqw_fft &fft = tables.fft = transform->fft;
    tables.window = transform->scaled_window;
    tables.sample_order = transform->sample_order;
    SQW_TRY(move_to_device(state, q, fft.table, fft.table_reals * real));
    SQW_TRY(move_to_device(state, q, fft.order, (fft.length + 1) * index));
    SQW_TRY(move_to_device(state, q, fft.pass_order, fft.points * index));
    SQW_TRY(move_to_device(state, q, tables.sample_order, scalars * index));
    return move_to_device(state, q, tables.window, scalars * real);
}

static tiling lay_out(const sqw_job *job, int shift)
{
    const spectral_tables &tables = ((const spectral_state *)job->state)->tables;
    const sqw_fft &fft = tables.fft;
    const size_t row = pitch_of(shift) * sqw_dtype_size(transform_of(job)->precision);
    const bool backward = job->args.grad_output;
    sqw_arena arena = {};
    const auto take = [&](int64_t rows, size_t bytes) {
        const int64_t start = arena.used;
        (void)sqw_arena_take(&arena, rows, bytes);
        return start;
    };
    tiling tiles = {};
    tiles.shift = shift;
    tiles.threads = fft.points << shift >= 8192 ? 2 * THREADS : THREADS;
    take(fft.points, 2 * row);
    tiles.convolved = take(fft.points > fft.size ? fft.points : 0, 2 * row);
    tiles.power = take(tables.recipe.bins, row);
    tiles.spectrum = take(backward ? tables.recipe.bins : 0, 2 * row);
    tiles.values = take(backward ? tables.recipe.columns : 0, row);
    tiles.bytes = arena.used;
    return tiles;
}

static tiling take_tiles(sqw_arena *arena, const sqw_job *job)
{
    const int64_t limit = ((const gpu *)job->state)->shared_limit;
    for (int shift = MAX_SHIFT; shift >= 0; shift--) {
        const tiling tiles = lay_out(job, shift);
        if (info_bytes(shift) + tiles.bytes <= (shift ? sqw_min(TILE_BYTES, limit) : limit))
            return tiles;
    }
    tiling tiles = lay_out(job, 0);
    tiles.spilled_blocks = sqw_clamp(SPILL_BYTES / tiles.bytes, 1, MAX_SPILLED_BLOCKS);
    tiles.spill = (char *)sqw_arena_take(arena, tiles.spilled_blocks, (size_t)tiles.bytes);
    return tiles;
}

void name_spectral_kernel(const sqw_problem *problem, const void *state, char *text,
                          size_t capacity)
{
    sqw_job forward = {};
    forward.problem = problem;
    forward.state = state;
    sqw_arena arena = {};
    const tiling tiles = take_tiles(&arena, &forward);
    char fft[SQW_FFT_NAME_BYTES];
    sqw_name_fft(&transform_of(&forward)->fft, fft);
    (void)snprintf(text, capacity, "%s, %d frame%s at a time in %s memory, cuda", fft,
                   1 << tiles.shift, tiles.shift ? "s" : "",
                   tiles.spilled_blocks ? "global" : "shared");
}

void set_frames(spectral_task *task, const sqw_batch &frames)
{
    const int64_t real = (int64_t)sqw_dtype_size(frames.dtype);
    int64_t bits = (int64_t)(uintptr_t)frames.data | frames.row_stride | frames.column_stride;
    for (int axis = 0; axis < frames.outer_rank; axis++)
        bits |= frames.outer_strides[axis];
    task->frames = on_device(frames);
    task->by_rows = is_row_major(frames);
    task->in_pairs = frames.part_stride == real && !(bits & (2 * real - 1));
}

spectral_task take_task(sqw_arena *arena, const sqw_job *job, const sqw_batch &frames)
{
    spectral_task task = {};
    (spectral_tables &)task = ((const spectral_state *)job->state)->tables;
    const sqw_framing &framing = task.framing = transform_of(job)->framing;
    task.parts = transform_of(job)->parts;
    task.tiles = take_tiles(arena, job);
    task.adjoint = job->args.grad_output;
    set_frames(&task, frames);

    /* Each run of samples recomputes the frames that overlap its start. It is long enough to
     * make them a small part, and its frames fill whole tiles. */
    const int64_t overlap = sqw_ceil_div(framing.win_length, framing.hop);
    const int64_t fresh = sqw_round_up(sqw_max(8 * overlap, 32), 1 << task.tiles.shift) - overlap;
    task.run = fresh * sqw_min(framing.hop, 4 * framing.win_length);
    return task;
}

static int64_t padding_of(const sqw_framing &framing)
{
    return sqw_reach_before(&framing) + sqw_reach_after(&framing);
}

void take_padded_clips(sqw_arena *arena, const sqw_job *job, spectral_task *task)
{
    const sqw_framing &framing = task->framing;
    sqw_batch like = job->input;
    if (like.offsets && !framing.pad_to) {
        like.rows = sqw_size_sum(like.rows, sqw_size_product(padding_of(framing), like.sequences));
        like.offsets = (int64_t *)sqw_arena_take(arena, like.sequences + 1, sizeof(int64_t));
    } else {
        like.length = sqw_padded_length(&framing, like.length) + padding_of(framing);
        like.rows = sqw_size_product(like.length, like.sequences);
        like.offsets = nullptr;
    }
    const sqw_dtype dtype = sqw_sample_dtype(transform_of(job));
    task->samples =
        sqw_batch_like(&like, sqw_arena_take(arena, like.rows, sqw_dtype_size(dtype)), dtype, 1);
    task->left_pad = sqw_reach_before(&framing);
}

struct offsets_task {
    sqw_batch clips;
    int64_t padding;
    int64_t *offsets;
};

KERNEL(THREADS) write_padded_offsets(TASK(offsets_task) w)
{
    for (int64_t s = grid_thread(); s <= w.clips.sequences; s += grid_threads())
        w.offsets[s] =
            (s < w.clips.sequences ? extent_of(w.clips, s).first : w.clips.rows) + s * w.padding;
}

sqw_status analysis_backward(const sqw_job *job, queue q, const spectral_task &task,
                             spectral_step *synthesis)
{
    const sqw_batch gradient = on_device(job->grad_input);
    if (task.samples.offsets)
        SQW_TRY(launch(q, write_padded_offsets, grid_for(gradient.sequences + 1),
                       {gradient, padding_of(task.framing), (int64_t *)task.samples.offsets}));
    SQW_TRY(synthesis(q, task));
    return IN_PRECISION(transform_of(job)->precision, fold_gradient)(q, task, gradient);
}

} // namespace sqw
