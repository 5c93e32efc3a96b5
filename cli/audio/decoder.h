/* A recording's samples as libsndfile decodes them: all of them, or a failure. */
#ifndef SEQWAVE_CLI_DECODER_H
#define SEQWAVE_CLI_DECODER_H

#include <sndfile.h>

#include "audio/container.h"

/* Samples without a header. `encoding` is NULL for a file that has one. */
typedef struct raw_format {
    const char *encoding; /* such as "s16le" */
    int64_t rate;
    int64_t channels;
} raw_format;

bool raw_encoding_check(const char *name);

typedef struct decoder {
    SF_INFO info;
    SNDFILE *file;
    SF_INFO request; /* what libsndfile is told: nothing, or a raw format */
    container layout;
    int64_t position; /* libsndfile's, counted from layout.start */
    int64_t frames_read;
    source bytes;
} decoder;

/* The decoder must not move while it is open. */
bool decoder_open(decoder *codec, const char *path, const raw_format *raw);
bool decoder_rewind(decoder *codec);
void decoder_close(decoder *codec);

/* Reads up to `capacity` interleaved frames; 0 is the end. */
bool decoder_read(decoder *codec, float *frames, int64_t capacity, int64_t *count);

/* How much of the file has been read, from 0 to 1. */
double decoder_progress(const decoder *codec);

#endif
