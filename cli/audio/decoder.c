#include "audio/decoder.h"

#include <inttypes.h>
#include <pthread.h>
#include <string.h>
#include <strings.h>

#include "audio/container.h"
#include "base/memory.h"

static const struct encoding {
    const char *name;
    int format;
    int bytes;
} encodings[] = {
    {"s16le", SF_FORMAT_PCM_16 | SF_ENDIAN_LITTLE, 2},
    {"s16be", SF_FORMAT_PCM_16 | SF_ENDIAN_BIG, 2},
    {"s24le", SF_FORMAT_PCM_24 | SF_ENDIAN_LITTLE, 3},
    {"s24be", SF_FORMAT_PCM_24 | SF_ENDIAN_BIG, 3},
    {"s32le", SF_FORMAT_PCM_32 | SF_ENDIAN_LITTLE, 4},
    {"s32be", SF_FORMAT_PCM_32 | SF_ENDIAN_BIG, 4},
    {"f32le", SF_FORMAT_FLOAT | SF_ENDIAN_LITTLE, 4},
    {"f32be", SF_FORMAT_FLOAT | SF_ENDIAN_BIG, 4},
    {"f64le", SF_FORMAT_DOUBLE | SF_ENDIAN_LITTLE, 8},
    {"f64be", SF_FORMAT_DOUBLE | SF_ENDIAN_BIG, 8},
    {"s8", SF_FORMAT_PCM_S8, 1},
    {"u8", SF_FORMAT_PCM_U8, 1},
    {"mulaw", SF_FORMAT_ULAW, 1},
    {"alaw", SF_FORMAT_ALAW, 1},
};

static const struct encoding *encoding_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(encodings); i++)
        if (strcasecmp(name, encodings[i].name) == 0)
            return &encodings[i];
    return NULL;
}

/* 0 for a compressed format. */
static int bytes_per_sample(int format)
{
    for (size_t i = 0; i < COUNT_OF(encodings); i++)
        if (((format ^ encodings[i].format) & SF_FORMAT_SUBMASK) == 0)
            return encodings[i].bytes;
    return 0;
}

bool raw_encoding_check(const char *name)
{
    if (encoding_named(name))
        return true;
    record_failure("--raw is '%s'; allowed are", name);
    for (size_t i = 0; i < COUNT_OF(encodings); i++)
        record_failure("%s%s %s", failure(), i ? "," : "", encodings[i].name);
    return false;
}

static sf_count_t view_size(void *user)
{
    const source *bytes = user;
    return bytes->size - bytes->start;
}

static sf_count_t view_tell(void *user)
{
    return ((const source *)user)->position;
}

static sf_count_t view_seek(sf_count_t offset, int whence, void *user)
{
    return source_seek(user, offset, whence);
}

static sf_count_t view_read(void *to, sf_count_t count, void *user)
{
    return source_next(user, to, count);
}

static bool open_with_libsndfile(decoder *codec)
{
    /* The cause of a failed open is kept in a global variable. */
    static pthread_mutex_t opening = PTHREAD_MUTEX_INITIALIZER;
    static SF_VIRTUAL_IO view = {
        .get_filelen = view_size, .seek = view_seek, .read = view_read, .tell = view_tell};
    if (codec->file)
        sf_close(codec->file);
    codec->bytes.position = codec->frames_read = 0;
    codec->info = codec->request;

    pthread_mutex_lock(&opening);
    codec->file = sf_open_virtual(&view, SFM_READ, &codec->info, &codec->bytes);
    const int error = sf_error(codec->file);
    pthread_mutex_unlock(&opening);

    if (!source_check(&codec->bytes))
        return false;
    if (codec->file)
        return true;
    if (error == SF_ERR_UNRECOGNISED_FORMAT)
        return fail("it is in no audio format that libsndfile knows (bare samples need --raw)");
    return fail("it cannot be decoded by libsndfile (%s)", sf_error_number(error));
}

static bool open_with_ffmpeg(decoder *codec)
{
    ffmpeg_close(codec->compressed);
    codec->bytes.position = 0;
    codec->compressed = ffmpeg_open(&codec->bytes, &codec->info.samplerate, &codec->info.channels);
    return source_check(&codec->bytes) && codec->compressed;
}

/* The file is opened again, since not every format can seek, nor to the same bits. */
bool decoder_rewind(decoder *codec)
{
    const SF_INFO before = codec->info;
    return (codec->compressed ? open_with_ffmpeg : open_with_libsndfile)(codec) &&
           (codec->info.channels == before.channels || fail("it changed while it was being read"));
}

static bool open_raw(decoder *codec, SF_INFO format, int64_t start)
{
    const int64_t size = codec->bytes.size - start;
    const int64_t frame = (int64_t)format.channels * bytes_per_sample(format.format);
    const bool pad_byte = start && size % frame == 1 && size % 2 == 0; /* after a WAV's samples */
    if (size % frame && !pad_byte)
        return fail("it is truncated: its %" PRId64
                    " bytes of samples are not whole frames of %" PRId64,
                    size, frame);
    codec->request = format;
    codec->bytes.start = start;
    return open_with_libsndfile(codec);
}

