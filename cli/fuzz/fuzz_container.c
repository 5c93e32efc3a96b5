/* Checking an audio file's declared length ends, and finds positions inside the file. */
#include "audio/container.h"
#include "audio/source.h"
#include "fuzz.h"

static int64_t read_at(void *file, int64_t position, void *to, int64_t count)
{
    return source_read(file, position, to, count);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static source bytes = {.descriptor = -1}; /* the whole file is in its cache */
    if (size > sizeof bytes.cache)
        return -1;
    memcpy(bytes.cache, data, size);
    bytes.size = bytes.cache_size = (int64_t)size;
    file_view view = {.size = bytes.size, .read = read_at, .file = &bytes};
    container found;
    if (container_check(&view, &found))
        require(found.start <= found.end && found.endless_start <= found.end &&
                found.end <= bytes.size);
    require(bytes.error == 0);
    return 0;
}
