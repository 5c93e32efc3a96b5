#include "ops/mel.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/scalar.h"
#include "math/doubles.h"
#include "math/elementary.h"
#include "ops/feature_presets.h"

/* Slaney's scale is linear up to 1 kHz, which is 15 mels, and then has 27 mels to a factor of 6.4.
 * HTK's and Kaldi's differ only by a constant factor, which evenly spaced filters do not see. */
static double to_mel(double hertz, int64_t scale)
{
    if (scale != SQW_MEL_SLANEY)
        return vlog(1 + hertz / 700);
    return hertz < 1000 ? hertz * 15 / 1000 : 15 + 27 * vlog(hertz / 1000) / vlog(6.4);
}

static double to_hertz(double mel, int64_t scale)
{
    if (scale != SQW_MEL_SLANEY)
        return 700 * (vexp(mel) - 1);
    return mel < 15 ? mel * 1000 / 15 : 1000 * vexp((mel - 15) * vlog(6.4) / 27);
}

/* One row of the bank, which is zero outside bins [first, end). */
typedef struct filter {
    const double *own; /* its weights if the user gave them; else it is a triangle */
    double corners[3]; /* in hertz, or on Kaldi's scale in mels */
    double height, hertz_per_bin;
    bool linear_in_mels;
    int64_t first, end;
} filter;

static filter triangle(const sqw_feature_settings *s, int64_t bins, int64_t row)
{
    filter f = {.linear_in_mels = s->mel_scale == SQW_MEL_KALDI};
    f.hertz_per_bin = s->bin_frequencies == SQW_BINS_LINSPACE && bins > 1
                          ? sqw_nyquist(s) / (double)(bins - 1)
                          : (double)s->sample_rate / (double)s->n_fft;

    const double low = to_mel(s->f_min, s->mel_scale), high = to_mel(s->f_max, s->mel_scale);
    double hertz[3];
    for (int i = 0; i < 3; i++) {
        const double mel = low + (high - low) * (double)(row + i) / (double)(s->n_mels + 1);
        /* The round trip must not move the outer edges past a bin that lies on them. */
        hertz[i] = row + i == 0          ? s->f_min
                   : row + i > s->n_mels ? s->f_max
                                         : to_hertz(mel, s->mel_scale);
        f.corners[i] = f.linear_in_mels ? mel : hertz[i];
    }
    f.height = s->mel_norm ? 2 / (hertz[2] - hertz[0]) : 1;
    if (f.hertz_per_bin > 0) {
        f.first = (int64_t)fmin(hertz[0] / f.hertz_per_bin, (double)bins - 1);
        /* Kaldi leaves out the last bin. */
        f.end = (int64_t)fmin(hertz[2] / f.hertz_per_bin + 2, (double)(bins - f.linear_in_mels));
    }
    return f;
}

static double weight_of(const filter *f, int64_t bin)
{
    if (bin >= f->end)
        return 0;
    if (f->own)
        return f->own[bin];
    const double hertz = (double)bin * f->hertz_per_bin, *corners = f->corners;
    const double x = f->linear_in_mels ? to_mel(hertz, SQW_MEL_KALDI) : hertz;
    if (x <= corners[0] || x >= corners[2])
        return 0;
    return f->height * (x <= corners[1] ? (x - corners[0]) / (corners[1] - corners[0])
                                        : (corners[2] - x) / (corners[2] - corners[1]));
}

/* Without the zeros at its ends. */
static filter filter_of(const sqw_feature_settings *settings, int64_t bins, int64_t row)
{
    const double *own = settings->filterbank.values;
    filter f = own ? (filter){.own = own + row * bins, .end = bins} : triangle(settings, bins, row);
    while (f.end > f.first && weight_of(&f, f.end - 1) == 0)
        f.end--;
    while (f.first < f.end && weight_of(&f, f.first) == 0)
        f.first++;
    return f;
}

int64_t sqw_count_empty_filters(const sqw_feature_settings *settings)
{
    int64_t empty = 0;
    for (int64_t row = 0; row < settings->n_mels; row++) {
        const filter f = filter_of(settings, settings->n_fft / 2 + 1, row);
        empty += f.first >= f.end;
    }
    return empty;
}

sqw_status sqw_make_mel_bank(sqw_recipe *recipe, const sqw_feature_settings *settings,
                             sqw_dtype precision)
{
    recipe->bands = sqw_alloc(recipe->columns, sizeof *recipe->bands);
    if (!recipe->bands)
        return SQW_OUT_OF_MEMORY;
    for (int32_t row = 0; row < recipe->columns; row++) {
        const filter f = filter_of(settings, recipe->bins, row);
        recipe->bands[row] = (sqw_band){(int32_t)f.first, (int32_t)sqw_max(f.end - f.first, 1),
                                        (int32_t)recipe->weight_count};
        recipe->weight_count += recipe->bands[row].count;
    }

    const size_t size = sqw_dtype_size(precision);
    char *weight = recipe->weights = sqw_alloc(recipe->weight_count, size);
    if (!weight)
        return SQW_OUT_OF_MEMORY;
    for (int32_t row = 0; row < recipe->columns; row++) {
        const filter f = filter_of(settings, recipe->bins, row);
        for (int32_t k = 0; k < recipe->bands[row].count; k++, weight += size)
            sqw_write_scalar(weight, precision, weight_of(&f, f.first + k));
    }
    return SQW_OK;
}
