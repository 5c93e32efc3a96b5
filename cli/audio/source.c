#include "audio/source.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"

static bool spool(source *bytes)
{
    const int scratch = open_scratch();
    if (scratch < 0)
        return false;
    const bool ok = copy_rest(bytes->descriptor, scratch, "a temporary copy (set TMPDIR)");
    close(bytes->descriptor);
    bytes->descriptor = scratch;
    bytes->size = lseek(scratch, 0, SEEK_CUR);
    return ok;
}

static bool measure(source *bytes, bool inherited)
{
    struct stat status;
    if (fstat(bytes->descriptor, &status) != 0)
        return fail_errno("cannot read it");
    bytes->size = status.st_size;
    const bool partly_read = inherited && lseek(bytes->descriptor, 0, SEEK_CUR) != 0;
    return (S_ISREG(status.st_mode) && !partly_read) || spool(bytes);
}

bool source_open(source *bytes, const char *path)
{
    bytes->error = 0;
    bytes->start = bytes->position = bytes->cache_start = bytes->cache_size = 0;
    bytes->descriptor = open_input(path);
    if (bytes->descriptor < 0)
        return false;
    if (measure(bytes, is_standard_stream(path)))
        return true;
    source_close(bytes);
    return false;
}

void source_close(source *bytes)
{
    close(bytes->descriptor);
}

static bool fill_cache(source *bytes, int64_t position)
{
    const ssize_t count = pread(bytes->descriptor, bytes->cache, sizeof bytes->cache, position);
    if (count <= 0) /* an early end means that the file has shrunk */
        bytes->error = count < 0 ? errno : EIO;
    bytes->cache_start = position;
    bytes->cache_size = count;
    return count > 0;
}

int64_t source_read(source *bytes, int64_t position, void *to, int64_t count)
{
    int64_t done = 0;
    while (done < count && position >= 0 && position < bytes->size) {
        const int64_t skip = position - bytes->cache_start;
        if (skip < 0 || skip >= bytes->cache_size) {
            if (!fill_cache(bytes, position))
                break;
            continue;
        }
        const int64_t left = bytes->size - position; /* `size` may leave out a tag */
        const int64_t cached = bytes->cache_size - skip < left ? bytes->cache_size - skip : left;
        const int64_t piece = cached < count - done ? cached : count - done;
        memcpy((char *)to + done, bytes->cache + skip, (size_t)piece);
        done += piece;
        position += piece;
    }
    return done;
}

int64_t source_next(source *bytes, void *to, int64_t count)
{
    count = source_read(bytes, bytes->start + bytes->position, to, count);
    bytes->position += count;
    return count;
}

int64_t source_seek(source *bytes, int64_t offset, int whence)
{
    int64_t from = whence == SEEK_CUR ? bytes->position : 0;
    if (whence == SEEK_END)
        from = bytes->size - bytes->start;
    if (offset < -from || offset > INT64_MAX / 2 - from)
        return -1;
    return bytes->position = from + offset;
}

bool source_check(const source *bytes)
{
    errno = bytes->error;
    return !errno || fail_errno("cannot read it");
}
