/* Slicing by 8: tables[k][b] is what byte b does to the remainder when k more bytes follow it. */
#include "base/crc32.h"

#include "base/compiler.h"

enum { SLICES = 8 };

uint32_t sqw_crc32(const void *data, size_t size)
{
    uint32_t tables[SLICES][256];
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t remainder = byte;
        for (int bit = 0; bit < 8; bit++)
            remainder = remainder >> 1 ^ (remainder & 1 ? 0xEDB88320 : 0);
        tables[0][byte] = remainder;
    }
    for (int k = 1; k < SLICES; k++)
        for (int byte = 0; byte < 256; byte++)
            tables[k][byte] = tables[k - 1][byte] >> 8 ^ tables[0][tables[k - 1][byte] & 255];

    const uint8_t *bytes = data;
    uint32_t crc = UINT32_MAX;
    for (; size >= SLICES; size -= SLICES, bytes += SLICES) {
        uint32_t next = 0;
        UNROLL
        for (int i = 0; i < SLICES; i++)
            next ^= tables[SLICES - 1 - i][(bytes[i] ^ (uint64_t)crc >> 8 * i) & 255];
        crc = next;
    }
    for (; size; size--)
        crc = crc >> 8 ^ tables[0][(*bytes++ ^ crc) & 255];
    return ~crc;
}
