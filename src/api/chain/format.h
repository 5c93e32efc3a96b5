/* Saved chains. The manual describes the format: text that a zero byte ends, and then the arrays.
 *
 * The text gives each plan's operator and options by the keys of its table, so a new operator needs
 * nothing in the writer or the reader. */
#ifndef SQW_API_CHAIN_FORMAT_H
#define SQW_API_CHAIN_FORMAT_H

#include "api/chain/chain.h"
#include "base/crc32.h"
#include "base/tensor.h"

#define SQW_CHAIN_MAGIC "seqwave_chain="

enum { SQW_CHAIN_VERSION = 1, SQW_CHAIN_ALIGNMENT = 64 };

static inline int64_t sqw_saved_bytes(const sqw_tensor *array)
{
    return sqw_size_product(sqw_element_count(array), (int64_t)sqw_dtype_size(array->dtype));
}

#endif
