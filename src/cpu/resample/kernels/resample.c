/* The banded product of cpu/resample/kernels.h. */
#include <assert.h>

#include "cpu/dispatch.h"
#include "cpu/resample/kernels.h"
#include "cpu/simd/partial.h"
#include "math/samples.h"

enum { MR = VECTOR_REGISTERS >= 32 ? 8 : 6, VECTORS = 2, NR = VECTORS * LANES };
static_assert((int)NR <= (int)SQW_MAX_PANEL, "the series have no margin for so wide a panel");

/* The Chebyshev polynomials at each lane's phase. */
static void evaluate_basis(const sqw_polyphase *filter, const double phases[LANES],
                           real basis[SQW_MAX_TERMS][LANES])
{
    const double middle = (double)sqw_max(filter->up - 1, 1) / 2;
    double x[LANES], value[LANES], before[LANES];
    for (int lane = 0; lane < LANES; lane++) {
        x[lane] = before[lane] = phases[lane] / middle - 1;
        value[lane] = 1;
    }
    for (int d = 0; d < filter->terms; d++) {
        for (int lane = 0; lane < LANES; lane++) {
            const double next = 2 * x[lane] * value[lane] - before[lane];
            basis[d][lane] = (real)value[lane];
            before[lane] = value[lane];
            value[lane] = next;
        }
    }
}

/* Writes LANES columns of a panel, for the outputs from `first` on. Row 0 is input `top`. */
static void pack_columns(const sqw_band *band, int64_t first, int64_t top, real *panel)
{
    const sqw_polyphase *filter = band->filter;
    const real *series[LANES];
    double phases[LANES];
    int64_t surplus[LANES]; /* the row of a last tap that lies beyond the reach, or -1 */
    for (int lane = 0; lane < LANES; lane++) {
        const int64_t input = sqw_first_input(filter, first + lane);
        const int64_t phase = input * filter->up - (first + lane) * filter->down + filter->reach;
        const bool lacks_last = phase + (filter->taps - 1) * filter->up > 2 * filter->reach;
        surplus[lane] = lacks_last ? input - top + filter->taps - 1 : -1;
        series[lane] = (const real *)filter->series + filter->margin - (input - top);
        phases[lane] = (double)phase;
    }
    real basis[SQW_MAX_TERMS][LANES];
    evaluate_basis(filter, phases, basis);

    /* Not fused, so that every tier has the same taps. The smallest terms come first. */
    for (int64_t k = 0; k < band->depth; k += LANES) {
        vec taps[LANES] = {0};
        for (int d = filter->terms - 1; d >= 0; d--) {
            UNROLL
            for (int lane = 0; lane < LANES; lane++)
                taps[lane] += vset(basis[d][lane]) * vload(series[lane] + d * filter->stride + k);
        }
        vtranspose(taps);
        UNROLL
        for (int row = 0; row < LANES; row++)
            vstore(panel + (k + row) * NR, taps[row]);
    }
    for (int lane = 0; lane < LANES; lane++)
        if (surplus[lane] >= 0)
            panel[surplus[lane] * NR + lane] = 0;
}

static void pack(const sqw_band *band, int64_t first, void *panel)
{
    assert(band->panel_size >= sqw_round_up(band->depth, LANES) * NR);

    const int64_t top = sqw_first_input(band->filter, first);
    for (int column = 0; column < NR; column += LANES)
        pack_columns(band, first + column, top, (real *)panel + column);
}

SQW_INLINE void multiply_tile(const sqw_band *band, const real *panel, const real *inputs,
                              real *outputs, int rows, bool masked)
{
    const int64_t advance = band->advance, period = band->period;
    vec sums[MR][VECTORS] = {0};
    for (const real *end = inputs + band->depth; inputs < end; inputs++, panel += NR) {
        vec taps[VECTORS];
        UNROLL
        for (int v = 0; v < VECTORS; v++)
            taps[v] = vin_register(vload(panel + v * LANES));
        UNROLL
        for (int row = 0; row < rows; row++) {
            const vec sample = vset(inputs[row * advance]);
            UNROLL
            for (int v = 0; v < VECTORS; v++) {
                const vec read =
                    masked ? vselect(vequal(taps[v], vset(0)), vset(0), sample) : sample;
                sums[row][v] = vfma(read, taps[v], sums[row][v]);
            }
        }
    }
    /* A zero tap can turn a sum of -0 into 0, so every -0 is turned. */
    UNROLL
    for (int row = 0; row < rows; row++) {
        UNROLL
        for (int v = 0; v < VECTORS; v++)
            vstore(outputs + row * period + v * LANES, sums[row][v] + vset(0));
    }
}

