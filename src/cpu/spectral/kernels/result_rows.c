/* From a tile of frames to rows of the result, as ops/feature_rows.h describes them, and back.
 *
 * Frames are rows here, so a delta is one flat loop over a plane, and stacking is copying. */
#include <assert.h>

#include "base/scalar.h"
#include "cpu/spectral/kernels/block.h"

static real *frame_at(const sqw_row_recipe *recipe, const sqw_frame_tile *tile, int64_t order,
                      int64_t frame)
{
    return (real *)tile->planes +
           (order * tile->count + frame - tile->first) * recipe->frame_columns;
}

static int64_t nearest_in_clip(const sqw_frame_tile *tile, int64_t frame)
{
    return sqw_clamp(frame, 0, tile->frames - 1);
}

static int64_t stacked_frame(const sqw_row_recipe *recipe, const sqw_frame_tile *tile, int64_t row,
                             int64_t place)
{
    return nearest_in_clip(tile, row * recipe->step - recipe->left + place);
}

/* Each order of deltas covers a window less at both ends of the tile than the one before. */
static sqw_span frames_of_order(const sqw_row_recipe *recipe, const sqw_frame_tile *tile,
                                int64_t order)
{
    const int64_t margin = order * recipe->delta_window;
    return (sqw_span){0, tile->first + margin, tile->count - 2 * margin};
}

static bool is_clamped(const sqw_row_recipe *recipe, int64_t order)
{
    return order == 0 || recipe->clamps_each_order;
}

/* Of the difference of the frames j after and j before, in a least-squares slope. */
static real delta_weight(const sqw_row_recipe *recipe, int64_t j)
{
    const int64_t n = recipe->delta_window;
    return (real)((double)(3 * j) / (double)(n * (n + 1) * (2 * n + 1)));
}

static void repeat_edges(const sqw_row_recipe *recipe, const sqw_frame_tile *tile, int64_t order)
{
    const sqw_span span = frames_of_order(recipe, tile, order);
    for (int64_t frame = span.first; frame < span.first + span.count; frame++)
        if (frame != nearest_in_clip(tile, frame))
            memcpy(frame_at(recipe, tile, order, frame),
                   frame_at(recipe, tile, order, nearest_in_clip(tile, frame)),
                   (size_t)recipe->frame_columns * sizeof(real));
}

static void compute_deltas(const sqw_row_recipe *recipe, const sqw_frame_tile *tile, int64_t order)
{
    const sqw_span span = frames_of_order(recipe, tile, order);
    const real *from = frame_at(recipe, tile, order - 1, span.first);
    real *restrict to = frame_at(recipe, tile, order, span.first);
    const int64_t count = span.count * recipe->frame_columns;
    memset(to, 0, (size_t)count * sizeof(real));
    for (int64_t j = 1; j <= recipe->delta_window; j++) {
        const int64_t apart = j * recipe->frame_columns;
        const real weight = delta_weight(recipe, j);
        for (int64_t i = 0; i < count; i++)
            to[i] += weight * (from[i + apart] - from[i - apart]);
    }
}

static void gather_row(const sqw_row_recipe *recipe, const sqw_frame_tile *tile, int64_t row,
                       real *restrict to)
{
    if (row >= sqw_stacked_rows(recipe, tile->frames)) {
        for (int64_t i = 0; i < recipe->columns; i++)
            to[i] = (real)recipe->pad_value;
        return;
    }
    real *next = to;
    for (int64_t place = 0; place < recipe->stack; place++)
        for (int64_t order = 0; order <= recipe->deltas; order++, next += recipe->frame_columns)
            memcpy(next, frame_at(recipe, tile, order, stacked_frame(recipe, tile, row, place)),
                   (size_t)recipe->frame_columns * sizeof(real));
    const real *mean = recipe->mean, *std = recipe->std;
    for (int64_t i = 0; mean && i < recipe->columns; i++)
        to[i] = (to[i] - mean[i]) / std[i];
}

