/* libsoxr or one of the library's resamplers, on a recording that is read a block at a time. */
#ifndef SEQWAVE_CLI_RESAMPLER_H
#define SEQWAVE_CLI_RESAMPLER_H

#include <stdbool.h>
#include <stdint.h>

typedef struct resampler resampler;

/* Gives up to `capacity` samples; 0 is the end. */
typedef bool sample_feed(void *user, float *samples, int64_t capacity, int64_t *count);

/* `method` is NULL for libsoxr, or else one of the operator's, which lasts as long as the process.
 */
resampler *resampler_open(const char *method, int64_t from, int64_t to, sample_feed *feed,
                          void *user);
bool resampler_read(resampler *self, float *samples, int64_t capacity, int64_t *count);
void resampler_close(resampler *self); /* ignores NULL */

#endif
