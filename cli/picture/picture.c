#include "picture/picture.h"

#include <math.h>
#include <stdio.h>

#include "picture/canvas.h"

enum { PLOT_WIDTH = 1000, PLOT_HEIGHT = HEATMAP_ROWS, BAR_WIDTH = 20, TICK = 6, GAP = 5 };
enum { LEFT = 110, RIGHT = 150, TOP = 20, BOTTOM = 64, PANEL = TOP + PLOT_HEIGHT + BOTTOM };
enum { DECIBELS_SHOWN = 80, NO_VALUE = 0x808080 };

typedef struct range {
    double low, high;
} range;

typedef enum side { BELOW, ON_LEFT, ON_RIGHT } side;

/* Magma (CC0, by Nathaniel Smith and Stefan van der Walt): lightness rises evenly with the value.
 */
static uint32_t colour_of(double fraction)
{
    static const uint32_t stops[] = {0x000003, 0x0A0722, 0x1C1046, 0x350F6A, 0x50127B, 0x691C80,
                                     0x822581, 0x9C2E7F, 0xB63679, 0xD0416F, 0xE65162, 0xF56A5B,
                                     0xFB8861, 0xFEA671, 0xFEC488, 0xFDE1A3, 0xFBFCBF};
    if (isnan(fraction))
        return NO_VALUE;
    const size_t intervals = COUNT_OF(stops) - 1;
    const double place = fmin(fmax(fraction, 0), 0.99999) * (double)intervals;
    const size_t stop = (size_t)place;
    uint32_t colour = 0;
    for (int shift = 0; shift < 24; shift += 8) {
        const double from = stops[stop] >> shift & 0xFF, to = stops[stop + 1] >> shift & 0xFF;
        colour |= (uint32_t)lround(from + (to - from) * (place - (double)stop)) << shift;
    }
    return colour;
}

static double shown_value(const heatmap *map, const picture_axes *axes, int x, int row)
{
    const int64_t first = x * map->frames / PLOT_WIDTH, next = (x + 1) * map->frames / PLOT_WIDTH;
    const double value = heatmap_at(map, first, next > first ? next - 1 : first, row);
    return axes->decibels > 0 ? axes->decibels * log10(value) : value;
}

static range value_range(const heatmap *map, const picture_axes *axes)
{
    range found = {INFINITY, -INFINITY};
    for (int x = 0; x < PLOT_WIDTH; x++)
        for (int row = 0; row < PLOT_HEIGHT; row++) {
            const double value = shown_value(map, axes, x, row);
            if (isfinite(value))
                found = (range){fmin(found.low, value), fmax(found.high, value)};
        }
    if (found.low > found.high)
        found.low = found.high = 0;
    if (axes->decibels > 0)
        found.low = found.high - DECIBELS_SHOWN;
    else if (found.low == found.high)
        found.high += fmax(1, fabs(found.high));
    return found;
}

/* 1, 2 or 5 times a power of ten, giving at most ten intervals. */
static double tick_step(range span)
{
    const double min_step = (span.high - span.low) / 10, unit = pow(10, floor(log10(min_step)));
    static const double multiples[] = {1, 2, 5};
    for (size_t i = 0; i < COUNT_OF(multiples); i++)
        if (multiples[i] * unit >= min_step)
            return multiples[i] * unit;
    return 10 * unit;
}

/* (x, y) is the low end of the axis. */
static void draw_ticks(canvas *image, int x, int y, side where, range span)
{
    if (span.high <= span.low)
        return;
    const double step = tick_step(span), first = ceil(span.low / step);
    const int length = (where == BELOW ? PLOT_WIDTH : PLOT_HEIGHT) - 1;
    for (int i = 0; i <= 10 && (first + i) * step <= span.high; i++) {
        const double value = (first + i) * step;
        const int along = (int)lround((value - span.low) / (span.high - span.low) * length);
        char label[32];
        const int label_offset =
            snprintf(label, sizeof label, "%g", value) * LETTER_WIDTH / 2 + TICK + GAP;
        if (where == BELOW) {
            canvas_fill(image, x + along, y, 1, TICK, BLACK);
            canvas_text(image, x + along, y + TICK + GAP + LETTER_HEIGHT / 2, label, false);
        } else {
            canvas_fill(image, where == ON_LEFT ? x - TICK : x, y - along, TICK, 1, BLACK);
            canvas_text(image, where == ON_LEFT ? x - label_offset : x + label_offset, y - along,
                        label, false);
        }
    }
}

static void draw_values(canvas *image, int top, const heatmap *map, const picture_axes *axes,
                        range values)
{
    canvas_fill(image, LEFT - 1, top - 1, PLOT_WIDTH + 2, PLOT_HEIGHT + 2, BLACK);
    for (int x = 0; x < PLOT_WIDTH; x++)
        for (int row = 0; row < PLOT_HEIGHT; row++) {
            const double value = shown_value(map, axes, x, row);
            canvas_fill(image, LEFT + x, top + PLOT_HEIGHT - 1 - row, 1, 1,
                        colour_of((value - values.low) / (values.high - values.low)));
        }
    const bool room_for_marks = axes->sequences <= PLOT_WIDTH / 5 && map->frames;
    for (int64_t i = 1; room_for_marks && i < axes->sequences; i++)
        canvas_fill(image, LEFT + (int)(axes->offsets[i] * PLOT_WIDTH / map->frames), top, 1,
                    PLOT_HEIGHT, WHITE);
}

static void draw_panel(canvas *image, int top, const heatmap *map, const picture_axes *axes)
{
    const int bottom = top + PLOT_HEIGHT - 1, middle = top + PLOT_HEIGHT / 2;
    const range values = value_range(map, axes);
    draw_values(image, top, map, axes, values);

    draw_ticks(image, LEFT, bottom + 1, BELOW,
               (range){0, (double)map->frames * axes->seconds_per_frame});
    canvas_text(image, LEFT + PLOT_WIDTH / 2, bottom + BOTTOM - LETTER_HEIGHT - GAP, "time (s)",
                false);

    const double unit = axes->units_per_band; /* a band's value lies at its middle */
    draw_ticks(image, LEFT, bottom, ON_LEFT, (range){-unit / 2, ((double)map->bands - 0.5) * unit});
    canvas_text(image, LETTER_HEIGHT, middle, axes->band_label, true);

    const int bar = LEFT + PLOT_WIDTH + BAR_WIDTH;
    canvas_fill(image, bar - 1, top - 1, BAR_WIDTH + 2, PLOT_HEIGHT + 2, BLACK);
    for (int row = 0; row < PLOT_HEIGHT; row++)
        canvas_fill(image, bar, bottom - row, BAR_WIDTH, 1, colour_of(row / (PLOT_HEIGHT - 1.0)));
    draw_ticks(image, bar + BAR_WIDTH, bottom, ON_RIGHT, values);
    canvas_text(image, image->width - LETTER_HEIGHT - GAP, middle, axes->value_label, true);
}

bool picture_save(const heatmap *maps, const picture_axes *axes, int count, const char *path)
{
    canvas image;
    if (!canvas_create(&image, LEFT + PLOT_WIDTH + RIGHT, count * PANEL))
        return false;
    for (int i = 0; i < count; i++)
        draw_panel(&image, i * PANEL + TOP, &maps[i], &axes[i]);
    const bool ok = canvas_save(&image, path);
    canvas_free(&image);
    return ok;
}
