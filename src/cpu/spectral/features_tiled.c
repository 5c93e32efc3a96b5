/* The forward pass of features where later steps read frames that the output cannot hold: cepstra
 * under the clip's peak, deltas, stacking, a normalised half-precision result, a streamer's passes.
 *
 * A clip goes through in tiles that stay in the cache: samples to bands, bands to frames, frames to
 * rows. The peak and the moments each take a pass of their own. A short clip's bands are kept from
 * one pass to the next; a long clip's are computed again, so memory does not grow with length. */
#include "base/parallel.h"
#include "cpu/spectral/features.h"

enum { TILE_BYTES = 128 << 10, MAX_TILE_FRAMES = 256, KEPT_BYTES = 6 << 20 };

typedef struct tiling {
    const sqw_job *job;
    const sqw_recipe *recipe;
    const sqw_row_recipe *row_recipe;
    const sqw_spectral_kernels *kernels;
    int64_t frames, rows; /* the most in a tile */
    int64_t kept_frames;  /* the most whose bands are kept */
} tiling;

typedef struct thread_memory {
    sqw_frame_block block;
    sqw_clip_summary *summary;
    sqw_normaliser *normalisers;
    void *bands, *planes, *row_scratch;
} thread_memory;

typedef struct clip {
    const tiling *tiles;
    sqw_batch samples;
    sqw_batch output; /* the rows to write, from its origin on */
    int64_t frames;
    void *kept_bands; /* all of them, or NULL */
    sqw_clip_summary *summary;
    sqw_normaliser *normalisers;
} clip;

/* The threads that work on clips divide a fixed room between them, so that the workspace does not
 * depend on the clips' lengths. */
static int64_t kept_bytes(const sqw_job *job)
{
    return sqw_needs_whole_clip(&sqw_features_of(job)->recipe) && !job->is_multipass ? KEPT_BYTES
                                                                                     : 0;
}

static int64_t kept_bytes_per_clip(const sqw_job *job)
{
    const int64_t at_once = sqw_max(sqw_min(job->threads, job->input.sequences), 1);
    return kept_bytes(job) / at_once / SQW_CACHE_LINE * SQW_CACHE_LINE;
}

static tiling tiling_of(const sqw_job *job)
{
    const sqw_features_problem *features = sqw_features_of(job);
    const sqw_recipe *recipe = &features->recipe;
    const sqw_row_recipe *rows = &features->rows;
    const int64_t real = (int64_t)sqw_dtype_size(features->transform.precision);
    const int64_t band_bytes = sqw_band_columns(recipe) * real, span = sqw_row_span(rows);
    const int64_t frame_bytes = band_bytes + (rows->deltas + 1) * rows->frame_columns * real;

    /* Tiles overlap by the span, so they are several times as long. */
    const int64_t wanted = sqw_max(sqw_min(TILE_BYTES / frame_bytes, MAX_TILE_FRAMES), 4 * span);
    const int64_t frames = sqw_round_up(wanted, SQW_MAX_LANES),
                  fitting = (frames - span) / rows->step + 1;
    return (tiling){
        .job = job,
        .recipe = recipe,
        .row_recipe = rows,
        .kernels = sqw_spectral_kernels_for(job, job->output.rows * span + (kept_bytes(job) > 0)),
        .frames = frames,
        .rows = fitting > SQW_MAX_LANES ? fitting - fitting % SQW_MAX_LANES : fitting,
        .kept_frames = kept_bytes_per_clip(job) / band_bytes,
    };
}

