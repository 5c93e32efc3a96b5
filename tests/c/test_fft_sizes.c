/* Each factorisation is code of its own, so every small size is tried, and each kind of large one.
 */
#include <math.h>

#include "reference/fourier.h"
#include "support/accuracy.h"
#include "support/support.h"

static const sqw_dtype types[] = {SQW_FLOAT32, SQW_FLOAT64, SQW_COMPLEX64, SQW_COMPLEX128};

static void the_reference_is_the_defining_sum(void **state)
{
    (void)state;
    static const int64_t sizes[] = {1, 2, 60, 137};
    for (int64_t i = 0; i < COUNT(sizes); i++) {
        const int64_t n = sizes[i];
        const sqw_tensor *noise = random_tensor(SQW_COMPLEX128, SHAPE(n), CONTIGUOUS);
        const exact_complex *x = (exact_complex *)scalars_of(noise);
        exact_complex *spectrum = (exact_complex *)scalars_of(noise);
        reference_dft(spectrum, n);
        for (int64_t w = 0; w < n; w++) {
            exact_complex sum = 0;
            for (int64_t k = 0; k < n; k++) { /* musl's cexpl has only double's precision */
                const long double angle = TWO_PI * (long double)(w * k % n) / (long double)n;
                sum += x[k] * (cosl(angle) - I * sinl(angle));
            }
            assert_near(cabsl(spectrum[w] - sum), 0, 5e-17);
        }
    }
}

static void every_small_size_is_accurate(void **state)
{
    (void)state;
    for (int64_t n = 1; n <= 130; n += n < rounds(130) ? 1 : 7)
        for (int64_t t = 0; t < COUNT(types); t++)
            check_transform_size(n, types[t], 1 + 200 / n);
}

static void larger_sizes_are_accurate(void **state)
{
    (void)state;
    static const int64_t sizes[] = {160,  243,  251,  256,  320,  343,  400,  401,  441,
                                    480,  502,  512,  600,  625,  768,  800,  1000, 1001,
                                    1024, 1102, 2048, 2187, 2401, 4096, 4099, 8192};
    for (int64_t i = 0; i < COUNT(sizes); i++)
        for (int64_t t = 0; t < COUNT(types); t++)
            if (sizes[i] <= rounds(8192))
                check_transform_size(sizes[i], types[t], sizes[i] < 1000 ? 2 : 1);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(the_reference_is_the_defining_sum),
        TEST(every_small_size_is_accurate),
        TEST(larger_sizes_are_accurate),
    };
    return RUN_TESTS(tests, argc, argv);
}
