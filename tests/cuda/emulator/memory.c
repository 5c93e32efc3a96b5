/* Device memory: each allocation is a mapping of its own, with a guard page at both ends. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "emulator.h"

/* CUDA aligns to 256, but that would hide an overrun of up to as many bytes. */
enum { ALIGNMENT = 16 };

typedef struct allocation {
    struct allocation *next;
    char *pages, *memory;
    size_t page_bytes;
    int device;
} allocation;

static allocation *allocations;

static size_t page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

static size_t rounded_up(size_t bytes, size_t multiple)
{
    return (bytes + multiple - 1) / multiple * multiple;
}

static bool set_access(const allocation *a, bool open)
{
    return mprotect(a->pages, a->page_bytes, open ? PROT_READ | PROT_WRITE : PROT_NONE) == 0;
}

/* It lies against each of the guard pages in turn. */
void *emulator_allocate(int device, size_t bytes)
{
    static unsigned turn;
    const size_t page = page_size(), page_bytes = rounded_up(bytes, page);
    char *mapping =
        mmap(NULL, page_bytes + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    allocation *a = bytes < SIZE_MAX / 2 && mapping != MAP_FAILED ? malloc(sizeof *a) : NULL;
    if (!a)
        return NULL;
    const size_t gap = turn++ % 3 ? page_bytes - rounded_up(bytes, ALIGNMENT) : 0;
    *a = (allocation){allocations, mapping + page, mapping + page + gap, page_bytes, device};
    allocations = a;
    if (!set_access(a, true)) {
        (void)emulator_free(a->memory);
        return NULL;
    }
    memset(a->pages, UNWRITTEN, page_bytes);
    (void)set_access(a, false);
    return a->memory;
}

bool emulator_free(void *memory)
{
    for (allocation **link = &allocations; *link; link = &(*link)->next) {
        allocation *a = *link;
        if (a->memory == memory) {
            *link = a->next;
            (void)munmap(a->pages - page_size(), a->page_bytes + 2 * page_size());
            free(a);
            return true;
        }
    }
    return false;
}

int emulator_owner(uintptr_t at)
{
    for (const allocation *a = allocations; a; a = a->next)
        if (at - (uintptr_t)a->pages <= a->page_bytes)
            return a->device;
    unsigned char is_resident;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it need not be a pointer at all
    return mincore((void *)(at - at % page_size()), 1, &is_resident) ? NO_MEMORY : HOST_MEMORY;
}

void emulator_open_memory(bool open)
{
    for (const allocation *a = allocations; a; a = a->next)
        if (!set_access(a, open))
            emulator_stop("mprotect failed");
}
