#include "ops/roots.h"

/* 1 - z/(k(k+1)) * (1 - z/((k+2)(k+3)) * (...)): what is left of a sine's or cosine's series. */
static double series_tail(double z, int k)
{
    static const double inverse[] = {
        [4] = 1.0 / (4 * 5), 1.0 / (5 * 6),   1.0 / (6 * 7),   1.0 / (7 * 8),   1.0 / (8 * 9),
        1.0 / (9 * 10),      1.0 / (10 * 11), 1.0 / (11 * 12), 1.0 / (12 * 13), 1.0 / (13 * 14),
        1.0 / (14 * 15),     1.0 / (15 * 16), 1.0 / (16 * 17), 1.0 / (17 * 18),
    };
    double sum = 1;
    for (int term = k + 12; term >= k; term -= 2)
        sum = 1 - z * inverse[term] * sum;
    return sum;
}

/* The cosine and sine of (pi/4) * k/n, for 0 <= k <= n. */
static sqw_complex first_octant(int64_t k, int64_t n)
{
    /* Heads of 24 bits multiply exactly, which gives the angle as x + dx to twice the precision. */
    const double quarter_pi_head = 0x1.921fb4p-1, quarter_pi_tail = 0x1.4442d18469899p-25;
    const double ratio_head = (float)((double)k / (double)n);
    const double ratio_tail = ((double)k - ratio_head * (double)n) / (double)n;
    const double head = quarter_pi_head * ratio_head;
    const double tail = quarter_pi_tail * ratio_head + 0x1.921fb54442d18p-1 * ratio_tail;
    const double x = head + tail, dx = head - x + tail, z = x * x;

    const double leading = 1 - z / 2, lost = 1 - leading - z / 2;
    return (sqw_complex){leading + (lost + (z * z / 24 * series_tail(z, 5) - x * dx)),
                         x + (dx * leading - x * z / 6 * series_tail(z, 4))};
}

sqw_complex sqw_root(int64_t k, int64_t n)
{
    const int64_t eighths = k % n * 8, octant = eighths / n, rest = eighths % n;
    sqw_complex turn = first_octant(octant % 2 ? n - rest : rest, n);
    if ((octant + 1) & 2)
        turn = (sqw_complex){turn.im, turn.re};
    return (sqw_complex){(octant + 2) & 4 ? 0 - turn.re : turn.re,
                         octant & 4 ? turn.im : 0 - turn.im};
}
