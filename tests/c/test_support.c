/* The other tests are only as good as their tools. */
#include <math.h>

#include "support/support.h"

static void every_type_keeps_its_values_under_any_strides(void **state)
{
    (void)state;
    for (sqw_dtype dtype = SQW_BOOL; dtype <= SQW_COMPLEX128; dtype++) {
        describe_case("%s", sqw_dtype_name(dtype));
        const sqw_tensor *tensor = random_tensor(dtype, SHAPE(3, 4, 5), STRIDED);
        assert_ok(sqw_tensor_check(tensor));
        assert_gaps_untouched(tensor);
        assert_same_bits(converted(tensor, dtype), tensor);
        assert_same_bits(copy_of(tensor, STRIDED), tensor);
        release_all();
    }
}

static void half_types_round_to_nearest_even(void **state)
{
    (void)state;
    const sqw_tensor *exact =
        tensor_of(SQW_FLOAT64, SHAPE(7), VALUES(2049, 2051, -65519, 65520, 0x3p-25, 259, NAN));
    assert_values(converted(exact, SQW_FLOAT16), 0,
                  VALUES(2048, 2052, -65504, INFINITY, 0x1p-23, 259, NAN));
    assert_values(converted(exact, SQW_BFLOAT16), 0,
                  VALUES(2048, 2048, -65536, 65536, 0x3p-25, 260, NAN));
}

static void an_unwritten_tensor_is_close_to_nothing(void **state)
{
    (void)state;
    const long double ones[] = {1, 1};
    const sqw_tensor *tensor = new_tensor(SQW_FLOAT32, SHAPE(2), STRIDED);
    assert_untouched(tensor);
    assert_true(isinf(relative_error(tensor, ones)));
    fill_with(tensor, 1.5);
    assert_near(relative_error(tensor, ones), 0.5, 1e-15);
}

static void views_pick_the_right_elements(void **state)
{
    (void)state;
    const sqw_tensor *matrix = tensor_of(SQW_INT32, SHAPE(3, 2), VALUES(1, 2, 3, 4, 5, 6));
    assert_values(transposed(matrix, 0, 1), 0, VALUES(1, 3, 5, 2, 4, 6));
    assert_values(selected(matrix, 1, 1), 0, VALUES(2, 4, 6));
    assert_values(sequence_of(as_ragged(matrix, OFFSETS(0, 1, 3)), 1), 0, VALUES(3, 4, 5, 6));
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(every_type_keeps_its_values_under_any_strides),
        TEST(half_types_round_to_nearest_even),
        TEST(an_unwritten_tensor_is_close_to_nothing),
        TEST(views_pick_the_right_elements),
    };
    return RUN_TESTS(tests, argc, argv);
}
