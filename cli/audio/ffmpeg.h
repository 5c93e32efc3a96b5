/* The audio of any file that FFmpeg's libraries read, as the program ffmpeg decodes it. They see
 * only the bytes of `source`, and open no other file and no address. */
#ifndef SEQWAVE_CLI_FFMPEG_H
#define SEQWAVE_CLI_FFMPEG_H

#include "audio/source.h"

/* Loads the libraries. Returns why they are not there, or NULL if they are. */
const char *ffmpeg_absence(void);
const char *ffmpeg_version(void); /* or "none" */

typedef struct ffmpeg ffmpeg;

ffmpeg *ffmpeg_open(source *bytes, int *rate, int *channels);
void ffmpeg_close(ffmpeg *self); /* takes NULL too */

/* Reads up to `capacity` interleaved frames; 0 is the end. */
bool ffmpeg_read(ffmpeg *self, float *frames, int64_t capacity, int64_t *count);

/* What was odd about the part that has been read, or "". */
const char *ffmpeg_warning(const ffmpeg *self);

#endif
