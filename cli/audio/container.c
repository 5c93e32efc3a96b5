#include "audio/container.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define refuse(bytes, ...) (snprintf((bytes)->fault, sizeof((bytes)->fault), __VA_ARGS__), false)

enum { LITTLE, BIG };

static bool has_text(file_view *bytes, int64_t position, const char *text)
{
    char found[16];
    const int64_t length = (int64_t)strlen(text);
    return bytes->read(bytes->file, position, found, length) == length &&
           memcmp(found, text, (size_t)length) == 0;
}

/* Bytes past the end count as zeros. */
static uint64_t number_at(file_view *bytes, int64_t position, int width, int order)
{
    unsigned char digits[8] = {0};
    bytes->read(bytes->file, position, digits, width);
    uint64_t value = 0;
    for (int i = 0; i < width; i++)
        value = value << 8 | digits[order == BIG ? i : width - 1 - i];
    return value;
}

static int64_t skip_zeros(file_view *bytes, int64_t at)
{
    for (char byte; bytes->read(bytes->file, at, &byte, 1) == 1 && byte == 0;)
        at++;
    return at;
}

static bool check_room(file_view *bytes, int64_t position, uint64_t declared)
{
    const int64_t present = position < bytes->size ? bytes->size - position : 0;
    return declared <= (uint64_t)present || refuse(bytes,
                                                   "it is truncated: its header declares %" PRIu64
                                                   " bytes of audio, and it has %" PRId64,
                                                   declared, present);
}

/* A program that writes to a pipe cannot go back to fill in the size. It leaves 0, or about the
 * largest 31- or 32-bit number, perhaps rounded down to whole frames. */
static bool is_placeholder(uint64_t size)
{
    return size == 0 || size == UINT64_MAX || (size >= 0x7FFF0000 && size <= 0x80000000) ||
           (size >= 0xFFFF0000 && size <= 0xFFFFFFFF);
}

/* Where the contents of a RIFF or IFF chunk start, or 0 if there is no such chunk. */
static int64_t find_chunk(file_view *bytes, int64_t start, const char *name, int order)
{
    for (int64_t at = start + 12; at + 8 <= bytes->size;) {
        if (has_text(bytes, at, name))
            return at + 8;
        const int64_t size = (int64_t)number_at(bytes, at + 4, 4, order);
        at += 8 + size + size % 2;
    }
    return 0;
}

static bool starts_metadata(file_view *bytes, int64_t at, int order)
{
    if (has_text(bytes, at, "ID3") || has_text(bytes, at, "TAG") || has_text(bytes, at, "APETAGEX"))
        return true;
    for (int i = 0; i < 4; i++)
        if (!isprint((int)number_at(bytes, at + i, 1, order)))
            return false;
    return !has_text(bytes, at, "RIFF") && !has_text(bytes, at, "data") &&
           (int64_t)number_at(bytes, at + 4, 4, order) <= bytes->size - at - 8;
}

/* A size is too small if a recorder stopped before updating it, if it wrapped at 4 GiB, or if files
 * were joined. A few stray bytes, or zeros, are common and lose nothing. */
static bool check_nothing_follows(file_view *bytes, int64_t end, int order)
{
    enum { STRAY_BYTES = 512 };
    return bytes->size - end <= STRAY_BYTES || starts_metadata(bytes, end, order) ||
           starts_metadata(bytes, end + 1, order) || skip_zeros(bytes, end) >= bytes->size ||
           refuse(bytes,
                  "it is damaged: %" PRId64 " bytes follow the audio that its header declares",
                  bytes->size - end);
}

static bool refuse_as_joined(file_view *bytes)
{
    return refuse(bytes, "it is several files joined, of which only one could be read; split it");
}

/* Where the tags at the end of a WAV with no size begin: at a known chunk, from which whole chunks
 * lead exactly to the end. */
static int64_t find_trailing_chunks(file_view *bytes, int64_t data, int order)
{
    enum { SEARCHED = 1 << 15 };
    for (int64_t first = bytes->size - data > SEARCHED ? bytes->size - SEARCHED : data;
         first + 8 <= bytes->size; first++) {
        if (!has_text(bytes, first, "LIST") && !has_text(bytes, first, "id3 ") &&
            !has_text(bytes, first, "ID3 ") && !has_text(bytes, first, "cue "))
            continue;
        for (int64_t at = first; at + 8 <= bytes->size && starts_metadata(bytes, at, order);) {
            const int64_t size = (int64_t)number_at(bytes, at + 4, 4, order);
            const int64_t end = at + 8 + size;
            at = end + size % 2;
            if (end == bytes->size || at == bytes->size)
                return first;
        }
    }
    return bytes->size;
}

/* From the format chunk of WAV or Wave64. Other codecs go to libsndfile first, which alone reads
 * some of them, and whose IMA ADPCM is the standard's where that of older FFmpeg is not. */
