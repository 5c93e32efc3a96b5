/* A recording as one channel of float32 at a chosen rate, in constant memory. The samples are
 * those of Python's seqwave.load. */
#ifndef SEQWAVE_CLI_AUDIO_H
#define SEQWAVE_CLI_AUDIO_H

#include "audio/decoder.h"

enum { AUDIO_MIX = -1, AUDIO_MAX_CHANNELS = 1024, AUDIO_MAX_RATE_RATIO = 256 };
enum { AUDIO_WARNING_BYTES = 640 };

typedef struct audio_options {
    int64_t sample_rate;   /* 0 keeps the file's */
    int64_t channel;       /* from 0, or AUDIO_MIX */
    const char *resampler; /* a method of the library's; NULL for libsoxr */
    raw_format raw;
} audio_options;

typedef struct audio_format {
    int64_t source_rate;
    int64_t source_channels;
    int64_t sample_rate; /* of what audio_read gives */
} audio_format;

typedef struct audio audio;

audio *audio_open(const char *path, const audio_options *options);
void audio_close(audio *recording);
bool audio_rewind(audio *recording);

/* Gives fewer than `capacity` samples only at the end. */
bool audio_read(audio *recording, float *samples, int64_t capacity, int64_t *count);

audio_format audio_describe(const audio *recording);
double audio_progress(const audio *recording);

/* What was odd about the part that has been read, or NULL. A wrong length in the header shows only
 * at the end. The text is written to `room`. */
const char *audio_warning(const audio *recording, char room[AUDIO_WARNING_BYTES]);

/* Tells the user if the file's channels were mixed or its rate was changed. */
void audio_report_conversion(const char *name, const audio_format *found,
                             const audio_options *options, const char *suffix);

#endif
