/* From the outside in, the loops of a run are:
 *
 *     blocks of tiles      as many as it takes to pay for reading the weights
 *     groups
 *     k-blocks             the input transform, whose result stays in the L2 cache
 *     panels of filters    after the last k-block, the output transform
 *     points               one matrix product each
 *
 * The packed weights are in that order too: [group][k-block][panel][point][k][filter]. */
#include "cpu/conv/winograd.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/parallel.h"
#include "cpu/thread_arena.h"

enum {
    CACHED_WEIGHT_BYTES = 256 * 1024, /* these stay in the L2 cache from block to block */
    FEW_TILES = 24,
    MANY_TILES = 60,
    STAGED_WEIGHT_ROWS = 256,
    MAX_INPUT_LINES = 4096, /* of the next block to prefetch; more would not stay in the cache */
};

static int64_t scalar_bytes(const sqw_winograd *winograd)
{
    return winograd->kernels->matrix->scalar_bytes;
}

static int64_t padded_filters(const sqw_winograd *winograd, int64_t filters)
{
    return sqw_round_up(filters, winograd->kernels->winograd->nr_step);
}

static int64_t panels(const sqw_winograd *winograd)
{
    return sqw_ceil_div(winograd->shape.filters, winograd->kernels->winograd->nr);
}

static int64_t group_weight_bytes(const sqw_winograd *winograd)
{
    return sqw_size_product(winograd->form.pieces * winograd->shape.channels,
                            SQW_POINTS * padded_filters(winograd, winograd->shape.filters) *
                                scalar_bytes(winograd));
}

int64_t sqw_winograd_weight_bytes(const sqw_winograd *winograd)
{
    return sqw_size_product(group_weight_bytes(winograd), winograd->shape.groups);
}

/* Whole periods if they fit, because then a block's rows are contiguous. */
static int64_t tiles_per_block(const sqw_winograd *winograd)
{
    const int64_t wanted =
        sqw_winograd_weight_bytes(winograd) > CACHED_WEIGHT_BYTES ? MANY_TILES : FEW_TILES;
    const int64_t spacing = winograd->form.spacing,
                  both = spacing / sqw_gcd(spacing, SQW_MR) * SQW_MR;
    return both < 2 * wanted ? (wanted + both / 2) / both * both : wanted;
}

sqw_winograd sqw_make_winograd(const sqw_conv_kernels *kernels, sqw_winograd_form form,
                               sqw_filter_shape shape)
{
    sqw_winograd winograd = {.kernels = kernels, .form = form, .shape = shape};
    if (!form.m)
        return winograd;
    /* Equal k-blocks, in whole vectors of any tier. */
    const int64_t cuts = sqw_ceil_div(shape.channels, SQW_WINOGRAD_KC);
    winograd.k_block_channels =
        sqw_min(sqw_round_up(sqw_ceil_div(shape.channels, cuts), 16), shape.channels);
    winograd.k_block_pieces = sqw_max(SQW_WINOGRAD_KC / shape.channels, 1);
    const int64_t column_bytes = shape.groups * scalar_bytes(&winograd);
    winograd.limits = sqw_limit_tiles(&form, tiles_per_block(&winograd),
                                      shape.channels * column_bytes, shape.filters * column_bytes);
    return winograd;
}

void sqw_name_winograd(const sqw_winograd *winograd, char *text, size_t capacity)
{
    const sqw_winograd_form *form = &winograd->form;
    (void)snprintf(text, capacity, "Winograd F(%d, %d) in %d piece%s, mr=%d nr=%d, %s", form->m,
                   form->r, (int)form->pieces, form->pieces > 1 ? "s" : "", SQW_MR,
                   (int)winograd->kernels->winograd->nr, sqw_tier_name(winograd->kernels->tier));
}

