#include "support/accuracy.h"

#include <math.h>

#include "reference/stft.h"
#include "support/spectral.h"
#include "support/support.h"

/* The promise ends at 8,192 points. Past that, rounding grows with the root of the passes. */
static double error_bound(int64_t n_fft, sqw_dtype dtype)
{
    int64_t rest = n_fft;
    for (int64_t factor = 2; factor <= 7; factor++)
        while (rest % factor == 0)
            rest /= factor;
    const double bound = scalar_type(dtype) == SQW_FLOAT64 ? 6e-16 : 3e-7;
    return bound * (rest > 1 ? 2 : 1) * sqrt(fmax(1, log2((double)n_fft) / 13));
}

void check_transform_size(int64_t n_fft, sqw_dtype dtype, int64_t frames)
{
    describe_case("n_fft=%" PRId64 " %s", n_fft, sqw_dtype_name(dtype));
    const int64_t mark = arena_mark();
    sqw_stft_options options = stft_options(n_fft, n_fft);
    options.dtype = dtype;
    options.center = false;
    options.time_major = 1;
    const sqw_istft_options inverse = inverse_of(&options);
    const sqw_tensor *noise = random_tensor(dtype, SHAPE(frames * n_fft), CONTIGUOUS);
    const long double *samples = scalars_of(noise), *expected = reference_stft(&options, noise);

    const sqw_tensor *first_spectrum = NULL, *first_restored = NULL;
    for (const char *tier = next_tier(NULL); tier; tier = next_tier(tier)) {
        const sqw_tensor *spectrum = run_forward(stft_plan(&options), noise, CONTIGUOUS);
        assert_close(spectrum, expected, error_bound(n_fft, dtype));
        assert_tiers_agree(&first_spectrum, tier, spectrum);

        const sqw_tensor *rounded = new_like(spectrum, CONTIGUOUS);
        set_scalars(rounded, expected);
        const sqw_tensor *restored = run_forward(istft_plan(&inverse), rounded, CONTIGUOUS);
        assert_close(restored, samples, error_bound(n_fft, dtype));
        assert_tiers_agree(&first_restored, tier, restored);
    }
    release_to(mark);
}
