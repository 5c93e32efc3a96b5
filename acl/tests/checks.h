#ifndef ACL_TESTS_CHECKS_H
#define ACL_TESTS_CHECKS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "acl/acl.h"

/* Programs hold these as numbers, so the tests spell them out. */
enum { INVALID_PARAM = 100000, BAD_ALLOC = 200000, FAILURE = 500001 };
enum { PARAM_NULLPTR = 161001, PARAM_INVALID = 161002 };

static inline bool ended_with(aclError status, aclError expected, const char *phrase)
{
    const bool right = status == expected && strstr(aclGetRecentErrMsg(), phrase);
    if (!right)
        print_error("got %d and \"%s\", not %d and \"%s\"\n", status, aclGetRecentErrMsg(),
                    expected, phrase);
    return right;
}

#define assert_success(call) assert_true(ended_with(call, 0, ""))
#define assert_failure(call, expected, phrase) assert_true(ended_with(call, expected, phrase))

#endif
