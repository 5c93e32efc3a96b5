#include "ops/dct.h"

#include "base/memory.h"
#include "base/scalar.h"
#include "math/doubles.h"
#include "math/elementary.h"
#include "ops/roots.h"

/* The weight of band n in cepstrum k, as scipy.fft.dct defines its types. */
static double basis(const sqw_feature_settings *s, int64_t k, int64_t n)
{
    const int64_t size = s->n_mels, last = size - 1;
    const bool ortho = s->dct_norm;
    if (s->dct_type == 1) {
        const double cosine = sqw_root(k * n, 2 * last).re;
        const int n_is_end = n == 0 || n == last, k_is_end = k == 0 || k == last;
        return ortho ? cosine * sqrt(2 / (double)(last << (n_is_end + k_is_end)))
                     : cosine * (2 - n_is_end);
    }
    /* Type 3 is the transpose of type 2. */
    const int64_t frequency = s->dct_type == 2 ? k : n, place = s->dct_type == 2 ? n : k;
    const double cosine = sqw_root(frequency * (2 * place + 1), 4 * size).re;
    if (ortho)
        return cosine * sqrt((frequency ? 2 : 1) / (double)size);
    return s->dct_type == 3 && n == 0 ? 1 : 2 * cosine;
}

static double lifter_gain(const sqw_feature_settings *s, int64_t k)
{
    if (s->lifter == 0)
        return 1;
    double sine, cosine;
    vsincos_pi(remainder((double)(k + s->lifter_offset) / s->lifter, 2), &sine, &cosine);
    return 1 + s->lifter / 2 * sine;
}

sqw_status sqw_make_dct(sqw_recipe *recipe, const sqw_feature_settings *settings,
                        sqw_dtype precision)
{
    const int64_t pitch = sqw_round_up(recipe->cepstra, SQW_CEPSTRA_AT_ONCE);
    const size_t size = sqw_dtype_size(precision);
    char *matrix = recipe->dct = sqw_alloc_zeroed(recipe->columns * pitch, size);
    if (!matrix)
        return SQW_OUT_OF_MEMORY;
    /* The energy replaces cepstrum 0. Without it, HTK has that one last, times sqrt(2). */
    const int64_t first = settings->use_energy || settings->htk_compat;
    for (int64_t column = 0; column < recipe->cepstra; column++) {
        const int64_t k = (first + column) % settings->n_mfcc;
        const double gain = lifter_gain(settings, k) * (first && k == 0 ? sqrt(2) : 1);
        for (int64_t n = 0; n < recipe->columns; n++)
            sqw_write_scalar(matrix + (size_t)(n * pitch + column) * size, precision,
                             gain * basis(settings, k, n));
    }
    return SQW_OK;
}
