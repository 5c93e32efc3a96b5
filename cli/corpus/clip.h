/* A recording, or one segment of it after another, read a chunk at a time. */
#ifndef SEQWAVE_CLI_CLIP_H
#define SEQWAVE_CLI_CLIP_H

#include "audio/audio.h"
#include "formats/span.h"

/* Set the first three fields, leave the rest zero, and call clip_select. */
typedef struct clip {
    const char *path;
    const audio_options *options;
    bool has_segments; /* which are selected in the order of their starts */

    audio *recording;
    int64_t first, end, position; /* of the segment, in samples */
    int64_t decoded;
    bool has_ended;
    char *error; /* the decoder's, which later segments meet too */

    /* A temporary file with the samples from `stored_from` up to `decoded`. With it, segments that
     * overlap or take several passes need no second decoding. */
    bool has_store;
    int store;
    int64_t stored_from;
} clip;

/* Opens the recording unless it is open, and goes to the start of `part`. */
bool clip_select(clip *self, span part);

/* Gives fewer than `capacity` samples only at the end. */
bool clip_read(clip *self, float *samples, int64_t capacity, int64_t *count);
bool clip_rewind(clip *self);
void clip_close(clip *self);

#endif
