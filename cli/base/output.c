#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"

/* The name to rename onto, or NULL for something that a rename would destroy. */
static char *find_target(const char *path)
{
    struct stat status;
    if (is_standard_stream(path))
        return NULL;
    if (lstat(path, &status) != 0 || S_ISREG(status.st_mode))
        return format("%s", path);
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) ? realpath(path, NULL) : NULL;
}

static bool create_temporary(output *file)
{
    static atomic_uint serial;
    const char *slash = strrchr(file->target, '/');
    const int folder_length = slash ? (int)(slash - file->target) + 1 : 0;
    do { /* machines that share a folder may share a process id */
        free(file->temporary);
        file->temporary = format("%.*s.seqwave-%ld-%u.tmp", folder_length, file->target,
                                 (long)getpid(), serial++);
        file->descriptor = open(file->temporary, O_WRONLY | O_CREAT | O_EXCL, 0666);
    } while (file->descriptor < 0 && errno == EEXIST);
    return file->descriptor >= 0 || fail_errno("cannot create %s", file->path);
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
    free(file->target);
    free(file->temporary);
    return complete;
}
