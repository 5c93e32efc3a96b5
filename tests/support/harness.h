/* cmocka, with a fresh seed, arena and tier for each test. */
#ifndef SUPPORT_HARNESS_H
#define SUPPORT_HARNESS_H

#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

#include <cmocka.h>

#define COUNT(array) ((int64_t)(sizeof(array) / sizeof((array)[0])))
#define PRINTF_LIKE(at) __attribute__((format(printf, at, (at) + 1)))

/* An entry of main's table, and main's result. The program's first argument, if it has one, is a
 * pattern that picks tests by name. SEQWAVE_TEST_SEED draws other random cases. */
#define TEST(function) cmocka_unit_test_setup_teardown(function, begin_test, end_test)
#define RUN_TESTS(tests, argc, argv)                                                               \
    (begin_program(argc, argv), cmocka_run_group_tests(tests, NULL, NULL))

void begin_program(int argc, char **argv);
int begin_test(void **state);
int end_test(void **state);

/* Names the case of a sweep that is under way. It is printed if a check fails. */
PRINTF_LIKE(1) void describe_case(const char *format, ...);

#define FAIL(...) fail_at(__FILE__, __LINE__, __VA_ARGS__)
PRINTF_LIKE(3) _Noreturn void fail_at(const char *file, int line, const char *format, ...);

/* Makes new plans use each tier in turn, and says once which ones this machine skips:
 *
 *     for (const char *tier = next_tier(NULL); tier; tier = next_tier(tier))
 *
 * A GPU has the one tier "cuda". */
const char *next_tier(const char *previous);

/* Whether the tier promises the same bits as the others. */
bool tier_is_exact(const char *tier);

#endif
