/* From a clip's frames to the rows of its features. */
#include "reference/features.h"
#include "reference/framing.h"
#include "support/arena.h"
#include "support/elements.h"

static int64_t step_of(const recipe *r)
{
    return r->stack_step ? r->stack_step : r->stack_frames;
}

static int64_t stacked_rows(const recipe *r, int64_t frames)
{
    const int64_t reach =
        is_named(r->stack_edges, "snip") ? r->stack_frames - 1 - r->stack_left : 0;
    int64_t rows = 0;
    while (rows * step_of(r) + reach < frames)
        rows++;
    return rows;
}

int64_t recipe_rows(const recipe *r, int64_t length)
{
    return r->pad_frames_to ? r->pad_frames_to : stacked_rows(r, recipe_frames(r, length));
}

int64_t recipe_columns(const recipe *r)
{
    return recipe_frame_columns(r) * (r->deltas + 1) * r->stack_frames;
}

static int64_t clamped(int64_t m, int64_t frames)
{
    return m < 0 ? 0 : m < frames ? m : frames - 1;
}

static long double delta(const recipe *r, const long double *column, int64_t frames, int64_t order,
                         int64_t m)
{
    if (order == 0 || is_named(r->delta_rule, "torchaudio"))
        m = clamped(m, frames);
    if (order == 0)
        return column[m * recipe_frame_columns(r)];
    long double sum = 0, squares = 0;
    for (int64_t j = -r->delta_window; j <= r->delta_window; j++) {
        sum += (long double)j * delta(r, column, frames, order - 1, m + j);
        squares += (long double)(j * j);
    }
    return sum / squares;
}

static bool is_per_column(const recipe *r, const sqw_tensor *values)
{
    return values->shape[0] == recipe_columns(r);
}

static void scale_frames(const recipe *r, long double *frames, int64_t count)
{
    for (int64_t i = 0; i < count * recipe_frame_columns(r); i++) {
        if (r->mean && !is_per_column(r, r->mean))
            frames[i] -= get_scalar(r->mean, i % r->mean->shape[0]);
        if (r->std && !is_per_column(r, r->std))
            frames[i] /= get_scalar(r->std, i % r->std->shape[0]);
    }
}

/* If both a mean and a deviation are given, they have the same length. */
long double *reference_features(const recipe *r, const sqw_tensor *clip)
{
    const int64_t count = recipe_frames(r, clip->shape[0]), width = recipe_frame_columns(r);
    const int64_t rows = recipe_rows(r, clip->shape[0]), columns = recipe_columns(r);
    const int64_t unpadded = stacked_rows(r, count);
    long double *frames = reference_frames(r, clip),
                *result = arena_array(rows * columns, sizeof *result);
    scale_frames(r, frames, count);
    for (int64_t i = 0; i < rows * columns; i++) {
        const int64_t row = i / columns, column = i % columns, part = column / width;
        if (row >= unpadded) {
            result[i] = r->pad_frames_value;
            continue;
        }
        const int64_t m = row * step_of(r) - r->stack_left + part / (r->deltas + 1);
        result[i] =
            delta(r, frames + column % width, count, part % (r->deltas + 1), clamped(m, count));
        if (r->mean && is_per_column(r, r->mean))
            result[i] -= get_scalar(r->mean, column);
        if (r->std && is_per_column(r, r->std))
            result[i] /= get_scalar(r->std, column);
    }
    return result;
}
