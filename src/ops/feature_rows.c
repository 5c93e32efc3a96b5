#include "ops/feature_rows.h"

#include <float.h>
#include <math.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/scalar.h"

/* One value for each column of a frame acts as if it were applied before the deltas, whose mean is
 * then 0. */
static sqw_status spread(const sqw_row_recipe *rows, sqw_numbers given, bool is_mean,
                         sqw_dtype precision, void **columns)
{
    const char *name = is_mean ? "mean" : "std";
    const int64_t count = given.count, width = rows->frame_columns;
    if (count > 1 && count != width && count != rows->columns)
        return sqw_invalid("%s has %" PRId64 " values, but a frame has %" PRId64
                           " and a row of the result %" PRId64 "; give either, or one",
                           name, count, width, rows->columns);
    for (int64_t i = 0; i < count; i++) {
        const double size = fabs(given.values[i]);
        if (!(size <= FLT_MAX) || (!is_mean && size < FLT_MIN))
            return sqw_invalid("%s has %g at element %" PRId64 ", but must be finite%s in float32",
                               name, given.values[i], i, is_mean ? "" : " and not 0");
    }

    const size_t size = sqw_dtype_size(precision);
    char *values = *columns = sqw_alloc(rows->columns, size);
    if (!values)
        return SQW_OUT_OF_MEMORY;
    for (int64_t i = 0; i < rows->columns; i++) {
        const bool is_delta = i / width % (rows->deltas + 1);
        const bool is_given = count && !(is_mean && is_delta && count < rows->columns);
        sqw_write_scalar(values + (size_t)i * size, precision,
                         is_given ? given.values[i % count] : !is_mean);
    }
    return SQW_OK;
}

sqw_status sqw_make_row_recipe(sqw_row_recipe *rows, const sqw_feature_settings *s,
                               int64_t frame_columns, sqw_dtype precision)
{
    const int64_t step = s->stack_step ? s->stack_step : s->stack_frames;
    const bool scales = s->mean.count || s->std.count;
    *rows = (sqw_row_recipe){
        .is_identity =
            !s->deltas && s->stack_frames == 1 && step == 1 && !scales && !s->pad_frames_to,
        .frame_columns = frame_columns,
        .columns = frame_columns * (s->deltas + 1) * s->stack_frames,
        .deltas = s->deltas,
        .delta_window = s->delta_window,
        .clamps_each_order = s->delta_rule == SQW_DELTAS_TORCHAUDIO,
        .stack = s->stack_frames,
        .step = step,
        .left = s->stack_left,
        .slack =
            s->stack_edges == SQW_EDGES_SNIP ? step - s->stack_frames + s->stack_left : step - 1,
        .pad_to = s->pad_frames_to,
        .pad_value = s->pad_frames_value,
    };
    if (rows->columns > SQW_MAX_COLUMNS)
        return sqw_invalid("deltas and stack_frames make rows of %" PRId64
                           " values, but the limit is %d",
                           rows->columns, SQW_MAX_COLUMNS);
    if (!scales)
        return SQW_OK;
    SQW_TRY(spread(rows, s->mean, true, precision, &rows->mean));
    return spread(rows, s->std, false, precision, &rows->std);
}

void sqw_release_row_recipe(sqw_row_recipe *rows)
{
    sqw_free(rows->mean);
    sqw_free(rows->std);
}

sqw_axis_rule sqw_row_rule(const sqw_row_recipe *rows, sqw_axis_rule frames)
{
    if (rows->pad_to)
        return (sqw_axis_rule){SQW_FIXED_SIZE, 0, rows->pad_to, 1};
    if (frames.input_axis == SQW_FIXED_SIZE)
        return (sqw_axis_rule){SQW_FIXED_SIZE, 0, sqw_stacked_rows(rows, frames.offset), 1};
    /* The two divisions merge. As slack < step, a clip with no frames still has no rows. */
    return (sqw_axis_rule){frames.input_axis, frames.multiplier,
                           frames.offset + rows->slack * frames.divisor,
                           frames.divisor * rows->step};
}