/* Steps from a k-block, or from all zeros, to the next. */
static bool next_k_block(const sqw_winograd *winograd, sqw_winograd_k_block *kb)
{
    kb->first_channel += kb->channels;
    if (kb->first_channel == winograd->shape.channels) {
        kb->first_channel = 0;
        kb->first_piece += kb->pieces;
    }
    kb->pieces = sqw_min(winograd->form.pieces - kb->first_piece, winograd->k_block_pieces);
    kb->channels =
        sqw_min(winograd->shape.channels - kb->first_channel, winograd->k_block_channels);
    return kb->pieces > 0;
}

/* Where a panel of a k-block starts among the packed weights. */
static int64_t panel_offset(const sqw_winograd *winograd, int64_t group, sqw_winograd_k_block kb,
                            int64_t filter)
{
    const int64_t k = kb.first_piece * winograd->shape.channels + kb.first_channel;
    const int64_t scalars =
        k * padded_filters(winograd, winograd->shape.filters) + kb.pieces * kb.channels * filter;
    return group * group_weight_bytes(winograd) + SQW_POINTS * scalars * scalar_bytes(winograd);
}

typedef struct packing_work {
    const sqw_job *job;
    const sqw_winograd *winograd;
    sqw_weight_view weights;
    char *packed;
} packing_work;

static int64_t staged_channels(const sqw_winograd *winograd)
{
    return sqw_max(STAGED_WEIGHT_ROWS / winograd->form.taps, 1);
}

int64_t sqw_winograd_packing_bytes(const sqw_winograd *winograd)
{
    return winograd->form.m ? staged_channels(winograd) * winograd->form.taps *
                                  winograd->kernels->winograd->nr * scalar_bytes(winograd)
                            : 0;
}

/* Returns the weights with their filters contiguous, by way of `staged` if need be. */
static sqw_weight_view contiguous_filters(const sqw_winograd *winograd, sqw_weight_view weights,
                                          int64_t channels, int64_t filters, char *staged)
{
    const sqw_matrix_kernels *matrix = winograd->kernels->matrix;
    const int64_t size = matrix->scalar_bytes, taps = winograd->form.taps;
    const int64_t pitch = winograd->kernels->winograd->nr * size;
    if (weights.matrix.column_stride == size)
        return weights;
    sqw_weight_view copy = {{staged, taps * pitch, size}, pitch, 0};
    if (llabs(weights.tap_stride) == size && weights.matrix.row_stride == taps * size) {
        /* In torch's layout, a filter's channels and taps are one run, and transpose together. */
        const int64_t lowest_tap = weights.tap_stride < 0 ? taps - 1 : 0;
        const sqw_matrix_view runs = {weights.matrix.data - lowest_tap * size, size,
                                      weights.matrix.column_stride};
        matrix->copy((sqw_matrix_view){staged, pitch, size}, runs, channels * taps, filters);
        copy.matrix.data += lowest_tap * pitch;
        copy.tap_stride = lowest_tap ? -pitch : pitch;
        return copy;
    }
    for (int64_t tap = 0; tap < taps; tap++)
        matrix->copy(sqw_tap_matrix(copy, tap), sqw_tap_matrix(weights, tap), channels, filters);
    return copy;
}

/* Packs all the pieces of a few channels, which lie in k-blocks like `kb`. */
static void pack_channels(const packing_work *work, int64_t group, int64_t filter, int64_t channel,
                          int64_t channels, sqw_winograd_k_block kb, char *staged)
{
    const sqw_winograd *winograd = work->winograd;
    const sqw_winograd_form *form = &winograd->form;
    const int64_t filters =
        sqw_min(winograd->shape.filters - filter, winograd->kernels->winograd->nr);
    const int64_t row_bytes = padded_filters(winograd, filters) * scalar_bytes(winograd);
    sqw_weight_view weights = work->weights;
    weights.matrix = sqw_submatrix(weights.matrix, channel, filter);
    weights.matrix.data += group * weights.group_stride;
    weights = contiguous_filters(winograd, weights, channels, filters, staged);

    for (int64_t piece = 0; piece < form->pieces; piece++) {
        kb.first_piece = piece - piece % winograd->k_block_pieces;
        kb.pieces = sqw_min(form->pieces - kb.first_piece, winograd->k_block_pieces);
        const int64_t k = (piece - kb.first_piece) * kb.channels + channel - kb.first_channel;
        winograd->kernels->winograd->transform_weights(
            sqw_tap_matrix(weights, sqw_piece_first_tap(form, piece)),
            form->phases * weights.tap_stride, sqw_piece_taps(form, piece), form->r, channels,
            filters, work->packed + panel_offset(winograd, group, kb, filter) + k * row_bytes,
            kb.pieces * kb.channels * row_bytes);
    }
}

