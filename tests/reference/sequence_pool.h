/* sequence_pool from its definition. */
#ifndef REFERENCE_SEQUENCE_POOL_H
#define REFERENCE_SEQUENCE_POOL_H

#include <stdint.h>

/* Pools one column of `length` > 0 values, `stride` apart. `shares`, laid out likewise, receives
 * the result's derivative by each. */
long double reference_pool(const char *type, const long double *values, int64_t length,
                           int64_t stride, long double *shares);

#endif