static thread_memory take_thread_memory(sqw_arena *arena, const tiling *tiles)
{
    const sqw_recipe *recipe = tiles->recipe;
    const sqw_row_recipe *rows = tiles->row_recipe;
    const size_t real = sqw_dtype_size(sqw_features_of(tiles->job)->transform.precision);
    thread_memory memory;
    memory.summary = sqw_arena_take(arena, sqw_summary_bytes(recipe), 1);
    memory.normalisers = sqw_arena_take(arena, recipe->frame_columns, sizeof *memory.normalisers);
    memory.block = sqw_take_frame_block(arena, tiles->job, recipe, SQW_ANALYSIS);
    memory.planes =
        sqw_arena_take(arena, (rows->deltas + 1) * tiles->frames * rows->frame_columns, real);
    memory.row_scratch = sqw_arena_take(arena, 2 * rows->columns, SQW_MAX_LANES * real);
    memory.bands = sqw_arena_take(arena, tiles->frames * sqw_band_columns(recipe), real);
    return memory;
}

static thread_memory memory_of(const tiling *tiles, int thread)
{
    sqw_arena arena = sqw_thread_arena(tiles->job, thread);
    return take_thread_memory(&arena, tiles);
}

/* It keeps a stream's origin. */
static sqw_batch sequence_of(const sqw_batch *batch, int64_t sequence)
{
    const int64_t origin = sqw_origin(batch, sequence);
    sqw_batch alone = sqw_batch_slice(batch, sequence, origin, sqw_length(batch, sequence));
    alone.origin = origin;
    return alone;
}

static clip clip_of(const tiling *tiles, const thread_memory *memory, int64_t sequence)
{
    return (clip){
        .tiles = tiles,
        .samples = sequence_of(&tiles->job->input, sequence),
        .output = sequence_of(&tiles->job->output, sequence),
        .frames = sqw_frames_of_clip(tiles->job, sequence),
        .summary = memory->summary,
        .normalisers = memory->normalisers,
    };
}

static sqw_batch bands_at(const clip *c, void *data, int64_t first, int64_t count)
{
    return sqw_frames_at(c->tiles->job, data, first, count, sqw_band_columns(c->tiles->recipe));
}

/* Fills `bands` with those of the frames from `first` on, and raises `*peak` unless it is NULL. */
static void compute_bands(const clip *c, const thread_memory *memory, int64_t first,
                          sqw_batch bands, double *peak)
{
    bands.origin = first;
    sqw_spectral_task task = sqw_features_task(c->tiles->job, &c->samples, &bands);
    task.only_bands = true;
    c->tiles->kernels->features(&task, &memory->block, 0, bands.rows, peak);
}

/* Fills `frames` with those from `first` on, up to the normalisation. Returns the floor that they
 * have yet to be raised to. */
static double compute_frames(const clip *c, const thread_memory *memory, int64_t first,
                             const sqw_batch *frames)
{
    const sqw_recipe *recipe = c->tiles->recipe;
    const bool converts = sqw_converts_bands(recipe);
    const double peak = sqw_needs_peak(recipe) ? c->summary->peak : 0;
    const sqw_batch bands = c->kept_bands ? bands_at(c, c->kept_bands, first, frames->rows)
                                          : bands_at(c, memory->bands, 0, frames->rows);
    if (!c->kept_bands)
        compute_bands(c, memory, first, converts ? bands : *frames, NULL);
    if (converts)
        c->tiles->kernels->convert(recipe, &memory->block, &bands, peak, frames);
    else if (c->kept_bands)
        sqw_copy_rows(frames, 0, &bands, 0, bands.rows);
    return converts ? -INFINITY : sqw_range_floor(recipe, peak);
}

static void raise_peak(const clip *c, const thread_memory *memory, int64_t first, int64_t end,
                       double *peak)
{
    for (; first < end; first += c->tiles->frames)
        compute_bands(c, memory, first,
                      bands_at(c, memory->bands, 0, sqw_min(c->tiles->frames, end - first)), peak);
}

static void add_moments(const clip *c, const thread_memory *memory, int64_t first, int64_t end)
{
    const tiling *tiles = c->tiles;
    for (; first < end; first += tiles->frames) {
        const sqw_batch frames =
            sqw_frames_at(tiles->job, memory->planes, 0, sqw_min(tiles->frames, end - first),
                          tiles->recipe->frame_columns);
        const double floor = compute_frames(c, memory, first, &frames);
        tiles->kernels->add_moments(&frames, floor, c->summary);
    }
}

