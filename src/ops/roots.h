/* Roots of unity, to about half a unit in the last place and with the same bits everywhere. */
#ifndef SQW_OPS_ROOTS_H
#define SQW_OPS_ROOTS_H

#include <stdint.h>

typedef struct sqw_complex {
    double re, im;
} sqw_complex;

/* exp(-2 pi i k / n), for k >= 0 and 0 < n < 2^26. */
sqw_complex sqw_root(int64_t k, int64_t n);

#endif
