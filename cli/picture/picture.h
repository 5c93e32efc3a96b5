/* Heatmaps over time, with labelled axes and a colour bar, as a PNG file. */
#ifndef SEQWAVE_CLI_PICTURE_H
#define SEQWAVE_CLI_PICTURE_H

#include "picture/heatmap.h"

typedef struct picture_axes {
    double seconds_per_frame;
    double units_per_band;
    const char *band_label;
    const char *value_label;
    /* 20 for magnitudes and 10 for powers, which are shown in dB down to 80 under the largest;
     * 0 shows values as they are. */
    double decibels;
    /* Of a ragged batch, whose boundaries are marked; or 0 and NULL. */
    int64_t sequences;
    const int64_t *offsets;
} picture_axes;

/* Draws `count` panels, one under another. */
bool picture_save(const heatmap *maps, const picture_axes *axes, int count, const char *path);

#endif
