/* The precision of one compilation: the build sets SQW_REAL_BITS to 32 or 64.
 *
 * Arithmetic in src/math is written on the type `vec`, with C's operators and these functions. A
 * header of src/cpu/simd defines them for a vector register, and scalar.h for one number:
 *
 *     vset(x)                       x in every lane
 *     vfma, vfms, vfnma (a, b, c)   a*b + c, a*b - c, c - a*b, rounded once if the tier can
 *     vsqrt(a)
 *     vless(a, b), vequal(a, b)     a `vmask`, false for a NaN
 *     vselect(mask, a, b)           mask ? a : b
 *     vin_register(a)               a, which is read twice and should stay in a register
 *     vbits(a), vfrom_bits(i)       to and from `vint`, signed integers of the same width
 *
 * Nothing else may round, and nothing mixes lanes, so every back end gets the same bits. */
#ifndef SQW_MATH_REAL_H
#define SQW_MATH_REAL_H

#include <stdint.h>

#include "base/compiler.h"

#if SQW_REAL_BITS == 32
typedef float real;
typedef int32_t real_bits;
#define REAL_DTYPE SQW_FLOAT32
#define REAL_MANTISSA_BITS 23
#define REAL_EXPONENT_BIAS 127
#elif SQW_REAL_BITS == 64
typedef double real;
typedef int64_t real_bits;
#define REAL_DTYPE SQW_FLOAT64
#define REAL_MANTISSA_BITS 52
#define REAL_EXPONENT_BIAS 1023
#else
#error "define SQW_REAL_BITS as 32 or 64"
#endif

#define REAL_BYTES ((int64_t)sizeof(real))

#endif