SQW_INLINE void multiply_panel(const sqw_band *band, const real *panel, const real *inputs,
                               real *outputs, int64_t rows, bool masked)
{
    const int tile_rows = masked ? MR / 2 : MR; /* the masks need registers too */
    int64_t row = 0;
    for (; row + tile_rows <= rows; row += tile_rows)
        multiply_tile(band, panel, inputs + row * band->advance, outputs + row * band->period,
                      tile_rows, masked);
    UNROLL
    for (int rest = 1; rest < tile_rows; rest++)
        if (rows - row == rest)
            multiply_tile(band, panel, inputs + row * band->advance, outputs + row * band->period,
                          rest, masked);
}

/* A period's last panel may reach into the next period, where it writes the same values. */
static void multiply(const sqw_band *band, const sqw_band_block *block, bool masked)
{
    const int64_t first = block->first, top = sqw_first_input(band->filter, first);
    int64_t column = sqw_column_of(band, first);
    assert(column % NR == 0);

    for (int64_t j = first; j < sqw_min(block->end, first + band->period);) {
        const real *panel = block->spare_panel;
        if (band->panels)
            panel = (const real *)band->panels + column / NR * band->panel_size;
        else
            pack(band, column, block->spare_panel);

        const real *inputs = (const real *)block->inputs + (sqw_first_input(band->filter, j) - top);
        real *outputs = (real *)block->outputs + (j - first);
        const int64_t rows = sqw_ceil_div(block->end - j, band->period);
        if (masked)
            multiply_panel(band, panel, inputs, outputs, rows, true);
        else
            multiply_panel(band, panel, inputs, outputs, rows, false);

        const int64_t width = sqw_min(NR, band->period - column);
        j += width;
        column = column + width == band->period ? 0 : column + width;
    }
}

static const void *read_samples(const sqw_batch *from, sqw_span span, void *staging)
{
    const int64_t first = span.first, end = first + span.count;
    const int64_t low = sqw_clamp(sqw_origin(from, span.sequence), first, end);
    const int64_t high = sqw_clamp(sqw_length(from, span.sequence), low, end), count = high - low;
    const char *data = count ? sqw_row(from, span.sequence, low) : NULL;
    const bool is_plain = from->dtype == REAL_DTYPE && from->row_stride == REAL_BYTES;
    if (is_plain && count == span.count)
        return data;

    real *to = (real *)staging + (low - first);
    memset(staging, 0, (size_t)(low - first) * sizeof(real));
    memset(to + count, 0, (size_t)(end - high) * sizeof(real));
    if (is_plain && count) {
        memcpy(to, data, (size_t)count * sizeof(real));
    } else if (from->dtype == SQW_INT16 && from->row_stride == sizeof(int16_t)) {
        for (int64_t i = 0; i < count; i++)
            to[i] = read_real((const int16_t *)data + i, SQW_INT16);
    } else {
        for (int64_t i = 0; i < count; i++)
            to[i] = read_real(data + i * from->row_stride, from->dtype);
    }
    return staging;
}

/* 0 for a finite number, and otherwise a NaN. */
SQW_INLINE vint nan_bits(vec value)
{
    return vbits(value * vset(0) + vset(0));
}

static bool write_samples(const sqw_batch *to, sqw_span span, const void *samples)
{
    const real *from = samples;
    char *data = sqw_row(to, span.sequence, span.first);
    const int64_t stride = to->row_stride;
    vint nans = {0};
    int64_t i = 0;
    for (; stride == REAL_BYTES && i + LANES <= span.count; i += LANES) {
        const vec value = vload(from + i);
        vstore((real *)data + i, value);
        nans |= nan_bits(value);
    }
    for (; i < span.count; i += LANES) {
        const vec value = load_up_to(from + i, span.count - i);
        store_strided(data + i * stride, stride, value, span.count - i);
        nans |= nan_bits(value);
    }
    real_bits any = 0;
    for (int lane = 0; lane < LANES; lane++)
        any |= nans[lane];
    return !any;
}

const sqw_resample_kernels KERNEL_TABLE(resample) = {
    MR, NR, pack, multiply, read_samples, write_samples,
};
