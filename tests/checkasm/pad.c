/* Padding has no tiers, so it is checked against a plain loop. */
#include "base/scalar.h"
#include "checkasm/checkasm.h"
#include "cpu/pad/mirror_pad.h"

static sqw_pad_axis pick_axis(int64_t typical_size, int64_t plain_stride, int64_t padded_stride)
{
    const int64_t size = pick(typical_size, 1, 20), before = pick(3, 0, 9), after = pick(3, 0, 9);
    return (sqw_pad_axis){size, before, after, plain_stride, padded_stride};
}

static void pad(variant v, const void *config)
{
    const bool backward = *(const bool *)config;
    const sqw_pad_mode mode = pick(0, 0, 1) ? SQW_PAD_SYMMETRIC : SQW_PAD_REFLECT;
    const int64_t width = pick(1, 1, 9), cell = width * v.size;
    const sqw_pad_axis x = pick_axis(128, cell, cell);
    const sqw_pad_axis y = pick_axis(64, x.size * cell, sqw_padded_size(&x) * cell);
    const int64_t plain_count = y.size * x.size * width;
    const int64_t padded_count = sqw_padded_size(&y) * sqw_padded_size(&x) * width;
    const int64_t count = backward ? plain_count : padded_count;
    char *from = random_scalars(v, backward ? padded_count : plain_count);
    char *to = poisoned_scalars(v, count), *expected = arena_array(count, (size_t)v.size);

    for (int64_t i = 0; i < padded_count; i++) {
        const int64_t row = sqw_pad_source(&y, mode, i / width / sqw_padded_size(&x));
        const int64_t column = sqw_pad_source(&x, mode, i / width % sqw_padded_size(&x));
        const int64_t source = (row * x.size + column) * width + i % width;
        char *sum = expected + (backward ? source : i) * v.size;
        const double term = sqw_read_scalar(from + (backward ? i : source) * v.size, v.dtype);
        sqw_write_scalar(sum, v.dtype, sqw_read_scalar(sum, v.dtype) + term);
    }
    check_output(v, expected, count);

    const sqw_pad_panel panel = {
        .geometry = {.plain = backward ? to : from,
                     .padded = backward ? from : to,
                     .mode = mode,
                     .cell_bytes = cell,
                     .rank = 2,
                     .axes = {y, x}},
        .rows = backward ? y.size : sqw_padded_size(&y),
        .cells = backward ? x.size : sqw_padded_size(&x),
    };
    sqw_pad_kernel *kernel =
        backward ? sqw_pad_backward_kernel(v.dtype) : sqw_pad_forward_kernel(cell);
    RUN_KERNEL(v, to, count, kernel(&panel));
}

void check_pad(void)
{
    check_untiered_kernel("pad", pad, &(bool){false});
    check_untiered_kernel("pad_backward", pad, &(bool){true});
}
