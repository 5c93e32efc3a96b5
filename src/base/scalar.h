/* Reading and writing one number whose type is known only at run time. */
#ifndef SQW_BASE_SCALAR_H
#define SQW_BASE_SCALAR_H

#include <string.h>

#include "base/sizes.h"
#include "seqwave/tensor.h"

SQW_INLINE uint32_t sqw_float_bits(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

SQW_INLINE float sqw_float_from_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Both narrowings round to nearest, ties to even, and keep a NaN a NaN. */
SQW_INLINE uint16_t sqw_to_bfloat16(float value)
{
    const uint32_t bits = sqw_float_bits(value);
    const uint32_t rounded = value != value ? bits | 0x400000 : bits + 0x7FFF + (bits >> 16 & 1);
    return (uint16_t)(rounded >> 16);
}

SQW_INLINE uint16_t sqw_to_float16(float value)
{
    const uint32_t bits = sqw_float_bits(value), magnitude = bits & 0x7FFFFFFF;
    uint32_t half;
    if (magnitude >= 0x47800000) /* 2^16 and beyond */
        half = magnitude > 0x7F800000 ? 0x7E00 : 0x7C00;
    else if (magnitude < 0x38800000) /* subnormal: adding 0.5 leaves units of 2^-24 in the bits */
        half = sqw_float_bits(sqw_float_from_bits(magnitude) + 0.5F) - sqw_float_bits(0.5F);
    else
        half = (magnitude - ((127 - 15) << 23) + 0xFFF + (magnitude >> 13 & 1)) >> 13;
    return (uint16_t)(half | (bits >> 16 & 0x8000));
}

SQW_INLINE float sqw_from_bfloat16(uint16_t half)
{
    return sqw_float_from_bits((uint32_t)half << 16);
}

SQW_INLINE float sqw_from_float16(uint16_t half)
{
    const uint32_t sign = (uint32_t)(half & 0x8000) << 16, rest = (uint32_t)(half & 0x7FFF) << 13;
    if ((half & 0x7C00) == 0x7C00)
        return sqw_float_from_bits(sign | 0x7F800000 | rest);
    return sqw_float_from_bits(sign | rest) * 0x1p112F; /* rebiases subnormals too */
}

/* Any real floating type, or int16 as a sample in [-1, 1). */
SQW_INLINE double sqw_read_scalar(const void *at, sqw_dtype dtype)
{
    switch (dtype) {
    case SQW_INT16:
        return *(const int16_t *)at * 0x1p-15;
    case SQW_FLOAT16:
        return sqw_from_float16(*(const uint16_t *)at);
    case SQW_BFLOAT16:
        return sqw_from_bfloat16(*(const uint16_t *)at);
    case SQW_FLOAT32:
        return *(const float *)at;
    default:
        return *(const double *)at;
    }
}

/* Any real floating type. Half precision is the float32 value, rounded. */
SQW_INLINE void sqw_write_scalar(void *at, sqw_dtype dtype, double value)
{
    switch (dtype) {
    case SQW_FLOAT16:
        *(uint16_t *)at = sqw_to_float16((float)value);
        break;
    case SQW_BFLOAT16:
        *(uint16_t *)at = sqw_to_bfloat16((float)value);
        break;
    case SQW_FLOAT32:
        *(float *)at = (float)value;
        break;
    default:
        *(double *)at = value;
    }
}

#endif
