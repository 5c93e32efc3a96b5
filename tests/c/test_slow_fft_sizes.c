/* Transforms up to the largest size. */
#include "support/accuracy.h"
#include "support/support.h"

static void the_worst_promised_sizes_are_accurate(void **state)
{
    (void)state;
    static const int64_t sizes[] = {6561, 7203, 7776, 8000, 8186, 8190, 8191};
    for (int64_t i = 0; i < COUNT(sizes); i++)
        for (sqw_dtype dtype = SQW_FLOAT32; dtype <= SQW_COMPLEX128; dtype++)
            check_transform_size(sizes[i], dtype, 1);
}

static void huge_sizes_are_accurate(void **state)
{
    (void)state;
    check_transform_size(16384, SQW_FLOAT32, 19);
    check_transform_size(44100, SQW_FLOAT64, 3);
    check_transform_size(65537, SQW_FLOAT32, 2);
    check_transform_size(65521, SQW_COMPLEX128, 1);
    check_transform_size(177147, SQW_COMPLEX64, 1);
    check_transform_size(SQW_MAX_N_FFT, SQW_FLOAT32, 1);
    check_transform_size(SQW_MAX_N_FFT - 3, SQW_FLOAT64, 1);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(the_worst_promised_sizes_are_accurate),
        TEST(huge_sizes_are_accurate),
    };
    return RUN_TESTS(tests, argc, argv);
}
