/* Seeded random numbers, the same on every machine. Each test starts from the same seed. */
#ifndef SUPPORT_RANDOM_H
#define SUPPORT_RANDOM_H

#include <stdbool.h>
#include <stdint.h>

#include "support/harness.h"

void seed_random(uint64_t seed);
uint64_t random_bits(void);
int64_t random_int(int64_t lowest, int64_t highest); /* both included */
double random_real(void);                            /* in [-1, 1) */
bool one_in(int64_t n);

#define RANDOM_PICK(array) ((array)[random_int(0, COUNT(array) - 1)])

/* How many cases a sweep draws: `usual`, scaled by the percentage in SEQWAVE_TEST_EFFORT, which is
 * lower under an emulator and higher in a search for faults. */
int64_t rounds(int64_t usual);

/* [sequences + 1] offsets in the arena, for lengths up to `longest`. Empty and very short
 * sequences are common. */
int64_t *random_offsets(int64_t sequences, int64_t longest);

#endif
