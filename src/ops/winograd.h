/* Winograd's minimal filtering: which form a convolution takes, if any.
 *
 * F(m, r) makes m outputs of an r-tap filter from m + r - 1 = 8 products, where the direct method
 * needs m*r. The m outputs are a tile. A longer filter is cut into pieces of r taps, whose products
 * are summed before the output transform.
 *
 * A piece's taps must be as far apart in the input as a tile's outputs are. So with a dilation, a
 * tile takes every `spacing`th output row, and with a stride, a piece takes every `phases`th tap.
 */
#ifndef SQW_OPS_WINOGRAD_H
#define SQW_OPS_WINOGRAD_H

#include "math/taps.h"

enum { SQW_POINTS = 8, SQW_MAX_TILE_ROWS = 7, SQW_MAX_PIECE_TAPS = 5 };

typedef struct sqw_winograd_form {
    int m, r; /* 0 if the direct method is quicker */
    int64_t taps, spacing, phases;
    /* The full pieces, of r taps, come first. The others are zero at the last point, infinity, and
     * so cost one product less. */
    int64_t pieces, full_pieces;
} sqw_winograd_form;

/* `channels` and `filters` are those of one group. The choice decides the result's bits, so it
 * depends on nothing else. */
sqw_winograd_form sqw_choose_winograd(const sqw_taps *taps, int64_t channels, int64_t filters);

/* The output rows that `spacing` interleaved tiles cover. A stream returns whole periods. */
static inline int64_t sqw_tile_period(const sqw_winograd_form *form)
{
    return form->m ? form->m * form->spacing : 1;
}

/* A sequence of less than a period would leave its tiles too empty to pay. A stream has returned
 * nothing of such a sequence before its end, so it can make the same choice. */
static inline bool sqw_too_short_for_tiles(const sqw_winograd_form *form, int64_t rows)
{
    return rows < sqw_tile_period(form);
}

static inline int64_t sqw_piece_first_tap(const sqw_winograd_form *form, int64_t piece)
{
    return piece / form->phases * form->r * form->phases + piece % form->phases;
}

static inline int sqw_piece_taps(const sqw_winograd_form *form, int64_t piece)
{
    return (int)sqw_min(sqw_ceil_div(form->taps - sqw_piece_first_tap(form, piece), form->phases),
                        form->r);
}

#endif
