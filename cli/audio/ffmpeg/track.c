#include "audio/ffmpeg/track.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "audio/container.h"
#include "base/interrupt.h"

enum {
    INPUT_BYTES = 1 << 15,
    EDGE_PACKETS = 4,   /* that a cut inside a frame can spoil, at either end */
    HEADER_BYTES = 512, /* more than Ogg or Matroska puts between two packets */
};

bool av_succeeded(int status, const char *what)
{
    if (status >= 0)
        return true;
    char text[AV_ERROR_MAX_STRING_SIZE];
    av.av_strerror(status, text, sizeof text);
    return fail("%s: %s", what, text);
}

void track_warn(track *self, const char *pattern, ...)
{
    char text[sizeof self->warning];
    va_list arguments;
    va_start(arguments, pattern);
    vsnprintf(text, sizeof text, pattern, arguments);
    va_end(arguments);
    const size_t used = strlen(self->warning);
    if (!strstr(self->warning, text))
        snprintf(self->warning + used, sizeof self->warning - used, "%s%s", used ? "; " : "", text);
}

static int read_input(void *bytes, uint8_t *to, int count)
{
    count = (int)source_next(bytes, to, count);
    return count ? count : AVERROR_EOF;
}

static int64_t seek_input(void *user, int64_t offset, int whence)
{
    source *bytes = user;
    return whence & AVSEEK_SIZE ? bytes->size - bytes->start
                                : source_seek(bytes, offset, whence & ~AVSEEK_FORCE);
}

static bool open_file(track *self, source *bytes)
{
    uint8_t *memory = av.av_malloc(INPUT_BYTES);
    if (memory)
        self->input =
            av.avio_alloc_context(memory, INPUT_BYTES, 0, bytes, read_input, NULL, seek_input);
    if (!self->input) {
        av.av_free(memory);
        return fail("out of memory");
    }
    const AVInputFormat *format = NULL;
    if (av.av_probe_input_buffer2(self->input, (void *)&format, "", NULL, 0, 0) < 0)
        return fail("it is in no audio format that libsndfile or FFmpeg knows "
                    "(bare samples need --raw)");
    if (av.av_match_list(format->name, CONTAINER_DEMUXERS, ',') <= 0)
        return fail("it is in no audio format: FFmpeg takes it for '%s', which is not read",
                    format->name);

    self->file = av.avformat_alloc_context();
    AVDictionary *options = NULL;
    if (!self->file || av.av_dict_set(&options, "protocol_whitelist", "none", 0) < 0)
        return fail("out of memory");
    self->file->pb = self->input;
    const int status = av.avformat_open_input(&self->file, "", (void *)format, &options);
    av.av_dict_free(&options);
    return av_succeeded(status < 0 ? status : av.avformat_find_stream_info(self->file, NULL),
                        "it is truncated or damaged");
}

/* As ffmpeg chooses: the default stream, or else the one with the most channels. */
static int preference(const AVStream *stream)
{
    return (stream->disposition & AV_DISPOSITION_DEFAULT ? 1 << 16 : 0) +
           CHANNELS_OF(stream->codecpar);
}

static bool choose_stream(track *self)
{
    int count = 0;
    for (unsigned i = 0; i < self->file->nb_streams; i++) {
        AVStream *stream = self->file->streams[i];
        if (stream->codecpar->codec_type != AVMEDIA_TYPE_AUDIO)
            stream->discard = AVDISCARD_ALL;
        else if (count++ == 0 || preference(stream) > preference(self->stream))
            self->stream = stream;
    }
    if (count > 1)
        track_warn(self, "it has %d audio streams, and only stream %d was read", count,
                   self->stream->index);
    return count > 0 || fail("it has no audio stream");
}

static bool open_codec(track *self)
{
    const enum AVCodecID id = self->stream->codecpar->codec_id;
    const AVCodec *decoder = av.avcodec_find_decoder(id);
    if (!decoder)
        return fail("it cannot be decoded: FFmpeg has no decoder for its codec (%s)",
                    av.avcodec_get_name(id));
    self->codec = av.avcodec_alloc_context3(decoder);
    self->packet = av.av_packet_alloc();
    self->frame = av.av_frame_alloc();
    if (!self->codec || !self->packet || !self->frame ||
        av.avcodec_parameters_to_context(self->codec, self->stream->codecpar) < 0)
        return fail("out of memory");
    self->codec->pkt_timebase = self->stream->time_base;
    /* Lossy decoders are left lenient, since working encoders break their rules. */
    self->lossless =
        !(av.avcodec_descriptor_get(id)->props & AV_CODEC_PROP_LOSSY) || id == AV_CODEC_ID_WAVPACK;
    if (self->lossless)
        self->codec->err_recognition = AV_EF_CRCCHECK | AV_EF_EXPLODE;
    char what[80];
    snprintf(what, sizeof what, "it cannot be decoded as %d channels at %d Hz",
             CHANNELS_OF(self->codec), self->codec->sample_rate);
    return av_succeeded(av.avcodec_open2(self->codec, decoder, NULL), what);
}

bool track_open(track *self, source *bytes)
{
    self->next_time = NAN;
    self->size = bytes->size - bytes->start;
    return open_file(self, bytes) && choose_stream(self) && open_codec(self);
}

