/* A recording's samples as libsndfile or FFmpeg decodes them: all of them, or a failure. */
#ifndef SEQWAVE_CLI_DECODER_H
#define SEQWAVE_CLI_DECODER_H

#include <sndfile.h>

#include "audio/ffmpeg.h"

/* Samples without a header. `encoding` is NULL for a file that has one. */
typedef struct raw_format {
    const char *encoding; /* such as "s16le" */
    int64_t rate;
    int64_t channels;
} raw_format;

bool raw_encoding_check(const char *name);

typedef struct decoder {
    SF_INFO info;       /* FFmpeg fills in only the rate and the channels */
    ffmpeg *compressed; /* or NULL, if libsndfile reads the file */
    SNDFILE *file;
    SF_INFO request; /* what libsndfile is told: nothing, or a raw format */
    bool stands_in;  /* the file is FFmpeg's, but there is no FFmpeg */
    int64_t frames_read;
    source bytes;
} decoder;

/* The decoder must not move while it is open. */
bool decoder_open(decoder *codec, const char *path, const raw_format *raw);
bool decoder_rewind(decoder *codec);
void decoder_close(decoder *codec);

/* Reads up to `capacity` interleaved frames; 0 is the end. */
bool decoder_read(decoder *codec, float *frames, int64_t capacity, int64_t *count);

/* What was odd about the part that has been read, or "". */
const char *decoder_warning(const decoder *codec);

/* How much of the file has been read, from 0 to 1. */
double decoder_progress(const decoder *codec);

#endif
