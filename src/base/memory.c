#include "base/memory.h"

#include <string.h>

#include "base/error.h"
#include "base/system.h"

void *sqw_alloc(int64_t count, size_t size)
{
    const int64_t bytes = sqw_size_product(count, (int64_t)size);
    void *memory = NULL;
    if (bytes <= SQW_MAX_SIZE)
        memory = sqw_system_alloc(SQW_CACHE_LINE,
                                  (size_t)sqw_round_up(sqw_max(bytes, 1), SQW_CACHE_LINE));
    if (!memory)
        sqw_set_error("cannot allocate %" PRId64 " elements of %zu bytes", count, size);
    return memory;
}

void *sqw_alloc_zeroed(int64_t count, size_t size)
{
    void *memory = sqw_alloc(count, size);
    return memory ? memset(memory, 0, (size_t)count * size) : NULL;
}

void sqw_free(void *memory)
{
    sqw_system_free(memory);
}