static void pack_panels(const void *context, int64_t first, int64_t end, int thread)
{
    const packing_work *work = context;
    const sqw_winograd *winograd = work->winograd;
    char *staged = work->job->per_thread ? sqw_thread_arena(work->job, thread).base : NULL;
    const int64_t step = staged_channels(winograd);
    for (int64_t panel = first; panel < end; panel++) {
        const int64_t group = panel / panels(winograd),
                      filter = panel % panels(winograd) * winograd->kernels->winograd->nr;
        for (sqw_winograd_k_block kb = {0}; next_k_block(winograd, &kb) && !kb.first_piece;)
            for (int64_t done = 0; done < kb.channels; done += step)
                pack_channels(work, group, filter, kb.first_channel + done,
                              sqw_min(kb.channels - done, step), kb, staged);
    }
}

void sqw_pack_winograd(const sqw_job *job, sqw_winograd *winograd, sqw_weight_view weights,
                       char *packed) // NOLINT(readability-non-const-parameter): the tasks write it
{
    const packing_work work = {job, winograd, weights, packed};
    sqw_parallel_for(job->threads, winograd->shape.groups * panels(winograd), 1, pack_panels,
                     &work);
    winograd->weights = packed;
}

typedef struct winograd_work {
    const sqw_job *job;
    const sqw_winograd *winograd;
    const sqw_conv_io *io;
    const char *bias;
    sqw_epilogue epilogue;
    sqw_activation activation; /* applied after the kernel, unless the epilogue does it */
    atomic_bool *has_failed_tiles;
} winograd_work;

typedef struct thread_scratch {
    sqw_tile_iterator block;
    char *inputs; /* [point][tile][k] */
    char *sums;   /* [panel][tile][point][filter]; one panel's if there is only one k-block */
    int64_t point_stride, panel_stride;
    const char **input_lines, **lines;
    int64_t input_line_count;
} thread_scratch;

static int64_t max_output_lines(const sqw_winograd *winograd)
{
    const int64_t nr = winograd->kernels->winograd->nr,
                  rows = winograd->limits.rows * winograd->form.m;
    return rows * nr * scalar_bytes(winograd) / SQW_CACHE_LINE + 2 * sqw_max(rows, nr);
}

static thread_scratch take_scratch(sqw_arena *arena, const sqw_winograd *winograd)
{
    const int64_t size = scalar_bytes(winograd), tiles = winograd->limits.rows;
    const int64_t panel_bytes = tiles * winograd->kernels->winograd->sum_pitch * size;
    const bool one_k_block = winograd->k_block_pieces >= winograd->form.pieces &&
                             winograd->k_block_channels == winograd->shape.channels;
    thread_scratch scratch = {
        .point_stride = tiles * SQW_TILE_PITCH * size + SQW_CACHE_LINE,
        .panel_stride = one_k_block ? 0 : panel_bytes,
    };
    scratch.inputs = sqw_arena_take(arena, SQW_POINTS, (size_t)scratch.point_stride);
    scratch.sums = sqw_arena_take(arena, one_k_block ? 1 : panels(winograd), (size_t)panel_bytes);
    scratch.input_lines = sqw_arena_take(arena, MAX_INPUT_LINES + SQW_TABLE_SLACK, sizeof(char *));
    scratch.lines = sqw_arena_take(
        arena, MAX_INPUT_LINES + max_output_lines(winograd) + SQW_TABLE_SLACK, sizeof(char *));
    scratch.block = sqw_take_tile_iterator(arena, &winograd->form, winograd->limits);
    return scratch;
}

