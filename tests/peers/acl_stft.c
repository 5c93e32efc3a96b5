/* A program written for aclStft, which test_acl.py drives. Its arguments are numbers:
 *
 *     nFft hopLength winLength normalized onesided returnComplex
 *
 * and then for self, out and, if there is one, window: dataType bytes rank size... It reads self
 * and window from its standard input, and writes out to its standard output. */
#include <stdio.h>
#include <stdlib.h>

#include <acl/acl.h>
#include <aclnnop/acl_stft.h>

typedef struct buffer {
    aclTensor *tensor;
    void *host, *device;
    size_t bytes;
} buffer;

static void check(aclError status)
{
    if (status != ACL_SUCCESS) {
        (void)fprintf(stderr, "error %d: %s\n", status, aclGetRecentErrMsg());
        exit(EXIT_FAILURE);
    }
}

static int64_t next_number(char ***arguments)
{
    return **arguments ? strtoll(*(*arguments)++, NULL, 10) : 0;
}

static buffer next_buffer(char ***arguments)
{
    const aclDataType type = (aclDataType)next_number(arguments);
    buffer b = {.bytes = (size_t)next_number(arguments)};
    int64_t shape[4];
    const uint64_t rank = (uint64_t)next_number(arguments);
    if (!b.bytes || rank > 4)
        exit(EXIT_FAILURE);
    for (uint64_t axis = 0; axis < rank; axis++)
        shape[axis] = next_number(arguments);
    b.host = malloc(b.bytes);
    check(aclrtMalloc(&b.device, b.bytes, ACL_MEM_MALLOC_HUGE_FIRST));
    b.tensor = aclCreateTensor(shape, rank, type, NULL, 0, ACL_FORMAT_ND, shape, rank, b.device);
    return b;
}

static void read_buffer(buffer b)
{
    if (b.bytes && fread(b.host, 1, b.bytes, stdin) != b.bytes)
        exit(EXIT_FAILURE);
    check(aclrtMemcpy(b.device, b.bytes, b.host, b.bytes, ACL_MEMCPY_HOST_TO_DEVICE));
}

static void free_buffer(buffer b)
{
    check(aclDestroyTensor(b.tensor));
    check(aclrtFree(b.device));
    free(b.host);
}

int main(int argc, char **argv)
{
    (void)argc;
    aclrtStream stream;
    check(aclInit(NULL));
    check(aclrtSetDevice(0));
    check(aclrtCreateStream(&stream));

    argv++;
    int64_t options[6];
    for (int i = 0; i < 6; i++)
        options[i] = next_number(&argv);
    const buffer self = next_buffer(&argv), out = next_buffer(&argv);
    const buffer window = *argv ? next_buffer(&argv) : (buffer){0};

    uint64_t workspace_size;
    aclOpExecutor *executor;
    void *workspace;
    check(aclStftGetWorkspaceSize(self.tensor, window.tensor, out.tensor, options[0], options[1],
                                  options[2], options[3], options[4], options[5], &workspace_size,
                                  &executor));
    read_buffer(self);
    read_buffer(window);
    check(aclrtMalloc(&workspace, workspace_size, ACL_MEM_MALLOC_HUGE_FIRST));
    check(aclStft(workspace, workspace_size, executor, stream));
    check(aclrtSynchronizeStream(stream));
    check(aclrtMemcpy(out.host, out.bytes, out.device, out.bytes, ACL_MEMCPY_DEVICE_TO_HOST));
    const bool written = fwrite(out.host, 1, out.bytes, stdout) == out.bytes;

    free_buffer(self);
    free_buffer(out);
    free_buffer(window);
    check(aclrtFree(workspace));
    check(aclrtDestroyStream(stream));
    check(aclrtResetDevice(0));
    check(aclFinalize());
    return written ? EXIT_SUCCESS : EXIT_FAILURE;
}
