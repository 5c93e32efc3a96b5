#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/interrupt.h"

enum { BLOCK_BYTES = 1 << 16 };

bool is_standard_stream(const char *path)
{
    return strcmp(path, "-") == 0;
}

const char *input_name(const char *path)
{
    return is_standard_stream(path) ? "standard input" : path;
}

bool is_folder(const char *path)
{
    struct stat status;
    return !is_standard_stream(path) && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool same_file(const char *first, const char *second)
{
    struct stat a, b;
    return stat(first, &a) == 0 && stat(second, &b) == 0 && S_ISREG(a.st_mode) &&
           a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

/* Cuts off the last name that is not ".", and returns it. Both strings are the caller's to free. */
static char *pop_basename(char **path)
{
    for (;;) {
        char *copy = format("%s", *path), *name = format("%s", basename(copy));
        char *parent = format("%s", dirname(*path));
        free(copy);
        free(*path);
        *path = parent;
        if (strcmp(name, ".") != 0 || strcmp(parent, ".") == 0)
            return name;
        free(name);
    }
}

bool same_destination(const char *first, const char *second)
{
    struct stat a, b;
    const bool has_first = stat(first, &a) == 0, has_second = stat(second, &b) == 0;
    if (has_first || has_second)
        return has_first && has_second && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
    if (strcmp(first, second) == 0)
        return true;
    char *parents[] = {format("%s", first), format("%s", second)};
    char *names[] = {pop_basename(&parents[0]), pop_basename(&parents[1])};
    const bool same = strcmp(names[0], names[1]) == 0 && same_destination(parents[0], parents[1]);
    for (int i = 0; i < 2; i++) {
        free(parents[i]);
        free(names[i]);
    }
    return same;
}

int open_input(const char *path)
{
    const int descriptor = is_standard_stream(path) ? dup(STDIN_FILENO) : open(path, O_RDONLY);
    if (descriptor < 0)
        record_system_failure("cannot open it");
    return descriptor;
}

int open_scratch(void)
{
    const char *folder = getenv("TMPDIR");
    if (!folder || !*folder)
        folder = "/tmp";
    char *path = format("%s/seqwave-XXXXXX", folder);
    const int descriptor = mkstemp(path);
    if (descriptor < 0)
        record_system_failure("cannot create a temporary file in %s (set TMPDIR)", folder);
    else
        unlink(path);
    free(path);
    return descriptor;
}

static bool read_some(int descriptor, char *data, size_t capacity, size_t *count)
{
    while (may_continue()) {
        const ssize_t got = read(descriptor, data, capacity);
        *count = (size_t)got;
        if (got >= 0)
            return true;
        if (errno != EINTR)
            return fail_errno("cannot read it");
    }
    return false;
}

/* 0 for a pipe or a device. */
static size_t known_size(int descriptor)
{
    struct stat status;
    return fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) ? (size_t)status.st_size : 0;
}

bool read_up_to(int descriptor, size_t limit, buffer *contents)
{
    const size_t known = known_size(descriptor);
    for (size_t count = 1; count && contents->size < limit;) {
        const size_t wanted = (known > contents->size ? known : contents->size) + BLOCK_BYTES;
        const size_t end = wanted < limit ? wanted : limit;
        if (!buffer_reserve(contents, end + 1) ||
            !read_some(descriptor, contents->data + contents->size, end - contents->size, &count))
            return false;
        contents->size += count;
        contents->data[contents->size] = '\0';
    }
    return true;
}

static bool check_size(size_t size, size_t limit)
{
    return size <= limit || fail("it is larger than the limit of %zu bytes", limit);
}

bool read_file(const char *path, size_t limit, buffer *contents)
{
    const int descriptor = open_input(path);
    if (descriptor < 0)
        return false;
    contents->size = 0;
    const bool ok = check_size(known_size(descriptor), limit) &&
                    read_up_to(descriptor, limit + 1, contents) &&
                    check_size(contents->size, limit);
    close(descriptor);
    return ok;
}

bool read_back(int descriptor, void *to, size_t bytes, int64_t position)
{
    return pread(descriptor, to, bytes, position) == (ssize_t)bytes ||
           fail_errno("cannot read a temporary file");
}

bool write_all(int descriptor, const void *data, size_t bytes, const char *name)
{
    for (size_t done = 0; done < bytes;) {
        const ssize_t count = write(descriptor, (const char *)data + done, bytes - done);
        if (count < 0)
            return fail_errno("cannot write %s", name);
        done += (size_t)count;
    }
    return true;
}

bool copy_rest(int from, int to, const char *name)
{
    char block[BLOCK_BYTES];
    size_t count;
    do {
        if (!read_some(from, block, sizeof block, &count) || !write_all(to, block, count, name))
            return false;
    } while (count);
    return true;
}

bool make_parents(const char *path)
{
    char *folder = format("%s", path);
    bool ok = true;
    for (char *c = folder; ok && *c; c++) {
        if (*c != '/' || c == folder)
            continue;
        *c = '\0';
        if (!is_folder(folder) && mkdir(folder, 0777) != 0 && errno != EEXIST)
            ok = fail_errno("cannot create the folder %s", folder);
        *c = '/';
    }
    free(folder);
    return ok;
}
