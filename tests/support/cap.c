#include "support/cap.h"

#include <stdio.h>
#include <stdlib.h>

#include "support/support.h"

#ifdef __linux__

#include <sys/resource.h>
#include <unistd.h>

__attribute__((weak)) size_t __sanitizer_get_current_allocated_bytes(void);

static void lift_cap(void *object, size_t previous)
{
    (void)object;
    struct rlimit limit;
    (void)getrlimit(RLIMIT_AS, &limit);
    limit.rlim_cur = previous;
    (void)setrlimit(RLIMIT_AS, &limit);
}

void cap_growth(size_t bytes)
{
    assert_ok(sqw_set_num_threads(1));
    if (__sanitizer_get_current_allocated_bytes)
        return;
    FILE *file = fopen("/proc/self/statm", "r");
    char pages[32] = "";
    assert_true(file && fgets(pages, sizeof pages, file) && fclose(file) == 0);
    struct rlimit limit;
    assert_int_equal(getrlimit(RLIMIT_AS, &limit), 0);
    arena_defer(lift_cap, NULL, limit.rlim_cur);
    limit.rlim_cur = strtoull(pages, NULL, 10) * (size_t)sysconf(_SC_PAGESIZE) + bytes;
    assert_int_equal(setrlimit(RLIMIT_AS, &limit), 0);
}

#else

void cap_growth(size_t bytes)
{
    (void)bytes;
    assert_ok(sqw_set_num_threads(1));
}

#endif
