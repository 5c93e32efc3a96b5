#include "support/harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "seqwave/runtime.h"
#include "support/arena.h"
#include "support/device.h"
#include "support/random.h"

enum { EXIT_SKIPPED = 77 };

static char current_case[1200];

void begin_program(int argc, char **argv)
{
    const char *obstacle = open_test_device();
    if (obstacle) {
        print_message("%s is skipped: %s\n", argv[0], obstacle);
        exit(EXIT_SKIPPED);
    }
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
}

int begin_test(void **state)
{
    (void)state;
    const char *seed = getenv("SEQWAVE_TEST_SEED");
    seed_random(seed ? strtoull(seed, NULL, 0) : 0);
    current_case[0] = '\0';
    return 0;
}

int end_test(void **state)
{
    (void)state;
    release_all();
    return sqw_set_isa(NULL) != SQW_OK || sqw_set_num_threads(0) != SQW_OK;
}

void describe_case(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(current_case, sizeof current_case, format, arguments);
    va_end(arguments);
}

void fail_at(const char *file, int line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vprint_error(format, arguments);
    va_end(arguments);
    const char *tier = "unknown";
    (void)sqw_get_isa(&tier);
    print_error("\n  tier: %s\n  case: %s\n", on_cpu() ? tier : "cuda", current_case);
    _fail(file, line);
    abort();
}

const char *next_tier(const char *previous)
{
    static const char *const tiers[] = {"generic", "avx2", "avx512", "neon"};
    static bool reported[COUNT(tiers)];
    if (!on_cpu())
        return previous ? NULL : "cuda";

    bool passed_previous = !previous;
    for (int64_t i = 0; i < COUNT(tiers); i++) {
        if (!passed_previous) {
            passed_previous = strcmp(tiers[i], previous) == 0;
        } else if (sqw_set_isa(tiers[i]) == SQW_OK) {
            return tiers[i];
        } else if (i == 0) {
            FAIL("the generic tier must run everywhere: %s", sqw_last_error());
        } else if (!reported[i]) {
            print_message("The %s tier is skipped: it cannot run here.\n", tiers[i]);
            reported[i] = true;
        }
    }
    assert_int_equal(sqw_set_isa(NULL), SQW_OK);
    return NULL;
}

bool tier_is_exact(const char *tier)
{
    return strcmp(tier, "generic") != 0;
}
