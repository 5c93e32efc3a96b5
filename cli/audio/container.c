#include "audio/container.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/report.h"
#include "formats/npy.h"

enum { LITTLE, BIG };

static bool has_text(source *bytes, int64_t position, const char *text)
{
    char found[16];
    const int64_t length = (int64_t)strlen(text);
    return source_read(bytes, position, found, length) == length &&
           memcmp(found, text, (size_t)length) == 0;
}

/* Bytes past the end count as zeros. */
static uint64_t number_at(source *bytes, int64_t position, int width, int order)
{
    unsigned char digits[8] = {0};
    source_read(bytes, position, digits, width);
    uint64_t value = 0;
    for (int i = 0; i < width; i++)
        value = value << 8 | digits[order == BIG ? i : width - 1 - i];
    return value;
}

static int64_t skip_zeros(source *bytes, int64_t at)
{
    while (at < bytes->size && !bytes->error && number_at(bytes, at, 1, BIG) == 0)
        at++;
    return at;
}

static bool check_room(const source *bytes, int64_t position, uint64_t declared)
{
    const int64_t present = position < bytes->size ? bytes->size - position : 0;
    return declared <= (uint64_t)present || fail("it is truncated: its header declares %" PRIu64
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
static int64_t find_chunk(source *bytes, int64_t start, const char *name, int order)
{
    for (int64_t at = start + 12; at + 8 <= bytes->size;) {
        if (has_text(bytes, at, name))
            return at + 8;
        const int64_t size = (int64_t)number_at(bytes, at + 4, 4, order);
        at += 8 + size + size % 2;
    }
    return 0;
}

static bool starts_metadata(source *bytes, int64_t at, int order)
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
static bool check_nothing_follows(source *bytes, int64_t end, int order)
{
    enum { STRAY_BYTES = 512 };
    return bytes->size - end <= STRAY_BYTES || starts_metadata(bytes, end, order) ||
           starts_metadata(bytes, end + 1, order) || skip_zeros(bytes, end) >= bytes->size ||
           fail("it is damaged: %" PRId64 " bytes follow the audio that its header declares",
                bytes->size - end);
}

static bool fail_as_joined(void)
{
    return fail("it is several files joined, of which only one could be read; split it");
}

/* Where the tags at the end of a WAV with no size begin: at a known chunk, from which whole chunks
 * lead exactly to the end. */
static int64_t find_trailing_chunks(source *bytes, int64_t data, int order)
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

static bool check_wav(source *bytes, container *found)
{
    const int order = has_text(bytes, found->start, "RIFX") ? BIG : LITTLE;
    const int64_t data = find_chunk(bytes, found->start, "data", order);
    found->known = data != 0;
    if (!data)
        return true;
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

static bool check_wave64(source *bytes, container *found)
{
    enum { HEAD = 24 }; /* a GUID and a size that counts them both */
    for (int64_t at = found->start + 40; at < bytes->size;) {
        const uint64_t size = number_at(bytes, at + 16, 8, LITTLE);
        if (size < HEAD || size >= INT64_MAX / 2)
            break;
        const int64_t next = at + (int64_t)(size + 7) / 8 * 8;
        if (has_text(bytes, at, "data")) {
            if (!check_room(bytes, at + HEAD, size - HEAD))
                return false;
            const int64_t end = at + (int64_t)size;
            if (has_text(bytes, end, "riff") || has_text(bytes, next, "riff"))
                return fail_as_joined();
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

static bool check_aiff(source *bytes, container *found)
{
    const int64_t data = find_chunk(bytes, found->start, "SSND", BIG);
    found->known = data != 0;
    const uint64_t size = data ? number_at(bytes, data - 4, 4, BIG) : 0;
    if (has_text(bytes, found->start + 8 + (int64_t)number_at(bytes, found->start + 4, 4, BIG),
                 "FORM"))
        return fail_as_joined();
    const bool piped_by_sox = size >> 16 == 0x7F00 || size >> 16 == 0x7EFF;
    return is_placeholder(size) || piped_by_sox || check_room(bytes, data, size);
}

static bool check_au(source *bytes, container *found)
{
    const int order = has_text(bytes, found->start, ".snd") ? BIG : LITTLE;
    const int64_t data = found->start + (int64_t)number_at(bytes, found->start + 4, 4, order);
    const uint64_t size = number_at(bytes, found->start + 8, 4, order);
    if (is_placeholder(size))
        return true;
    const int64_t end = data + (int64_t)size;
    if (has_text(bytes, end, ".snd") || has_text(bytes, end, "dns."))
        return fail_as_joined();
    return check_room(bytes, data, size);
}

static bool check_caf(source *bytes, container *found)
{
    enum { HEAD = 12 };
    found->known = false; /* a cut shows in libsndfile's log */
    for (int64_t at = found->start + 8; at + HEAD <= bytes->size;) {
        const uint64_t size = number_at(bytes, at + 4, 8, BIG);
        if (has_text(bytes, at, "caff") || has_text(bytes, at + 1, "caff")) /* past a pad byte */
            return fail_as_joined();
        if (size > (uint64_t)bytes->size)
            break;
        at += HEAD + (int64_t)size;
    }
    return true;
}

/* The decoder reports all faults but a second stream, whose first eight bytes are fixed. */
static bool check_flac(source *bytes, container *found)
{
    char piece[4096];
    for (int64_t at = found->start + 1, count;
         (count = source_read(bytes, at, piece, sizeof piece)) > 0; at += count)
        for (const char *f = piece; (f = memchr(f, 'f', (size_t)(piece + count - f))); f++)
            if (has_text(bytes, at + (f - piece), "fLaC") &&
                (number_at(bytes, at + (f - piece) + 4, 4, BIG) & 0x7FFFFFFF) == 34)
                return fail_as_joined();
    return true;
}

static uint64_t sphere_field(const char *header, const char *name)
{
    const char *field = strstr(header, name);
    return field ? strtoull(field + strlen(name), NULL, 10) : 0;
}

static bool check_sphere(source *bytes, container *found)
{
    enum { HEADER = 1024 };
    char header[HEADER + 1] = {0};
    source_read(bytes, found->start, header, HEADER);
    if (strstr(header, "embedded-"))
        return fail("it is a compressed SPHERE file; convert it with sph2pipe");
    return check_room(bytes, found->start + HEADER,
                      sphere_field(header, "sample_count -i ") *
                          sphere_field(header, "channel_count -i ") *
                          sphere_field(header, "sample_n_bytes -i "));
}

static void fill_crc_table(uint32_t table[256])
{
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte << 24;
        for (int bit = 0; bit < 8; bit++)
            crc = crc << 1 ^ (crc >> 31 ? 0x04C11DB7 : 0);
        table[byte] = crc;
    }
}

/* The decoder passes over a page that fails this, and does not always say so. */
static bool ogg_checksum_holds(source *bytes, int64_t at, int64_t size, const uint32_t table[256])
{
    enum { CHECKSUM = 22, LARGEST_PAGE = 27 + 255 * 256 };
    unsigned char page[LARGEST_PAGE];
    size = source_read(bytes, at, page, size);
    memset(page + CHECKSUM, 0, 4);
    uint32_t crc = 0;
    for (int64_t i = 0; i < size; i++)
        crc = crc << 8 ^ table[crc >> 24 ^ page[i]];
    return crc == number_at(bytes, at + CHECKSUM, 4, LITTLE);
}

static bool fail_as_several_streams(void)
{
    return fail("it holds several Ogg streams, of which only one could be read; split it");
}

/* Nor does it always notice a page that is missing, repeated, misplaced or another stream's. */
static bool check_ogg_order(source *bytes, int64_t first_page, int64_t at, uint32_t pages_before)
{
    enum { SERIAL = 14, NUMBER = 18 };
    if (number_at(bytes, at + SERIAL, 4, LITTLE) !=
        number_at(bytes, first_page + SERIAL, 4, LITTLE))
        return fail_as_several_streams();
    const uint32_t number = (uint32_t)number_at(bytes, at + NUMBER, 4, LITTLE);
    const uint32_t due = (uint32_t)number_at(bytes, first_page + NUMBER, 4, LITTLE) + pages_before;
    return number == due || fail("it is damaged: the Ogg page at byte %" PRId64
                                 " is number %" PRIu32 ", where %" PRIu32 " should come",
                                 at, number, due);
}

static bool check_ogg(source *bytes, container *found)
{
    enum { HEAD = 27, LAST_PAGE = 4 };
    uint32_t table[256], pages = 0;
    fill_crc_table(table);
    int64_t at = found->start;
    for (bool last = false; !last; pages++) {
        const int64_t segments = (int64_t)number_at(bytes, at + HEAD - 1, 1, LITTLE);
        if (at + HEAD <= bytes->size && !has_text(bytes, at, "OggS"))
            return fail("it is damaged: there is no Ogg page at byte %" PRId64, at);
        last = number_at(bytes, at + 5, 1, LITTLE) & LAST_PAGE;
        int64_t size = HEAD + segments;
        for (int64_t i = 0; i < segments; i++)
            size += (int64_t)number_at(bytes, at + HEAD + i, 1, LITTLE);
        if (at + size > bytes->size)
            return fail("it is truncated: it ends before its last Ogg page does");
        if (!ogg_checksum_holds(bytes, at, size, table))
            return fail("it is damaged: the Ogg page at byte %" PRId64 " has a bad checksum", at);
        if (!check_ogg_order(bytes, found->start, at, pages))
            return false;
        at += size;
    }
    return !has_text(bytes, at, "OggS") || fail_as_several_streams();
}

static bool is_mpeg_frame(source *bytes, int64_t position)
{
    return number_at(bytes, position, 2, BIG) >= 0xFFE0;
}

/* An encoder may put the numbers of frames and bytes in the first frame, after its side data. */
static bool check_mpeg(source *bytes, container *found)
{
    enum { HAS_FRAMES = 1, HAS_BYTES = 2 };
    int64_t tag = found->start + 13;
    const int64_t last = found->start + 38;
    while (tag <= last && !has_text(bytes, tag, "Xing") && !has_text(bytes, tag, "Info"))
        tag++;
    const uint64_t flags = tag <= last ? number_at(bytes, tag + 4, 4, BIG) : 0;
    found->unknown_length = !(flags & HAS_FRAMES) || number_at(bytes, tag + 8, 4, BIG) == 0;
    if (found->unknown_length || !(flags & HAS_BYTES))
        return true;
    const int64_t end = found->start + (int64_t)number_at(bytes, tag + 12, 4, BIG);
    const bool more = has_text(bytes, end, "ID3") || is_mpeg_frame(bytes, end) ||
                      (has_text(bytes, end, "TAG") &&
                       (has_text(bytes, end + 128, "ID3") || is_mpeg_frame(bytes, end + 128)));
    return !more || bytes->size - end < 4096 ||
           fail("it is several MP3 files joined, of which only one could be read; split it");
}

static int64_t skip_id3_tags(source *bytes)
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

bool container_check(source *bytes, container *found)
{
    static const struct {
        const char *magic;
        bool (*check)(source *, container *);
    } kinds[] = {
        {"RIFF", check_wav},  {"RIFX", check_wav},  {"RF64", check_wav}, {"riff", check_wave64},
        {"FORM", check_aiff}, {".snd", check_au},   {"dns.", check_au},  {"NIST_1A", check_sphere},
        {"OggS", check_ogg},  {"fLaC", check_flac}, {"caff", check_caf},
    };
    *found = (container){.known = true, .start = skip_id3_tags(bytes), .end = bytes->size};
    if (has_text(bytes, 0, NPY_MAGIC))
        return fail("it is a NumPy array, not a recording");
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (has_text(bytes, found->start, kinds[i].magic))
            return kinds[i].check(bytes, found);
    found->known = is_mpeg_frame(bytes, found->start);
    return !found->known || check_mpeg(bytes, found);
}
