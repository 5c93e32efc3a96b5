#include "audio/decoder.h"

#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <pthread.h>
#include <string.h>
#include <strings.h>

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

/* What libsndfile sees of the file. For MPEG audio with no frame count it guesses one from the
 * first frame's bit rate and the file's size, and stops there. Such a file is therefore shown
 * larger than any bit rate could explain, and decoding stops at its real end. */

static sf_count_t view_size(void *user)
{
    const decoder *codec = user;
    const int64_t size = codec->bytes.size - codec->layout.start;
    return codec->layout.unknown_length ? 64 * size + 4096 : size;
}

static sf_count_t view_tell(void *user)
{
    return ((const decoder *)user)->position;
}

static sf_count_t view_seek(sf_count_t offset, int whence, void *user)
{
    decoder *codec = user;
    int64_t from = whence == SEEK_CUR ? codec->position : 0;
    if (whence == SEEK_END)
        from = view_size(user);
    if (offset < -from || offset > INT64_MAX / 2 - from)
        return -1;
    return codec->position = from + offset;
}

static sf_count_t view_read(void *to, sf_count_t count, void *user)
{
    enum { ID3V1_BYTES = 128 }; /* the decoder looks for this tag, and must find some bytes */
    decoder *codec = user;
    if (codec->layout.unknown_length && codec->position >= view_size(user) - ID3V1_BYTES)
        memset(to, 0, (size_t)count);
    else
        count = source_read(&codec->bytes, codec->layout.start + codec->position, to, count);
    codec->position += count;
    return count;
}

static bool check_reads(const decoder *codec)
{
    errno = codec->bytes.error;
    return !errno || fail_errno("cannot read it");
}

bool decoder_rewind(decoder *codec)
{
    /* The cause of a failed open is kept in a global variable. */
    static pthread_mutex_t opening = PTHREAD_MUTEX_INITIALIZER;
    static SF_VIRTUAL_IO view = {
        .get_filelen = view_size, .seek = view_seek, .read = view_read, .tell = view_tell};
    if (codec->file) /* reopened, since not every format can seek, nor to the same bits */
        sf_close(codec->file);
    codec->position = codec->frames_read = 0;
    codec->info = codec->request;

    pthread_mutex_lock(&opening);
    codec->file = sf_open_virtual(&view, SFM_READ, &codec->info, codec);
    const int error = sf_error(codec->file);
    pthread_mutex_unlock(&opening);

    if (!check_reads(codec))
        return false;
    if (codec->file)
        return true;
    if (error == SF_ERR_UNRECOGNISED_FORMAT)
        return fail("it is in no audio format that libsndfile knows (bare samples need --raw)");
    return fail("it cannot be decoded: %s", sf_error_number(error));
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
    codec->layout.start = start;
    return decoder_rewind(codec);
}

/* libsndfile would stop at the placeholder, so the samples are read as if they had no header. */
static bool open_endless_wav(decoder *codec)
{
    const SF_INFO wav = codec->info;
    if (!bytes_per_sample(wav.format))
        return (wav.frames > 0 && codec->bytes.size < 0x7FFF0000) ||
               fail("it is compressed and its header gives no size; write it to a file first");
    const int order = wav.format & SF_ENDIAN_BIG ? SF_ENDIAN_BIG : SF_ENDIAN_LITTLE;
    const SF_INFO format = {.samplerate = wav.samplerate,
                            .channels = wav.channels,
                            .format = SF_FORMAT_RAW | (wav.format & SF_FORMAT_SUBMASK) | order};
    return open_raw(codec, format, codec->layout.endless_start);
}

/* Of the rarer formats, libsndfile's log is all that can tell. It quotes the file's tags too, so
 * single words prove nothing. */
static bool check_log(const decoder *codec)
{
    static const char *const complaints[] = {
        "*seems to be truncated.*",
        "*Seems to be a truncated file.*",
        "* : short read (*",
        "*[0-9] (should be [0-9<>]*",
    };
    char log[4096] = "";
    sf_command(codec->file, SFC_GET_LOG_INFO, log, sizeof log);
    for (size_t i = 0; i < COUNT_OF(complaints); i++)
        if (fnmatch(complaints[i], log, 0) == 0)
            return fail("it is truncated or damaged: its size is not what its header declares");
    return true;
}

static bool open_file(decoder *codec, const raw_format *raw)
{
    if (raw->encoding) {
        const SF_INFO format = {.samplerate = (int)raw->rate,
                                .channels = (int)raw->channels,
                                .format = SF_FORMAT_RAW | encoding_named(raw->encoding)->format};
        codec->layout.known = true;
        return open_raw(codec, format, 0);
    }
    if (codec->bytes.size == 0)
        return fail("it is empty");
    const bool whole = container_check(&codec->bytes, &codec->layout);
    codec->bytes.size = codec->layout.end;
    return check_reads(codec) && whole && decoder_rewind(codec) &&
           (!codec->layout.endless_start || open_endless_wav(codec));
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
    source_close(&codec->bytes);
}

static bool check_end(const decoder *codec)
{
    const bool declared = codec->info.frames != SF_COUNT_MAX && !codec->layout.unknown_length;
    if (declared && codec->frames_read < codec->info.frames)
        return fail("it is truncated or damaged: %" PRId64 " of its %" PRId64 " samples are there",
                    codec->frames_read, (int64_t)codec->info.frames);
    return codec->layout.known || check_log(codec);
}

bool decoder_read(decoder *codec, float *frames, int64_t capacity, int64_t *count)
{
    /* Asked for more than is left, a decoder would stumble over tags at the end. */
    const int64_t left = codec->info.frames - codec->frames_read;
    *count = left > 0 ? sf_readf_float(codec->file, frames, left < capacity ? left : capacity) : 0;
    codec->frames_read += *count;
    if (!check_reads(codec))
        return false;
    if (sf_error(codec->file))
        return fail("it is truncated or damaged near sample %" PRId64 ": %s", codec->frames_read,
                    sf_strerror(codec->file));
    return *count > 0 || check_end(codec);
}

double decoder_progress(const decoder *codec)
{
    const int64_t size = codec->bytes.size - codec->layout.start;
    return codec->position < size ? (double)codec->position / (double)size : 1;
}
