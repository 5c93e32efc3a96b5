/* Any number of frames reduced to a grid of bounded size. A cell keeps the largest of its values.
 */
#ifndef SEQWAVE_CLI_HEATMAP_H
#define SEQWAVE_CLI_HEATMAP_H

#include "base/memory.h"
#include "seqwave/tensor.h"

enum { HEATMAP_ROWS = 400, HEATMAP_COLUMNS = 2048 };

/* All zeros is an empty one. */
typedef struct heatmap {
    int64_t frames, bands;
    int halvings; /* a column holds 2^halvings frames */
    buffer cells; /* float [HEATMAP_COLUMNS][HEATMAP_ROWS]; NaN where nothing is known */
} heatmap;

/* Appends [frames, bands] of any floating type and strides. Complex values, or pairs on a third
 * axis, count by their magnitude. */
bool heatmap_add(heatmap *map, const sqw_tensor *values);
void heatmap_free(heatmap *map);

/* The largest value of the frames from `first` to `last`, in a row counted from the lowest band. */
float heatmap_at(const heatmap *map, int64_t first, int64_t last, int row);

#endif
