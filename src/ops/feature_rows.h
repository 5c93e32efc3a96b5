/* How a clip's frames become the rows of its result: deltas, stacking, given means and deviations,
 * and padding, in that order. */
#ifndef SQW_OPS_FEATURE_ROWS_H
#define SQW_OPS_FEATURE_ROWS_H

#include "base/sizes.h"
#include "ops/feature_settings.h"
#include "seqwave/operator.h"

typedef struct sqw_row_recipe {
    bool is_identity; /* each row is just a frame */
    int64_t frame_columns, columns;

    /* Deltas read the first and last frames in place of those outside the clip. With
     * `clamps_each_order`, so does each order read the deltas before it. */
    int64_t deltas, delta_window;
    bool clamps_each_order;

    /* Row r holds `stack` frames from r*step - left on, likewise clamped, each followed by its
     * deltas. A clip has (frames + slack)/step such rows. */
    int64_t stack, step, left, slack;

    void *mean, *std; /* [columns] in the working precision, or both NULL */

    int64_t pad_to; /* if not 0, rows are cut or appended up to this number */
    double pad_value;
} sqw_row_recipe;

sqw_status sqw_make_row_recipe(sqw_row_recipe *rows, const sqw_feature_settings *settings,
                               int64_t frame_columns, sqw_dtype precision);
void sqw_release_row_recipe(sqw_row_recipe *rows);

/* The rule for the number of rows, from that for the number of frames. */
sqw_axis_rule sqw_row_rule(const sqw_row_recipe *rows, sqw_axis_rule frames);

/* Before any are cut or appended. */
static inline int64_t sqw_stacked_rows(const sqw_row_recipe *rows, int64_t frames)
{
    return sqw_max(frames + rows->slack, 0) / rows->step;
}

/* How many frames to each side a frame's deltas read. */
static inline int64_t sqw_delta_reach(const sqw_row_recipe *rows)
{
    return rows->deltas * rows->delta_window;
}

/* The frames that one row reads. */
static inline int64_t sqw_row_span(const sqw_row_recipe *rows)
{
    return rows->stack + 2 * sqw_delta_reach(rows);
}

#endif