void track_close(track *self)
{
    av.av_frame_free(&self->frame);
    av.av_packet_free(&self->packet);
    av.avcodec_free_context(&self->codec);
    av.avformat_close_input(&self->file);
    if (self->input)
        av.av_free(self->input->buffer);
    av.avio_context_free(&self->input);
}

static bool fail_as_damaged(const track *self, int status)
{
    char what[64];
    snprintf(what, sizeof what, "it is truncated or damaged near %.2f s", self->seconds);
    return av_succeeded(status, what);
}

static bool note_failed_packet(track *self, int status)
{
    self->error = status;
    return ++self->failed_packets <= EDGE_PACKETS || fail_as_damaged(self, status);
}

static bool is_one_of(const track *self, const char *formats)
{
    return av.av_match_list(self->file->iformat->name, formats, ',') > 0;
}

/* An Ogg packet has the position of its page. */
static void note_position(track *self, const AVPacket *packet)
{
    if (self->next_position && packet->pos - self->next_position > HEADER_BYTES)
        self->skipped_bytes = self->file->nb_streams == 1 && is_one_of(self, "ogg,matroska");
    if (packet->pos > self->next_position)
        self->next_position = packet->pos;
    self->next_position += packet->size;
}

static bool send_packet(track *self)
{
    AVPacket *packet = self->packet;
    av.av_packet_unref(packet);
    int status = av.av_read_frame(self->file, packet);
    if (status == AVERROR_EOF)
        return fail_as_damaged(self, av.avcodec_send_packet(self->codec, NULL));
    if (status < 0)
        return fail_as_damaged(self, status);
    if (packet->stream_index != self->stream->index || (!packet->size && !packet->side_data_elems))
        return true;
    note_position(self, packet);
    status = av.avcodec_send_packet(self->codec, packet);
    if (status >= 0)
        return true;
    if (packet->size < 3 ||
        (memcmp(packet->data, "ID3", 3) != 0 && memcmp(packet->data, "TAG", 3) != 0))
        return note_failed_packet(self, status);
    track_warn(self, "it is several files joined, and a frame may be lost at each joint");
    return true;
}

static bool accept_frame(track *self)
{
    const AVFrame *frame = self->frame;
    if (self->failed_packets && (self->seconds > 0 || self->lossless))
        return fail_as_damaged(self, self->error);
    if (self->failed_packets)
        track_warn(self, "its start cannot be decoded, and was left out");
    self->failed_packets = 0;

    /* Time alone may be skipped, as by a recorder that sends nothing during silence. */
    const double length = (double)frame->nb_samples / frame->sample_rate;
    const double time =
        frame->pts == AV_NOPTS_VALUE ? NAN : (double)frame->pts * av_q2d(self->stream->time_base);
    const double gap = time - self->next_time;
    if ((self->skipped_bytes && gap > 0.1) || (gap > 0.001 && is_one_of(self, "flac")))
        return fail("it is damaged: %.2f s are missing near %.2f s", gap, self->seconds);
    if (!self->seconds && time > 0.1 && is_one_of(self, "ogg"))
        track_warn(self, "it starts %.3f s into its stream", time);
    self->next_time = (isnan(time) ? self->next_time : time) + length;
    self->seconds += length;
    self->longest_frame = fmax(self->longest_frame, length);
    return true;
}

/* NAN if the file does not say. */
static double declared_seconds(const track *self)
{
    const AVFormatContext *file = self->file;
    if (file->duration_estimation_method == AVFMT_DURATION_FROM_BITRATE)
        return NAN;
    if (self->stream->duration > 0)
        return (double)self->stream->duration * av_q2d(self->stream->time_base);
    return file->nb_streams == 1 && file->duration > 0 ? (double)file->duration / AV_TIME_BASE
                                                       : NAN;
}

static bool check_end(track *self)
{
    /* Most containers count whole frames, and a lossy codec's delay may or may not be counted. */
    const double slack = is_one_of(self, "flac,wv,tta,ape,tak")
                             ? 0.002
                             : 0.05 + (self->lossless ? 1 : 4) * self->longest_frame;
    const double declared = declared_seconds(self);
    const bool complete = fabs(declared - self->seconds) <= slack;
    if (self->failed_packets && (self->seconds == 0 || (self->lossless && !complete)))
        return fail_as_damaged(self, self->error);
    /* Ogg declares no length, and its demuxer drops a last page that is not whole. */
    const bool bytes_are_left = self->file->nb_streams == 1 && is_one_of(self, "ogg") &&
                                self->size - self->next_position > HEADER_BYTES;
    if (self->failed_packets || bytes_are_left)
        track_warn(self, "its end cannot be decoded, and was left out");
    if (!complete && !isnan(declared))
        track_warn(self, "it declares %.3f s, but holds %.3f s", declared, self->seconds);
    return true;
}

bool track_next(track *self)
{
    while (may_continue()) {
        const int status = av.avcodec_receive_frame(self->codec, self->frame);
        if (status == AVERROR_EOF)
            return check_end(self);
        if (status >= 0 && self->frame->nb_samples > 0)
            return accept_frame(self);
        if (status == AVERROR(EAGAIN) ? !send_packet(self)
                                      : status < 0 && !note_failed_packet(self, status))
            return false;
    }
    return false;
}
