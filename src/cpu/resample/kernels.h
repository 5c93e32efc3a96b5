/* What resample's engine asks of its kernels.
 *
 * Resampling is a product with a banded matrix. A panel holds the taps of nr neighbouring outputs
 * as [depth][nr], with zeros where an output does not read an input. The phases repeat after a
 * period of outputs, so a panel serves one row of the product in each period.
 *
 * An output is one chain of multiply-adds in the order of its inputs. Zero taps leave the chain as
 * it is, so no bit depends on nr, on the period or on where a block starts. */
#ifndef SQW_CPU_RESAMPLE_KERNELS_H
#define SQW_CPU_RESAMPLE_KERNELS_H

#include "base/batch.h"
#include "ops/polyphase.h"

/* A filter as one tier runs it. */
typedef struct sqw_band {
    const sqw_polyphase *filter;
    int64_t period, advance; /* outputs and inputs from one row to the next */
    int64_t depth;           /* inputs under a panel */
    int64_t panel_size;      /* in reals */
    void *panels;            /* those of one period, or NULL if each is packed when it is needed */
} sqw_band;

/* The outputs from `first`, where a panel starts, to `end` - 1. `inputs` starts at the first that
 * they read. Whole panels are computed, so nr - 1 more outputs may be written. */
typedef struct sqw_band_block {
    int64_t first, end;
    const void *inputs;
    void *outputs;
    void *spare_panel; /* for a band without panels */
} sqw_band_block;

typedef struct sqw_resample_kernels {
    int mr, nr; /* rows and outputs of a register tile */

    /* Writes the panel of the outputs from `first` on. */
    void (*pack)(const sqw_band *band, int64_t first, void *panel);

    /* With `masked`, a zero tap does not read its input, which matters if that is not finite. */
    void (*multiply)(const sqw_band *band, const sqw_band_block *block, bool masked);

    /* Returns the samples of a span, with zeros outside the clip. They are copied to `staging`
     * unless they can be read where they are. */
    const void *(*read)(const sqw_batch *from, sqw_span span, void *staging);

    /* Returns whether all the samples were finite. */
    bool (*write)(const sqw_batch *to, sqw_span span, const void *samples);
} sqw_resample_kernels;

/* An output's place in its period. Between two stages, outputs may have negative numbers. */
SQW_INLINE int64_t sqw_column_of(const sqw_band *band, int64_t output)
{
    return output - sqw_floor_div(output, band->period) * band->period;
}

#endif
