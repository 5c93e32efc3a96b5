/* Integer arithmetic on sizes and indices. */
#ifndef SQW_BASE_SIZES_H
#define SQW_BASE_SIZES_H

#include <stdint.h>

#include "base/compiler.h"

/* No length, pad, hop or byte count exceeds this, so sums of a few of them cannot overflow. */
#define SQW_MAX_SIZE (INT64_C(1) << 56)

#define SQW_CACHE_LINE 64

SQW_INLINE int64_t sqw_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

SQW_INLINE int64_t sqw_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

SQW_INLINE int64_t sqw_clamp(int64_t value, int64_t low, int64_t high)
{
    return sqw_min(sqw_max(value, low), high);
}

/* Both round as their names say for any sign of `a`; b > 0. */
SQW_INLINE int64_t sqw_floor_div(int64_t a, int64_t b)
{
    return a / b - (a % b < 0);
}

SQW_INLINE int64_t sqw_ceil_div(int64_t a, int64_t b)
{
    return a / b + (a % b > 0);
}

SQW_INLINE int64_t sqw_round_up(int64_t a, int64_t multiple)
{
    return sqw_ceil_div(a, multiple) * multiple;
}

static inline int64_t sqw_gcd(int64_t a, int64_t b)
{
    return b ? sqw_gcd(b, a % b) : a;
}

/* Sum and product of sizes >= 0. A result past SQW_MAX_SIZE sticks just above it, so a chain of
 * them needs one check, at its end. */
static inline int64_t sqw_size_sum(int64_t a, int64_t b)
{
    return sqw_min(sqw_min(a, SQW_MAX_SIZE + 1) + sqw_min(b, SQW_MAX_SIZE + 1), SQW_MAX_SIZE + 1);
}

static inline int64_t sqw_size_product(int64_t a, int64_t b)
{
    int64_t product;
    const int overflow = __builtin_mul_overflow(a, b, &product);
    return overflow || product > SQW_MAX_SIZE ? SQW_MAX_SIZE + 1 : product;
}

#endif