static container_route route_of_wav(file_view *bytes, int64_t format, int order)
{
    enum { MS_ADPCM = 2, GSM = 0x31, MP3 = 0x55 };
    const uint64_t tag = number_at(bytes, format, 2, order);
    if (tag == MP3)
        return ROUTE_FFMPEG_ONLY;
    return (tag == MS_ADPCM || tag == GSM) && order == LITTLE ? ROUTE_FFMPEG : ROUTE_LIBSNDFILE;
}

static bool check_wav(file_view *bytes, container *found)
{
    const int order = has_text(bytes, found->start, "RIFX") ? BIG : LITTLE;
    const int64_t data = find_chunk(bytes, found->start, "data", order);
    if (!data)
        return true;
    found->route = route_of_wav(bytes, find_chunk(bytes, found->start, "fmt ", order), order);
    const bool rf64 = has_text(bytes, found->start + 12, "ds64");
    const int width = rf64 ? 8 : 4;
    const uint64_t total = number_at(bytes, found->start + (rf64 ? 20 : 4), width, order);
    const uint64_t size = number_at(bytes, rf64 ? found->start + 28 : data - 4, width, order);

    /* If the outer size is right, the writer did come back, and other chunks may follow. */
    const bool finished = total + 8 == (uint64_t)(bytes->size - found->start) &&
                          size <= (uint64_t)(bytes->size - data) &&
                          (size || number_at(bytes, data + 4, 4, order) <= total);
    if (finished || !is_placeholder(size))
        return check_room(bytes, data, size) &&
               check_nothing_follows(bytes, data + (int64_t)size, order);
    found->endless_start = data;
    found->end = find_trailing_chunks(bytes, data, order);
    return true;
}

/* libsndfile takes every extensible Wave64 for integers. */
static container_route route_of_wave64(file_view *bytes, int64_t format)
{
    enum { PCM = 1, EXTENSIBLE = 0xFFFE, SUBFORMAT = 24 };
    const bool misread = number_at(bytes, format, 2, LITTLE) == EXTENSIBLE &&
                         number_at(bytes, format + SUBFORMAT, 2, LITTLE) != PCM;
    return misread ? ROUTE_FFMPEG_ONLY : route_of_wav(bytes, format, LITTLE);
}

static bool check_wave64(file_view *bytes, container *found)
{
    enum { HEAD = 24 }; /* a GUID and a size that counts them both */
    for (int64_t at = found->start + 40; at < bytes->size;) {
        const uint64_t size = number_at(bytes, at + 16, 8, LITTLE);
        if (size < HEAD || size >= INT64_MAX / 2)
            break;
        const int64_t next = at + (int64_t)(size + 7) / 8 * 8;
        if (has_text(bytes, at, "fmt "))
            found->route = route_of_wave64(bytes, at + HEAD);
        if (has_text(bytes, at, "data")) {
            if (!check_room(bytes, at + HEAD, size - HEAD))
                return false;
            const int64_t end = at + (int64_t)size;
            if (has_text(bytes, end, "riff") || has_text(bytes, next, "riff"))
                return refuse_as_joined(bytes);
            const uint64_t following = number_at(bytes, next + 16, 8, LITTLE);
            const bool chunk_follows =
                following >= HEAD && following <= (uint64_t)(bytes->size - next);
            if (!chunk_follows && size == HEAD) /* a placeholder */
                return true;
            found->end = end;
            return chunk_follows || check_nothing_follows(bytes, end, LITTLE);
        }
        at = next;
    }
    return true;
}

static bool check_aiff(file_view *bytes, container *found)
{
    enum { COMPRESSION = 18 };
    const bool amiga = !has_text(bytes, found->start + 8, "AIF"); /* 8SVX and 16SV */
    const int64_t data = find_chunk(bytes, found->start, amiga ? "BODY" : "SSND", BIG);
    if (has_text(bytes, find_chunk(bytes, found->start, "COMM", BIG) + COMPRESSION, "ima4"))
        found->route = ROUTE_FFMPEG;
    const uint64_t size = data ? number_at(bytes, data - 4, 4, BIG) : 0;
    if (has_text(bytes, found->start + 8 + (int64_t)number_at(bytes, found->start + 4, 4, BIG),
                 "FORM"))
        return refuse_as_joined(bytes);
    const bool piped_by_sox = size >> 16 == 0x7F00 || size >> 16 == 0x7EFF;
    return is_placeholder(size) || piped_by_sox || check_room(bytes, data, size);
}

static bool check_au(file_view *bytes, container *found)
{
    const int order = has_text(bytes, found->start, ".snd") ? BIG : LITTLE;
    const int64_t data = found->start + (int64_t)number_at(bytes, found->start + 4, 4, order);
    const uint64_t size = number_at(bytes, found->start + 8, 4, order);
    if (is_placeholder(size))
        return true;
    const int64_t end = data + (int64_t)size;
    if (has_text(bytes, end, ".snd") || has_text(bytes, end, "dns."))
        return refuse_as_joined(bytes);
    return check_room(bytes, data, size);
}

