/* resample on the CPU: the shape of the banded product, and its blocks. kernels.h explains it. */
#include "cpu/resample/kernels.h"

#include "base/parallel.h"
#include "cpu/dispatch.h"
#include "cpu/engines.h"
#include "cpu/thread_arena.h"
#include "ops/resample.h"

SQW_GATHER_KERNELS(sqw_resample_kernels, resample);

enum {
    KEPT_PANEL_BYTES = 4 << 20, /* a plan keeps the panels of a period if they fit in this */
    /* A block's signals stay in the L2 cache. But if its panels have to be packed, it is long, so
     * that each serves many rows. */
    SHORT_BLOCK_BYTES = 128 << 10,
    LONG_BLOCK_BYTES = 4 << 20,
};

/* A cascade as one tier runs it. */
typedef struct band_cascade {
    int count;
    sqw_band bands[SQW_MAX_STAGES];
    int64_t block; /* the most outputs that are computed at a time */
} band_cascade;

typedef struct resample_state {
    const sqw_resample_kernels *kernels;
    sqw_tier tier;
    int64_t size; /* of a real */
    band_cascade forward, backward;
} resample_state;

/* One thread's scratch for a block. Stage s reads signal s, and writes signal s + 1. */
typedef struct block_scratch {
    void *signals[SQW_MAX_STAGES + 1];
    void *spare_panels[SQW_MAX_STAGES];
} block_scratch;

/* The fewest cycles of the phases that fill their panels to within a sixteenth. */
static int64_t choose_period(int64_t phases, int nr)
{
    int64_t period = phases;
    while (16 * (sqw_round_up(period, nr) - period) > period)
        period += phases;
    return period;
}

static sqw_status prepare_band(const resample_state *state, const sqw_polyphase *filter,
                               sqw_band *band)
{
    const int nr = state->kernels->nr;
    band->filter = filter;
    band->period = choose_period(filter->up, nr);
    band->advance = band->period / filter->up * filter->down;
    band->depth = sqw_inputs_under(filter, nr);
    band->panel_size = sqw_round_up(band->depth, nr) * nr;
    const int64_t panels = sqw_ceil_div(band->period, nr);
    const int64_t panel_bytes = band->panel_size * state->size;
    if (panels > 1 && panels * panel_bytes > KEPT_PANEL_BYTES)
        return SQW_OK;

    band->panels = sqw_alloc(panels, (size_t)panel_bytes);
    if (!band->panels)
        return SQW_OUT_OF_MEMORY;
    for (int64_t p = 0; p < panels; p++)
        state->kernels->pack(band, p * nr, (char *)band->panels + p * panel_bytes);
    return SQW_OK;
}

/* Whole tiles of the stage with the longest rows, as far as the memory allows. */
static int64_t choose_block(const resample_state *state, const band_cascade *cascade)
{
    double samples = 1, all_samples = 1; /* for each output: of one signal, and of all */
    int64_t row = 1, wanted_bytes = SHORT_BLOCK_BYTES;
    for (int s = cascade->count - 1; s >= 0; s--) {
        const sqw_band *band = &cascade->bands[s];
        row = sqw_max(row, (int64_t)((double)band->period / samples));
        samples *= (double)band->advance / (double)band->period;
        all_samples += samples;
        wanted_bytes = band->panels ? wanted_bytes : LONG_BLOCK_BYTES;
    }
    const double bytes = all_samples * (double)state->size;
    const int64_t tile = state->kernels->mr * row, most = (int64_t)(LONG_BLOCK_BYTES / bytes);
    const int64_t tiles = sqw_max((int64_t)((double)wanted_bytes / bytes) / tile, 1);
    return sqw_min(tiles * tile, most < row ? most : most - most % row);
}

static sqw_status prepare_cascade(const resample_state *state, const sqw_cascade *filters,
                                  band_cascade *cascade)
{
    cascade->count = filters->count;
    for (int s = 0; s < filters->count; s++)
        SQW_TRY(prepare_band(state, &filters->stages[s], &cascade->bands[s]));
    cascade->block = choose_block(state, cascade);
    return SQW_OK;
}

static sqw_status prepare(const sqw_problem *problem, void *memory)
{
    const sqw_resample_problem *resample = (const sqw_resample_problem *)problem;
    resample_state *state = memory;
    SQW_TRY(sqw_current_tier(&state->tier));
    state->kernels = resample_kernels[state->tier][resample->precision == SQW_FLOAT64];
    state->size = (int64_t)sqw_dtype_size(resample->precision);
    SQW_TRY(prepare_cascade(state, &resample->forward, &state->forward));
    return prepare_cascade(state, &resample->backward, &state->backward);
}

static void release(void *memory)
{
    resample_state *state = memory;
    for (int s = 0; s < SQW_MAX_STAGES; s++) {
        sqw_free(state->forward.bands[s].panels);
        sqw_free(state->backward.bands[s].panels);
    }
}

