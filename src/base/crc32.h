/* The checksum of zlib and PNG. */
#ifndef SQW_BASE_CRC32_H
#define SQW_BASE_CRC32_H

#include <stddef.h>
#include <stdint.h>

uint32_t sqw_crc32(const void *data, size_t size);

#endif
