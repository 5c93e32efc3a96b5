/* Depthwise convolution, with a channel per lane. */
#include "cpu/conv_kernels.h"
#include "cpu/dispatch.h"
#include "cpu/kernels/columns.h"
#include "math/elementary.h"

enum { TILE_ROWS = 8 };

SQW_INLINE void convolve_tile(const sqw_filter_bank *bank, const sqw_conv_block *block, int64_t row,
                              int64_t channel, int64_t width)
{
    const real *weights = (const real *)bank->weights + channel * bank->shape.taps;
    vec sums[TILE_ROWS];
    int64_t starts[TILE_ROWS];
    UNROLL
    for (int i = 0; i < TILE_ROWS; i++) {
        sums[i] = load_up_to((const real *)bank->bias + channel, width);
        starts[i] = block->starts[sqw_min(row + i, block->rows - 1)];
    }
    for (int64_t tap = 0; tap < bank->shape.taps; tap++) {
        const char *const *line = block->line + tap * block->tap_step;
        const vec w = vload(weights + tap * LANES);
        UNROLL
        for (int i = 0; i < TILE_ROWS; i++)
            sums[i] = vfma(load_up_to((const real *)line[starts[i]] + channel, width), w, sums[i]);
    }
    UNROLL
    for (int i = 0; i < TILE_ROWS; i++)
        if (row + i < block->rows)
            store_up_to((real *)block->targets[row + i] + channel,
                        bank->ending == SQW_CONV_RELU ? vat_least(sums[i], vset(0)) : sums[i],
                        width);
}

static void convolve(const sqw_filter_bank *bank, const sqw_conv_block *block, char *scratch)
{
    (void)scratch;
    const int64_t channels = bank->shape.groups;
    for (int64_t row = 0; row < block->rows; row += TILE_ROWS) {
        int64_t channel = 0;
        for (; channel + LANES <= channels; channel += LANES)
            convolve_tile(bank, block, row, channel, LANES);
        if (channel < channels)
            convolve_tile(bank, block, row, channel, channels - channel);
    }
}

static void correlate(const sqw_filter_shape *shape, const sqw_conv_block *block, char *sums,
                      int64_t first, int64_t end)
{
    for (int64_t channel = first; channel < end; channel += LANES) {
        for (int64_t tap = 0; tap < shape->taps; tap++) {
            vec sum = vset(0);
            for (int64_t row = 0; row < block->rows; row++) {
                const real *input =
                    (const real *)block->line[block->starts[row] + tap * block->tap_step];
                sum = vfma(load_up_to(input + channel, end - channel),
                           load_up_to((const real *)block->targets[row] + channel, end - channel),
                           sum);
            }
            real *to = (real *)sums + (tap * shape->groups + channel);
            store_up_to(to, sum + load_up_to(to, end - channel), end - channel);
        }
    }
}

const sqw_conv_method KERNEL_TABLE(depthwise) = {LANES, LANES, NULL, convolve, correlate};