// NOLINTNEXTLINE(readability-non-const-parameter): it is written through the writer
static void name_kernel(const sqw_problem *problem, const void *memory, char *text, size_t capacity)
{
    (void)problem;
    const resample_state *state = memory;
    sqw_writer out = {text, capacity, 0};
    for (int s = 0; s < state->forward.count; s++) {
        const sqw_band *band = &state->forward.bands[s];
        sqw_write(&out, "%s %" PRId64 "/%" PRId64 " with %" PRId64 " taps%s",
                  s ? ", then" : "polyphase", band->filter->up, band->filter->down,
                  band->filter->taps, band->panels ? "" : " computed on the fly");
    }
    sqw_write(&out, "%s, %s", out.used ? "" : "a copy", sqw_tier_name(state->tier));
}

static const band_cascade *cascade_of(const sqw_job *job)
{
    const resample_state *state = job->state;
    return job->args.grad_output ? &state->backward : &state->forward;
}

static block_scratch take_scratch(sqw_arena *arena, const sqw_job *job)
{
    const resample_state *state = job->state;
    const band_cascade *cascade = cascade_of(job);
    const size_t size = (size_t)state->size;
    block_scratch taken = {0};
    int64_t samples = cascade->block;
    for (int s = cascade->count - 1; s >= 0; s--) {
        const sqw_band *band = &cascade->bands[s];
        samples += 2 * (int64_t)state->kernels->nr; /* for whole panels at both ends */
        taken.signals[s + 1] = sqw_arena_take(arena, samples, size);
        taken.spare_panels[s] = sqw_arena_take(arena, band->panels ? 0 : band->panel_size, size);
        samples = sqw_inputs_under(band->filter, samples);
    }
    taken.signals[0] = sqw_arena_take(arena, samples, size);
    return taken;
}

static sqw_scratch scratch(const sqw_job *job)
{
    const resample_state *state = job->state;
    sqw_arena arena = {0};
    take_scratch(&arena, job);
    double samples = (double)job->input.rows, cycles = samples / 4;
    for (int s = 0; s < state->forward.count; s++) {
        const sqw_band *band = &state->forward.bands[s];
        samples *= (double)band->period / (double)band->advance;
        cycles += samples * (double)band->depth / state->kernels->nr;
    }
    return (sqw_scratch){.per_thread = arena.used, .cycles = cycles};
}

static const sqw_batch *target_of(const sqw_job *job)
{
    return job->args.grad_output ? &job->grad_input : &job->output;
}

/* The first output of the panel that holds this one. */
static int64_t panel_start(const resample_state *state, const sqw_band *band, int64_t output)
{
    return output - sqw_column_of(band, output) % state->kernels->nr;
}

static void resample_block(const sqw_job *job, const block_scratch *memory, sqw_span span)
{
    const resample_state *state = job->state;
    const band_cascade *cascade = cascade_of(job);

    /* From the last stage to the first, find what each must compute, and where that will lie. */
    sqw_band_block blocks[SQW_MAX_STAGES];
    const void *samples[SQW_MAX_STAGES + 1];
    int64_t first = span.first, end = span.first + span.count;
    for (int s = cascade->count - 1; s >= 0; s--) {
        const sqw_band *band = &cascade->bands[s];
        blocks[s] = (sqw_band_block){panel_start(state, band, first), end, NULL,
                                     memory->signals[s + 1], memory->spare_panels[s]};
        samples[s + 1] = (char *)blocks[s].outputs + (first - blocks[s].first) * state->size;
        first = sqw_first_input(band->filter, blocks[s].first);
        end = sqw_first_input(band->filter, panel_start(state, band, end - 1)) + band->depth;
    }
    samples[0] =
        state->kernels->read(job->args.grad_output ? &job->grad_output : &job->input,
                             (sqw_span){span.sequence, first, end - first}, memory->signals[0]);

    /* Zero taps spread a NaN or an infinity over its whole panel. If there is one, the block is
     * computed again with masks, and then it spoils only the outputs that it reaches. */
    for (int masked = 0; masked <= 1; masked++) {
        for (int s = 0; s < cascade->count; s++) {
            blocks[s].inputs = samples[s];
            state->kernels->multiply(&cascade->bands[s], &blocks[s], masked);
        }
        if (state->kernels->write(target_of(job), span, samples[cascade->count]))
            break;
    }
}

static void resample_rows(const void *context, int64_t first, int64_t end, int thread)
{
    const sqw_job *job = context;
    sqw_arena arena = sqw_thread_arena(job, thread);
    const block_scratch memory = take_scratch(&arena, job);
    sqw_walk walk = sqw_walk_rows(target_of(job), first, end);
    for (sqw_span span; sqw_next_span(&walk, cascade_of(job)->block, &span);)
        resample_block(job, &memory, span);
}

static sqw_status run(const sqw_job *job)
{
    const int64_t rows = target_of(job)->rows;
    const int64_t grain = sqw_min(cascade_of(job)->block, sqw_ceil_div(rows, job->threads));
    sqw_parallel_for(job->threads, rows, grain, resample_rows, job);
    return SQW_OK;
}

const sqw_engine sqw_cpu_resample = {
    .state_size = sizeof(resample_state),
    .prepare = prepare,
    .release = release,
    .forward = {scratch, run},
    .backward = {scratch, run},
    .name_kernel = name_kernel,
};