/* libsndfile would stop at the placeholder, so the samples are read as if they had no header. */
static bool open_endless_wav(decoder *codec, int64_t start)
{
    const SF_INFO wav = codec->info;
    if (!bytes_per_sample(wav.format))
        return (wav.frames > 0 && codec->bytes.size < 0x7FFF0000) ||
               fail("it is compressed and its header gives no size; write it to a file first");
    const int order = wav.format & SF_ENDIAN_BIG ? SF_ENDIAN_BIG : SF_ENDIAN_LITTLE;
    const SF_INFO format = {.samplerate = wav.samplerate,
                            .channels = wav.channels,
                            .format = SF_FORMAT_RAW | (wav.format & SF_FORMAT_SUBMASK) | order};
    return open_raw(codec, format, start);
}

static int64_t read_at(void *file, int64_t position, void *to, int64_t count)
{
    return source_read(file, position, to, count);
}

static bool open_container(decoder *codec, const container *layout)
{
    if (layout->route != ROUTE_LIBSNDFILE && !ffmpeg_absence())
        return open_with_ffmpeg(codec);
    if (layout->route == ROUTE_FFMPEG_ONLY)
        return fail("it needs FFmpeg's libraries, and %s", ffmpeg_absence());
    codec->stands_in = layout->route == ROUTE_FFMPEG;
    if (open_with_libsndfile(codec))
        return !layout->endless_start || open_endless_wav(codec, layout->endless_start);
    if (codec->bytes.error)
        return false;
    if (ffmpeg_absence())
        return fail("%s; other formats need FFmpeg's libraries, and %s", failure(),
                    ffmpeg_absence());
    return open_with_ffmpeg(codec);
}

static bool open_file(decoder *codec, const raw_format *raw)
{
    if (raw->encoding) {
        const SF_INFO format = {.samplerate = (int)raw->rate,
                                .channels = (int)raw->channels,
                                .format = SF_FORMAT_RAW | encoding_named(raw->encoding)->format};
        return open_raw(codec, format, 0);
    }
    file_view view = {.size = codec->bytes.size, .read = read_at, .file = &codec->bytes};
    container layout;
    const bool whole = container_check(&view, &layout);
    codec->bytes.start = layout.start;
    codec->bytes.size = layout.end;
    return source_check(&codec->bytes) && (whole || fail("%s", view.fault)) &&
           open_container(codec, &layout);
}

bool decoder_open(decoder *codec, const char *path, const raw_format *raw)
{
    memset(codec, 0, offsetof(decoder, bytes));
    if (!source_open(&codec->bytes, path))
        return false;
    if (open_file(codec, raw))
        return true;
    decoder_close(codec);
    return false;
}

void decoder_close(decoder *codec)
{
    if (codec->file)
        sf_close(codec->file);
    ffmpeg_close(codec->compressed);
    source_close(&codec->bytes);
}

/* libsndfile stops after the first of several joined files, and guesses some MP3s' lengths. */
static bool check_nothing_is_left(const decoder *codec)
{
    enum { STRAY_BYTES = 2048 };
    const source *bytes = &codec->bytes;
    return bytes->size - bytes->start - bytes->position <= STRAY_BYTES ||
           fail("libsndfile reads only a part of it; it needs FFmpeg's libraries, and %s",
                ffmpeg_absence());
}

static bool check_end(const decoder *codec)
{
    if (codec->info.frames != SF_COUNT_MAX && codec->frames_read < codec->info.frames)
        return fail("it is truncated or damaged: %" PRId64 " of its %" PRId64 " samples are there",
                    codec->frames_read, (int64_t)codec->info.frames);
    return !codec->stands_in || check_nothing_is_left(codec);
}

bool decoder_read(decoder *codec, float *frames, int64_t capacity, int64_t *count)
{
    if (codec->compressed) {
        const bool ok = ffmpeg_read(codec->compressed, frames, capacity, count);
        return source_check(&codec->bytes) && ok;
    }
    /* Asked for more than is left, a decoder would stumble over tags at the end. */
    const int64_t left = codec->info.frames - codec->frames_read;
    *count = left > 0 ? sf_readf_float(codec->file, frames, left < capacity ? left : capacity) : 0;
    codec->frames_read += *count;
    if (!source_check(&codec->bytes))
        return false;
    if (sf_error(codec->file))
        return fail("it is truncated or damaged near sample %" PRId64 ": %s", codec->frames_read,
                    sf_strerror(codec->file));
    return *count > 0 || check_end(codec);
}

const char *decoder_warning(const decoder *codec)
{
    return codec->compressed ? ffmpeg_warning(codec->compressed) : "";
}

double decoder_progress(const decoder *codec)
{
    const int64_t size = codec->bytes.size - codec->bytes.start;
    return codec->bytes.position < size ? (double)codec->bytes.position / (double)size : 1;
}
