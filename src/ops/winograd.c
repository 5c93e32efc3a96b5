#include "ops/winograd.h"

enum {
    LEAST_CHANNELS = 8,
    LEAST_FILTERS = 16,
    MOST_SPACING = 1 << 20, /* a stream keeps a whole period */
    /* What a transform costs for each channel or filter, counted in products. */
    TRANSFORM_COST = 80,
};

static const double worthwhile = 0.8; /* of the direct method's cost */

static int64_t products(const sqw_winograd_form *form)
{
    return (SQW_POINTS - 1) * form->pieces + form->full_pieces;
}

/* The pieces whose first tap is below `limit`. */
static int64_t pieces_below(const sqw_winograd_form *form, int64_t limit)
{
    const int64_t round = form->r * form->phases;
    return limit > 0 ? limit / round * form->phases + sqw_min(limit % round, form->phases) : 0;
}

sqw_winograd_form sqw_choose_winograd(const sqw_taps *taps, int64_t channels, int64_t filters)
{
    const int64_t common = sqw_gcd(taps->stride, taps->dilation);
    sqw_winograd_form best = {0};
    sqw_winograd_form form = {
        .taps = taps->count, .spacing = taps->dilation / common, .phases = taps->stride / common};
    if (channels < LEAST_CHANNELS || filters < LEAST_FILTERS || form.phases >= form.taps ||
        form.spacing > MOST_SPACING)
        return best;

    const double weights = (double)channels * (double)filters;
    double least = worthwhile * weights * (double)form.taps;
    for (form.r = 2; form.r <= SQW_MAX_PIECE_TAPS; form.r++) {
        form.m = SQW_POINTS + 1 - form.r;
        form.pieces = pieces_below(&form, form.taps);
        form.full_pieces = pieces_below(&form, form.taps - (form.r - 1) * form.phases);
        const double transforms = (double)form.pieces * (double)channels + (double)filters;
        const double cost =
            (weights * (double)products(&form) + TRANSFORM_COST * transforms) / form.m;
        if (cost < least)
            least = cost, best = form;
    }
    return best;
}
