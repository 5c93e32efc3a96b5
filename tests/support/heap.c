#include "support/heap.h"

#include <errno.h>

#include "support/support.h"

heap_watch heap;

void watch_heap(int64_t failing_request)
{
    heap.requests = heap.live = 0;
    heap.failing_request = failing_request;
    heap.watching = true;
}

static bool grant(void)
{
    if (!heap.watching)
        return true;
    if (++heap.requests == heap.failing_request)
        return false;
    heap.live++;
    return true;
}

void *__real_malloc(size_t size), *__wrap_malloc(size_t size);
void *__real_calloc(size_t count, size_t size), *__wrap_calloc(size_t count, size_t size);
void *__real_aligned_alloc(size_t to, size_t size), *__wrap_aligned_alloc(size_t to, size_t size);
int __real_posix_memalign(void **memory, size_t to, size_t size);
int __wrap_posix_memalign(void **memory, size_t to, size_t size);
void __real_free(void *memory), __wrap_free(void *memory);

void *__wrap_malloc(size_t size)
{
    return grant() ? __real_malloc(size) : NULL;
}

void *__wrap_calloc(size_t count, size_t size)
{
    return grant() ? __real_calloc(count, size) : NULL;
}

void *__wrap_aligned_alloc(size_t to, size_t size)
{
    return grant() ? __real_aligned_alloc(to, size) : NULL;
}

int __wrap_posix_memalign(void **memory, size_t to, size_t size)
{
    return grant() ? __real_posix_memalign(memory, to, size) : ENOMEM;
}

void __wrap_free(void *memory)
{
    if (heap.watching && memory)
        heap.live--;
    __real_free(memory);
}

void fail_each_allocation(bool (*attempt)(const void *context), const void *context)
{
    for (int64_t request = 1;; request++) {
        watch_heap(request);
        const bool succeeded = attempt(context);
        heap.watching = false;
        if (heap.live != 0)
            FAIL("%" PRId64 " blocks leak when request %" PRId64 " fails", heap.live, request);
        assert_int_equal(succeeded, heap.requests < request);
        if (succeeded) {
            assert_true(request > 3);
            return;
        }
    }
}
