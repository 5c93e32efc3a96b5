#include "support/arena.h"

#include <stdlib.h>
#ifdef _WIN32
#include <windows.h>
#else
#include <sys/mman.h>
#include <unistd.h>
#endif

#include "support/harness.h"
#include "support/random.h"

typedef struct entry {
    struct entry *older;
    void (*destroy)(void *object, size_t size);
    void *object;
    size_t size;
} entry;

static entry *newest;
static int64_t entries;

void arena_defer(void (*destroy)(void *object, size_t size), void *object, size_t size)
{
    entry *added = malloc(sizeof *added);
    if (!added)
        FAIL("the arena is out of memory");
    *added = (entry){newest, destroy, object, size};
    newest = added;
    entries++;
}

int64_t arena_mark(void)
{
    return entries;
}

void release_to(int64_t mark)
{
    for (; entries > mark; entries--) {
        entry *removed = newest;
        newest = removed->older;
        removed->destroy(removed->object, removed->size);
        free(removed);
    }
}

void release_all(void)
{
    release_to(0);
}

static void free_array(void *array, size_t size)
{
    (void)size;
    free(array);
}

void *arena_array(int64_t count, size_t size)
{
    void *array = calloc(count ? (size_t)count : 1, size);
    if (!array)
        FAIL("cannot allocate %" PRId64 " elements of %zu bytes", count, size);
    arena_defer(free_array, array, 0);
    return array;
}

/* Pages that cannot be touched until they are committed. */
#ifdef _WIN32
#define PAGE_BYTES 4096
#define reserve(bytes) VirtualAlloc(NULL, bytes, MEM_RESERVE, PAGE_NOACCESS)
#define commit(at, bytes) VirtualAlloc(at, bytes, MEM_COMMIT, PAGE_READWRITE)
#define munmap(at, bytes) ((void)(bytes), VirtualFree(at, 0, MEM_RELEASE))
#else
#define PAGE_BYTES sysconf(_SC_PAGESIZE)
#define commit(at, bytes) (mprotect(at, bytes, PROT_READ | PROT_WRITE) == 0)
static void *reserve(size_t bytes)
{
    void *mapping = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return mapping == MAP_FAILED ? NULL : mapping;
}
#endif

static void unmap(void *mapping, size_t size)
{
    (void)munmap(mapping, size);
}

void *arena_guarded(size_t bytes)
{
    const size_t page = (size_t)PAGE_BYTES;
    const size_t usable = (bytes + page - 1) / page * page;
    char *mapping = reserve(usable + 2 * page);
    if (!mapping)
        FAIL("cannot map %zu bytes", bytes);
    arena_defer(unmap, mapping, usable + 2 * page);
    if (usable && !commit(mapping + page, usable))
        FAIL("cannot commit %zu bytes", bytes);
    memset(mapping + page, POISON, usable);
    return mapping + page + (one_in(2) ? usable - bytes : 0);
}

static void destroy_plan(void *plan, size_t size)
{
    (void)size;
    sqw_plan_destroy(plan);
}

sqw_plan *arena_plan(sqw_plan *plan)
{
    arena_defer(destroy_plan, plan, 0);
    return plan;
}