int64_t sqw_winograd_thread_bytes(const sqw_winograd *winograd)
{
    sqw_arena arena = {0};
    if (winograd->form.m)
        (void)take_scratch(&arena, winograd);
    return sqw_max(arena.used, sqw_winograd_packing_bytes(winograd));
}

/* Lists the cache lines of a matrix whose rows or columns are contiguous, and returns how many.
 * It lists none if there are more than `capacity`. The matrix may reach past its tensor. */
static int64_t list_lines(const char **lines, int64_t capacity, sqw_matrix_view matrix,
                          int64_t rows, int64_t columns, int64_t size)
{
    const bool by_rows = matrix.column_stride == size;
    int64_t runs = by_rows ? rows : columns, bytes = (by_rows ? columns : rows) * size;
    const int64_t stride = by_rows ? matrix.row_stride : matrix.column_stride;
    if (stride == bytes)
        bytes *= runs, runs = 1;
    const bool aligned = !(((uintptr_t)matrix.data | (uintptr_t)stride) % SQW_CACHE_LINE);
    const int64_t per_run = sqw_ceil_div(bytes, SQW_CACHE_LINE) + !aligned;
    if ((!by_rows && matrix.row_stride != size) || runs * per_run > capacity)
        return 0;
    for (int64_t run = 0; run < runs; run++)
        sqw_fill_progression(lines + run * per_run,
                             (uintptr_t)matrix.data + (uintptr_t)run * (uintptr_t)stride,
                             SQW_CACHE_LINE, per_run);
    return runs * per_run;
}

/* Guesses that the next block reads as many rows as this one, and that they follow on. */
static void list_next_input(const winograd_work *work, thread_scratch *scratch)
{
    const sqw_tile_iterator *block = &scratch->block;
    const sqw_conv_io *io = work->io;
    const int64_t length = sqw_length(io->input, block->sequence);
    const int64_t last_read = sqw_tap_position(&io->taps, block->next, io->taps.count - 1);
    const sqw_matrix_view next =
        sqw_sequence_view(io->input, block->sequence,
                          sqw_clamp(last_read, sqw_origin(io->input, block->sequence), length));
    scratch->input_line_count =
        list_lines(scratch->input_lines, MAX_INPUT_LINES, next,
                   block->tile_count * work->winograd->form.m * work->winograd->form.phases,
                   io->input->columns, scalar_bytes(work->winograd));
}

/* What to prefetch during a panel of the last k-block: the output that it is about to write, and
 * its share of the next block's input. */
static int64_t list_panel_lines(const winograd_work *work, const thread_scratch *scratch,
                                int64_t group, int64_t filter, int64_t filters)
{
    const sqw_winograd *winograd = work->winograd;
    const sqw_conv_segment *segment = scratch->block.segments;
    const sqw_matrix_view output =
        sqw_submatrix(work->io->is_wide ? segment->written : segment->output, 0,
                      group * winograd->shape.filters + filter);
    const int64_t count =
        list_lines(scratch->lines, max_output_lines(winograd), output,
                   scratch->block.tile_count * winograd->form.m, filters, scalar_bytes(winograd));
    const int64_t columns = winograd->shape.groups * winograd->shape.filters,
                  column = group * winograd->shape.filters + filter;
    const int64_t first = scratch->input_line_count * column / columns,
                  end = scratch->input_line_count * (column + filters) / columns;
    memcpy(scratch->lines + count, scratch->input_lines + first,
           (size_t)(end - first) * sizeof(char *));
    return count + end - first;
}

