#ifndef SEQWAVE_CLI_FUZZ_H
#define SEQWAVE_CLI_FUZZ_H

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Unlike assert, it stays in a release build. */
static inline void require(bool condition)
{
    if (!condition)
        abort();
}

#endif
