#include "support/random.h"

#include <stdlib.h>

#include "support/arena.h"

static uint64_t counter;

void seed_random(uint64_t seed)
{
    counter = seed;
}

/* SplitMix64. */
uint64_t random_bits(void)
{
    uint64_t z = counter += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
}

int64_t random_int(int64_t lowest, int64_t highest)
{
    if (highest < lowest)
        FAIL("no number lies from %" PRId64 " to %" PRId64, lowest, highest);
    return lowest + (int64_t)(random_bits() % (uint64_t)(highest - lowest + 1));
}

double random_real(void)
{
    return (double)(random_bits() >> 11) * 0x1p-52 - 1;
}

bool one_in(int64_t n)
{
    return random_int(1, n) == 1;
}

int64_t rounds(int64_t usual)
{
    const char *effort = getenv("SEQWAVE_TEST_EFFORT");
    const int64_t scaled = effort ? usual * strtoll(effort, NULL, 10) / 100 : usual;
    return scaled > 1 ? scaled : 1;
}

int64_t *random_offsets(int64_t sequences, int64_t longest)
{
    int64_t *offsets = arena_array(sequences + 1, sizeof *offsets);
    for (int64_t s = 0; s < sequences; s++)
        offsets[s + 1] = offsets[s] + random_int(0, longest > 2 && one_in(3) ? 2 : longest);
    return offsets;
}
