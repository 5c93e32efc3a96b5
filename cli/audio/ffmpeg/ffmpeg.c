/* A track's frames as interleaved floats, all at the rate and with the channels of the first. */
#include "audio/ffmpeg.h"

#include <stdlib.h>

#include "audio/ffmpeg/track.h"
#include "base/memory.h"

struct ffmpeg {
    track sound;
    AVFrame *result; /* only describes the output; NULL if there are no frames */
    SwrContext *converter;
    int format, rate, channels; /* of the converter's input */
    bool waiting;               /* the track's frame, or its end, has not reached the converter */
};

static bool start_converter(ffmpeg *self)
{
    const AVFrame *frame = self->sound.frame;
    self->format = frame->format;
    self->rate = frame->sample_rate;
    self->channels = CHANNELS_OF(frame);
    if (self->rate != self->result->sample_rate || self->channels != CHANNELS_OF(self->result))
        track_warn(&self->sound, "its rate or channels change, and were converted to the first");
    av.swr_free(&self->converter);
    self->converter = av.swr_alloc();
    if (!self->converter)
        return fail("out of memory");
    const int status = av.swr_config_frame(self->converter, self->result, frame);
    return av_succeeded(status < 0 ? status : av.swr_init(self->converter), "it cannot be decoded");
}

/* The header may be wrong about the format, as it is for HE-AAC, so the first frame decides. */
static bool find_format(ffmpeg *self, int *rate, int *channels)
{
    const AVFrame *first = self->sound.frame;
    *rate = first->nb_samples ? first->sample_rate : self->sound.codec->sample_rate;
    *channels = first->nb_samples ? CHANNELS_OF(first) : CHANNELS_OF(self->sound.codec);
    if (*rate <= 0 || *channels <= 0)
        return fail("it is truncated or damaged: it has no rate or no channels");
    if (!first->nb_samples)
        return true;
    self->result = av.av_frame_clone(first);
    if (!self->result)
        return fail("out of memory");
    self->result->format = AV_SAMPLE_FMT_FLT;
    self->waiting = true;
    return start_converter(self);
}

ffmpeg *ffmpeg_open(source *bytes, int *rate, int *channels)
{
    ffmpeg *self = zeroed(sizeof *self);
    if (track_open(&self->sound, bytes) && track_next(&self->sound) &&
        find_format(self, rate, channels))
        return self;
    ffmpeg_close(self);
    return NULL;
}

void ffmpeg_close(ffmpeg *self)
{
    if (!self)
        return;
    av.swr_free(&self->converter);
    av.av_frame_free(&self->result);
    track_close(&self->sound);
    free(self);
}

static bool converter_takes(const ffmpeg *self, const AVFrame *frame)
{
    return frame->nb_samples && frame->format == self->format && frame->sample_rate == self->rate &&
           CHANNELS_OF(frame) == self->channels;
}

bool ffmpeg_read(ffmpeg *self, float *frames, int64_t capacity, int64_t *count)
{
    const AVFrame *frame = self->sound.frame;
    uint8_t *output = (uint8_t *)frames;
    for (*count = 0; self->result;) {
        /* The converter keeps what does not fit. No samples draw on that, and no input flushes it.
         */
        const bool flush = self->waiting && !converter_takes(self, frame);
        const int given = self->waiting && !flush ? frame->nb_samples : 0;
        const int made = av.swr_convert(self->converter, &output, (int)capacity,
                                        flush ? NULL : (void *)frame->extended_data, given);
        if (!av_succeeded(made, "it cannot be decoded"))
            return false;
        self->waiting = flush;
        *count = made;
        if (made || !frame->nb_samples)
            break;
        if (!(flush ? start_converter(self) : track_next(&self->sound)))
            return false;
        self->waiting = true;
    }
    return true;
}

const char *ffmpeg_warning(const ffmpeg *self)
{
    return self->sound.warning;
}