/* The frames that rows `first` to `end` - 1 read. Rows of padding read none. */
static sqw_frame_tile fill_tile(const clip *c, const thread_memory *memory, int64_t first,
                                int64_t end)
{
    const sqw_recipe *recipe = c->tiles->recipe;
    const sqw_row_recipe *rows = c->tiles->row_recipe;
    end = sqw_min(end, sqw_stacked_rows(rows, c->frames));
    if (first >= end)
        return (sqw_frame_tile){.frames = c->frames};
    const int64_t reach = sqw_delta_reach(rows);
    const int64_t from = sqw_max(first * rows->step - rows->left, 0) - reach;
    const int64_t to =
        sqw_min((end - 1) * rows->step - rows->left + rows->stack, c->frames) + reach;

    const int64_t inside = sqw_max(from, 0), count = sqw_min(to, c->frames) - inside;
    const sqw_batch frames =
        sqw_frames_at(c->tiles->job, memory->planes, inside - from, count, recipe->frame_columns);
    const double floor = compute_frames(c, memory, inside, &frames);
    if (floor != -INFINITY || recipe->normalises)
        c->tiles->kernels->finish(&frames, floor, recipe->normalises ? c->normalisers : NULL);
    return (sqw_frame_tile){memory->planes, from, to - from, c->frames};
}

static void write_rows(const clip *c, const thread_memory *memory, int64_t first, int64_t end)
{
    const tiling *tiles = c->tiles;
    for (; first < end; first += tiles->rows) {
        const int64_t count = sqw_min(tiles->rows, end - first);
        const sqw_frame_tile tile = fill_tile(c, memory, first, first + count);
        const sqw_batch to = sqw_batch_slice(&c->output, 0, first, count);
        tiles->kernels->write_rows(tiles->row_recipe, &tile, first, &to, memory->row_scratch);
    }
}

/* Where nothing needs the whole clip, threads share the rows of the whole batch. */
static void compute_rows(const void *context, int64_t first, int64_t end, int thread)
{
    const tiling *tiles = context;
    const thread_memory memory = memory_of(tiles, thread);
    sqw_walk walk = sqw_walk_rows(&tiles->job->output, first, end);
    for (sqw_span span; sqw_next_span(&walk, INT64_MAX, &span);) {
        const clip c = clip_of(tiles, &memory, span.sequence);
        write_rows(&c, &memory, span.first, span.first + span.count);
    }
}

static void normalise(const clip *c, const thread_memory *memory)
{
    if (!c->tiles->recipe->normalises || !c->frames)
        return;
    add_moments(c, memory, 0, c->frames);
    sqw_make_normalisers(c->tiles->recipe, c->summary, c->normalisers);
}

/* Otherwise a thread takes a whole clip, unless the clip is long and threads would be left idle. */
static bool is_shared(const clip *c)
{
    return c->frames > c->tiles->kept_frames &&
           c->tiles->job->input.sequences < c->tiles->job->threads;
}

static void compute_clips(const void *context, int64_t first, int64_t end, int thread)
{
    const tiling *tiles = context;
    const thread_memory memory = memory_of(tiles, thread);
    for (int64_t s = first; s < end; s++) {
        clip c = clip_of(tiles, &memory, s);
        if (!c.output.rows || is_shared(&c))
            continue;
        *c.summary = (sqw_clip_summary){.peak = -INFINITY};
        double *peak = sqw_needs_peak(tiles->recipe) ? &c.summary->peak : NULL;
        if (c.frames <= tiles->kept_frames) {
            const sqw_job *job = tiles->job;
            const int64_t room = job->input.sequences < job->threads ? s : thread;
            c.kept_bands = job->shared + room * kept_bytes_per_clip(job);
            compute_bands(&c, &memory, 0, bands_at(&c, c.kept_bands, 0, c.frames), peak);
        } else if (peak) {
            raise_peak(&c, &memory, 0, c.frames, peak);
        }
        normalise(&c, &memory);
        write_rows(&c, &memory, 0, c.output.rows);
    }
}

