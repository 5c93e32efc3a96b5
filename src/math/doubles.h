/* Makes `vec` one double, for the tables that plans compute. Include it before the arithmetic. */
#ifndef SQW_MATH_DOUBLES_H
#define SQW_MATH_DOUBLES_H

#define SQW_REAL_BITS 64
#include "math/scalar.h"

#endif