void write_result_rows(const sqw_row_recipe *recipe, const sqw_frame_tile *tile, int64_t first,
                       const sqw_batch *to, void *scratch)
{
    assert(to->sequences == 1 && to->columns == recipe->columns);

    for (int64_t order = 1; tile->count && order <= recipe->deltas; order++) {
        if (is_clamped(recipe, order - 1))
            repeat_edges(recipe, tile, order - 1);
        compute_deltas(recipe, tile, order);
    }
    if (to->dtype == REAL_DTYPE && to->column_stride == REAL_BYTES) {
        for (int64_t row = 0; row < to->rows; row++)
            gather_row(recipe, tile, first + row, (real *)sqw_row(to, 0, row));
        return;
    }
    /* Any other layout or type is reached through a block. */
    vec *block = (vec *)scratch + recipe->columns;
    sqw_batch gathered = sqw_batch_like(to, scratch, REAL_DTYPE, recipe->columns);
    prefetch_queue nothing = {0};
    sqw_walk walk = sqw_walk_rows(to, 0, to->rows);
    for (lane_map map; next_block(&walk, &map);) {
        gathered.origin = map.spans[0].first;
        for (int64_t row = gathered.origin; row < gathered.origin + map.used; row++)
            gather_row(recipe, tile, first + row, (real *)sqw_row(&gathered, 0, row));
        load_values(&gathered, &map, block, &nothing);
        store_values(to, &map, block);
    }
}

static void scatter_row(const sqw_row_recipe *recipe, const sqw_frame_tile *tile,
                        const sqw_batch *gradient, int64_t row)
{
    const char *from = sqw_row(gradient, 0, row);
    const real *std = recipe->std;
    int64_t column = 0;
    for (int64_t place = 0; place < recipe->stack; place++) {
        for (int64_t order = 0; order <= recipe->deltas; order++) {
            real *to = frame_at(recipe, tile, order, stacked_frame(recipe, tile, row, place));
            for (int64_t i = 0; i < recipe->frame_columns; i++, column++) {
                const real value =
                    (real)sqw_read_scalar(from + column * gradient->column_stride, gradient->dtype);
                to[i] += std ? value / std[column] : value;
            }
        }
    }
}

static void deltas_backward(const sqw_row_recipe *recipe, const sqw_frame_tile *tile, int64_t order)
{
    const sqw_span span = frames_of_order(recipe, tile, order);
    const real *restrict from = frame_at(recipe, tile, order, span.first);
    real *to = frame_at(recipe, tile, order - 1, span.first);
    for (int64_t j = -recipe->delta_window; j <= recipe->delta_window; j++) {
        const real weight = delta_weight(recipe, j);
        for (int64_t i = 0; j && i < span.count * recipe->frame_columns; i++)
            to[i + j * recipe->frame_columns] += weight * from[i];
    }
}

static void edges_backward(const sqw_row_recipe *recipe, const sqw_frame_tile *tile, int64_t order)
{
    const sqw_span span = frames_of_order(recipe, tile, order);
    for (int64_t frame = span.first; frame < span.first + span.count; frame++) {
        real *copy = frame_at(recipe, tile, order, frame);
        real *edge = frame_at(recipe, tile, order, nearest_in_clip(tile, frame));
        for (int64_t i = 0; copy != edge && i < recipe->frame_columns; i++) {
            edge[i] += copy[i];
            copy[i] = 0;
        }
    }
}

void result_rows_backward(const sqw_row_recipe *recipe, const sqw_batch *gradient,
                          const sqw_frame_tile *tile)
{
    assert(gradient->sequences == 1 && gradient->columns == recipe->columns);
    assert(tile->frames > 0 && tile->count == tile->frames + 2 * sqw_delta_reach(recipe));

    memset(tile->planes, 0,
           (size_t)((recipe->deltas + 1) * tile->count * recipe->frame_columns) * sizeof(real));
    for (int64_t row = 0; row < sqw_min(gradient->rows, sqw_stacked_rows(recipe, tile->frames));
         row++)
        scatter_row(recipe, tile, gradient, row);
    for (int64_t order = recipe->deltas; order > 0; order--) {
        deltas_backward(recipe, tile, order);
        if (is_clamped(recipe, order - 1))
            edges_backward(recipe, tile, order - 1);
    }
}
