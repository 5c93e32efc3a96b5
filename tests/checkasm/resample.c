#include "checkasm/checkasm.h"
#include "cpu/resample/kernels.h"

SQW_GATHER_KERNELS(sqw_resample_kernels, resample);

typedef struct resample_config {
    int64_t from, to;
    bool packed, masked;
} resample_config;

static void release_filter(void *filter, size_t size)
{
    (void)size;
    sqw_polyphase_release(filter);
}

static void banded_product(variant v, const void *context)
{
    const resample_config *config = context;
    const sqw_resample_kernels *kernels = resample_kernels[v.tier][v.dtype == SQW_FLOAT64];
    const sqw_lowpass lowpass = {0.95, (double)pick(16, 1, 40), .is_kaiser = true, .beta = 12};
    const int64_t from = pick(config->from, 1, 40), to = pick(config->to, 1, 40);
    sqw_polyphase *filter = arena_array(2, sizeof *filter);
    arena_defer(release_filter, filter, 0);
    arena_defer(release_filter, filter + 1, 0);
    require(sqw_polyphase_init(filter, filter + 1, &lowpass, from, to, v.dtype));

    const int64_t nr = kernels->nr, cycles = pick(1, 1, 5), outputs = pick(4800, 1, 600);
    sqw_band band = {filter, cycles * filter->up, cycles * filter->down,
                     .depth = sqw_inputs_under(filter, nr)};
    band.panel_size = sqw_round_up(band.depth, nr) * nr;
    const int64_t panel_bytes = band.panel_size * v.size, panels = sqw_ceil_div(band.period, nr);
    if (config->packed) {
        band.panels = aligned_scratch(panels * panel_bytes);
        for (int64_t p = 0; p < panels; p++)
            kernels->pack(&band, p * nr, (char *)band.panels + p * panel_bytes);
    }

    /* Every tier draws the same inputs, which are enough for the widest panel. */
    const sqw_band_block block = {
        .end = outputs,
        .inputs = random_scalars(v, sqw_inputs_under(filter, outputs + SQW_MAX_PANEL) + 1),
        .outputs = poisoned_scalars(v, outputs + nr - 1),
        .spare_panel = aligned_scratch(panel_bytes),
    };
    RUN_KERNEL(v, block.outputs, outputs, kernels->multiply(&band, &block, config->masked));
}

void check_resample(void)
{
    check_kernel("resample", banded_product, &(resample_config){441, 160, true, false});
    check_kernel("resample_masked", banded_product, &(resample_config){441, 160, true, true});
    check_kernel("resample_packing", banded_product,
                 &(resample_config){44101, 16000, false, false});
}
