/* Takes the place of this folder's other files in a build without FFmpeg. */
#include <stdlib.h>

#include "audio/ffmpeg.h"

const char *ffmpeg_absence(void)
{
    return "this build was made without them (libavformat, libavcodec and libswresample)";
}

const char *ffmpeg_version(void)
{
    return "none";
}

ffmpeg *ffmpeg_open(source *bytes, int *rate, int *channels)
{
    (void)bytes;
    *rate = *channels = 0;
    return NULL;
}

void ffmpeg_close(ffmpeg *self)
{
    (void)self;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the real decoder writes to them
bool ffmpeg_read(ffmpeg *self, float *frames, int64_t capacity, int64_t *count)
{
    (void)self, (void)frames, (void)capacity;
    *count = 0;
    return false;
}

const char *ffmpeg_warning(const ffmpeg *self)
{
    (void)self;
    return "";
}
