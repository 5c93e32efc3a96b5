#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/files.h"

/* The length of the folder part of `path`, with its last slash. */
static int folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash - path) + 1 : 0;
}

/* The name to rename onto, or NULL for something that a rename would destroy. */
static char *find_target(const char *path)
{
    struct stat status;
    if (is_standard_stream(path))
        return NULL;
    if (lstat(path, &status) != 0 || S_ISREG(status.st_mode))
        return format("%s", path);
    if (stat(path, &status) == 0)
        return S_ISREG(status.st_mode) ? realpath(path, NULL) : NULL;

    /* A link to a file that does not exist yet, which realpath cannot follow. */
    char link[PATH_MAX] = "";
    if (errno != ENOENT || readlink(path, link, sizeof link - 1) < 0)
        return NULL;
    char *next = format("%.*s%s", link[0] == '/' ? 0 : folder_length(path), path, link);
    char *target = find_target(next);
    free(next);
    return target;
}

static bool create_temporary(output *file)
{
    static atomic_uint serial;
    do { /* machines that share a folder may share a process id */
        free(file->temporary);
        file->temporary = format("%.*s.seqwave-%ld-%u.tmp", folder_length(file->target),
                                 file->target, (long)getpid(), serial++);
        file->descriptor = open(file->temporary, O_RDWR | O_CREAT | O_EXCL, 0666);
    } while (file->descriptor < 0 && errno == EEXIST);
    if (file->descriptor < 0)
        return fail_errno("cannot create %s", file->path);
    track_temporary(&file->tracking, file->temporary);
    return true;
}

bool output_open(output *file, const char *path)
{
    *file = (output){.path = path, .target = find_target(path)};
    if (!file->target) {
        file->descriptor = open_scratch();
        return file->descriptor >= 0;
    }
    if (create_temporary(file) ||
        (errno == ENOENT && make_parents(file->target) && create_temporary(file)))
        return true;
    free(file->target);
    free(file->temporary);
    return false;
}

bool output_check_room(const output *file, size_t bytes)
{
    struct statvfs disk;
    /* Some network file systems report no size at all. */
    if (fstatvfs(file->descriptor, &disk) != 0 || disk.f_blocks == 0)
        return true;
    const uint64_t room = (uint64_t)disk.f_bfree * disk.f_frsize;
    errno = ENOSPC;
    return bytes <= room || fail_errno("%s needs %zu bytes, but %" PRIu64 " are free%s", file->path,
                                       bytes, room, file->target ? "" : " in TMPDIR");
}

bool output_write(output *file, const void *data, size_t bytes, int64_t position)
{
    for (size_t done = 0; done < bytes;) {
        const ssize_t count = pwrite(file->descriptor, (const char *)data + done, bytes - done,
                                     position + (int64_t)done);
        if (count < 0)
            return fail_errno("cannot write %s", file->path);
        done += (size_t)count;
    }
    return true;
}

static bool copy_out(const output *file)
{
    if (is_standard_stream(file->path))
        return copy_rest(file->descriptor, STDOUT_FILENO, "standard output");
    const int descriptor = open(file->path, O_WRONLY | O_CREAT | O_TRUNC, 0666);
    if (descriptor < 0)
        return fail_errno("cannot write %s", file->path);
    const bool ok = copy_rest(file->descriptor, descriptor, file->path);
    close(descriptor);
    return ok;
}

bool output_close(output *file, bool complete)
{
    if (!file->target) {
        complete = complete && copy_out(file);
        close(file->descriptor);
        return complete;
    }
    /* A network file system may report a full disk only on closing. */
    const bool closed = close(file->descriptor) == 0;
    if (complete && (!closed || rename(file->temporary, file->target) != 0))
        complete = fail_errno("cannot write %s", file->path);
    if (!complete)
        unlink(file->temporary);
    untrack_temporary(&file->tracking);
    free(file->target);
    free(file->temporary);
    return complete;
}
