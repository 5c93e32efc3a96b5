/* Sums along a contiguous row. A row is summed as 16 interleaved partial sums, which are then added
 * pairwise. The order is thus the same at every vector width. */
#ifndef SQW_CPU_SIMD_ROW_SUMS_H
#define SQW_CPU_SIMD_ROW_SUMS_H

#include "cpu/simd/partial.h"
#include "math/elementary.h"

enum { PARTIAL_SUMS = 16 };

/* What is summed: a, a*b, (a - shift)^2 or exp(a - shift). */
typedef struct row_terms {
    enum { VALUES, PRODUCTS, SQUARED_DEVIATIONS, EXPONENTIALS } kind;
    const real *a, *b;
    real shift;
} row_terms;

/* The terms from `first` on, and zeros after `count` of them. */
SQW_INLINE vec load_terms(row_terms terms, int64_t first, int64_t count)
{
    static const real lane_numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const vec a = load_up_to(terms.a + first, count), deviation = a - vset(terms.shift);
    if (terms.kind == VALUES)
        return a;
    if (terms.kind == PRODUCTS)
        return a * load_up_to(terms.b + first, count);
    const vec term = terms.kind == EXPONENTIALS ? vexp(deviation) : deviation * deviation;
    return count >= LANES ? term
                          : vselect(vless(vload(lane_numbers), vset((real)count)), term, vset(0));
}

SQW_INLINE real row_sum(row_terms terms, int64_t count)
{
    vec sums[PARTIAL_SUMS / LANES] = {0};
    int64_t first = 0;
    for (; first + PARTIAL_SUMS <= count; first += PARTIAL_SUMS) {
        UNROLL
        for (int v = 0; v < PARTIAL_SUMS / LANES; v++)
            sums[v] += load_terms(terms, first + v * LANES, LANES);
    }
    UNROLL
    for (int v = 0; v < PARTIAL_SUMS / LANES; v++, first += LANES)
        if (first < count)
            sums[v] += load_terms(terms, first, count - first);

    real partial[PARTIAL_SUMS];
    memcpy(partial, sums, sizeof partial);
    UNROLL
    for (int level = 1; level <= 4; level++) {
        for (int i = 0; i < PARTIAL_SUMS >> level; i++)
            partial[i] += partial[i + (PARTIAL_SUMS >> level)];
    }
    return partial[0];
}

#endif