static bool check_caf(file_view *bytes, container *found)
{
    enum { HEAD = 12, FORMAT = 28 };
    if (has_text(bytes, found->start + FORMAT, "alac"))
        found->route = ROUTE_FFMPEG;
    for (int64_t at = found->start + 8; at + HEAD <= bytes->size;) {
        const uint64_t size = number_at(bytes, at + 4, 8, BIG);
        if (has_text(bytes, at, "caff") || has_text(bytes, at + 1, "caff")) /* past a pad byte */
            return refuse_as_joined(bytes);
        if (has_text(bytes, at, "data") && size != UINT64_MAX &&
            !check_room(bytes, at + HEAD, size))
            return false;
        if (size > (uint64_t)bytes->size)
            break;
        at += HEAD + (int64_t)size;
    }
    return true;
}

static bool check_voc(file_view *bytes, container *found)
{
    const int64_t block = found->start + (int64_t)number_at(bytes, found->start + 20, 2, LITTLE);
    const uint64_t size = number_at(bytes, block + 1, 3, LITTLE);
    /* libsndfile would take the headers of further blocks for samples. SoX's size is 8 too small.
     */
    if (bytes->size - block - (int64_t)size > 16)
        found->route = ROUTE_FFMPEG_ONLY;
    return check_room(bytes, block + 4, size);
}

static uint64_t sphere_field(const char *header, const char *name)
{
    const char *field = strstr(header, name);
    return field ? strtoull(field + strlen(name), NULL, 10) : 0;
}

static bool check_sphere(file_view *bytes, container *found)
{
    enum { HEADER = 1024 };
    char header[HEADER + 1] = {0};
    bytes->read(bytes->file, found->start, header, HEADER);
    if (strstr(header, "embedded-")) {
        found->route = ROUTE_FFMPEG_ONLY;
        return true;
    }
    return check_room(bytes, found->start + HEADER,
                      sphere_field(header, "sample_count -i ") *
                          sphere_field(header, "channel_count -i ") *
                          sphere_field(header, "sample_n_bytes -i "));
}

static int64_t skip_id3_tags(file_view *bytes)
{
    int64_t at = 0;
    while (has_text(bytes, at, "ID3")) {
        const bool footer = number_at(bytes, at + 5, 1, BIG) & 0x10;
        int64_t size = 0;
        for (int i = 6; i < 10; i++)
            size = size << 7 | (int64_t)(number_at(bytes, at + i, 1, BIG) & 0x7F);
        at = skip_zeros(bytes, at + size + (footer ? 20 : 10));
    }
    return at < bytes->size ? at : bytes->size;
}

/* Where the ID3v1 and APE tags at the end begin. */
static int64_t find_trailing_tags(file_view *bytes, int64_t start)
{
    enum { ID3V1 = 128, APE_FOOTER = 32 };
    int64_t end = bytes->size;
    if (end - start > ID3V1 && has_text(bytes, end - ID3V1, "TAG"))
        end -= ID3V1;
    if (end - start > APE_FOOTER && has_text(bytes, end - APE_FOOTER, "APETAGEX")) {
        const bool has_header = number_at(bytes, end - 12, 4, LITTLE) >> 31;
        const int64_t size =
            (int64_t)number_at(bytes, end - 20, 4, LITTLE) + has_header * APE_FOOTER;
        end -= size < end - start ? size : 0;
    }
    return end;
}

bool container_check(file_view *bytes, container *found)
{
    static const struct {
        const char *magic;
        bool (*check)(file_view *, container *);
    } kinds[] = {
        {"RIFF", check_wav},  {"RIFX", check_wav},
        {"RF64", check_wav},  {"riff", check_wave64},
        {"FORM", check_aiff}, {".snd", check_au},
        {"dns.", check_au},   {"NIST_1A", check_sphere},
        {"caff", check_caf},  {"Creative Voice", check_voc},
    };
    const int64_t start = skip_id3_tags(bytes);
    *found = (container){.route = ROUTE_LIBSNDFILE, .start = start, .end = bytes->size};
    if (bytes->size == 0)
        return refuse(bytes, "it is empty");
    if (has_text(bytes, 0, "\x93NUMPY"))
        return refuse(bytes, "it is a NumPy array, not a recording");
    for (size_t i = 0; i < sizeof kinds / sizeof kinds[0]; i++)
        if (has_text(bytes, start, kinds[i].magic))
            return kinds[i].check(bytes, found);
    const bool mpeg_sync = number_at(bytes, start, 2, BIG) >= 0xFFE0;
    if (mpeg_sync || has_text(bytes, start, "fLaC") || has_text(bytes, start, "OggS")) {
        found->route = ROUTE_FFMPEG;
        found->end = find_trailing_tags(bytes, start);
    }
    return true;
}
