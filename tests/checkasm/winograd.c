/* The kernels of Winograd's method, on one block of tiles. What passes between them is laid out
 * differently on each tier, so they are checked together. */
#include "checkasm/checkasm.h"
#include "cpu/conv/convolver.h"
#include "cpu/conv/winograd_kernels.h"

enum { MOST_TILES = 30 };

static const sqw_winograd_kernels *kernels_for(variant v)
{
    sqw_conv_kernels kernels;
    require(sqw_choose_conv_kernels(v.dtype, &kernels));
    return kernels.winograd;
}

typedef struct layer {
    const sqw_winograd_kernels *kernels;
    sqw_winograd_form form;
    int64_t channels, filters, tile_count;
    sqw_tile tiles[MOST_TILES];
    sqw_matrix_view taps;
    char *bias, *zeros, *output;
    char *weights, *inputs, *sums; /* transformed */
    int64_t point_stride;
} layer;

static void point_tiles(variant v, layer *l)
{
    const int64_t rows = l->tile_count * l->form.m, positions = rows + l->form.r - 1;
    const char *input = random_scalars(v, positions * l->channels);
    const char **inputs = arena_array(positions, sizeof *inputs);
    char **outputs = arena_array(rows, sizeof *outputs);
    l->output = poisoned_scalars(v, rows * l->filters);
    for (int64_t i = 0; i < positions; i++)
        inputs[i] = input + i * l->channels * v.size;
    for (int64_t i = 0; i < rows; i++)
        outputs[i] = l->output + i * l->filters * v.size;
    for (int64_t t = 0; t < l->tile_count; t++)
        l->tiles[t] = (sqw_tile){inputs + t * l->form.m, outputs + t * l->form.m, 1, false};
}

static layer set_up(variant v)
{
    layer l = {.kernels = kernels_for(v)};
    const int r = (int)pick(3, 2, SQW_MAX_PIECE_TAPS);
    l.form = (sqw_winograd_form){.m = SQW_POINTS + 1 - r,
                                 .r = r,
                                 .taps = r,
                                 .spacing = 1,
                                 .phases = 1,
                                 .pieces = 1,
                                 .full_pieces = 1};
    l.channels = pick(128, 1, SQW_WINOGRAD_KC);
    l.filters = pick(64, 1, 70);
    l.tile_count = 2 * pick(12, 1, MOST_TILES / 2);
    point_tiles(v, &l);
    l.taps = (sqw_matrix_view){random_scalars(v, r * l.channels * l.filters), l.filters * v.size,
                               v.size};
    l.bias = random_scalars(v, l.filters);
    l.zeros = memset(aligned_scratch(l.channels * v.size), 0, (size_t)(l.channels * v.size));
    l.point_stride = l.tile_count * SQW_TILE_PITCH * v.size;
    l.inputs = aligned_scratch(SQW_POINTS * l.point_stride);
    l.weights =
        aligned_scratch(SQW_POINTS * l.channels * sqw_round_up(l.filters, l.kernels->nr) * v.size);
    l.sums = aligned_scratch(l.tile_count * l.kernels->sum_pitch * v.size);
    return l;
}

static char *panel_weights(variant v, const layer *l, int64_t filter)
{
    return l->weights + SQW_POINTS * l->channels * filter * v.size;
}

static void transform_weights(variant v, const layer *l)
{
    for (int64_t filter = 0; filter < l->filters; filter += l->kernels->nr) {
        const int64_t filters = sqw_min(l->filters - filter, l->kernels->nr);
        l->kernels->transform_weights(
            sqw_submatrix(l->taps, 0, filter), l->channels * l->taps.row_stride, l->form.r,
            l->form.r, l->channels, filters, panel_weights(v, l, filter),
            l->channels * sqw_round_up(filters, l->kernels->nr_step) * v.size);
    }
}

static void convolve(variant v, layer *l)
{
    const sqw_winograd_kernels *kernels = l->kernels;
    const sqw_winograd_k_block all = {.pieces = 1, .channels = l->channels};
    kernels->transform_input(&l->form, l->tiles, l->tile_count, all, l->zeros, l->inputs,
                             l->point_stride);
    for (int64_t filter = 0; filter < l->filters; filter += kernels->nr) {
        const int64_t filters = sqw_min(l->filters - filter, kernels->nr);
        kernels->multiply(&(sqw_winograd_product){
            .inputs = l->inputs,
            .point_stride = l->point_stride,
            .weights = panel_weights(v, l, filter),
            .sums = l->sums,
            .tiles = l->tile_count,
            .filters = filters,
            .depth = l->channels,
            .last_depth = l->channels,
        });
        kernels->transform_output(l->form.m, l->tiles, l->tile_count, l->sums, l->bias, filter,
                                  filters, SQW_EPILOGUE_STORE);
    }
}

static void block(variant v, const void *config)
{
    (void)config;
    layer l = set_up(v);
    transform_weights(v, &l);
    RUN_KERNEL(v, l.output, l.tile_count * l.form.m * l.filters, convolve(v, &l));
}

void check_winograd(void)
{
    check_kernel("conv_winograd", block, NULL);
}