static void raise_shared_peak(const void *context, int64_t first, int64_t end, int thread)
{
    const clip *c = context;
    const thread_memory memory = memory_of(c->tiles, thread);
    raise_peak(c, &memory, first, end, &memory.summary->peak);
}

static void write_shared_rows(const void *context, int64_t first, int64_t end, int thread)
{
    const clip *c = context;
    const thread_memory memory = memory_of(c->tiles, thread);
    write_rows(c, &memory, first, end);
}

/* The moments are added in the order of the frames, so one thread adds them. */
static void normalise_shared_clip(const void *context, int64_t first, int64_t end, int thread)
{
    (void)first, (void)end;
    const clip *c = context;
    const thread_memory memory = memory_of(c->tiles, thread);
    normalise(c, &memory);
}

static void compute_shared_clip(const clip *c)
{
    const tiling *tiles = c->tiles;
    const int threads = tiles->job->threads;
    for (int thread = 0; thread < threads; thread++)
        *memory_of(tiles, thread).summary = (sqw_clip_summary){.peak = -INFINITY};
    if (sqw_needs_peak(tiles->recipe))
        sqw_parallel_for(threads, c->frames, tiles->frames, raise_shared_peak, c);
    for (int thread = 1; thread < threads; thread++)
        c->summary->peak = sqw_higher(c->summary->peak, memory_of(tiles, thread).summary->peak);
    sqw_parallel_for(1, 1, 1, normalise_shared_clip, c);
    sqw_parallel_for(threads, c->output.rows, tiles->rows, write_shared_rows, c);
}

/* Part of a streamer's pass. Before the last, the output counts frames and is not written. */
static void continue_pass(const tiling *tiles)
{
    const sqw_job *job = tiles->job;
    const thread_memory memory = memory_of(tiles, 0);
    clip c = clip_of(tiles, &memory, 0);
    c.summary = job->summary;
    if (!c.summary->has_peak)
        *c.summary = (sqw_clip_summary){.has_peak = true, .peak = -INFINITY};
    const int64_t first = job->output.origin, end = first + job->output.rows;
    if (job->passes_left > tiles->recipe->normalises) {
        raise_peak(&c, &memory, first, end, &c.summary->peak);
    } else if (job->passes_left) {
        add_moments(&c, &memory, first, end);
    } else {
        if (c.summary->frames)
            sqw_make_normalisers(tiles->recipe, c.summary, c.normalisers);
        write_rows(&c, &memory, first, end);
    }
}

sqw_scratch sqw_tiled_features_scratch(const sqw_job *job)
{
    const tiling tiles = tiling_of(job);
    sqw_scratch scratch =
        sqw_spectral_scratch(job, tiles.recipe, SQW_ANALYSIS,
                             sqw_size_product(job->output.rows, tiles.row_recipe->step));
    sqw_arena arena = {NULL, 0};
    (void)take_thread_memory(&arena, &tiles);
    scratch.shared = kept_bytes(job);
    scratch.per_thread = arena.used;
    return scratch;
}

sqw_status sqw_tiled_features(const sqw_job *job)
{
    const tiling tiles = tiling_of(job);
    if (job->is_multipass) {
        continue_pass(&tiles);
    } else if (!sqw_needs_whole_clip(tiles.recipe)) {
        sqw_parallel_for(job->threads, job->output.rows, tiles.rows, compute_rows, &tiles);
    } else {
        sqw_parallel_for(job->threads, job->input.sequences, 1, compute_clips, &tiles);
        const thread_memory memory = memory_of(&tiles, 0);
        for (int64_t s = 0; job->input.sequences < job->threads && s < job->input.sequences; s++) {
            const clip c = clip_of(&tiles, &memory, s);
            if (c.output.rows && is_shared(&c))
                compute_shared_clip(&c);
        }
    }
    return SQW_OK;
}
