#include "cpu/spectral/clip_gradient.h"

#include "base/scalar.h"

/* What one column's gradient needs from the whole clip. */
typedef struct sqw_column_sums {
    sqw_statistics statistics;
    double gradient, correlation;
} column_sums;

sqw_clip_gradient_memory sqw_take_clip_gradient_memory(sqw_arena *arena, const sqw_recipe *recipe)
{
    sqw_clip_summary *summary = sqw_arena_take(arena, sqw_summary_bytes(recipe), 1);
    return (sqw_clip_gradient_memory){
        summary, sqw_arena_take(arena, recipe->frame_columns, sizeof(column_sums))};
}

static char *address_of(const sqw_batch *clip, int64_t frame, int64_t column)
{
    return clip->data + frame * clip->row_stride + column * clip->column_stride;
}

static double value_at(const sqw_batch *clip, int64_t frame, int64_t column)
{
    return sqw_read_scalar(address_of(clip, frame, column), clip->dtype);
}

sqw_peak sqw_find_peak(const sqw_batch *values)
{
    sqw_peak peak = {-INFINITY, 0, 0};
    for (int64_t frame = 0; frame < values->length; frame++) {
        for (int64_t column = 0; column < values->columns; column++) {
            const double value = value_at(values, frame, column);
            if (value > peak.value)
                peak.frame = frame, peak.column = column;
            peak.value = sqw_higher(peak.value, value);
        }
    }
    return peak;
}

static void sum_columns(const sqw_recipe *recipe, const sqw_batch *values,
                        const sqw_batch *gradient, double least, sqw_clip_gradient_memory memory)
{
    for (int64_t column = 0; column < values->columns; column++)
        memory.sums[column] =
            (column_sums){.statistics = sqw_statistics_of(
                              recipe, sqw_moments_of(memory.summary)[column], values->length)};
    for (int64_t frame = 0; frame < values->length; frame++) {
        for (int64_t column = 0; column < values->columns; column++) {
            column_sums *sums = &memory.sums[column];
            const double g = value_at(gradient, frame, column);
            const double value = sqw_higher(value_at(values, frame, column), least);
            sums->gradient += g;
            sums->correlation += g * (value - sums->statistics.normaliser.centre);
        }
    }
}

void sqw_clip_gradient(const sqw_recipe *recipe, const sqw_spectral_kernels *kernels,
                       const sqw_batch *values, const sqw_batch *gradient, const sqw_batch *to,
                       sqw_clip_gradient_memory memory)
{
    const sqw_peak peak = sqw_needs_peak(recipe) ? sqw_find_peak(values) : (sqw_peak){0};
    double least = sqw_range_floor(recipe, peak.value);
    if (values->dtype == SQW_FLOAT32)
        least = (float)least;
    if (recipe->normalises) {
        *memory.summary = (sqw_clip_summary){0};
        kernels->add_moments(values, least, memory.summary);
        sum_columns(recipe, values, gradient, least, memory);
    }

    /* Values raised to the floor pass their gradient to the peak. So, negated, do all values that
     * are counted from it. */
    double through_floor = 0, total = 0;
    for (int64_t frame = 0; frame < values->length; frame++) {
        for (int64_t column = 0; column < values->columns; column++) {
            const double value = value_at(values, frame, column);
            double g = value_at(gradient, frame, column);
            if (recipe->normalises) {
                const column_sums *sums = &memory.sums[column];
                g = sqw_normalised_backward(recipe, g, sqw_higher(value, least), sums->statistics,
                                            values->length, sums->gradient, sums->correlation);
            }
            through_floor += value < least ? g : 0;
            total += g;
            sqw_write_scalar(address_of(to, frame, column), to->dtype, value < least ? 0 : g);
        }
    }
    if (sqw_needs_peak(recipe))
        sqw_write_scalar(address_of(to, peak.frame, peak.column), to->dtype,
                         value_at(to, peak.frame, peak.column) +
                             through_floor * recipe->peak_ratio -
                             (recipe->counts_from_peak ? total : 0));
}
