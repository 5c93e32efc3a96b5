/* One audio stream of a file as decoded frames, with a verdict on whether they are all there. */
#ifndef SEQWAVE_CLI_TRACK_H
#define SEQWAVE_CLI_TRACK_H

#include "audio/ffmpeg/libav.h"
#include "audio/source.h"
#include "base/report.h"

typedef struct track {
    AVIOContext *input;
    AVFormatContext *file;
    AVStream *stream;
    AVCodecContext *codec;
    AVPacket *packet;
    AVFrame *frame; /* the latest; it has no samples at the end */
    bool lossless;

    double seconds, longest_frame; /* of what has been decoded */
    int failed_packets, error;     /* since the latest frame */

    /* To notice where the demuxer has passed over damage. */
    double next_time;      /* at which the next frame is due, or NAN */
    int64_t next_position; /* likewise for the next packet, or 0 */
    int64_t size;
    bool skipped_bytes;

    char warning[512];
} track;

/* `self` starts as zeros. Close it after a failure too. */
bool track_open(track *self, source *bytes);
void track_close(track *self);

/* Decodes the next frame. Do not call it again after the end. */
bool track_next(track *self);

/* Adds to the warning, unless it says this already. */
__attribute__((format(printf, 2, 3))) void track_warn(track *self, const char *pattern, ...);

/* Fails with FFmpeg's text for `status` if that is negative. */
bool av_succeeded(int status, const char *what);

#endif
