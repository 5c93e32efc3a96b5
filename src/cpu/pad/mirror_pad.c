/* Threads take ranges of the written tensor's cells, so that even a single row is shared. */
#include "cpu/pad/mirror_pad.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/parallel.h"
#include "base/tensor.h"
#include "cpu/engines.h"

typedef struct pad_pass {
    sqw_pad_geometry geometry;
    sqw_pad_kernel *kernel;
    bool backward;
    const int64_t *plain_offsets, *padded_offsets;
    int64_t row_cells; /* written for each index of axis 0 */
    int row_axis;      /* the one that a panel's rows take */
} pad_pass;

static int64_t written_size(const pad_pass *pass, const sqw_pad_axis *axis)
{
    return pass->backward ? axis->size : sqw_padded_size(axis);
}

/* The axis before the last, unless a tensor runs along another: then the panel holds both
 * directions, and is copied in tiles. */
static int choose_row_axis(const sqw_pad_geometry *geometry)
{
    const sqw_pad_axis *axes = geometry->axes;
    const int last = geometry->rank - 1;
    int plain = last, padded = last;
    for (int axis = 0; axis < last; axis++) {
        if (axes[axis].plain_stride &&
            llabs(axes[axis].plain_stride) < llabs(axes[plain].plain_stride))
            plain = axis;
        if (axes[axis].padded_stride &&
            llabs(axes[axis].padded_stride) < llabs(axes[padded].padded_stride))
            padded = axis;
    }
    return plain < last ? plain : padded < last ? padded : (int)sqw_max(last - 1, 0);
}

/* Returns where the geometry's axis 0 is now. */
static sqw_pad_axis *arrange_panel(sqw_pad_panel *panel, int row_axis)
{
    sqw_pad_axis *axes = panel->geometry.axes;
    if (panel->geometry.rank < 2) {
        axes[1] = axes[0];
        axes[0] = (sqw_pad_axis){.size = 1};
        panel->geometry.rank = 2;
        return &axes[1];
    }
    const sqw_pad_axis rows = axes[row_axis];
    panel->moved_by = panel->geometry.rank - 2 - row_axis;
    memmove(&axes[row_axis], &axes[row_axis + 1], (size_t)panel->moved_by * sizeof rows);
    axes[row_axis + panel->moved_by] = rows;
    return &axes[row_axis ? 0 : panel->moved_by];
}

/* Covers `count` cells of the panel's geometry, from its cell `first`. */
static void run_panels(const pad_pass *pass, sqw_pad_panel *panel, int64_t first, int64_t count)
{
    const int last = (int)sqw_max(panel->geometry.rank, 2) - 1;
    int64_t shape[SQW_MAX_RANK], *index = panel->index;
    for (int axis = last; axis >= 0; axis--) {
        shape[axis] = written_size(pass, &panel->geometry.axes[axis]);
        index[axis] = first ? first % shape[axis] : 0;
        first = first ? first / shape[axis] : 0;
    }
    while (count > 0) {
        panel->cells = sqw_min(shape[last] - index[last], count);
        panel->rows = panel->cells < shape[last] ? 1 : shape[last - 1] - index[last - 1];
        if (panel->rows * panel->cells > count)
            panel->rows = count / panel->cells;
        pass->kernel(panel);

        count -= panel->rows * panel->cells;
        index[last] = 0;
        index[last - 1] += panel->rows;
        for (int axis = last - 1; axis > 0 && index[axis] == shape[axis]; axis--) {
            index[axis] = 0;
            index[axis - 1]++;
        }
    }
}

static void run_cells(const void *context, int64_t first, int64_t end, int thread)
{
    (void)thread;
    const pad_pass *pass = context;
    const sqw_pad_geometry *whole = &pass->geometry;
    sqw_pad_panel panel = {.geometry = *whole};
    sqw_pad_axis *time = arrange_panel(&panel, pass->row_axis);
    const int64_t *offsets = pass->backward ? pass->plain_offsets : pass->padded_offsets;
    if (!offsets || !whole->sequences) {
        run_panels(pass, &panel, first, end - first);
        return;
    }

    const sqw_batch written = {.offsets = offsets, .sequences = whole->sequences};
    for (int64_t s = sqw_sequence_of(&written, first / pass->row_cells); first < end; s++) {
        const int64_t count = sqw_min(offsets[s + 1] * pass->row_cells, end) - first;
        time->size = pass->plain_offsets[s + 1] - pass->plain_offsets[s];
        panel.geometry.plain = whole->plain + pass->plain_offsets[s] * time->plain_stride;
        panel.geometry.padded = whole->padded + pass->padded_offsets[s] * time->padded_stride;
        run_panels(pass, &panel, first - offsets[s] * pass->row_cells, count);
        first += count;
    }
}

static sqw_status run(const sqw_job *job)
{
    const sqw_args *args = &job->args;
    const bool backward = args->grad_output;
    const sqw_tensor *written = backward ? args->grad_input : args->output;
    pad_pass pass = {
        .geometry = sqw_pad_geometry_of(job, SQW_PAD_CELL_LIMIT),
        .backward = backward,
        .plain_offsets = args->input->offsets,
        .padded_offsets = (backward ? args->grad_output : args->output)->offsets,
        .row_cells = 1,
    };
    const sqw_pad_geometry *geometry = &pass.geometry;
    pass.row_axis = choose_row_axis(geometry);
    pass.kernel = sqw_pad_forward_kernel(geometry->cell_bytes);
    if (backward)
        pass.kernel = sqw_pad_backward_kernel(sqw_part_dtype(written->dtype));
    for (int axis = 1; axis < geometry->rank; axis++)
        pass.row_cells *= written_size(&pass, &geometry->axes[axis]);
    const int64_t rows =
        geometry->sequences ? written->shape[0] : written_size(&pass, &geometry->axes[0]);
    sqw_parallel_for(job->threads, rows * pass.row_cells, 1, run_cells, &pass);
    return SQW_OK;
}

static sqw_scratch scratch(const sqw_job *job)
{
    const sqw_tensor *padded = job->args.grad_output ? job->args.grad_output : job->args.output;
    if (!padded)
        return (sqw_scratch){0};
    const double bytes = (double)sqw_element_count(padded) * (double)sqw_dtype_size(padded->dtype);
    return (sqw_scratch){.cycles = bytes / (job->args.grad_output ? 4 : 8)};
}

static void name_kernel(const sqw_problem *problem, const void *state, char *text, size_t capacity)
{
    (void)problem;
    (void)state;
    (void)snprintf(text, capacity, "row copies, the same on every tier");
}

const sqw_engine sqw_cpu_mirror_pad = {
    .forward = {scratch, run},
    .backward = {scratch, run},
    .name_kernel = name_kernel,
};
