#include "support/elements.h"

#include <math.h>
#include <string.h>

#include "support/arena.h"
#include "support/harness.h"
#include "support/random.h"

bool is_complex(sqw_dtype dtype)
{
    return dtype == SQW_COMPLEX64 || dtype == SQW_COMPLEX128;
}

sqw_dtype scalar_type(sqw_dtype dtype)
{
    if (!is_complex(dtype))
        return dtype;
    return dtype == SQW_COMPLEX64 ? SQW_FLOAT32 : SQW_FLOAT64;
}

int64_t element_count(const sqw_tensor *tensor)
{
    int64_t count = 1;
    for (int axis = 0; axis < tensor->rank; axis++)
        count *= tensor->shape[axis];
    return count;
}

int64_t scalar_count(const sqw_tensor *tensor)
{
    return element_count(tensor) * (is_complex(tensor->dtype) ? 2 : 1);
}

void *element_at(const sqw_tensor *tensor, int64_t index)
{
    int64_t offset = 0;
    for (int axis = tensor->rank - 1; axis > 0; axis--) {
        offset += index % tensor->shape[axis] * tensor->strides[axis];
        index /= tensor->shape[axis];
    }
    offset += index * tensor->strides[0];
    return (char *)tensor->data + offset * (int64_t)sqw_dtype_size(tensor->dtype);
}

static void *scalar_at(const sqw_tensor *tensor, int64_t index)
{
    if (!is_complex(tensor->dtype))
        return element_at(tensor, index);
    return (char *)element_at(tensor, index / 2) + index % 2 * sqw_dtype_size(tensor->dtype) / 2;
}

/* A 16-bit float is a sign, an exponent and `digits` bits of fraction. */
static int fraction_digits(sqw_dtype dtype)
{
    return dtype == SQW_FLOAT16 ? 10 : 7;
}

static double decode_half(uint16_t bits, int digits)
{
    const int top = 0x7FFF >> digits, bias = top / 2;
    const int exponent = (bits & 0x7FFF) >> digits, fraction = bits & ((1 << digits) - 1);
    double magnitude = ldexp(fraction, 1 - bias - digits);
    if (exponent == top)
        magnitude = fraction ? NAN : INFINITY;
    else if (exponent)
        magnitude = ldexp(fraction + (1 << digits), exponent - bias - digits);
    return bits >> 15 ? -magnitude : magnitude;
}

static uint16_t encode_half(long double value, int digits)
{
    const int top = 0x7FFF >> digits, bias = top / 2, sign = signbit(value) ? 0x8000 : 0;
    if (isnan(value))
        return 0x7FFF;
    const long double magnitude = fabsl(value);
    if (magnitude >= ldexpl(1, bias + 1))
        return (uint16_t)(sign | top << digits);
    const int exponent = magnitude < ldexpl(1, 1 - bias) ? 1 - bias : ilogbl(magnitude);
    const int steps = (int)nearbyintl(ldexpl(magnitude, digits - exponent));
    return (uint16_t)(sign | (((exponent + bias - 1) << digits) + steps));
}

#define PLAIN_TYPES(X)                                                                             \
    X(SQW_BOOL, uint8_t)                                                                           \
    X(SQW_INT8, int8_t)                                                                            \
    X(SQW_UINT8, uint8_t)                                                                          \
    X(SQW_INT16, int16_t)                                                                          \
    X(SQW_UINT16, uint16_t)                                                                        \
    X(SQW_INT32, int32_t)                                                                          \
    X(SQW_UINT32, uint32_t)                                                                        \
    X(SQW_INT64, int64_t)                                                                          \
    X(SQW_UINT64, uint64_t)                                                                        \
    X(SQW_FLOAT32, float)                                                                          \
    X(SQW_FLOAT64, double)

long double get_scalar(const sqw_tensor *tensor, int64_t index)
{
    const void *scalar = scalar_at(tensor, index);
    switch (scalar_type(tensor->dtype)) {
#define LOAD(dtype, type)                                                                          \
    case dtype:                                                                                    \
        return *(const type *)scalar;
        PLAIN_TYPES(LOAD) /* NOLINT(bugprone-branch-clone) */
    default:
        return decode_half(*(const uint16_t *)scalar, fraction_digits(tensor->dtype));
    }
}

void set_scalar(const sqw_tensor *tensor, int64_t index, long double value)
{
    void *scalar = scalar_at(tensor, index);
    switch (scalar_type(tensor->dtype)) {
#define STORE(dtype, type)                                                                         \
    case dtype:                                                                                    \
        *(type *)scalar = (type)value;                                                             \
        break;
        PLAIN_TYPES(STORE) /* NOLINT(bugprone-branch-clone) */
    default:
        *(uint16_t *)scalar = encode_half(value, fraction_digits(tensor->dtype));
    }
}

long double *scalars_of(const sqw_tensor *tensor)
{
    const int64_t count = scalar_count(tensor);
    long double *values = arena_array(count, sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = get_scalar(tensor, i);
    return values;
}

void set_scalars(const sqw_tensor *tensor, const long double *values)
{
    for (int64_t i = 0, count = scalar_count(tensor); i < count; i++)
        set_scalar(tensor, i, values[i]);
}

void copy_elements(const sqw_tensor *to, const sqw_tensor *from)
{
    assert_int_equal(to->dtype, from->dtype);
    assert_int_equal(element_count(to), element_count(from));
    for (int64_t i = 0, count = element_count(to); i < count; i++)
        memcpy(element_at(to, i), element_at(from, i), sqw_dtype_size(to->dtype));
}

void fill_random(const sqw_tensor *tensor)
{
    for (int64_t i = 0, count = scalar_count(tensor); i < count; i++) {
        if (tensor->dtype >= SQW_FLOAT16) {
            set_scalar(tensor, i, random_real());
        } else {
            const uint64_t bits = tensor->dtype == SQW_BOOL ? one_in(2) : random_bits();
            memcpy(element_at(tensor, i), &bits, sqw_dtype_size(tensor->dtype));
        }
    }
}

void fill_with(const sqw_tensor *tensor, long double value)
{
    for (int64_t i = 0, count = scalar_count(tensor); i < count; i++)
        set_scalar(tensor, i, value);
}