static void multiply_panel(const winograd_work *work, const thread_scratch *scratch, int64_t group,
                           sqw_winograd_k_block kb, int64_t filter)
{
    const sqw_winograd *winograd = work->winograd;
    const sqw_winograd_kernels *kernels = winograd->kernels->winograd;
    const int64_t filters = sqw_min(winograd->shape.filters - filter, kernels->nr);
    const bool is_last = kb.first_piece + kb.pieces == winograd->form.pieces &&
                         kb.first_channel + kb.channels == winograd->shape.channels;
    char *sums = scratch->sums + filter / kernels->nr * scratch->panel_stride;
    const int64_t lines = is_last ? list_panel_lines(work, scratch, group, filter, filters) : 0;
    kernels->multiply(&(sqw_winograd_product){
        .inputs = scratch->inputs,
        .point_stride = scratch->point_stride,
        .weights = winograd->weights + panel_offset(winograd, group, kb, filter),
        .sums = sums,
        .tiles = sqw_round_up(scratch->block.tile_count, 2),
        .filters = filters,
        .depth = kb.pieces * kb.channels,
        .last_depth =
            sqw_clamp(winograd->form.full_pieces - kb.first_piece, 0, kb.pieces) * kb.channels,
        .accumulate = kb.first_piece || kb.first_channel,
        .lines = scratch->lines,
        .line_count = lines,
    });
    if (is_last)
        kernels->transform_output(winograd->form.m, scratch->block.tiles, scratch->block.tile_count,
                                  sums, work->bias, group * winograd->shape.filters + filter,
                                  filters, work->epilogue);
}

static void convolve_block(const winograd_work *work, thread_scratch *scratch)
{
    const sqw_winograd *winograd = work->winograd;
    const sqw_winograd_kernels *kernels = winograd->kernels->winograd;
    sqw_tile_iterator *block = &scratch->block;
    list_next_input(work, scratch);
    for (int64_t group = 0; group < winograd->shape.groups; group++) {
        for (sqw_winograd_k_block kb = {0}; next_k_block(winograd, &kb);) {
            sqw_winograd_k_block in_row = kb;
            in_row.first_channel += group * winograd->shape.channels;
            kernels->transform_input(&winograd->form, block->tiles,
                                     sqw_round_up(block->tile_count, 2), in_row, work->io->zeros,
                                     scratch->inputs, scratch->point_stride);
            for (int64_t filter = 0; filter < winograd->shape.filters; filter += kernels->nr)
                multiply_panel(work, scratch, group, kb, filter);
        }
    }
    sqw_activate_segments(winograd->kernels, work->io, work->activation, block->segments,
                          block->segment_count);
    if (sqw_mark_failed_tiles(block))
        atomic_store(work->has_failed_tiles, true);
    sqw_unstage_segments(work->io, block->segments, block->segment_count);
}

static void convolve_blocks(const void *context, int64_t first, int64_t end, int thread)
{
    const winograd_work *work = context;
    sqw_arena arena = sqw_thread_arena(work->job, thread);
    thread_scratch scratch = take_scratch(&arena, work->winograd);
    sqw_start_tiles(&scratch.block, work->io, first, end);
    while (sqw_next_tiles(&scratch.block))
        convolve_block(work, &scratch);
}

bool sqw_run_winograd(const sqw_job *job, const sqw_winograd *winograd, const sqw_conv_io *io,
                      const char *bias, sqw_activation activation)
{
    atomic_bool has_failed_tiles = false;
    const sqw_epilogue epilogue = sqw_fuse_activation(&activation);
    const winograd_work work = {job, winograd, io, bias, epilogue, activation, &has_failed_tiles};
    /* A task is a number of whole blocks, unless that would leave threads without work. */
    const int64_t rows = io->output->rows,
                  block_rows =
                      sqw_size_product(winograd->limits.rows * winograd->form.m, io->output_step);
    const int64_t rounds = sqw_ceil_div(sqw_ceil_div(rows, block_rows), job->threads);
    const int64_t grain = sqw_round_up(sqw_ceil_div(rows, sqw_max(rounds, 1) * job->threads),
                                       (int64_t)SQW_MR * winograd->form.m);
    sqw_parallel_for(job->threads, rows, sqw_max(grain, 1), convolve_blocks, &work);
    return atomic_load(&has_failed_tiles);
}
