#include "support/checks.h"

#include <math.h>
#include <string.h>

#include "support/arena.h"
#include "support/elements.h"
#include "support/tensors.h"

void check_status(const char *file, int line, sqw_status status, sqw_status expected,
                  const char *const *phrases)
{
    if (status != expected)
        fail_at(file, line, "the status is %d, not %d: %s", status, expected,
                status == SQW_OK ? "the call passed" : sqw_last_error());
    for (; *phrases; phrases++)
        if (!strstr(sqw_last_error(), *phrases))
            fail_at(file, line, "\"%s\" is not in \"%s\"", *phrases, sqw_last_error());
}

static void check_integers(const char *file, int line, const char *name, const int64_t *values,
                           const int64_t *expected, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        if (values[i] != expected[i])
            fail_at(file, line, "%s[%" PRId64 "] is %" PRId64 ", not %" PRId64, name, i, values[i],
                    expected[i]);
}

void check_shape(const char *file, int line, const sqw_tensor *tensor, int rank,
                 const int64_t *shape)
{
    if (tensor->rank != rank)
        fail_at(file, line, "the rank is %d, not %d", tensor->rank, rank);
    check_integers(file, line, "shape", tensor->shape, shape, rank);
}

void check_offsets(const char *file, int line, const sqw_tensor *tensor, int64_t sequences,
                   const int64_t *offsets)
{
    if (!tensor->offsets || tensor->sequences != sequences)
        fail_at(file, line, "the tensor is no ragged batch of %" PRId64 " sequences", sequences);
    check_integers(file, line, "offsets", tensor->offsets, offsets, sequences + 1);
}

/* Never NaN, so that no comparison passes by accident. */
static long double distance(long double value, long double expected)
{
    if (value == expected || (isnan(value) && isnan(expected)))
        return 0;
    return isfinite(value) && isfinite(expected) ? fabsl(value - expected) : INFINITY;
}

void check_near(const char *file, int line, long double value, long double expected,
                long double tolerance)
{
    if (!(distance(value, expected) <= tolerance))
        fail_at(file, line, "%.17Lg is not within %Lg of %.17Lg", value, tolerance, expected);
}

void check_values(const char *file, int line, const sqw_tensor *tensor, double tolerance,
                  int64_t count, const long double *expected)
{
    if (scalar_count(tensor) != count)
        fail_at(file, line, "there are %" PRId64 " scalars, not %" PRId64, scalar_count(tensor),
                count);
    for (int64_t i = 0; i < count; i++)
        if (!(distance(get_scalar(tensor, i), expected[i]) <= tolerance))
            fail_at(file, line, "scalar %" PRId64 " is %.17Lg, not within %g of %.17Lg", i,
                    get_scalar(tensor, i), tolerance, expected[i]);
}

double relative_error(const sqw_tensor *tensor, const long double *expected)
{
    long double error = 0, norm = 0;
    for (int64_t i = 0, count = scalar_count(tensor); i < count; i++) {
        const long double difference = distance(get_scalar(tensor, i), expected[i]);
        error += difference * difference;
        norm += isfinite(expected[i]) ? expected[i] * expected[i] : 0;
    }
    return error == 0 ? 0 : (double)sqrtl(error / norm);
}

void check_close(const char *file, int line, const sqw_tensor *tensor, const long double *expected,
                 double tolerance)
{
    const double error = relative_error(tensor, expected);
    if (error <= tolerance)
        return;
    int64_t worst = 0;
    for (int64_t i = 1; i < scalar_count(tensor); i++)
        if (distance(get_scalar(tensor, i), expected[i]) >
            distance(get_scalar(tensor, worst), expected[worst]))
            worst = i;
    fail_at(file, line, "the relative error %g is over %g; scalar %" PRId64 " is %.17Lg for %.17Lg",
            error, tolerance, worst, get_scalar(tensor, worst), expected[worst]);
}

long double inner_product(const sqw_tensor *a, const sqw_tensor *b)
{
    assert_int_equal(scalar_count(a), scalar_count(b));
    long double sum = 0;
    for (int64_t i = 0, count = scalar_count(a); i < count; i++)
        sum += get_scalar(a, i) * get_scalar(b, i);
    return sum;
}

void check_same_bits(const char *file, int line, const sqw_tensor *tensor,
                     const sqw_tensor *expected)
{
    if (tensor->dtype != expected->dtype)
        fail_at(file, line, "the type is %s, not %s", sqw_dtype_name(tensor->dtype),
                sqw_dtype_name(expected->dtype));
    check_shape(file, line, tensor, expected->rank, expected->shape);
    const int parts = is_complex(tensor->dtype) ? 2 : 1;
    const size_t size = sqw_dtype_size(scalar_type(tensor->dtype));
    for (int64_t i = 0, count = element_count(tensor); i < count; i++) {
        const char *a = element_at(tensor, i), *b = element_at(expected, i);
        for (int64_t at = i * parts; at < (i + 1) * parts; at++, a += size, b += size)
            if (memcmp(a, b, size) != 0 &&
                !(isnan(get_scalar(tensor, at)) && isnan(get_scalar(expected, at))))
                fail_at(file, line, "scalar %" PRId64 " is %.17Lg, not %.17Lg", at,
                        get_scalar(tensor, at), get_scalar(expected, at));
    }
}

void check_tiers_agree(const char *file, int line, const sqw_tensor **first, const char *tier,
                       const sqw_tensor *tensor)
{
    if (tier_is_exact(tier) && *first)
        check_same_bits(file, line, tensor, *first);
    else if (tier_is_exact(tier))
        *first = tensor;
}

void check_untouched(const char *file, int line, const sqw_tensor *tensor)
{
    const sqw_tensor span = span_of(tensor);
    for (int64_t i = 0; i < span.shape[0]; i++)
        if (((const uint8_t *)span.data)[i] != POISON)
            fail_at(file, line, "byte %" PRId64 " of the tensor's span was written", i);
}

void check_gaps_untouched(const char *file, int line, const sqw_tensor *tensor)
{
    const size_t size = sqw_dtype_size(tensor->dtype);
    const int64_t count = element_count(tensor);
    const sqw_tensor span = span_of(tensor);
    if (span.shape[0] == count * (int64_t)size)
        return;
    const int64_t mark = arena_mark();
    char *copy = memcpy(arena_array(span.shape[0], 1), span.data, (size_t)span.shape[0]);
    sqw_tensor erased = *tensor;
    erased.data = copy + ((char *)tensor->data - (char *)span.data);
    for (int64_t i = 0; i < count; i++)
        memset(element_at(&erased, i), POISON, size);
    check_untouched(file, line, &erased);
    release_to(mark);
}
